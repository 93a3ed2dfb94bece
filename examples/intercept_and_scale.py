"""A penalty should not care where y's zero is, nor in what units a column is measured."""

import numpy as np
from lesson import panels, save

import cvxreg as cr

LAM, SHIFT = 10, 100
rng = np.random.default_rng(0)
figure, (left, right) = panels(1, 2, height=4)


def ridge(X, y, intercept=True, standardize=False):
    loss = cr.SquaredLoss(X, y, intercept=intercept)
    return cr.Problem(loss + LAM * cr.L2(standardize=standardize)).solve()


# Eighths, so that the shift rounds nothing.
x = rng.uniform(0, 10, 30)
y = np.round(8 * (20 - 2 * x + rng.normal(scale=2, size=30))) / 8
with_ones = cr.polynomial_features(x, 1, bias=True)
free = [ridge(x, y + shift) for shift in (0, SHIFT)]
penalized = [ridge(with_ones, y + shift, intercept=False) for shift in (0, SHIFT)]
print(f"The slope, before and after adding {SHIFT} to y:")
for title, (before, after) in (("free", free), ("penalized", penalized)):
    print(f"  {title + ' intercept':20} {before.coef[-1]:7.3f} {after.coef[-1]:7.3f}")
fits = {"free intercept": free[1], "penalized intercept": penalized[1]}
cr.plots.fitted_curves(x, y + SHIFT, fits, left)
left.set(title=f"After adding {SHIFT} to y", ylabel=f"y + {SHIFT}", ylim=(45, 155))

# Two columns that matter equally. Powers of two change the first one's units without rounding.
X = rng.normal(size=(30, 2))
y = X @ [1, 1] + rng.normal(scale=0.5, size=30)
factors = 2.0 ** np.arange(-6, 7)
effects = {
    standardize: [ridge(X * [f, 1], y, standardize=standardize).coef[0] * f for f in factors]
    for standardize in (False, True)
}
print("A column's effect on the prediction, with the column divided and multiplied by 64:")
for standardize, effect in effects.items():
    print(f"  {f'standardize={standardize}':20} {effect[0]:7.3f} {effect[-1]:7.3f}")
    colour = "#0072b2" if standardize else "#d55e00"
    right.semilogx(factors, effect, "o-", color=colour, label=f"standardize={standardize}")
right.set(
    title="After changing a column's units",
    xlabel="factor by which the column is multiplied",
    ylabel="its coefficient, in the original units",
)
right.legend(fontsize="small")
save(figure, __file__)
