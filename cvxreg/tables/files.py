"""A file of any format as a table. The format shows in its content, and not in its name."""

from __future__ import annotations

import io
import re
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from ..display import note
from ..errors import InputError
from ..extras import require
from .columns import Column, Sparse, Stored
from .delimited import read_delimited
from .parquet import read_parquet
from .settings import ReaderOptions
from .table import Table
from .text import PARQUET, ZIP, decoded, read_as, read_bytes, source_name
from .workbook import read_workbook

#: LIBSVM's columns are made one by one, however few entries they have.
MAX_INDEX = 200_000

_LIBSVM_ROW = re.compile(r"[-+]?[\d.][-+\d.eE,]*(\s+qid:\d+)?(\s+\d+:[-+.\w]+)*")


def read_table(path: str, options: ReaderOptions, wanted: Sequence[str] = ()) -> Table:
    """`wanted` are names that the header should hold, which helps to tell it from a title."""
    source, data = source_name(path), read_bytes(path)
    if data.startswith(ZIP):
        return read_workbook(data, source, options, wanted)
    if data.startswith(PARQUET) and data.endswith(PARQUET):
        return read_parquet(data, source)
    text = [decoded(data, source, options.encoding)]
    del data  # It is as large as the text, which the reader frees in its turn.
    if options.delimiter is None and _is_libsvm(text[0]):
        return _libsvm(text.pop(), source, wanted)
    return read_delimited(text.pop(), source, options, wanted)


def _is_libsvm(text: str) -> bool:
    lines = [line.partition("#")[0].strip() for line in text[: 1 << 20].split("\n")[:50]]
    lines = list(filter(None, lines[:-1] or lines))  # The last may be cut short.
    lines = [line if len(line) < 2000 else line[:2000].rpartition(" ")[0] for line in lines]
    return all(map(_LIBSVM_ROW.fullmatch, lines)) and any(":" in line for line in lines)


def _libsvm(text: str, source: str, wanted: Sequence[str]) -> Table:
    """The label is c0, and index k is ck, so that two files agree whatever entries they lack."""
    datasets = require("sklearn.datasets", "Reading LIBSVM's format")
    with read_as("LIBSVM's format", source):
        X, y = datasets.load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    last = max([X.shape[1] - 1, *(int(x[1:]) for x in wanted if re.fullmatch(r"c\d{1,9}", x))])
    if last > MAX_INDEX:
        raise InputError(f"{source} has the index {last:,}; the limit is {MAX_INDEX:,}")
    X = sparse.csc_array(X)
    X.resize(len(y), last + 1)
    indices = range(0 if X.indptr[1] or "index0" in wanted else 1, last + 1)
    note(f"read {source} in LIBSVM's format: the label is c0, and index k is ck")
    columns: list[Column] = [
        Stored(y, f"{source}'s label"),
        *(Sparse(X[:, k : k + 1]) for k in indices),
    ]
    names = ["c0", *(f"c{k}" if k else "index0" for k in indices)]
    return Table(source, names, columns, np.arange(1, len(y) + 1))
