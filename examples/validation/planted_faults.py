"""Plant faults in random problems, and count how often `check` fails them and names them.

    python examples/validation/planted_faults.py [--problems 20] [--show]

The faulty problems are built here from the arrays, not by the catalogue that diagnoses them.
"""

import argparse
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from tqdm import tqdm

import cvxreg as cr

#: How an answer reaches `check`: what is done to it, and the allowance that `check` is given.
DELIVERIES = {
    "exact": (lambda z, rng: z, {}),
    "6 decimals": (lambda z, rng: z.round(6), {"decimals": 6}),
    "noise of 1e-7": (lambda z, rng: z * (1 + rng.uniform(-1e-7, 1e-7, len(z))), {}),
    "2 decimals": (lambda z, rng: z.round(2), {"decimals": 2}),
}


#: Answers that have no fault of the catalogue.
UNNAMED = ("changed data", "noise", "correct")


@dataclass(frozen=True)
class Setup:
    """`lam` times the regularizer is a penalty; if `lam` is None, `budget` limits it."""

    loss: object
    regularizer: type
    X: np.ndarray
    y: np.ndarray
    lam: float | None
    budget: float | None = None
    intercept: bool = True
    sample_weight: np.ndarray | None = None
    weights: np.ndarray | None = None
    standardize: bool = False
    lower: float | None = None

    @cached_property
    def problem(self):
        loss = self.loss(self.X, self.y, intercept=self.intercept, sample_weight=self.sample_weight)
        r = self.regularizer(self.weights, self.standardize)
        bounds = [] if self.lower is None else [cr.Bounds(lower=self.lower)]
        if self.lam is None:
            return cr.Problem(loss, [r <= self.budget, *bounds])
        return cr.Problem(loss + self.lam * r, bounds)

    def point(self):
        solution = self.problem.solve()
        return np.append(solution.coef, solution.intercept)


#: Each loss, and how its y is drawn from a signal.
LOSSES = {
    "squared": (cr.SquaredLoss, lambda s, rng: s + 5 + rng.normal(size=len(s))),
    "logistic": (cr.LogisticLoss, lambda s, rng: (s - 1 + rng.logistic(size=len(s)) > 0) * 1.0),
    "huber": (partial(cr.HuberLoss, threshold=1), lambda s, rng: s + 5 + rng.standard_t(3, len(s))),
    "poisson": (cr.PoissonLoss, lambda s, rng: rng.poisson(np.exp(s / 2 + 1)) * 1.0),
}
LOSSES["quantile"] = partial(cr.QuantileLoss, quantile=0.25), LOSSES["huber"][1]
LOSSES["hinge"] = cr.HingeLoss, LOSSES["logistic"][1]
#: The losses, and the least and the most columns.
FAMILIES = {
    "squared, logistic": (["squared", "logistic"], 3, 8),
    "the same, 1 or 2 columns": (["squared", "logistic"], 1, 2),
    "Huber, Poisson": (["huber", "poisson"], 1, 8),
    "quantile, hinge": (["quantile", "hinge"], 1, 8),
}


def draw(seed, family):
    """Unequal scales and means away from zero. The seed cycles through losses and regularizers."""
    rng, (kinds, least, most) = np.random.default_rng(seed), FAMILIES[family]
    (loss, target), r = LOSSES[kinds[seed // 2 % 2]], (cr.L2, cr.L1)[seed % 2]
    n, p = rng.integers(60, 120), rng.integers(least, most + 1)
    Z = rng.normal(size=(n, p)) + 0.5 * rng.normal(size=(n, 1))
    X = (Z + rng.uniform(0.3, 1.5, p)) * np.exp(rng.uniform(-1.2, 1.2, p))
    y = target(Z @ (rng.uniform(0.3, 1, p) * (-1) ** np.arange(p)), rng)
    unit = 1 / n if loss(X, y).is_mean else 2.0
    if r is cr.L1:
        lam = unit * abs(X.T @ (y - y.mean())).max() * 10 ** rng.uniform(-2.5, -1.3)
    else:
        lam = unit * 10 ** rng.uniform(-0.5, 0.7)
    return Setup(loss, r, X, y, lam), rng


def plant(s, rng):
    """(code, the problem that was set, the answer). A code may come with its factor."""
    n, p = s.X.shape
    for factor in (2, n, 2 * n, 1 / 2, 1 / n, 1 / (2 * n), 10 ** rng.uniform(-1, 1)):
        yield ("lam_scaled", factor), s, replace(s, lam=s.lam * factor).point()
    yield ("penalty_added", s.lam), replace(s, lam=0.0), s.point()
    yield "reordered", s, np.roll(s.point(), -1)
    yield "no_penalty", s, replace(s, lam=0.0).point()
    other = cr.L1 if s.regularizer is cr.L2 else cr.L2
    yield "other_regularizer", s, replace(s, regularizer=other).point()
    ones = replace(s, X=np.column_stack([s.X, np.ones(n)]), intercept=False)
    yield "intercept_penalized", s, ones.point()[:-1]
    yield "intercept_unpenalized", ones, np.append(s.point(), 0.0)
    yield "intercept_missing", s, replace(s, intercept=False).point()
    yield "intercept_missing", s, np.append(s.point()[:-1], 0.0)
    yield "intercept_added", replace(s, intercept=False), s.point()
    for ddof in (0, 1):
        scale = s.X.std(axis=0, ddof=ddof)
        z = replace(s, X=(s.X - s.X.mean(axis=0)) / scale).point()
        coef = z[:-1] / scale
        yield "standardized", s, z
        yield "standardized", s, np.append(coef, z[-1] - s.X.mean(axis=0) @ coef)
    yield "not_standardized", replace(s, standardize=True), s.point()
    yield "penalty_weights_ignored", replace(s, weights=rng.uniform(0.2, 3, p)), s.point()
    w = rng.uniform(0.2, 3, n)
    yield "weights_ignored", replace(s, sample_weight=w), s.point()
    yield "weights_squared", replace(s, sample_weight=w), replace(s, sample_weight=w * w).point()
    yield "constraint_ignored", replace(s, lower=s.point()[:-1].min() / 2 + 0.01), s.point()
    if s.regularizer is cr.L2:
        ball = replace(s, lam=None, budget=min(0.5, s.point()[:-1] @ s.point()[:-1]))
        yield "budget_not_squared", ball, replace(ball, budget=ball.budget**2).point()
    changed, row = s.y.copy(), rng.integers(n)
    if s.problem.loss.classes:
        yield "labels_flipped", s, replace(s, y=1 - s.y).point()
        changed[row] = 1 - changed[row]
    else:
        changed[row] += 3
    moved = s.X.copy()
    moved[row, 0] += 3 * s.X[:, 0].std()
    for data in ({"y": changed}, {"X": moved}, {"X": np.delete(s.X, 9, 0), "y": np.delete(s.y, 9)}):
        yield "changed data", s, replace(s, **data).point()
    yield "rows_left_out", s, replace(s, X=s.X[:-3], y=s.y[:-3]).point()
    for size in (1e-3, 0.03, 0.3):
        yield "noise", s, s.point() * (1 + size * rng.normal(size=p + 1))
    yield "correct", s, s.point()


def outcome(code, report):
    """A tie that lists the planted fault is not a wrong name: the answers are the same."""
    code, factor = (code, None) if isinstance(code, str) else code
    if report.passed:
        return "passed"
    if not report.diagnoses:
        return "no name"
    if report.cause == "all_zero":
        return "all zeros"
    # Where a range of λ gives the one answer, any of them is right.
    is_named = any(
        d.code == code and (not factor or abs(d.factor / factor - 1) < 0.02 or is_range(d))
        for d in report.diagnoses
    )
    if is_named:
        return "named" if len({d.explanation for d in report.diagnoses}) == 1 else "named in a tie"
    return "other name"


def is_range(diagnosis):
    return re.search(r"\d (to \d|or more)", diagnosis.message)


def measure(seeds, family, deliveries=tuple(DELIVERIES), show=False):
    """The counts of the outcomes, by delivery and code."""
    counts = defaultdict(Counter)
    for seed in seeds:
        setup, rng = draw(seed, family)
        for code, asked, point in plant(setup, rng):
            for delivery in deliveries:
                damage, allowance = DELIVERIES[delivery]
                z = damage(point, rng)
                report = cr.check(asked.problem, z[:-1], z[-1], **allowance)
                name, result = code if isinstance(code, str) else code[0], outcome(code, report)
                counts[delivery, name][result] += 1
                is_missed = result == "no name" and name not in UNNAMED and delivery == "exact"
                if show and (result == "other name" or is_missed):
                    print(family, seed, setup.X.shape, delivery, code, "->", report.cause)
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--problems", type=int, default=20, help="in each family")
    parser.add_argument("--family", choices=FAMILIES, action="append")
    parser.add_argument("--show", action="store_true", help="list each wrong or missing name")
    args = parser.parse_args()
    outcomes = ["named", "named in a tie", "all zeros", "no name", "other name", "passed"]
    lines = [f"| losses | answers | {' | '.join(outcomes)} |", "|" + "---|" * 8]
    for family in args.family or FAMILIES:
        counts = measure(tqdm(range(args.problems), disable=None), family, show=args.show)
        rows = defaultdict(Counter)
        for (how, code), count in counts.items():
            coarse = ", 2 decimals" * (how == "2 decimals")
            rows[code if code in UNNAMED else f"faults{coarse}"] += count
        for label, row in rows.items():
            lines.append(f"| {family} | {label} | {' | '.join(str(row[o]) for o in outcomes)} |")
    print("\n".join(lines))


if __name__ == "__main__":
    main()
