"""L2 makes every coefficient smaller. L1 and L0 make some of them exactly zero."""

import numpy as np
from lesson import panels, save

import cvxreg as cr

rng = np.random.default_rng(2)
figure, axes = panels(2, 3, height_ratios=[1.25, 1])

X = rng.normal(size=(40, 2)) @ [[1, 0.5], [0, 0.9]]
pair = cr.SquaredLoss(X, X @ [2, 0.6] + rng.normal(scale=0.3, size=40), names=["a", "b"])
titles = ["L2 shrinks", "L1 shrinks and selects", "L0 selects"]
for ax, r, title in zip(axes[0], (cr.L2(), cr.L1(), cr.L0()), titles, strict=True):
    cr.plots.loss_contours(cr.Problem(pair, [r <= 1]), ax).set_title(title)

# Only the first three of six columns matter.
X = rng.normal(size=(60, 6))
y = X @ [3, -2, 1, 0, 0, 0] + rng.normal(size=60)
loss = cr.SquaredLoss(X, y, names=list("abcdef"))
fits = {}
for ax, r, C in zip(axes[1], (cr.L2(), cr.L1(), cr.L0()), (6, 4, 3), strict=True):
    fits[r.kind] = fit = cr.Problem(loss, [r <= C]).solve()
    zeros = np.count_nonzero(fit.coef == 0)
    print(f"{r.kind.upper()} <= {C}: {zeros} zeros ", *(f"{value:7.3f}" for value in fit.coef))
    path = cr.path(loss, r, over="budget", points=40)
    cr.plots.coefficient_path(path, ax).set(
        xscale="linear", title=f"Six columns under {r.formula()} ≤ C"
    )
for ax in axes[1, :2]:
    ax.get_legend().remove()
save(figure, __file__)
