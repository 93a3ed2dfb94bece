"""Find candidates: start from CVXPY, refine, search subsets.

A fault in the start or the refinement can cost time, but the proof rejects what it gets wrong.
"""
