"""What each library minimizes, one file for each. The tests confirm every entry against it.

A file may import the rest of `conventions`, but no other library's file.
"""

from . import celer, glmnet, glum, mass, scikit_learn, sgd, skglm, statsmodels

#: Where several fit a problem, the command takes the first.
LIBRARIES = {
    convention.name: convention
    for library in (scikit_learn, glmnet, mass, statsmodels, skglm, celer, glum, sgd)
    for convention in library.CONVENTIONS
}

#: Why some of their linear models have no convention.
REASONS = scikit_learn.REASONS | skglm.REASONS | statsmodels.REASONS
