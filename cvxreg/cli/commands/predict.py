"""Apply a saved solution to the rows of a file.

Columns are matched by name, and the target need not be there. Prints CSV: the prediction, and
for a logistic fit the probability of class 1. With --drop-missing, each row has its number.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Any

from .. import options
from ..output import print_json, stdout, write_csv


def configure(parser: ArgumentParser) -> None:
    options.add_saved_options(parser)
    options.add_json_option(parser)


def run(args: Namespace) -> int:
    from ...solution import Solution
    from ..saved import read_data

    solution = Solution.load(args.saved)
    recipe, table = read_data(solution, args, fitting=False)
    X = recipe.arrays(table, fitting=False).X
    columns: dict[str, Any] = {"row": table.rows, "prediction": solution.predict(X).tolist()}
    if solution.classes is not None:
        columns["probability"] = solution.predict_proba(X)[:, 1].tolist()
    if args.json:
        print_json(columns | {"classes": solution.classes})
        return 0
    if not recipe.reader.drop_missing:
        del columns["row"]
    write_csv(stdout(), [list(columns), *zip(*columns.values(), strict=True)])
    return 0
