"""Apply a saved solution to the rows of a file.

Columns are matched by name, and the target need not be there. Prints CSV in UTF-8: the
prediction, or one for each target; and for a logistic or multinomial fit, the probability of
class 1 or of each class. With --drop-missing, each row has its number.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Any

from .. import options
from ..output import print_csv, print_json


def configure(parser: ArgumentParser) -> None:
    options.add_saved_options(parser, fitting=False)
    options.add_json_option(parser)


def run(args: Namespace) -> int:
    from ...solution import Solution
    from ..saved import read_data

    solution = Solution.load(args.saved)
    recipe, rows, given = read_data(solution, args, fitting=False)
    columns: dict[str, Any] = {"row": rows, "prediction": solution.predict(**given)}
    if solution.description.gives_probabilities:
        shares = solution.predict_proba(**given)
        columns["probability"] = shares if solution.description.row_names else shares[:, 1]
    if args.json:
        print_json(columns | {"classes": solution.classes})
        return 0
    table = {"row": columns.pop("row")}
    for title, values in columns.items():
        if values.ndim == 1:
            table[title] = values.tolist()
        else:
            titles = (f"{title} of {name}" for name in solution.description.row_names)
            table |= zip(titles, values.T.tolist(), strict=True)
    if not recipe.reader.drop_missing:
        del table["row"]
    print_csv([list(table), *zip(*table.values(), strict=True)])
    return 0
