"""The named terms that a `Problem` is made of: data, losses, regularizers and constraints.

`data` and `summary` hold the rows exactly. Each loss, regularizer and constraint writes its own
CVXPY expression. `terms` is the algebra of `loss + lam * r`, and `formulation` puts a whole problem
together and has it read as a program.

This package solves nothing. It may import `arithmetic`, `program`, `inputs` and `tables`. Stored
pickles name its modules, so a move needs an entry in `migrations`.
"""
