"""The target has degree 10. On 20 points, a polynomial of degree 2 still predicts it better."""

import numpy as np
from lesson import NOISE, panels, sample, save, target, true_error

import cvxreg as cr

DRAWS, SIZES, DEGREES = 50, (20, 100), (2, 10)
rng = np.random.default_rng(1)
figure, axes = panels(1, 3, height=3.8)
training = {(rows, degree): [] for rows in SIZES for degree in DEGREES}
true = {key: [] for key in training}

for rows, ax in zip(SIZES, axes, strict=False):
    for _ in range(DRAWS):
        x, y = sample(rng, rows)
        fits = {}
        for degree in DEGREES:
            X = cr.polynomial_features(x, degree, bias=True)
            fit = fits[f"degree {degree}"] = cr.Problem(
                cr.SquaredLoss(X, y, intercept=False)
            ).solve()
            training[rows, degree].append(fit.objective / rows)
            true[rows, degree].append(true_error(fit))
    cr.plots.fitted_curves(x, y, fits, ax, truth=target, span=(-1, 1))
    ax.set(title=f"One draw of N = {rows}", ylim=(-4, 3))

print(f"Median mean squared error over {DRAWS} draws; the noise alone gives {NOISE**2}.")
print("  N  degree  training      true")
for key in training:
    print(f"{key[0]:3}  {key[1]:6}  {np.median(training[key]):8.3f}  {np.median(true[key]):8.3f}")
wins = {rows: int(np.less(true[rows, 2], true[rows, 10]).sum()) for rows in SIZES}
for rows in SIZES:
    print(f"With N = {rows}, degree 2 has the lower true error in {wins[rows]} of {DRAWS} draws.")

ax, places = axes[2], np.arange(len(training))
for errors, shift, colour, label in (
    (training, -0.12, "0.55", "training"),
    (true, 0.12, "k", "true"),
):
    low, middle, high = np.percentile(list(errors.values()), [25, 50, 75], axis=1)
    ax.errorbar(
        places + shift, middle, [middle - low, high - middle], fmt="o", c=colour, label=label
    )
ax.axhline(NOISE**2, color="0.55", linestyle=":", label="noise alone")
ax.set_xticks(places, [f"N = {rows}\ndegree {degree}" for rows, degree in training], size="small")
ax.set(yscale="log", ylabel="mean squared error", title=f"Median and quartiles of {DRAWS} draws")
ax.legend(fontsize="small")
save(figure, __file__)
