"""A regularizer as a penalty and as a budget: `compare`, `path` and `cross_validate`.

All three see a problem through `both_forms`, which holds the rest of it fixed while λ or C varies.

- `comparison` matches λ with C, with `coincidence` as its exact test and `subset_sizes` for L0.
- `paths` gets the `fits` along one of the `grids`, and can add the lasso's `knots` and ridge's
  `degrees_of_freedom`.
- `cross_validation` follows a path in each of the `folds`, and chooses by the `fold_errors`.

This package asks `solving` for every answer. It may import any other but `search`,
`verification`, `validation`, `estimators`, `plots` and `cli`.
"""
