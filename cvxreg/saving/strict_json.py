"""JSON that every parser reads alike: no bare NaN or Infinity, and no key given twice."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any, NoReturn

from ..errors import InputError


def dumps(document: Any) -> str:
    """Floats round-trip, and those that are not finite are "inf", "-inf" and "nan".

    NumPy values become their Python kin. A Fraction or a Decimal becomes the nearest float.
    """
    return json.dumps(_plain(document), indent=2, allow_nan=False)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(entry) for entry in value]
    if isinstance(value, Fraction | Decimal):
        try:
            value = float(value)
        except OverflowError:
            value = math.inf if value > 0 else -math.inf
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def loads(text: str | bytes, where: str, parse_float: Callable[[str], Any] = float) -> Any:
    """The document in `text`. `where` names it in an error."""
    try:
        return json.loads(
            text,
            parse_float=parse_float,
            parse_constant=_refuse,
            object_pairs_hook=_without_repeats,
        )
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise InputError(f"{where} is not valid JSON: {error}") from None


def object_text(path: Path) -> bytes:
    """The text of a file that holds a JSON object. Any other counts as an empty object."""
    with path.open("rb") as stream:
        start = stream.read(4096)
        # A data file given by mistake may be huge.
        is_object = start.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"{")
        return start + stream.read() if is_object else b"{}"


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a JSON number")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r} is given twice")
    return members
