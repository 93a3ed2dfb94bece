"""The regularizers, one in each file.

A regularizer writes its CVXPY expression, and serves as a penalty or as a budget. `base` says what
each must provide, and `mix` adds several up into one.

A regularizer may import the rest of `model`, but of the losses only their base.
"""
