"""A budget on a series' second differences, and its matching penalty, give one broken line."""

import numpy as np
from lesson import panels, save

import cvxreg as cr

N, CORNERS, C = 120, np.array([0, 30, 55, 90, 119]), 0.42
times = np.arange(N)
trend = np.interp(times, CORNERS, [0, 3, 0.5, 1, 5])
y = trend + np.random.default_rng(0).normal(scale=0.4, size=N)

# Each point has its own coefficient, and Dθ is the change in slope there.
D = np.diff(np.eye(N), 2, axis=0)
loss, r = cr.SquaredLoss(np.eye(N), y, intercept=False), cr.L1(operator=D)
forms = cr.compare(cr.Problem(loss, [r <= C]))
# The exact fit is straight elsewhere; its floats are so only up to their rounding.
bends = 1 + np.flatnonzero(np.abs(D @ forms.constrained.coef) > 1e-12)
print(f"The budget C = {C} matches lam = {forms.lam:.6g}. The forms coincide: {forms.coincide}.")
print(f"The fit bends at {bends.tolist()}, and the trend at {CORNERS[1:-1].tolist()}.")

figure, (ax, right) = panels(1, 2, width_ratios=[1.7, 1])
ax.scatter(times, y, 10, "0.55", label="data")
ax.plot(times, trend, "k--", linewidth=1.2, label="trend")
ax.plot(times, forms.constrained.coef, lw=2.5, label=f"budget ‖Dθ‖₁ ≤ {C}")
ax.plot(times, forms.penalized.coef, ls=(0, (2, 2)), lw=2.5, label=f"penalty {forms.lam:.3g}·‖Dθ‖₁")
ax.plot(bends, forms.constrained.coef[bends], "ko", markersize=4, label="bends")
ax.set(xlabel="time", ylabel="y", title="Two forms, one broken line")
ax.legend(fontsize="small")

cr.plots.budget_curve(cr.path(loss, r, lams=np.geomspace(1, 3000, 30)), right)
right.plot(forms.lam, C, "ko")
right.set_title("Each budget has its penalty")
save(figure, __file__)
