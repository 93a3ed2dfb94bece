"""A regularizer as a penalty and as a budget: comparison, paths, and the choice of λ or C."""
