"""The search for certificates. Nothing here is trusted, and any of it may fail.

CVXPY gives a start. Newton's method then guesses the active set and solves on it, in ever more
bits. Where that guess does not settle, the same linear algebra follows a smoothed problem until it
shows a better one. Near ties are settled by solving the magnified problem.
This package imports `arithmetic`, `program` and `proof`.
"""
