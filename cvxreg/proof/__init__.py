"""The proof of every answer. Nothing here imports a search or a solver.

docs/proof.md has the argument. These files follow it, in the order in which to read them:

| file | job |
|---|---|
| certificate, shapes | What a search hands over, and what makes that well formed |
| neighbourhood | The balls that hold the rows and slopes near a stage's point |
| centre | A point near by at which all that is called tight is exactly zero |
| inequality | The quadratic below the cost, and the distance that it proves |
| reach, curvature, spectrum | That quadratic's matrix, and a bound on its least eigenvalue |
| multipliers | The optimal slopes and multipliers, and the variables that they hold |
| null_directions, affine_sets | Exact linear algebra on the rows |
| roots | Forces that make a rational point exactly stationary |
| equations | Rational equations that an irrational minimizer meets |
| placement | All that one stage proves |
| optimal_set | The set of minimizers, as the next stage's constraints |
| domains | What the edges of the atoms' domains add |
| directions | Clashes, rays and bounds on multipliers |
| floats, check | The rounding, and the stages in turn |
| batch | The same inequality for all the points of a path at once |

`subsets/` is the proof of a best subset. This package may import `arithmetic` and `program`.
"""
