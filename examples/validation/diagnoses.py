"""Grade the reports of `check` on the model-written solvers that have one bug each.

    python examples/validation/diagnoses.py [--seeds 5] [--decimals 4] [--show]

A report has a true cause if its diagnosis is one that is listed here for that bug. With no
diagnosis, it has a true pointer if its hint matches the pattern that is listed. Any other diagnosis
is false, and so is any other hint that blames a part. A language model wrote these labels.
"""

import argparse
import re
from collections import Counter

from buggy_solvers import SOLVERS, make_data

import cvxreg as cr

#: For each solver, patterns for the `cause` and for the `hint` that are true of its bug.
TRUTHS = {
    "ridge_with_ones_column": ("intercept_penalized", "not optimal in the intercept"),
    "ridge_spares_wrong_entry": ("", "lacks the penalty's term in the gradient of 'age'"),
    "ridge_intercept_is_mean": ("intercept_centred|intercept_wrong", ""),
    "ridge_centres_only_y": ("not_centred", ""),
    "ridge_adds_scalar": ("identity_missing", ""),
    "ridge_by_stacking": ("lam_scaled ×12", ""),
    "ridge_by_svd": ("", ""),
    "ridge_subtracts": ("", "has the penalty's term with the wrong sign .*"),
    "ridge_descent_on_mean": ("lam_scaled ×50", ""),
    "ridge_few_steps": ("", "almost optimal: an early stop .*"),
    "ridge_stays_standardized": ("standardized", ""),
    "ridge_weights_twice": ("weights_squared", ""),
    "lasso_threshold_not_halved": ("lam_scaled ×2", ""),
    "lasso_loop_ends_early": ("", "holds 'score' at zero"),
    "lasso_hard_threshold": ("no_penalty", "lacks the penalty's term .*"),
    "lasso_one_sided": ("", "holds .* at zero, and has no negative coefficient"),
    "lasso_divides_first": ("penalty_weighted", ""),
    "ista_threshold_without_step": ("lam_scaled .*", ""),
    "ista_shrinks_intercept": ("intercept_penalized", "not optimal in the intercept"),
    "net_ratio_reversed": ("lam_scaled ×0.25", ""),
    "net_without_ridge_part": ("lam_scaled ×0", ""),
    "ball_by_rescaling": ("projected", ""),
    "ball_radius_is_budget": ("budget_not_squared", "breaks θᵀθ ≤ 2 .*"),
    "ball_as_ridge": ("budget_as_penalty", "breaks θᵀθ ≤ 2 .*"),
    "zeros_after_the_fit": ("projected", ""),
    "zeros_off_by_one": ("", r"breaks θ\[height\] = 0 .*"),
    "clips_at_the_end": ("projected", ""),
    "logistic_sigmoid_reversed": ("labels_flipped", ""),
    "poisson_skips_last_batch": ("rows_left_out", ""),
    "huber_clips_gradient": ("other_loss", ""),
    "admm_threshold_without_rho": ("lam_scaled ×40", ""),
    "lasso_residual_keeps_own_column": ("", ""),
    "lasso_drops_small_coefficients": ("", "holds .* at zero"),
    "ridge_intercept_sign": ("intercept_wrong", ""),
    "ridge_centres_by_grand_mean": ("not_centred", ""),
    "ridge_from_covariance": ("lam_scaled ×0.98", ""),
    "weighted_ridge_plain_means": ("", "is not optimal in the intercept"),
    "ball_search_is_coarse": ("", "is optimal for a budget of .*"),
    "projects_by_absolute_value": ("", "is not optimal in .*"),
    "logistic_labels_not_signs": ("", ""),
}
#: These blame no part of a solver.
NEUTRAL = r"|all_zero|almost optimal|holds every column at zero|passes with .*"
OUTCOMES = ("true cause", "true pointer", "neither", "false", "passed")


def outcome(name, report):
    cause, hint = TRUTHS[name]
    said, truth, kind = (report.cause, cause, 0) if report.cause else (report.hint, hint, 1)
    if report.passed:
        return "passed"
    if said and re.fullmatch(truth, said):
        return OUTCOMES[kind]
    return "neither" if re.fullmatch(NEUTRAL, said) else "false"


def report_on(name, seed, bug=True, decimals=None):
    solver, problem, target = SOLVERS[name]
    X, y = make_data(seed, target)
    coef, intercept = solver(X, y, bug)
    if decimals is not None:
        coef, intercept = coef.round(decimals), round(intercept, decimals)
    return cr.check(problem(X, y), coef, intercept, decimals=decimals)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=5, help="data sets for each solver")
    parser.add_argument("--decimals", type=int, help="round the answers, and allow for that")
    parser.add_argument("--show", action="store_true", help="list each report that is not true")
    args = parser.parse_args()
    print(f"| solvers | data set | {' | '.join(OUTCOMES)} |\n|" + "---|" * 7)
    for label, names in {"first": list(SOLVERS)[:30], "later": list(SOLVERS)[30:]}.items():
        for seed in range(args.seeds if names else 0):
            counts = Counter()
            for name in names:
                assert report_on(name, seed, bug=False).passed, f"{name} has another bug"
                report = report_on(name, seed, decimals=args.decimals)
                counts[result := outcome(name, report)] += 1
                if args.show and not result.startswith("true"):
                    print(f"  {name}: {result}: {report.cause or report.hint}")
            row = " | ".join(str(counts[each]) for each in OUTCOMES)
            print(f"| {label} {len(names)} | {seed} | {row} |")


if __name__ == "__main__":
    main()
