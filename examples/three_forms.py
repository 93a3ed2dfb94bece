"""Three ways to restrain a polynomial of degree 10, and two of them are the same."""

from pathlib import Path

import numpy as np

import cvxreg as cr

x, y = np.loadtxt(Path(__file__).with_name("polynomial.csv"), delimiter=",", skiprows=1).T
X = cr.polynomial_features(x, 10, bias=True)  # 1, x, ..., x^10
loss = cr.SquaredLoss(X, y, intercept=False)
C = 0.5

hard = cr.Problem(loss, [cr.Zero(range(3, 11))]).solve()
ball = cr.Problem(loss, [cr.L2() <= C]).solve()
penalized = cr.Problem(loss + ball.lam * cr.L2()).solve()


def show(title, cells):
    signed = [text if text.startswith("-") else " " + text for text in map(str, cells)]
    print(" ".join([title.ljust(7), *(text.ljust(23) for text in signed)]).rstrip())


fits = [hard, ball, penalized]
show("", ["hard constraints", "norm ball", "penalized"])
show("", ["theta_3..10 = 0", f"theta'theta <= {C}", "+ lam * theta'theta"])
print()
for j, name in enumerate(X.names):
    show(name, [fit.coef[j] for fit in fits])
print()
show("loss", [f"{np.sum((fit.predict(X) - y) ** 2):.6f}" for fit in fits])
show("status", [fit.status for fit in fits])

difference = np.abs(ball.coef - penalized.coef).max()
print(f"\nThe ball's multiplier is lam = {ball.lam}.")
print(f"With that lam, rounded to float64, the last two fits differ by at most {difference:.1e}.")
