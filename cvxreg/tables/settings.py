"""What the user has said about a file, and what a fit's own file showed."""

from __future__ import annotations

from dataclasses import dataclass

from ..errors import InputError

DELIMITERS = {"tab": "\t", "semicolon": ";", "comma": ",", "bar": "|", "space": " "}


@dataclass(frozen=True)
class Detected:
    """What was found in the file of a fit. It settles what a later file leaves open."""

    delimiter: str | None = None
    decimal: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"{self.decimal!r} is not a decimal mark")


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
    detected: Detected = Detected()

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
