"""The search: start from CVXPY, refine, and guess what matters.

All of it is hints. A fault here can cost time or the answer, but cannot make a wrong one.
"""
