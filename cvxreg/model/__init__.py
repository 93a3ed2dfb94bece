"""What a problem is made of: data, losses, regularizers, constraints, and their CVXPY form."""
