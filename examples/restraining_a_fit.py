"""Three ways to restrain a polynomial of degree 10, and how much restraint validation picks."""

import numpy as np
from lesson import panels, sample, save, target, true_error

import cvxreg as cr

x, y = sample(np.random.default_rng(2), 20)
loss = cr.SquaredLoss(cr.polynomial_features(x, 10, bias=True), y, intercept=False)
figure, axes = panels(2, 2)

C = 5
hard = cr.Problem(loss, [cr.Zero(range(3, 11))]).solve()
forms = cr.compare(cr.Problem(loss, [cr.L2() <= C]))
print(f"The budget C = {C} matches lam = {forms.lam:.6g}. The forms coincide: {forms.coincide}.")
fits = {
    "θ₃ = … = θ₁₀ = 0": hard,
    f"budget θᵀθ ≤ {C}": forms.constrained,
    f"penalty {forms.lam:.3g}·θᵀθ": forms.penalized,
}
ax = cr.plots.fitted_curves(x, y, fits, axes[0, 0], truth=target, span=(-1, 1))
ax.set(title="Three forms: the last two are one curve", ylim=(-3.5, 2.5))

lams = np.geomspace(1e-6, 1e3, 28)
cr.plots.budget_curve(cr.path(loss, cr.L2(), lams=lams), axes[0, 1])
axes[0, 1].plot(forms.lam, C, "ko")
axes[0, 1].annotate(
    f"C = {C}, λ = {forms.lam:.3g}", (forms.lam, C), (8, 6), textcoords="offset points"
)
axes[0, 1].set_title("Each budget has its penalty")

chosen = cr.cross_validate(loss, cr.L2(), lams=lams)
ridge = {
    "overfit, λ = 0": cr.Problem(loss).solve(),
    f"validated, λ = {chosen.lam:.2g}": chosen.solution,
    "underfit, λ = 1000": cr.Problem(loss + 1000 * cr.L2()).solve(),
}
overfit, validated, underfit = map(true_error, ridge.values())
print(f"Validation picks lam = {chosen.lam:.2g}, whose true mean squared error is {validated:.3f}.")
print(f"With lam = 0 it is {overfit:.3f}, and with lam = 1000 it is {underfit:.3f}.")
ax = cr.plots.fitted_curves(x, y, ridge, axes[1, 0], truth=target, span=(-1, 1))
ax.set(title="Ridge, from too little to too much", ylim=(-3.5, 2.5))
cr.plots.validation_curve(chosen, axes[1, 1]).set_title("Five-fold cross-validation")
save(figure, __file__)
