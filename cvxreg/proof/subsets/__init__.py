"""L0: a search over subsets whose every bound is proved.

It may import the rest of `proof`. The solver for one subset is handed to it.
"""
