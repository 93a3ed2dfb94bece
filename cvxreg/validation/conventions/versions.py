"""The versions of other libraries whose fitted models we can read."""

from __future__ import annotations

import re
import sys

from ...errors import InputError

#: An older version may mean something else by the same parameters, and has not been tried.
OLDEST = {"sklearn": "1.6", "statsmodels": "0.14", "skglm": "0.4", "celer": "0.7", "glum": "3.0"}


def is_older(package: str, than: str) -> bool:
    """Of the version that is imported, since a model does not record its own."""
    found = getattr(sys.modules.get(package), "__version__", than)
    return _numbers(found) < _numbers(than)


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)[:2]]


def require_understood(package: str) -> None:
    if package in OLDEST and is_older(package, OLDEST[package]):
        raise InputError(
            f"cannot check a model of {package} {sys.modules[package].__version__}; "
            f"the oldest version understood is {OLDEST[package]}"
        )
