"""What the user has said about a file."""

from __future__ import annotations

from dataclasses import dataclass

from ..errors import InputError

DELIMITERS = {"tab": "\t", "semicolon": ";", "comma": ",", "bar": "|", "space": " "}


@dataclass(frozen=True)
class ReaderOptions:
    """None means: detect it."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    skip_rows: int | None = None
    no_header: bool = False
    drop_missing: bool = False
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.delimiter is not None:
            mark = (DELIMITERS | {"\\t": "\t"}).get(self.delimiter, self.delimiter)
            if len(mark) != 1 or mark in '"\r\n':
                raise InputError(
                    f"--delimiter is {self.delimiter!r}; give one character other than a quote, "
                    f"or one of {', '.join(DELIMITERS)}"
                )
            object.__setattr__(self, "delimiter", mark)
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal is {self.decimal!r}; give point or comma")
