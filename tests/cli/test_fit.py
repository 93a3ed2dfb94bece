import math

import pytest

GROUPS = "x,y\n" + "".join(
    f"{x},{'yes' if y == '1' else 'no'}\n" for x, y in zip("00001111", "10001110", strict=True)
)


@pytest.mark.parametrize(
    ("flags", "coef", "lam"),
    [
        ([], [3, -2, 0.5], None),
        (["--l2", 4], [1.5, -1, 0.25], None),
        (["--l2-budget", 3.3125], [1.5, -1, 0.25], 4),
        (["--l2-budget", 0], [0, 0, 0], "inf"),
        (["--l1", 8], [2, -1, 0], None),
        (["--l1-budget", 3, "--solver", "scs"], [2, -1, 0], 8),
        (["--l1", 8, "--l2", 4], [1, -0.5, 0], None),
        (["--l0-budget", 1], [3, 0, 0], None),
        (["--l0", 2], [3, -2, 0], None),
        (["--zero", "A,2"], [0, -2, 0], None),
        (["--zero", "1-2"], [3, 0, 0], None),
        (["--lower", 0], [3, 0, 0.5], None),
        (["--lower", "-1e0", "--upper", "a=2,c=0.25"], [2, -1, 0.25], None),
        (["--lower", "b=-inf,1"], [3, -2, 1], None),
        (["--upper", "a,c=0"], [0, -2, 0], None),
        (["--l1", 8, "--linear", "sum = 0"], [1.5, -1.5, 0], None),
        (["--linear", "a <= b <= c"], [0.5, 0.5, 0.5], None),
        (["--linear", "-1<=b<=1"], [3, -1, 0.5], None),
        (["--linear", "2*a + 1 == 3", "--linear", "-2 [1] ≤ 1"], [1, -0.5, 0.5], None),
        (["--linear", "sum[a,c] <= 1.5"], [2, -2, -0.5], None),
    ],
)
def test_problems(fit, orthogonal, flags, coef, lam):
    result = fit(orthogonal, *flags).json
    assert result["coef"] == dict(zip("abc", coef, strict=True))
    assert (result["intercept"], result["lam"], result["status"]) == (10, lam, "exact")


def test_bias_is_position_0_and_is_penalized(fit, orthogonal):
    result = fit(orthogonal, "--bias", "--l2", 4, "--zero", 1).json
    assert (result["coef"], result["intercept"]) == ({"1": 5, "a": 0, "b": -1, "c": 0.25}, 0)


def test_zeros_make_a_lower_degree(fit):
    content = "x,y\n" + "".join(f"{k / 7},{math.sin(k)}\n" for k in range(20))
    held = fit(content, "--degree", 10, "--bias", "--zero", "x^3,4-10").json["coef"]
    quadratic = fit(content, "--degree", 2, "--bias").json["coef"]
    assert held == quadratic | {f"x^{d}": 0 for d in range(3, 11)}


def test_standardize(fit):
    result = fit("x,y\n-2,-8\n2,8\n", "--l2", 2, "--standardize").json
    assert result["coef"] == {"x": 2}


def test_names_may_hold_operators(fit, orthogonal):
    content = orthogonal.replace("a,b,c", "a-b,a,g=x")
    result = fit(content, "--linear", "a-b - a <= 3", "--upper", "g=x=0").json
    assert result["coef"] == {"a-b": 2, "a": -1, "g=x": 0}


def test_logistic(fit):
    result = fit(GROUPS, "--loss", "logistic").json
    assert result["classes"] == ["no", "yes"]
    assert result["coef"]["x"] == pytest.approx(2 * math.log(3), rel=1e-15)
    assert fit("x,y\n1,1\n2,2\n3,3\n", "--loss", "logistic").refuses("two labels", "'y' has 3")


def test_multipliers(fit, orthogonal):
    result = fit(orthogonal, "--lower", 0, "--zero", "c", "--linear", "a <= 1").json
    found = {each["constraint"]: each["multiplier"] for each in result["multipliers"]}
    assert found == {"θ[c] = 0": 4, "θ[b] ≥ 0": -16, "θ[a] ≤ 1": 16}


def test_the_table(run, file, orthogonal):
    out = run("fit", file(orthogonal), "--target", "y", "--l2-budget", 3.3125).out
    lines = [" ".join(line.split()) for line in out.splitlines()]
    for line in ("subject to θᵀθ ≤ 3.3125", "(intercept) 10", "2 c 0.25", "λ 4", "unique yes"):
        assert line in lines
    assert lines[-1].startswith("status exact")


def test_no_answer_is_status_1(fit, orthogonal):
    clash = fit(orthogonal, "--linear", "sum = 1", "--l1-budget", 0.5)
    assert clash.refuses("least feasible budget is 1", status=1)
    assert fit("x,y\n-1,0\n1,1\n", "--loss", "logistic").refuses("separable", status=1)
    assert fit(orthogonal, "--time-limit", 0).refuses("time limit", status=1)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--l2", -1], "from 0 up"),
        (["--l2", "nan"], "finite"),
        (["--l2", "1e999999999"], "range"),
        (["--l1", "0,5"], "decimal point"),
        (["--l2", 1, "--l2-budget", 1], "not allowed"),
        (["--bias", "--no-intercept"], "not allowed"),
        (["--degree", 0], "degree"),
        (["--degree", 2.5], "whole number"),
        (["--zero", "aa"], "did you mean 'a'"),
        (["--zero", "2-1"], "backwards"),
        (["--zero", 3], "0 to 2"),
        (["--lower", "a"], "COLUMN=NUMBER"),
        (["--lower", "0,5"], "decimal point"),
        (["--upper", "1e999"], "range"),
        (["--linear", "a + b"], "expected <=, >= or ="),
        (["--linear", "a < b"], "expected <=, >= or ="),
        (["--linear", "a + bb <= 1"], "did you mean 'b'"),
        (["--linear", "a <="], "a column or a number"),
        (["--linear", "1 <= 2"], "two numbers"),
        (["--solver", "guess"], "CLARABEL"),
        (["--delimiter", "ab"], "one character"),
        (["--weight", "y"], "same column"),
    ],
)
def test_bad_usage(fit, orthogonal, flags, cause):
    assert fit(orthogonal, *flags).refuses(cause)


def test_names_cannot_drive_the_terminal(run, file):
    path = file("x\x1b[2J,g,y\n1,a\x1b[31m,2\n2,b,3\n4,b,3\n5,b,7\n")
    outcome = run("fit", path, "--target", "y", "--zero", 0)
    assert "x\\x1b[2J" in outcome.out
    assert "\x1b" not in outcome.out + outcome.err
