"""One module for each subcommand.

A module's docstring is its help. It defines `configure(parser)` and `run(args)`, which returns
the exit status, and imports NumPy and CVXPY only inside functions, so that `--help` is quick.
"""

NAMES = ("fit", "compare", "path", "cv", "check", "suite", "verify", "predict", "score")
