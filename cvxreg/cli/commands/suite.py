"""Test a solver in any language: export the conformance suite, and grade its answers.

examples:
  cvxreg suite export suite
  cvxreg suite export counts --supports poisson,l1,l2,offset
  cvxreg suite grade suite answers --tier ordinary

The answer to a case is a file in ANSWERS that has the case's name, such as squared-l1-small.csv.
The exit status of `grade` is 0 if all pass, 1 if some fail, and 2 for bad usage or input.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...display import counted, quoted_list
from ...errors import InputError, NotCertifiedError
from .. import grading, options
from ..output import note, print_json, say

if TYPE_CHECKING:
    from ...validation import Case
    from ...validation.answers.reading import Submission


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    summary = "write the problems and their exact answers as CSV and JSON"
    export = actions.add_parser("export", help=summary, description=summary)
    summary = "score a folder of answers against an exported suite"
    grade = actions.add_parser("grade", help=summary, description=summary)
    for action in (export, grade):
        action.add_argument("folder", metavar="DIR", help="the folder of the exported suite")
        action.add_argument(
            "--tier",
            action="append",
            metavar="TIERS",
            help="only these, separated by commas: ordinary, hard, degenerate",
        )
        action.add_argument(
            "--supports",
            action="append",
            metavar="FEATURES",
            help="the cases that need no other features, such as squared,l1,sample_weight, or "
            "all; without it, export writes the basic cases",
        )
    grade.add_argument("answers", metavar="ANSWERS", help="a folder with a file for each case")
    grade.add_argument(
        "--require-all", action="store_true", help="a case with no answer fails, and is not skipped"
    )
    grading.add_options(grade)
    options.add_json_option(grade)


def run(args: Namespace) -> int:
    chosen = {"tiers": _split(args.tier), "supports": _split(args.supports)}
    return (_export if args.action == "export" else _grade)(args, chosen)


def _split(lists: list[str] | None) -> list[str] | None:
    return None if lists is None else [name.strip() for name in ",".join(lists).split(",")]


def _export(args: Namespace, chosen: dict[str, Any]) -> int:
    from ...validation import export_suite, suite

    if not (cases := suite(**chosen)):
        raise InputError("no case is left; --supports must name a loss and a regularizer")
    export_suite(args.folder, cases)
    say(f"Wrote {counted(len(cases), 'case')} to {args.folder}; suite.json lists them.")
    return 0


def _grade(args: Namespace, chosen: dict[str, Any]) -> int:
    from ...validation import load_suite, validate

    settings, files = grading.criteria(args), dict[str, list[Path]]()
    for path in sorted(Path(args.answers).expanduser().iterdir()):
        if path.is_file() and not path.name.startswith("."):
            files.setdefault(path.stem, []).append(path)
    cases = load_suite(args.folder)
    strays = files.keys() - {case.name for case in cases}
    if len(strays) == len(files):
        raise InputError(f"no file in {args.answers} is named after a case of {args.folder}")
    if strays:
        note(f"no case is called {quoted_list(sorted(strays), most=6)}")

    def answer(case: Case) -> Submission:
        if case.name not in files:
            raise (InputError if args.require_all else NotImplementedError)("there is no answer")
        if len(paths := files[case.name]) > 1:
            raise InputError(f"there are several answers: {quoted_list(x.name for x in paths)}")
        return grading.read_answer(str(paths[0]), case.problem.loss, args)

    try:
        scorecard = validate(answer, cases=cases, time_limit=args.time_limit, **chosen, **settings)
    except NotCertifiedError as error:
        raise InputError(f"cannot grade the answers: {error}") from None  # Not a failed answer.
    if args.json:
        print_json(scorecard.to_dict())
    else:
        say(scorecard)
    if any(r.status == "error" and r.case.name in files for r in scorecard.results):
        return 2
    return int(not scorecard.passed)
