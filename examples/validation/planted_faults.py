"""Plant faults in random problems, and count how often `check` fails them and names them.

    python examples/validation/planted_faults.py [--problems 40]

The faulty problems are built here from the arrays, not by the catalogue that diagnoses them.
"""

import argparse
import itertools
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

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


@dataclass(frozen=True)
class Setup:
    """`lam` times the regularizer is a penalty; if `lam` is None, `budget` limits it."""

    loss: type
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


def draw(seed):
    """Unequal scales and means away from zero. The seed cycles through losses and regularizers."""
    rng = np.random.default_rng(seed)
    loss, r = list(itertools.product([cr.SquaredLoss, cr.LogisticLoss], [cr.L2, cr.L1]))[seed % 4]
    n, p = rng.integers(60, 120), rng.integers(3, 9)
    Z = rng.normal(size=(n, p)) + 0.5 * rng.normal(size=(n, 1))
    X = (Z + rng.uniform(0.3, 1.5, p)) * np.exp(rng.uniform(-1.2, 1.2, p))
    signal = Z @ (rng.uniform(0.3, 1, p) * (-1) ** np.arange(p))
    if loss is cr.SquaredLoss:
        y, unit = signal + 5 + rng.normal(size=n), 2.0
    else:
        y, unit = (signal - 1 + rng.logistic(size=n) > 0) * 1.0, 1 / n
    if r is cr.L1:
        lam = unit * abs(X.T @ (y - y.mean())).max() * 10 ** rng.uniform(-2.5, -1.3)
    else:
        lam = unit * 10 ** rng.uniform(-0.5, 0.7)
    return Setup(loss, r, X, y, lam), rng


def plant(s, rng):
    """(code, the problem that was set, the answer). The code is None outside the catalogue."""
    n, p = s.X.shape
    for factor in (2, n, 2 * n, 1 / 2, 1 / n, 1 / (2 * n)):
        yield f"lam_scaled {factor:.6g}", s, replace(s, lam=s.lam * factor).point()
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
    if s.loss is cr.LogisticLoss:
        yield "labels_flipped", s, replace(s, y=1 - s.y).point()
        changed[row] = 1 - changed[row]
    else:
        changed[row] += 3
    yield None, s, replace(s, y=changed).point()
    yield None, s, replace(s, X=s.X[:-1], y=s.y[:-1]).point()
    yield None, s, replace(s, lam=s.lam * 0.7).point()
    yield "correct", s, s.point()


def outcome(code, report):
    """A tie that lists the planted fault is not a wrong name: the answers are the same."""
    codes = {d.code + (f" {d.factor:.6g}" if d.factor else "") for d in report.diagnoses}
    if report.passed:
        return "passed"
    if code in codes:
        return "named" if len(codes) == 1 else "named in a tie"
    return "wrong name" if codes else "no name"


def measure(seeds, deliveries=tuple(DELIVERIES)):
    """The counts of the outcomes, by delivery and code."""
    counts = defaultdict(Counter)
    for seed in seeds:
        setup, rng = draw(seed)
        for code, asked, point in plant(setup, rng):
            for delivery in deliveries:
                damage, allowance = DELIVERIES[delivery]
                z = damage(point, rng)
                report = cr.check(asked.problem, z[:-1], z[-1], **allowance)
                counts[delivery, code and code.split()[0]][outcome(code, report)] += 1
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--problems", type=int, default=40)
    counts = measure(tqdm(range(parser.parse_args().problems), disable=None))
    outcomes = ["named", "named in a tie", "no name", "wrong name", "passed"]
    rows = {f"exact: {code}": c for (how, code), c in counts.items() if how == "exact" and code}
    del rows["exact: correct"]
    for how in DELIVERIES:
        faults = (
            c for (h, code), c in counts.items() if h == how and code not in (None, "correct")
        )
        rows[f"{how}: all catalogued"] = sum(faults, Counter())
        rows[f"{how}: not catalogued"] = counts[how, None]
        rows[f"{how}: correct"] = counts[how, "correct"]
    print("| answers | " + " | ".join(outcomes) + " |\n|" + "---|" * 6)
    for label, row in rows.items():
        print(f"| {label} | " + " | ".join(str(row[each]) for each in outcomes) + " |")


if __name__ == "__main__":
    main()
