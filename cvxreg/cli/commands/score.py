"""Say how well a saved solution predicts the rows of a file.

Prints the mean loss of a row, and R^2 or the share of right labels. For a fit with
--target 'log(y)', the file holds y, and both are measured on the scale of log(y).
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from ...display import printable
from .. import options
from ..output import print_json, say


def configure(parser: ArgumentParser) -> None:
    options.add_saved_options(parser, fitting=True)
    options.add_json_option(parser)


def run(args: Namespace) -> int:
    from ...solution import Solution
    from ..saved import read_data

    solution = Solution.load(args.saved)
    data = read_data(solution, args, fitting=True)
    score, scale = solution.score(**data.arguments), data.recipe.scale
    if args.json:
        print_json(asdict(score) | {"scale": scale})
    elif scale is None:
        say(score)
    else:
        say(score, f"These are measured on the scale of {printable(scale)}, which was fitted.")
    return 0
