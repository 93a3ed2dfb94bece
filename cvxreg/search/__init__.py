"""The search for certificates. Nothing here is trusted, and any of it may fail.

CVXPY gives a start. Newton's method then guesses the active set and solves on it, in ever more
bits. Where that guess does not settle, the same linear algebra follows a smoothed problem until it
shows a better one. The first five rows are the way that every solve takes.

| file | job |
|---|---|
| proofs, placer | Choose the stages, and try each guess until the checker accepts one |
| guesses, start, scales | The guesses in order, from CVXPY's onwards, and the sizes of things |
| newton, steps, systems, long_system, lu | Newton's one loop, its line searches and its algebra |
| kkt, active_set, iterate, kinks | The equations of a guess at the active set |
| attempt, ties, stages | From a settled guess to a stage |
| smoothing, working_set | The path of smoothed problems, and the few variables that it moves |
| pivots | Steps that change the active set by one row |
| refinement, magnified | Ties that floats cannot see |
| fractions, weak, exact_guesses | Stages for exact ties, and exact numbers from rough ones |
| edges, interior, jumps, stand_ins, apex | Atoms with domains, or with no curvature to go by |
| secular | A ball's multiplier |
| margins, dependence | Exponentials that have faded, and columns that nearly repeat |
| troubles, clashes, rays | Why there may be no answer |
| extremes | The least and the greatest multiplier |
| follower, batches | Lean equations, for all the points of a path and for a wide start |

This package may import `limits`, `arithmetic`, `program` and `proof`.
"""
