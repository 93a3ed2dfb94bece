"""The named terms that a `Problem` is made of: data, losses, regularizers and constraints.

`inputs` and `containers` take users' numbers without rounding, and `data` and `summary` hold them.
Each loss, regularizer and constraint writes its own CVXPY expression. `terms` is the algebra of
`loss + lam * r`, and `formulation` puts a whole problem together and has it read as a program.

This package solves nothing. It may import `arithmetic` and `program`, and `tables` to make a
frame's columns. Stored pickles name its modules, so a move needs an entry in `migrations`.
"""
