"""Say how well a saved solution predicts the rows of a file.

Prints the mean loss of a row, and R^2 or the share of right labels.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from .. import options
from ..output import print_json, say


def configure(parser: ArgumentParser) -> None:
    options.add_saved_options(parser, fitting=True)
    options.add_json_option(parser)


def run(args: Namespace) -> int:
    from ...solution import Solution
    from ..saved import read_data

    solution = Solution.load(args.saved)
    score = solution.score(**read_data(solution, args, fitting=True).arguments)
    if args.json:
        print_json(asdict(score))
    else:
        say(score)
    return 0
