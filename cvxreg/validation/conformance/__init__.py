"""A suite of generated problems, and the means to run a solver through it.

`designs` makes the data, and `catalogue` and `wider` list the cases. `scorecard` calls a solver on
each and checks its answer, and `files` exports them for solvers in other languages.

It may import the rest of `validation`, which imports nothing from it but its public names.
"""
