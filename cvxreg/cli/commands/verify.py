"""Prove a saved solution again from its data, without a solver.

Prints the verdict and the problem. DATA is read as `cvxreg fit` read it. Exit status: 0 if the
proof holds; 1 if SAVED or the data has changed; 2 if a file cannot be read.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from .. import options
from ..output import print_json, say


def configure(parser: ArgumentParser) -> None:
    options.add_saved_options(parser, fitting=True)
    options.add_time_limit_option(parser)
    options.add_json_option(parser)


def run(args: Namespace) -> int:
    from ...saving.verification import read_unchecked, verify
    from ..saved import read_data

    saved = read_unchecked(args.saved)
    given = read_data(saved.solution, args, fitting=True).arguments
    result = verify(saved, **given, time_limit=args.time_limit)
    if args.json:
        print_json({"passed": result.passed} | asdict(result))
    else:
        say(result)
    return 0 if result.passed else 1
