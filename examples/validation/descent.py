"""Gradient descent reaches the exact solution. SGD with a constant step does not.

python examples/validation/descent.py [PICTURE]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import cvxreg as cr
from cvxreg.validation import gradient_descent, minibatch_sgd, sgd

EPOCHS, EVERY = 120, 2


def problems():
    """Each with a step for gradient descent, and one for the stochastic methods."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(64, 3)) + 0.3
    margins = X @ [1.0, -1.0, 0.5] + 0.5
    y, labels = margins + rng.normal(size=64), margins + rng.logistic(size=64) > 0
    yield "Ridge regression", cr.Problem(cr.SquaredLoss(X, y) + 2 * cr.L2()), 0.3, 0.01
    yield (
        "Logistic regression with L2",
        cr.Problem(cr.LogisticLoss(X, labels) + 0.02 * cr.L2()),
        3.0,
        0.05,
    )


def main(picture="descent.png"):
    figure, axes = plt.subplots(1, 2, figsize=(10, 4), sharey=True, layout="constrained")
    reports = {}
    for ax, (title, problem, large, small) in zip(axes, problems(), strict=True):
        runs = {
            f"SGD, γ = {small}": sgd(problem, small, EPOCHS, seed=0),
            f"mini-batches of 16, γ = {small}": minibatch_sgd(
                problem, small, EPOCHS, batch_size=16, seed=0
            ),
            f"gradient descent, γ = {large}": gradient_descent(problem, large, EPOCHS),
        }
        for label, run in runs.items():
            steps = [
                cr.check(problem, z[:-1], z[-1], diagnose=False) for z in run.iterates[::EVERY]
            ]
            ax.semilogy(
                range(0, EPOCHS + 1, EVERY), [report.error for report in steps], label=label
            )
            reports[title, label] = last = steps[-1]
            print(f"{title}, {label}: {last.digits:.1f} digits, {'passes' if last else 'fails'}")
        ax.axhline(1e-6, color="grey", linestyle=":", label="passes below this line")
        ax.set(title=title, xlabel="epoch")
        ax.legend(loc="lower left", fontsize="small")
    axes[0].set_ylabel("relative error against the exact solution")
    figure.savefig(picture, dpi=110)
    plt.close(figure)
    return reports


if __name__ == "__main__":
    main(*sys.argv[1:2])
