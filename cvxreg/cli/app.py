"""Parse the command line, run a subcommand, and turn what goes wrong into a message."""

from __future__ import annotations

import argparse
import io
import os
import re
import sys
import warnings
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Any, NoReturn

from .._version import __version__
from ..errors import CvxregError, InputError
from . import commands
from .output import decisions_noted, note, stdout_reserved

NO_ANSWER, BAD_INPUT = 1, 2
#: As a shell reports SIGINT and SIGPIPE.
INTERRUPTED, PIPE_CLOSED = 130, 141

_EPILOG = """\
example:
  cvxreg fit data.csv --target y --degree 10 --bias --l2-budget 0.5

`cvxreg COMMAND --help` lists a command's options.
Exit status: 0 done; 1 no proved answer, or a failed check; 2 bad usage or input."""


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today would break when an option is added.
        settings |= {"allow_abbrev": False, "formatter_class": argparse.RawDescriptionHelpFormatter}
        super().__init__(**settings)
        # Before Python 3.14, argparse takes the value -1e-3 or -1<=x<=1 for an option.
        self._negative_number_matcher = re.compile(r"-(\.?\d|inf)")

    def error(self, message: str) -> NoReturn:
        note(f"error: {message}\nSee `{self.prog} --help`.")
        raise SystemExit(BAD_INPUT)


@cache
def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="cvxreg",
        description="Regularized regression, written in CVXPY and proved to the last bit.",
        epilog=_EPILOG,
    )
    parser.add_argument("--version", action="version", version=f"cvxreg {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in commands.NAMES:
        module = import_module(f"{commands.__name__}.{name}")
        text = module.__doc__ or ""
        subparser = subparsers.add_parser(name, help=text.partition("\n")[0], description=text)
        subparser.set_defaults(run=module.run)
        module.configure(subparser)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and stream.errors == "strict":
            stream.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
            status = _run(sys.argv[1:] if argv is None else argv)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes again on exit, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        return _fail(f"{place}{error.strerror or error}", BAD_INPUT)
    except MemoryError:
        return _fail("out of memory; use fewer rows or columns, or a lower --degree", BAD_INPUT)
    except (InputError, ImportError) as error:
        return _fail(str(error), BAD_INPUT)
    except CvxregError as error:
        return _fail(str(error), NO_ANSWER)


def _run(argv: Sequence[str]) -> int:
    parser = build_parser()
    if not argv:
        parser.print_help(sys.stderr)
        return BAD_INPUT
    try:
        args = parser.parse_args(argv)
    except SystemExit as stop:
        return int(stop.code or 0)
    with stdout_reserved(), decisions_noted():
        return args.run(args)


def _fail(message: str, status: int) -> int:
    note(f"error: {message}")
    return status
