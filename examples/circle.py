"""Features make a circle a line; more of them than that fit the noise."""

import numpy as np
from lesson import panels, save
from scipy.special import expit

import cvxreg as cr

RADIUS, DEGREES = 0.35, (1, 2, 6)
rng = np.random.default_rng(0)
points = rng.uniform(0, 1, (200, 2))
figure, axes = panels(2, 3, height=4.3)


def squares(points):
    return (points - 0.5) ** 2


def depth(points):
    """Positive inside the circle."""
    return RADIUS**2 - squares(points).sum(axis=1)


def separable(X, y):
    """The likelihood has no maximum exactly if a line separates the classes."""
    try:
        cr.Problem(cr.LogisticLoss(X, y)).solve()
    except cr.NoMinimizerError:
        return True
    return False


inside = (depth(points) > 0) * 1
before, after = separable(points, inside), separable(squares(points), inside)
print(f"Separable in (x1, x2): {before}. In ((x1 - 0.5)^2, (x2 - 0.5)^2): {after}.")
line = cr.Problem(cr.LogisticLoss(squares(points), inside), [cr.L2() <= 1e6]).solve()
cr.plots.decision_boundary(points, inside, line, axes[0, 0], features=squares)
cr.plots.decision_boundary(squares(points), inside, line, axes[0, 1])
axes[0, 0].set_title("Classes split by a circle")
axes[0, 1].set(title="The same points, split by a line", xlabel="(x₁ − 0.5)²", ylabel="(x₂ − 0.5)²")


def p_star(points):
    """Now the labels are noisy: this is the true probability of class 1."""
    return expit(25 * depth(points))


ticks = (np.arange(200) + 0.5) / 200
square = np.stack(np.meshgrid(ticks, ticks), axis=-1).reshape(-1, 2)
p = p_star(square)
irreducible = np.minimum(p, 1 - p).mean()
print(f"The Bayes classifier is wrong on {irreducible:.1%} of new points: the irreducible error.")

y = rng.binomial(1, p_star(points))
training, reducible = {}, {}
for ax, degree in zip(axes[1], DEGREES, strict=True):
    X = cr.polynomial_features(points, degree)
    fit = cr.Problem(cr.LogisticLoss(X, y)).solve()
    says_one = fit.predict(cr.polynomial_features(square, degree)) == 1
    training[degree] = np.mean(fit.predict(X) != y)
    reducible[degree] = np.where(says_one, 1 - p, p).mean() - irreducible
    print(
        f"Degree {degree}: training error {training[degree]:5.1%}, "
        f"reducible error {reducible[degree]:5.1%}"
    )
    cr.plots.decision_boundary(points, y, fit, ax, truth=p_star)
    ax.set_title(f"Noisy labels, degree {degree}")

ax, names = axes[0, 2], [f"degree {degree}" for degree in DEGREES]
ax.bar(names, 100 * irreducible, color="0.7", label="irreducible")
ax.bar(
    names,
    [100 * e for e in reducible.values()],
    bottom=100 * irreducible,
    color="0.25",
    label="reducible",
)
ax.set(title="Error of the three fits below", ylim=(0, 45), ylabel="new points misclassified (%)")
ax.legend(fontsize="small")
save(figure, __file__)
