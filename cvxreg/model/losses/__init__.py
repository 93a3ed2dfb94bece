"""The losses, one in each file.

A loss checks its y, writes its CVXPY expression, and gives its value and slope in floats. `base`
says what each must provide, and `regression` and `classification` hold what several share.

A loss may import the rest of `model`, but no regularizer or constraint.
"""
