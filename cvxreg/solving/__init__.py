"""The one way from a problem of either kind to its proved answer or its error.

`problems.solve_exactly` is the way in. It takes the program that was read, lets `subsets` choose
the columns if there is an L0 term, and calls `programs.answer_of`, which proves the answer or
raises the error. The two kinds of problem differ only in their `Names`.

`resumable_minimum` holds a proof with its search, so that it can gain bits on demand.
`unrounded_answer` reads exact numbers off it for other packages. A user's `Solution` or `Result`
keeps only their floats.

This package may import `search`, `model`, the classes `Solution` and `Result`, and all that those
rest on. It imports neither `Problem` nor anything that studies or validates a problem.
"""
