"""Small solvers, each with one bug of the kind that people make. A language model wrote them.

Each takes X, y and `bug`, and returns the coefficients and the intercept. With `bug=False` it is
right, which shows that the bug in its docstring is its only one. `diagnoses.py` grades them.
"""

# ruff: noqa: E731

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

import cvxreg as cr

LAM, C, RATIO, SMALL_LAM = 12.0, 2.0, 0.8, 0.05
NAMES = ["age", "dose", "weight", "height", "income", "score"]
SOLVERS = {}


def solves(problem, target="numbers"):
    """Register a solver with the problem that it means to solve, and the kind of y it takes."""

    def register(solver):
        SOLVERS[solver.__name__] = solver, problem, target
        return solver

    return register


def make_data(seed, target):
    """Correlated columns, each with a mean and a scale of its own."""
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(50, 6)) + 0.7 * rng.normal(size=(50, 1))
    scales = rng.uniform(0.5, 2, 6)
    X = Z * scales + rng.uniform(-1, 1, 6)
    signal = Z @ (np.array([2.0, -1.5, 0.0, 1.0, -0.6, 0.8]) * rng.uniform(0.8, 1.2, 6))
    if target == "labels":
        return X, (rng.random(50) < expit(0.6 * signal + 0.5)).astype(float)
    if target == "counts":
        return X, rng.poisson(np.exp(0.25 * signal + 1)).astype(float)
    return X, signal + 4 + rng.normal(size=50)


def squares(X, y, **options):
    return cr.SquaredLoss(X, y, names=NAMES, **options)


def ridge(X, y):
    return cr.Problem(squares(X, y) + LAM * cr.L2())


def ridge_through_origin(X, y):
    return cr.Problem(squares(X, y, intercept=False) + LAM * cr.L2())


def lasso(X, y):
    return cr.Problem(squares(X, y) + LAM * cr.L1())


def elastic_net(X, y):
    return cr.Problem(squares(X, y) + LAM * RATIO * cr.L1() + LAM * (1 - RATIO) * cr.L2())


def ball(X, y):
    return cr.Problem(squares(X, y, intercept=False), [cr.L2() <= C])


def last_three_zero(X, y):
    return cr.Problem(squares(X, y, intercept=False), [cr.Zero([3, 4, 5])])


def non_negative(X, y):
    return cr.Problem(squares(X, y), [cr.Bounds(lower=0)])


def logistic(X, y):
    return cr.Problem(cr.LogisticLoss(X, y, names=NAMES) + SMALL_LAM * cr.L2())


def poisson(X, y):
    return cr.Problem(cr.PoissonLoss(X, y, names=NAMES) + SMALL_LAM * cr.L2())


def huber(X, y):
    return cr.Problem(cr.HuberLoss(X, y, threshold=1.0, names=NAMES) + LAM * cr.L2())


def row_weights(y):
    return 1.0 + np.arange(len(y)) % 4


def weighted_ridge(X, y):
    return cr.Problem(squares(X, y, sample_weight=row_weights(y)) + LAM * cr.L2())


def centre(X, y):
    return X - X.mean(axis=0), y - y.mean()


def with_intercept(X, y, coef):
    return coef, y.mean() - X.mean(axis=0) @ coef


def with_ones(X):
    return np.column_stack([X, np.ones(len(X))])


def solve_ridge(X, y, lam):
    return np.linalg.solve(X.T @ X + lam * np.eye(X.shape[1]), X.T @ y)


def soft(z, threshold):
    return np.sign(z) * np.maximum(np.abs(z) - threshold, 0)


def sweep(X, y, update, columns=range(6), sweeps=300):
    """Coordinate descent, where `update` takes xⱼᵀ(the partial residual) and xⱼᵀxⱼ."""
    coef = np.zeros(X.shape[1])
    for _ in range(sweeps):
        for j in columns:
            x = X[:, j]
            coef[j] = update(x @ (y - X @ coef + x * coef[j]), x @ x)
    return coef


def descend(gradient, step, size=7, steps=4000, project=lambda w: w):
    w = np.zeros(size)
    for _ in range(steps):
        w = project(w - step * gradient(w))
    return w


def safe_step(X, lam=0.0):
    return 1 / (2 * np.linalg.norm(X, 2) ** 2 + 2 * lam)


@solves(ridge)
def ridge_with_ones_column(X, y, bug):
    """The identity covers the column of ones too."""
    A, penalty = with_ones(X), LAM * np.eye(7)
    if not bug:
        penalty[6, 6] = 0
    w = np.linalg.solve(A.T @ A + penalty, A.T @ y)
    return w[:6], w[6]


@solves(ridge)
def ridge_spares_wrong_entry(X, y, bug):
    """The ones come last, but the first entry of the identity is the one set to zero."""
    A, penalty = with_ones(X), LAM * np.eye(7)
    spared = 0 if bug else 6
    penalty[spared, spared] = 0
    w = np.linalg.solve(A.T @ A + penalty, A.T @ y)
    return w[:6], w[6]


@solves(ridge)
def ridge_intercept_is_mean(X, y, bug):
    """The intercept is the mean of y, though X was centred."""
    coef = solve_ridge(*centre(X, y), LAM)
    return (coef, y.mean()) if bug else with_intercept(X, y, coef)


@solves(ridge)
def ridge_centres_only_y(X, y, bug):
    """y is centred and X is not."""
    Xc, yc = centre(X, y)
    return with_intercept(X, y, solve_ridge(X if bug else Xc, yc, LAM))


@solves(ridge_through_origin)
def ridge_adds_scalar(X, y, bug):
    """λ is added to every entry of XᵀX."""
    return np.linalg.solve(X.T @ X + (LAM if bug else LAM * np.eye(6)), X.T @ y), 0.0


@solves(ridge_through_origin)
def ridge_by_stacking(X, y, bug):
    """The rows stacked under X hold λ, and not its square root."""
    rows = (LAM if bug else np.sqrt(LAM)) * np.eye(6)
    return np.linalg.lstsq(np.vstack([X, rows]), np.append(y, np.zeros(6)))[0], 0.0


@solves(ridge_through_origin)
def ridge_by_svd(X, y, bug):
    """The singular values are not squared in the denominator."""
    U, s, Vt = np.linalg.svd(X, full_matrices=False)
    return Vt.T @ (s / ((s if bug else s**2) + LAM) * (U.T @ y)), 0.0


@solves(ridge_through_origin)
def ridge_subtracts(X, y, bug):
    """λ is subtracted from the diagonal."""
    return solve_ridge(X, y, -LAM if bug else LAM), 0.0


@solves(ridge)
def ridge_descent_on_mean(X, y, bug):
    """The loss's gradient is averaged over the rows, and the penalty's is not."""
    Xc, yc = centre(X, y)
    n = len(y) if bug else 1
    gradient = lambda w: 2 * Xc.T @ (Xc @ w - yc) / n + 2 * LAM * w
    return with_intercept(X, y, descend(gradient, safe_step(Xc, LAM), size=6))


@solves(ridge)
def ridge_few_steps(X, y, bug):
    """Gradient descent stops after 25 steps."""
    Xc, yc = centre(X, y)
    gradient = lambda w: 2 * Xc.T @ (Xc @ w - yc) + 2 * LAM * w
    coef = descend(gradient, safe_step(Xc, LAM), size=6, steps=25 if bug else 4000)
    return with_intercept(X, y, coef)


@solves(ridge)
def ridge_stays_standardized(X, y, bug):
    """The columns are scaled for the solve, and the coefficients are not scaled back."""
    Xc, yc = centre(X, y)
    sd = Xc.std(axis=0)
    Z = Xc / sd
    scaled = np.linalg.solve(Z.T @ Z + LAM * np.diag(1 / sd**2), Z.T @ yc)
    return with_intercept(X, y, scaled if bug else scaled / sd)


@solves(weighted_ridge)
def ridge_weights_twice(X, y, bug):
    """The rows are multiplied by their weights, and not by the weights' square roots."""
    root = row_weights(y) if bug else np.sqrt(row_weights(y))
    A, b = with_ones(X) * root[:, None], y * root
    w = np.linalg.solve(A.T @ A + np.diag([LAM] * 6 + [0]), A.T @ b)
    return w[:6], w[6]


@solves(lasso)
def lasso_threshold_not_halved(X, y, bug):
    """The threshold is λ, as it would be for half the sum of squares."""
    threshold = LAM if bug else LAM / 2
    return with_intercept(X, y, sweep(*centre(X, y), lambda z, d: soft(z, threshold) / d))


@solves(lasso)
def lasso_loop_ends_early(X, y, bug):
    """The loop over the columns leaves out the last."""
    columns = range(5 if bug else 6)
    return with_intercept(X, y, sweep(*centre(X, y), lambda z, d: soft(z, LAM / 2) / d, columns))


@solves(lasso)
def lasso_hard_threshold(X, y, bug):
    """Small values are set to zero, and the others are not shrunk."""
    shrink = (lambda z: z * (abs(z) > LAM / 2)) if bug else (lambda z: soft(z, LAM / 2))
    return with_intercept(X, y, sweep(*centre(X, y), lambda z, d: shrink(z) / d))


@solves(lasso)
def lasso_one_sided(X, y, bug):
    """The soft threshold has no branch for negative values."""
    shrink = (lambda z: max(z - LAM / 2, 0)) if bug else (lambda z: soft(z, LAM / 2))
    return with_intercept(X, y, sweep(*centre(X, y), lambda z, d: shrink(z) / d))


@solves(lasso)
def lasso_divides_first(X, y, bug):
    """The update is divided by the column's squared norm, and the threshold by n."""
    update = lambda z, d: soft(z / d, LAM / 2 / (len(y) if bug else d))
    return with_intercept(X, y, sweep(*centre(X, y), update))


@solves(lasso)
def ista_threshold_without_step(X, y, bug):
    """The proximal step's threshold is not multiplied by the step size."""
    Xc, yc = centre(X, y)
    step = safe_step(Xc)
    shrink = lambda w: soft(w, LAM if bug else step * LAM)
    coef = descend(lambda w: 2 * Xc.T @ (Xc @ w - yc), step, size=6, project=shrink)
    return with_intercept(X, y, coef)


@solves(lasso)
def ista_shrinks_intercept(X, y, bug):
    """The soft threshold is applied to the intercept too."""
    A = with_ones(X)
    step = safe_step(A)
    thresholds = step * LAM * np.append(np.ones(6), 1 if bug else 0)
    gradient = lambda w: 2 * A.T @ (A @ w - y)
    w = descend(gradient, step, steps=12000, project=lambda w: soft(w, thresholds))
    return w[:6], w[6]


@solves(elastic_net)
def net_ratio_reversed(X, y, bug):
    """The ratio is taken as the share of the L2 penalty."""
    ratio = 1 - RATIO if bug else RATIO
    update = lambda z, d: soft(z, LAM * ratio / 2) / (d + LAM * (1 - ratio))
    return with_intercept(X, y, sweep(*centre(X, y), update))


@solves(elastic_net)
def net_without_ridge_part(X, y, bug):
    """The denominator lacks the L2 term."""
    update = lambda z, d: soft(z, LAM * RATIO / 2) / (d + (0 if bug else LAM * (1 - RATIO)))
    return with_intercept(X, y, sweep(*centre(X, y), update))


def ridge_within(X, y, size):
    """The ridge fit whose squared norm is `size`."""
    excess = lambda lam: np.sum(solve_ridge(X, y, lam) ** 2) - size
    return solve_ridge(X, y, brentq(excess, 0, 1e6, xtol=1e-13) if excess(0) > 0 else 0)


@solves(ball)
def ball_by_rescaling(X, y, bug):
    """The least-squares fit is shrunk onto the ball."""
    free = solve_ridge(X, y, 0)
    return (free * np.sqrt(C / (free @ free)) if bug else ridge_within(X, y, C)), 0.0


@solves(ball)
def ball_radius_is_budget(X, y, bug):
    """Projected gradient descent takes C for the radius."""
    radius = C if bug else np.sqrt(C)
    project = lambda w: w * min(1, radius / np.linalg.norm(w))
    return descend(lambda w: 2 * X.T @ (X @ w - y), safe_step(X), size=6, project=project), 0.0


@solves(ball)
def ball_as_ridge(X, y, bug):
    """C is used as λ."""
    return (solve_ridge(X, y, C) if bug else ridge_within(X, y, C)), 0.0


@solves(last_three_zero)
def zeros_after_the_fit(X, y, bug):
    """All the columns are fitted, and the last three are then set to zero."""
    return np.append(solve_ridge(X if bug else X[:, :3], y, 0)[:3], np.zeros(3)), 0.0


@solves(last_three_zero)
def zeros_off_by_one(X, y, bug):
    """One column too many is kept."""
    kept = 4 if bug else 3
    return np.append(solve_ridge(X[:, :kept], y, 0), np.zeros(6 - kept)), 0.0


@solves(non_negative)
def clips_at_the_end(X, y, bug):
    """The negative coefficients are set to zero once, after the fit."""
    update = lambda z, d: z / d if bug else max(z / d, 0)
    return with_intercept(X, y, np.maximum(sweep(*centre(X, y), update), 0))


def newton(A, slope, curvature, lam):
    """Newton's method on a mean loss, given its derivatives by the margins, with ridge."""
    w, penalty = np.zeros(7), np.diag([2 * lam] * 6 + [0])
    for _ in range(60):
        m = A @ w
        hessian = A.T * curvature(m) @ A / len(A) + penalty
        w -= np.linalg.solve(hessian, A.T @ slope(m) / len(A) + penalty @ w)
    return w[:6], w[6]


@solves(logistic, "labels")
def logistic_sigmoid_reversed(X, y, bug):
    """The model is fitted for the probability of class 0."""
    target = 1 - y if bug else y
    return newton(
        with_ones(X), lambda m: expit(m) - target, lambda m: expit(m) * expit(-m), SMALL_LAM
    )


@solves(poisson, "counts")
def poisson_skips_last_batch(X, y, bug):
    """Only whole batches of 16 rows are used."""
    n = len(y) // 16 * 16 if bug else len(y)
    return newton(with_ones(X[:n]), lambda m: np.exp(m) - y[:n], np.exp, SMALL_LAM)


@solves(huber)
def huber_clips_gradient(X, y, bug):
    """The derivative 2r is clipped at the threshold, where r should be."""
    A = with_ones(X)
    slope = (lambda r: np.clip(2 * r, -1, 1)) if bug else (lambda r: 2 * np.clip(r, -1, 1))
    gradient = lambda w: A.T @ slope(A @ w - y) + 2 * LAM * np.append(w[:6], 0)
    w = descend(gradient, safe_step(A, LAM), steps=12000)
    return w[:6], w[6]


# The thirty above guided the design of the diagnosis. These ten were written after it.


@solves(lasso)
def admm_threshold_without_rho(X, y, bug):
    """The threshold is λ, where it should be λ over ρ."""
    (Xc, yc), rho = centre(X, y), 40.0
    inverse, z, u = np.linalg.inv(2 * Xc.T @ Xc + rho * np.eye(6)), np.zeros(6), np.zeros(6)
    for _ in range(3000):
        w = inverse @ (2 * Xc.T @ yc + rho * (z - u))
        z = soft(w + u, LAM if bug else LAM / rho)
        u += w - z
    return with_intercept(X, y, z)


@solves(lasso)
def lasso_residual_keeps_own_column(X, y, bug):
    """The update is the soft threshold of a gradient step, with the old value left outside it."""
    (Xc, yc), coef = centre(X, y), np.zeros(6)
    for j in list(range(6)) * 300:
        z, d = Xc[:, j] @ (yc - Xc @ coef), Xc[:, j] @ Xc[:, j]
        coef[j] = coef[j] + soft(z, LAM / 2) / d if bug else soft(z + d * coef[j], LAM / 2) / d
    return with_intercept(X, y, coef)


@solves(lasso)
def lasso_drops_small_coefficients(X, y, bug):
    """Coefficients below 0.5 are cleared at the end, as if they were rounding errors."""
    coef = sweep(*centre(X, y), lambda z, d: soft(z, LAM / 2) / d)
    return with_intercept(X, y, coef * (np.abs(coef) > (0.5 if bug else 1e-12)))


@solves(ridge)
def ridge_intercept_sign(X, y, bug):
    """The columns' means times θ are added to the mean of y."""
    coef = solve_ridge(*centre(X, y), LAM)
    return coef, y.mean() + (1 if bug else -1) * X.mean(axis=0) @ coef


@solves(ridge)
def ridge_centres_by_grand_mean(X, y, bug):
    """X.mean() has no axis."""
    means = np.full(6, X.mean()) if bug else X.mean(axis=0)
    coef = solve_ridge(X - means, y - y.mean(), LAM)
    return coef, y.mean() - means @ coef


@solves(ridge)
def ridge_from_covariance(X, y, bug):
    """np.cov divides by n − 1, but λ is divided by n."""
    S, n = np.cov(X, y, rowvar=False), len(y) - (not bug)
    return with_intercept(X, y, np.linalg.solve(S[:6, :6] + LAM / n * np.eye(6), S[:6, 6]))


@solves(weighted_ridge)
def weighted_ridge_plain_means(X, y, bug):
    """The data are centred by their plain means, and not the weighted ones."""
    w = row_weights(y)
    means, level = (np.average(a, axis=0, weights=None if bug else w) for a in (X, y))
    coef = solve_ridge((X - means) * np.sqrt(w)[:, None], (y - level) * np.sqrt(w), LAM)
    return coef, level - means @ coef


@solves(ball)
def ball_search_is_coarse(X, y, bug):
    """λ is doubled until the fit is inside the ball, and the bisection is forgotten."""
    lam = 1.0
    while np.sum(solve_ridge(X, y, lam) ** 2) > C:
        lam *= 2
    return (solve_ridge(X, y, lam) if bug else ridge_within(X, y, C)), 0.0


@solves(non_negative)
def projects_by_absolute_value(X, y, bug):
    """Projected gradient descent takes the absolute value, in place of the positive part."""
    Xc, yc = centre(X, y)
    project = np.abs if bug else lambda w: np.maximum(w, 0)
    gradient = lambda w: 2 * Xc.T @ (Xc @ w - yc)
    return with_intercept(X, y, descend(gradient, safe_step(Xc), size=6, project=project))


@solves(logistic, "labels")
def logistic_labels_not_signs(X, y, bug):
    """The formula for labels of −1 and 1 is given labels of 0 and 1."""
    s, A = y if bug else 2 * y - 1, with_ones(X)
    gradient = lambda w: (
        -A.T @ (s * expit(-s * (A @ w))) / len(y) + 2 * SMALL_LAM * np.append(w[:6], 0)
    )
    w = descend(gradient, 0.3)
    return w[:6], w[6]
