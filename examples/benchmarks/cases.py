"""The benchmark's cases: the data, and who solves it.

A contender takes the arrays and returns the coefficients and then the intercept, in one row for
each λ. If it has a `prepare`, that takes the arrays off the clock, and gives it its arguments.
Whatever it must import is imported before its clock starts, by a run on a small copy.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import arrays
import named
import numpy as np
import peers
import written

import cvxreg as cr


@dataclass(frozen=True)
class Case:
    title: str
    shape: tuple[int, int]
    data: Callable
    contenders: dict[str, Callable]
    #: The shape of the run that does the imports.
    small: tuple[int, int] = (100, 30)


def case(title, shape, data, problem, objective=None, with_plain=False, **others):
    contenders = {"cvxreg": named.proved(problem)}
    if objective:
        contenders["cr.solve"] = written.Proved(objective)
    if with_plain:
        contenders["plain CVXPY"] = named.plain(problem)
    return Case(title, shape, data, contenders | others)


def ridge(shape, data=arrays.ridge_data, title="ridge", with_plain=False):
    peer = peers.sklearn_ridge
    return case(title, shape, data, named.ridge, written.ridge, with_plain, sklearn=peer)


def lasso(shape, non_zeros=20, with_plain=False, **others):
    def data(*shape):
        return arrays.lasso_data(*shape, non_zeros)

    others = others or {"sklearn": peers.sklearn_lasso}
    return case("lasso", shape, data, named.lasso, written.lasso, with_plain, **others)


def logistic(shape, data=arrays.logistic_data, title="logistic, L2", with_plain=False):
    others = {"sklearn": peers.sklearn_logistic}
    if shape[0] < shape[1]:  # newton-cholesky would build a p×p matrix.
        solvers = ("newton-cg", "lbfgs")
        others = {f"sklearn {s}": partial(peers.sklearn_logistic, solver=s) for s in solvers}
    return case(title, shape, data, named.logistic, written.logistic, with_plain, **others)


def least_squares(title, shape, data):
    return case(title, shape, data, named.least_squares, sklearn=peers.sklearn_least_squares)


def isotonic(size):
    peer = peers.nnls_isotonic
    return case("isotonic", (size, size), arrays.isotonic_data, named.isotonic, nnls=peer)


def validation(title, shape, data, loss):
    squared = loss is cr.SquaredLoss
    peer = peers.sklearn_ridge_validated if squared else peers.sklearn_logistic_validated
    contenders = {"cvxreg": named.validated(loss), "sklearn": peer}
    contenders |= {"RidgeCV": peers.sklearn_ridge_cv} if squared else {}
    return Case(f"cross-validated L2, {title}", shape, data, contenders, small=(60, 3))


HEADLINE = {
    "polynomial": replace(
        ridge((20, 10), arrays.polynomial_data, "ridge, polynomial", with_plain=True),
        small=(20, 10),
    ),
    "tall": lasso((20_000, 200), with_plain=True),
    "wide": lasso((200, 5000), with_plain=True, celer=peers.celer_lasso),
    "ridge": ridge((100_000, 100)),
    "logistic": logistic((20_000, 50), with_plain=True),
    "path": Case(
        "lasso path, 100 points",
        (1000, 100),
        arrays.path_data,
        {
            "cvxreg": named.proved_path,
            "plain CVXPY": named.plain_path,
            "sklearn": peers.sklearn_path,
        },
    ),
    "cv-lasso": Case(
        "cross-validated lasso, 100 points",
        (1000, 100),
        lambda rows, columns: (*arrays.path_data(rows, columns), np.arange(rows) % 5),
        {"cvxreg": named.validated_lasso, "sklearn": peers.sklearn_lasso_validated},
    ),
    "subset": Case(
        "best 5 columns",
        (100, 30),
        lambda *shape: (*arrays.correlated(*shape, 5, noise=10), 5),
        {
            "cvxreg": named.proved(named.subset),
            "plain CVXPY": named.plain(named.subset, "SCIP"),
            "leaps": peers.leaps,
        },
        small=(100, 8),
    ),
}

LARGE = {
    "sparse": case(
        "sparse lasso",
        (10_000, 50_000),
        arrays.sparse_data,
        named.lasso,
        written.lasso,
        sklearn=peers.sklearn_lasso,
    ),
    "many": lasso((4000, 2000), non_zeros=1100),
    "tall-x10": lasso((200_000, 200)),
    "ridge-x10": ridge((1_000_000, 100)),
    "logistic-x10": logistic((200_000, 50)),
}

WORDS = (2000, 10_000)

#: Ordinary for an unproved solver, but wide, degenerate or ill-conditioned.
AWKWARD = {
    "zero-column": logistic((20_000, 201), arrays.with_column(0.0), "logistic, L2, a zero column"),
    "constant-column": logistic(
        (20_000, 201), arrays.with_column(1.0), "logistic, L2, a constant column"
    ),
    "wide-ridge": ridge((100, 2000)),
    "wide-ridge-x10": ridge((100, 20_000)),
    "wide-logistic": logistic((100, 2000), arrays.wide_logistic_data),
    "wide-logistic-x10": logistic((100, 20_000), arrays.wide_logistic_data),
    "words-ridge": ridge(WORDS, arrays.words_ridge_data, "ridge, word counts"),
    "words-logistic": logistic(
        WORDS, arrays.words_logistic_data(1e-3), "logistic, L2, word counts"
    ),
    "words-l1": case(
        "logistic, L1, word counts",
        WORDS,
        arrays.words_logistic_data(4e-4),
        named.logistic_l1,
        liblinear=peers.liblinear,
    ),
    "least-norm": least_squares(
        "least squares", (100, 1000), lambda *shape: arrays.correlated(*shape, 20)
    ),
    "dummies": least_squares(
        "least squares, two sets of dummies", (5000, 320), arrays.dummies_data
    ),
    "isotonic-200": isotonic(200),
    "isotonic-500": isotonic(500),
    "isotonic-1000": isotonic(1000),
    "cv-spectra": validation("smooth spectra", (60, 400), arrays.spectra_data, cr.SquaredLoss),
    "cv-digits": validation("digits 3 and 8", (357, 64), arrays.digits_data, cr.LogisticLoss),
    "cv-cancer": validation("raw breast cancer", (569, 30), arrays.cancer_data, cr.LogisticLoss),
    "monomials": ridge((442, 285), arrays.monomials_data, "ridge, raw cubic monomials of diabetes"),
}

FAMILY = {
    "poisson": case(
        "Poisson, L2",
        (20_000, 50),
        arrays.counts_data,
        named.poisson,
        sklearn=peers.sklearn_poisson,
    ),
    "quantile": case(
        "quantile",
        (5000, 20),
        arrays.heavy_tailed_data,
        named.quantile,
        sklearn=peers.sklearn_quantile,
    ),
    "multinomial": case(
        "ten-class logistic, L2, digits",
        (1797, 64),
        arrays.all_digits_data,
        named.multinomial,
        sklearn=peers.sklearn_logistic,
    ),
    "group": case(
        "group lasso",
        (500, 2000),
        arrays.groups_data,
        named.group_lasso,
        skglm=peers.skglm_group_lasso,
    ),
    "tv": case(
        "total variation",
        (2000, 2000),
        arrays.steps_data,
        named.total_variation,
        **{"plain CVXPY": peers.cvxpy_total_variation},
    ),
}

GROUPS = {"headline": HEADLINE, "large": LARGE, "awkward": AWKWARD, "family": FAMILY}
CASES = HEADLINE | LARGE | AWKWARD | FAMILY
