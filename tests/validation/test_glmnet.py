"""What glmnet makes of labels, counts and constant columns. The answers are those of glmnet 5.0."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import cvxreg as cr
from cvxreg.validation import to_parameters, to_problem
from cvxreg.validation.conventions.choosing import translated

X = np.array([[-2.0, 0], [-1, 0], [1, 1], [2, 1], [0, 1], [3, 0]])
WITH_ONES = np.insert(X, 0, 1.0, axis=1)
COUNTS = [1, 1, 3, 5, 2, 4]
WORDS = ["no", "Yes"] * 3


def gives(coef, intercept, X, y, family, /, **more):
    problem = to_problem("glmnet", X, y, family=family, lambda_=0.1, alpha=0.5, **more)
    cr.assert_optimal(problem, coef, intercept, decimals=7)
    return problem


def test_labels_are_in_the_order_of_a_dictionary():
    problem = gives([0.55132924, -1.40933745], 0.51286359, X, WORDS, "binomial")
    assert to_parameters("glmnet", problem)["lambda"] == pytest.approx(0.1)
    coef = [[0.23531693, 0], [-0.23531693, 0], [0, 0]]
    labels = ["a", "B", "a", "B", "_c", "_c"]
    gives(coef, [-0.14318180, 0.09213513, 0.05104667], X, labels, "multinomial")


def test_punctuation_digits_accents_and_case():
    labels = ["_z", "-1", "+1", "<=50K", ">50K", "10", "9", "a", "A", "a b", "ab", "B", "éa", "eb"]
    given = {"family": "multinomial", "lambda": 1}
    problem = to_problem("glmnet", np.eye(14), labels[::-1], given)
    assert problem.loss.classes == tuple(labels)


def test_a_categorical_is_a_factor():
    y = pd.Categorical(WORDS, ["Yes", "no"])
    gives([-0.55132924, 1.40933745], -0.51286359, X, y, "binomial")


@pytest.mark.parametrize("labels", [["是", "否"], ["cote", "côte"]])
def test_an_order_that_depends_on_the_locale_is_refused(labels):
    with pytest.raises(cr.InputError, match="depends on R's locale"):
        to_problem("glmnet", X, labels * 3, family="binomial", lambda_=1)


def test_our_order_of_labels_is_not_written_for_it():
    with pytest.raises(cr.InputError, match=r"sorts them as \['no', 'Yes'\]"):
        to_parameters("glmnet", cr.Problem(cr.LogisticLoss(X, WORDS)))


def test_the_command_takes_its_order_of_labels():
    problem = translated("glmnet", cr.LogisticLoss(X, WORDS), {"l1": 0.1}, {"alpha": 0.5}, False)
    cr.assert_optimal(problem, [0.55132924, -1.40933745], 0.51286359, decimals=7)


def test_a_multinomial_y_of_counts():
    Y = np.array([[3, 2, 0, 1, 0, 1], [1, 0, 2, 2, 0, 3], [0, 1, 1, 4, 0, 2]]).T
    coef = [[-0.32965114, -0.82841588], [0.03949135, 0], [0, 0]]
    answer, weights = (coef, [0.37706382, -0.21171754, -0.16534628]), [1, 2, 1, 0.5, 1, 1]
    gives(*answer, X, Y, "multinomial", sample_weight=weights)
    frame = pd.DataFrame(Y, columns=list("zyx"))
    problem = gives(*answer, sparse.csr_array(X), frame, "multinomial", sample_weight=weights)
    assert problem.loss.classes == ("z", "y", "x")
    with pytest.raises(cr.InputError, match=r"y\[0, 0\] is -3"):
        gives(*answer, X, -Y, "multinomial")


def test_a_constant_column_with_no_intercept():
    options, A = {"intercept": False, "standardize": False}, sparse.csc_array(WITH_ONES)
    dropped = [0, 0.43060277, 0.66136801]
    gives(dropped, 0, WITH_ONES, COUNTS, "poisson", **options)
    gives(dropped, 0, A, COUNTS, "poisson()", **options)
    kept = gives([0.40707145, 0.33939983, 0.37727070], 0, A, COUNTS, "poisson", **options)
    assert to_parameters("glmnet", kept)["lambda"] == pytest.approx(0.1)
    with pytest.raises(cr.InputError, match="standardize with the constant column 'x0'"):
        gives(dropped, 0, A, COUNTS, "poisson", intercept=False)


def test_a_column_that_varies_only_in_a_row_of_no_weight():
    A = np.insert(X, 0, [1, 1, 1, 1, 1, 2], axis=1)
    options = {"intercept": False, "standardize": False, "sample_weight": [1, 1, 1, 1, 1, 0]}
    gives([0.54770297, 0.41246274, 0.15849333], 0, A, COUNTS, "poisson", **options)


def test_a_family_object_drops_a_column_of_tiny_variance():
    gives([0.29868926, 0], 0.70478570, X * [1, 1e-8], COUNTS, "poisson()")
