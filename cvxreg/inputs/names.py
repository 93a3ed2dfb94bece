"""Find the columns that a user names."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence

from ..display import note, quoted, quoted_list
from ..errors import InputError
from .columns import column_groups, design_of

_POSITIONS = re.compile(r"(\d{1,18})(?:-(\d{1,18}))?", re.ASCII)


def folded(name: str) -> str:
    """The same for names that differ only in case, width or spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


class Names:
    """The columns of a file or of a model.

    Digits can be a name and a position at once. In a file, the name comes first. In a model the
    position does, as in the library: the column of ones is called 1, and stands at 0. In a list,
    a category's name stands for its dummies.
    """

    def __init__(self, names: Sequence[str], owner: str, *, positions_first: bool = False) -> None:
        self.names, self.owner, self._positions_first = names, owner, positions_first
        self._exact: dict[str, list[int]] = {}
        self._folded: dict[str, list[int]] = {}
        for j, name in enumerate(names):
            self._exact.setdefault(name, []).append(j)
            self._folded.setdefault(folded(name), []).append(j)

    def matches(self, name: str) -> list[int]:
        return self._exact.get(name) or self._folded.get(folded(name), [])

    def named(self, name: str, asker: str) -> int:
        """The column of this name. `asker` is the flag or the file that wants it."""
        found = self.matches(name)
        if len(found) > 1:
            raise InputError(
                f"{asker}: {self.owner} has several columns named {quoted(name)}, at positions "
                f"{', '.join(map(str, found))}; rename one"
            )
        if not found:
            raise InputError(
                f"{asker}: {self.owner} has no column {quoted(name)}{self._hint(name)}"
            )
        return found[0]

    def one(self, text: str, asker: str) -> int:
        """The column of this name or position."""
        found = self._item(text.strip(), asker)
        if len(found) != 1:
            raise InputError(f"{asker} takes one column, but {quoted(text)} is {len(found)}")
        return found[0]

    def several(self, texts: Iterable[str], asker: str) -> list[int]:
        """The columns in comma-separated lists of names, positions and ranges, each once."""
        found: list[int] = []
        for text in texts:
            items = text.split(",")
            while items:
                # A name can hold commas, so take the longest run of items that is one.
                runs = range(min(len(items), 8), 1, -1)
                size = next((n for n in runs if self.matches(",".join(items[:n]))), 1)
                found += self._item(",".join(items[:size]).strip(), asker)
                del items[:size]
        return list(dict.fromkeys(found))

    def _item(self, text: str, asker: str) -> list[int]:
        span, is_name = _POSITIONS.fullmatch(text), bool(self.matches(text))
        if span is None and not is_name and design_of(self.names) is not None:
            groups = {folded(term): own for term, own in column_groups(self.names).items()}
            if folded(text) in groups:
                return groups[folded(text)]
        if span is None or (is_name and not self._positions_first):
            return [self.named(text, asker)]
        first, last = int(span[1]), int(span[2] or span[1])
        if first <= last < len(self.names):
            if is_name and (own := self.matches(text)[0]) != first:
                note(
                    f"{asker}: took {text} as a position, which is {quoted(self.names[first])}; "
                    f"for the column named {quoted(text)}, write {own}"
                )
            return list(range(first, last + 1))
        if is_name:
            return [self.named(text, asker)]
        if first > last:
            raise InputError(f"{asker}: the range {text} runs backwards")
        raise InputError(
            f"{asker}: {self.owner} has no position {last}; they are 0 to {len(self.names) - 1}"
        )

    def _hint(self, name: str) -> str:
        key = folded(name)
        close = [each for each in self._folded if each.startswith(key + "=")][:1]
        close = close or difflib.get_close_matches(key, self._folded, 1)
        if close:
            return f"; did you mean {quoted(self.names[self._folded[close[0]][0]])}?"
        return f"; its columns are {quoted_list(self.names)}"
