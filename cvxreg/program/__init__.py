"""The exact reading of a CVXPY problem.

`reader` walks CVXPY's expression tree, and gives a `Program` whose numbers are exact. Each atom in
`atoms/` has its formula and the rule that reads it, and `context` is what such a rule may ask.
`standard_form` then rewrites a program as the `Form` that the search and the checker share. The
proof trusts this package. It may import `arithmetic`.
"""
