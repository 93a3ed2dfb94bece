"""Check a proof file, or prove a saved solution again from its data, without a solver.

Prints the verdict and the problem. A proof file needs no DATA. For a saved solution, DATA is read
as `cvxreg fit` read it. Exit status: 0 if the proof holds; 1 if SAVED or the data has changed; 2 if
a file cannot be read.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from .. import options
from ..output import print_json, say


def configure(parser: ArgumentParser) -> None:
    options.add_saved_options(parser, fitting=True, or_proof=True)
    options.add_time_limit_option(parser)
    options.add_json_option(parser)


def run(args: Namespace) -> int:
    from ...verification.solutions import read_unchecked
    from ...verification.verify import verify
    from ..saved import read_data

    if args.data is None:
        result = verify(args.saved, time_limit=args.time_limit)
    else:
        saved = read_unchecked(args.saved)
        given = read_data(saved.solution, args, fitting=True).arguments
        result = verify(saved, **given, time_limit=args.time_limit)
    if args.json:
        print_json({"passed": result.passed} | asdict(result))
    else:
        say(result)
    return 0 if result.passed else 1
