"""Three ways to restrain a polynomial of degree 10, and how much restraint validation picks."""

import numpy as np
from lesson import panels, sample, save, target, true_error

import cvxreg as cr

x, y = sample(np.random.default_rng(2), 20)
loss = cr.SquaredLoss(cr.polynomial_features(x, 10, bias=True), y, intercept=False)
figure, axes = panels(2, 3, width=14)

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

# Choosing the degree is choosing a hard constraint: which of the highest powers to hold at zero.
choices = {
    "degree": cr.cross_validate(loss, degrees=range(11)),
    "C": cr.cross_validate(loss, cr.L2(), budgets=np.geomspace(1e-3, 1e3, 10)),
    "lam": cr.cross_validate(loss, cr.L2(), lams=lams),
}
errors, fits = {}, {}
titles = ["Choosing the hard constraint", "Choosing the ball", "Choosing the penalty"]
for (name, chosen), ax, title in zip(choices.items(), axes[1], titles, strict=True):
    value, errors[name] = getattr(chosen, name), true_error(chosen.solution)
    print(
        f"Validation picks {name} = {value:.2g}; the true mean squared error is {errors[name]:.3f}."
    )
    fits[f"{name.replace('lam', 'λ')} = {value:.2g}"] = chosen.solution
    cr.plots.validation_curve(chosen, ax).set_title(title)

fits["unrestrained"] = cr.Problem(loss).solve()
overfit = true_error(fits["unrestrained"])
underfit = true_error(cr.Problem(loss + 1000 * cr.L2()).solve())
print(f"With no restraint it is {overfit:.3f}, and with lam = 1000 it is {underfit:.3f}.")
ax = cr.plots.fitted_curves(x, y, fits, axes[0, 2], truth=target, span=(-1, 1))
ax.set(title="What validation picks", ylim=(-3.5, 2.5))
save(figure, __file__)
