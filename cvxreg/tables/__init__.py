"""From files and frames to a model's columns, for Python and the command alike.

`files` turns a file of any format into a `Table`, and `frames` does so for a data frame. A `design`
then makes the dummies and monomials. What is decided is logged. What is ambiguous is refused, with
the option that settles it.

This package knows nothing of losses or problems. It may import `inputs` and `arithmetic`.
"""
