"""Apply a saved solution to the rows of a file.

Columns are matched by name, and the target need not be there. Prints CSV in UTF-8: the
prediction, or one for each target; and for a logistic or multinomial fit, the probability of
class 1 or of each class. With --drop-missing, each row has its number.

A fit with --target 'log(y)' predicts log(y), and not y.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Any

from .. import options
from ..output import note, print_csv, print_json


def configure(parser: ArgumentParser) -> None:
    options.add_saved_options(parser, fitting=False)
    parser.add_argument("--id", metavar="COLUMN", help="print this column of DATA first")
    options.add_json_option(parser)


def run(args: Namespace) -> int:
    from ...solution import Solution
    from ..saved import read_data

    solution = Solution.load(args.saved)
    recipe, table, given = read_data(solution, args, fitting=False)
    columns: dict[str, Any] = {"prediction": solution.predict(**given)}
    if solution.description.gives_probabilities:
        shares = solution.predict_proba(**given)
        columns["probability"] = shares if solution.description.row_names else shares[:, 1]
    rows, ids = table.rows.tolist(), {}
    printed: list[tuple[str, Any]] = []
    if args.id is not None:
        j = table.lookup.one(args.id, "--id")
        cells, places = table.columns[j].distinct()
        ids["id"] = [cells[k] for k in places]
        printed.append((table.names[j] or "id", ids["id"]))
    if recipe.scale is not None:
        note(f"the predictions are of {recipe.scale}, as fitted, and are not transformed back")
    if args.json:
        facts = {"classes": solution.classes, "scale": recipe.scale}
        print_json(ids | {"row": rows} | columns | facts)
        return 0
    if recipe.reader.drop_missing:
        printed.append(("row", rows))
    for title, values in columns.items():
        if values.ndim == 1:
            printed.append((title, values.tolist()))
        else:
            titles = (f"{title} of {name}" for name in solution.description.row_names)
            printed += zip(titles, values.T.tolist(), strict=True)
    print_csv(zip(*([title, *values] for title, values in printed), strict=True))
    return 0
