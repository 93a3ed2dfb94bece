"""Seeded problems, and the comparison of cvxreg's answers with the oracle's."""
