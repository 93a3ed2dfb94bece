"""Tables for a terminal and for a notebook. Users' text stays text in both."""

from __future__ import annotations

import difflib
import html
import logging
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TextIO

LOG = logging.getLogger("cvxreg")


#: For a terminal or a pipe whose encoding lacks the mathematical symbols.
_PLAIN = {
    "θ": "theta",
    "λ": "lam",
    "Σ": "sum",
    "ᵀ": "'",
    "ᵢ": "_i",
    "ⱼ": "_j",
    "²": "^2",
    "₀": "_0",
    "₁": "_1",
    "₂": "_2",
    "₊": "_+",
    "ₖ": "_k",
    "ᵐ": "^m",
    "×": "x",
    "√": "sqrt",
    "≈": "~",
    "‖": "||",
    "≤": "<=",
    "≥": ">=",
    "≠": "!=",
    "−": "-",
    "·": "*",
    "…": "...",
    "∞": "inf",
}


def note(text: str) -> None:
    """Log a decision that the user did not make. The command prints these."""
    LOG.info(text)


def printable(text: str) -> str:
    """One line that a terminal shows and does not obey: control characters are spelled out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def encodable(text: str, stream: TextIO | None = None) -> str:
    """Spell out what the stream's encoding lacks; by default, standard output's."""
    encoding = getattr(stream or sys.stdout, "encoding", None) or "utf-8"
    if text.isascii():
        return text
    lacking = (c for c in set(text) if not c.encode(encoding, "ignore"))
    return text.translate({ord(c): _PLAIN.get(c, ascii(c)[1:-1]) for c in lacking})


def number(value: float) -> str:
    """The shortest text that names this float."""
    return repr(float(value)).removesuffix(".0")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(parts: Sequence[str], separator: str = ", ", most: int = 8) -> str:
    more = f" and {len(parts) - most:,} more" if len(parts) > most else ""
    return separator.join(parts[:most]) + more


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def quoted(text: str) -> str:
    return repr(shortened(text, 60))


def quoted_list(names: Iterable[str], most: int = 12) -> str:
    """Names for a message, quoted and cut short."""
    return listing(list(map(quoted, names)), most=most)


def did_you_mean(word: Any, known: Iterable[str]) -> str:
    """The end of a message, or nothing if no known word is close."""
    close = difflib.get_close_matches(str(word), known, 1)
    return f"; did you mean {close[0]!r}?" if close else ""


def what_is_proved(proved: Any, entries: str = "coefficients") -> str:
    """Of a solution whose numbers are called `entries`."""
    if proved.status != "exact":
        return f"bounded: no error exceeds {number(proved.error_bound)}; {proved.reason}"
    numbers = entries + ("" if getattr(proved, "lam", None) is None else " and λ")
    return f"exact: the {numbers} are proved to be the nearest float64 to the true values"


def proof_facts(proved: Any, entries: str, rule: str = "the least norm", **more: str | None) -> str:
    """The lines below a solution. Of many minimizers, it is the one that has the `rule`."""
    unique = {True: "yes", False: f"no: of many minimizers, this one has {rule}"}
    facts = more | {
        "unique": unique.get(proved.unique, "not decided"),
        "status": what_is_proved(proved, entries),
    }
    return "\n".join(f"{name:<12}{printable(text)}" for name, text in facts.items() if text)


class Table(NamedTuple):
    """Text is set flush left, and numbers in full, on their decimal points. None is no entry.

    Of more than `most` rows, only the first and the last are shown.
    """

    header: Sequence[str] | None
    rows: Iterable[Sequence[Any]]
    most: int | None = None

    def text(self, stream: TextIO | None = None) -> str:
        lines = [[encodable(cell, stream) for cell in line] for line in self._lines()]
        widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
        if self.header is not None:
            lines.insert(1, ["-" * width for width in widths])
        return "\n".join(
            "  ".join(c + " " * (w - _width(c)) for c, w in zip(line, widths, strict=True)).rstrip()
            for line in lines
        )

    def html(self) -> str:
        def row(tag: str, cells: list[str]) -> str:
            style = "text-align:left;white-space:pre;font-family:monospace"
            entries = (f'<{tag} style="{style}">{html.escape(cell)}</{tag}>' for cell in cells)
            return f"<tr>{''.join(entries)}</tr>"

        lines = self._lines()
        head = "" if self.header is None else f"<thead>{row('th', lines.pop(0))}</thead>"
        return f"<table>{head}<tbody>{''.join(row('td', line) for line in lines)}</tbody></table>"

    def _lines(self) -> list[list[str]]:
        rows = list(self.rows)
        if self.most is not None and len(rows) > self.most:
            last = self.most // 3
            first = self.most - last - 1
            gap = [f"… {len(rows) - first - last:,} more", *[None] * (len(rows[0]) - 1)]
            rows = [*rows[:first], gap, *rows[len(rows) - last :]]
        columns = [_column(cells) for cells in zip(*rows, strict=True)]
        lines = [list(line) for line in zip(*columns, strict=True)]
        return lines if self.header is None else [list(map(_cell, self.header)), *lines]


def _column(values: Sequence[Any]) -> list[str]:
    cells = [_cell(value) for value in values]
    points = {
        k: len(cells[k].partition(".")[0].partition("e")[0])
        for k, value in enumerate(values)
        if isinstance(value, int | float) and not isinstance(value, bool)
    }
    point = max(points.values(), default=0)
    return [" " * (point - points.get(k, point)) + cell for k, cell in enumerate(cells)]


def _cell(value: Any) -> str:
    if value is None:
        return ""
    return number(value) if isinstance(value, float) else printable(str(value))


def _width(text: str) -> int:
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
    )


def as_text(blocks: Iterable[str | Table], stream: TextIO | None = None) -> str:
    """Passages and tables, with a blank line between them, as the stream can print them."""
    return "\n\n".join(
        b.text(stream) if isinstance(b, Table) else encodable(_passage(b), stream) for b in blocks
    )


def as_html(blocks: Iterable[str | Table]) -> str:
    """The same for a notebook. The classes keep MathJax from reading a name such as $x$."""
    parts = (
        b.html()
        if isinstance(b, Table)
        else f'<pre style="white-space:pre-wrap">{html.escape(_passage(b))}</pre>'
        for b in blocks
    )
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _passage(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


class Displayed:
    """A result whose `repr` and notebook view both come from `_blocks`."""

    def _blocks(self) -> Iterable[str | Table]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(self._blocks())

    def _repr_html_(self) -> str:
        return as_html(self._blocks())
