"""Three ways to restrain a polynomial of degree 10, and two of them are the same."""

from pathlib import Path

import cvxpy as cp
import numpy as np

import cvxreg as cr

x, y = np.loadtxt(Path(__file__).with_name("polynomial.csv"), delimiter=",", skiprows=1).T
X = cr.polynomial_features(x, 10, bias=True)  # 1, x, ..., x^10
C = 0.5

theta = cp.Variable(11)
error = cp.sum_squares(X @ theta - y)

hard = cp.Problem(cp.Minimize(error), [theta[3:] == 0])
ball = cp.Problem(cp.Minimize(error), [cp.sum_squares(theta) <= C])
cr.solve(ball)
lam = ball.constraints[0].dual_value
penalized = cp.Problem(cp.Minimize(error + lam * cp.sum_squares(theta)))

results, plain_digits, our_digits = [], [], []
for problem in (hard, ball, penalized):
    problem.solve()
    plain_digits.append(cr.check(problem).digits)
    results.append(cr.solve(problem))
    our_digits.append(cr.check(problem).digits)


def show(title, cells):
    signed = [text if text.startswith("-") else " " + text for text in map(str, cells)]
    print(" ".join([title.ljust(13), *(text.ljust(23) for text in signed)]).rstrip())


show("", ["hard constraints", "norm ball", "penalized"])
show("", ["theta[3:] == 0", f"theta'theta <= {C}", "+ lam * theta'theta"])
print()
for j, name in enumerate(X.names):
    show(name, [result[theta][j] for result in results])
print()
show("objective", [f"{result.objective:.6f}" for result in results])
show("status", [result.status for result in results])
print("\ncorrect digits")
show("  plain CVXPY", [f"{digits:.1f}" for digits in plain_digits])
show("  cvxreg", [f"{digits:.1f}" for digits in our_digits])

difference = np.abs(results[1][theta] - results[2][theta]).max()
print(f"\nThe ball's multiplier is lam = {lam}.")
print(f"With that lam, rounded to float64, the last two fits differ by at most {difference:.1e}.")
