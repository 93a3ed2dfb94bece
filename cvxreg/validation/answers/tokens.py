"""Cut a line of printed output into numbers, words and brackets."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...tables.numerals import is_infinite, numeral
from .labels import Columns

NUMBER, WORD, OPEN, CLOSE, ROW = "number", "word", "open", "close", "row"
#: R's mark for a column that it dropped.
ALIASED = "NA"

#: Prompts, and the marks that knitr and reprex put before output.
_PREFIX = re.compile(r"\s*(?:##|#>|>>>?|> |(?:In|Out) ?\[\d*\]:|octave:\d+>)")
#: What programs say about an array: its type, its size, and the titles of confidence limits.
_ABOUT = re.compile(
    r"^\s*(?:```.*|%.*|\[\[\d+\]\]\s*$|(?:Name|Length): .*dtype.*"
    r"|\[?\d+ ?(?:rows )?[x×] ?\d+ [a-zA-Z].*)"
    r"|\b(?:dtype|requires_grad|device|grad_fn) ?[=:] ?[^\s,)]+|\bshape=\([^)]*\)"
    r"|(?<=\|)[\s,]+\[0\.0\d+[\s,]+0\.9\d+\]|\s#\s.*"
)
_CALL = re.compile(r"(?<![\w.])(?:j?np\.(?:float\d+|array|matrix)|[aA]rray|tensor|matrix|c)\(")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?]|N/A)")


def _pattern(glue: str) -> re.Pattern[str]:
    plain = rf"(?:[^\s,;|:=()\[\]{{}}\"]{glue})"
    nested = r"\((?:[^()]|\([^()]*\))*\)|\[[^\[\]]*\]"
    return re.compile(
        r"\"(?P<double>[^\"]*)\"|(?<!\w)'(?P<single>[^']*)'(?!\w)|`(?P<tick>[^`]*)`"
        # A sign apart from its digits may be a dash, and (1.5) is −1.5 to an accountant.
        rf"|(?P<bare>\(\d[\d.]*\)|(?:[-−] +(?=[\d.]))?{plain}(?:{plain}|{nested})*)|[][(){{}};]"
    )


_PATTERNS = {False: _pattern(""), True: _pattern(r"|(?<=\d),(?=\d)")}
_GROUPED_CELL = re.compile(
    r"(?:^|(?<=[;\t|,\"]))\s*[-−]?\d{1,3}(?:\s\d{3})+(?:[.,]\d+)?\s*(?=[;\t|\"]|$)"
)


class Token(NamedTuple):
    kind: str
    #: A number as `float` and `Decimal` take it, digit for digit.
    text: str
    start: int
    end: int


def value_of(text: str, mark: str) -> str | None:
    if text == ALIASED:
        return text
    if is_infinite(text):
        return "-inf" if text[0] in "-−" else "inf"
    if text.lower() in ("nan", "-nan", "na", "n/a", "<na>"):
        return "nan"
    # glmnet prints a zero as a dot, and a sentence may end in a number.
    number = "0" if text == "." else numeral(text, mark) or numeral(text.removesuffix("."), mark)
    return number if number and len(number.partition("e")[2]) <= 5 else None


def is_damaged(word: str) -> bool:
    """Whether it looks like a number that could not be read, or like some that were left out."""
    return bool(re.match(r"[-−+.(]? *\d|#[A-Z]|\.\.\.$|…$", word))


def cleaned(line: str) -> str:
    """Without what is only said about the numbers."""
    line = _COLOUR.sub("", line)
    line = _ABOUT.sub("", line[prefix.end() :] if (prefix := _PREFIX.match(line)) else line)
    if comment := _COMMENT.match(line):  # NumPy writes a header as one.
        line = line[comment.end() :]
        return "" if re.search(r"(?<![\w^])\d", line) else line.rstrip(":= ")
    if re.search(r"[;\t]|\d[\xa0\u202f\u2009]\d", line) and "[" not in line:
        line = _GROUPED_CELL.sub(lambda cell: "".join(cell[0].split()), line)
    return _CALL.sub("[", line)


def tokens_of(line: str, mark: str, columns: Columns) -> list[Token]:
    """`mark` is the decimal mark. A number that ends a column's name is part of that word."""
    # A comma between digits parts them only where nothing else parts the line's numbers.
    has_other = "[" not in line and re.search(r"[;\t]\s*\S|\d +[-−]?\d+,\d", line.strip())
    found: list[Token] = []
    for token in _scan(line, 0, len(line), mark, mark == "," or bool(has_other), columns):
        for k in range(max(len(found) - 6, 0), len(found)) if token.kind != OPEN else ():
            if found[k].kind == WORD and columns.names.matches(line[found[k].start : token.end]):
                token = Token(WORD, line[found[k].start : token.end], found[k].start, token.end)
                del found[k:]
                break
        found.append(token)
    return found


def _scan(
    line: str, start: int, end: int, mark: str, is_glued: bool, columns: Columns
) -> Iterator[Token]:
    for match in _PATTERNS[is_glued].finditer(line, start, end):
        if match.lastgroup is None:
            kind = ROW if match[0] == ";" else OPEN if match[0] in "([{" else CLOSE
            yield Token(kind, match[0], *match.span())
            continue
        text, span = match[match.lastgroup].strip(), match.span(match.lastgroup)
        if (value := value_of(text, mark)) is not None:
            yield Token(NUMBER, value, *span)
        elif (
            match.lastgroup != "bare"
            and re.search(r"[\s:=\[][-−]?\.?\d", text)
            and columns.named(text) is None
        ):
            yield from _scan(line, *span, mark, is_glued, columns)  # R quotes a printed sentence.
        elif re.search(r"\w|\.\.\.|…", text):
            yield Token(WORD, text, *span)
