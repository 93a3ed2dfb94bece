import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import ElasticNet, Lasso, LogisticRegression, QuantileRegressor, Ridge

import cvxreg as cr
from cvxreg.cli import main
from cvxreg.validation import check_files, sgd

VERSION_1 = Path(__file__).parent / "suite-v1"
CHECK = "check h.csv --target y --l1 8"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(VERSION_1 / "problems" / "lasso.csv", "h.csv")
    Path("right.txt").write_text("10\n2\n-1\n0\n")
    Path("half.csv").write_text("(Intercept),10\nx0,2.5\nx1,-1.5\nx2,0\n")
    Path("nan.txt").write_text("10 nan 1 1\n")
    Path("junk.txt").write_text("see the attachment\n")

    def call(line):
        status = main(line.split())
        return status, "".join(capsys.readouterr()[: 1 if "--json" in line else 2])

    return call


def test_one_answer_gets_the_whole_report(run):
    assert run(f"{CHECK} --coef right.txt")[0] == 0
    status, text = run(f"{CHECK} --coef half.csv")
    assert status == 1 and "FAIL" in text and "multiply λ by 2" in text


def test_an_unreadable_file_does_not_stop_the_rest(run):
    assert run(f"{CHECK} --coef right.txt half.csv nan.txt")[0] == 1
    status, text = run(f"{CHECK} --coef junk.txt absent.txt half.csv right.txt")
    rows = [line.split()[:2] for line in text.splitlines()[4:8]]
    assert [row[1] for row in rows] == ["unreadable", "unreadable", "FAIL", "pass"]
    assert status == 2 and "1 of 4 answers passed" in text


def test_json(run):
    _, text = run(f"{CHECK} --coef right.txt half.csv nan.txt junk.txt --json")
    right, half, nan, junk = json.loads(text, parse_constant=pytest.fail)["answers"]
    assert right["passed"] and half["diagnoses"][0]["factor"] == 0.5
    assert nan["error"] == "inf" and "junk.txt" in junk["unreadable"]


def test_grading_options(run):
    Path("short.txt").write_text("2.12\n-1.12\n0\n10\n")
    line = "check h.csv --target y --l1 7 --coef short.txt --intercept-last"
    assert [run(f"{line} {o}")[0] for o in ("", "--decimals 2", "--rtol 3e-3")] == [1, 0, 0]


@pytest.mark.parametrize(("power", "unit"), [("+03", 1000), ("-03", 0.001)])
def test_the_decimals_are_those_that_matlab_printed(run, H, power, unit):
    y = (H.y / 7 * unit).tolist()
    rows = (",".join(map(str, [*x, target])) for x, target in zip(H.X, y, strict=True))
    Path("m.csv").write_text("\n".join(["x0,x1,x2,y", *rows]))
    line = "check m.csv --target y --coef m.txt"
    for last, status in (("0.0714", 0), ("0.0716", 1)):
        numbers = f"    1.4286\n    0.4286\n   -0.2857\n    {last}\n"
        Path("m.txt").write_text(f"theta =\n\n   1.0e{power} *\n\n{numbers}")
        assert run(f"{line} --decimals 4")[0] == status
        assert ("passes with decimals=4" in run(line)[1]) == (not status)


def test_matlabs_factor_reaches_only_the_numbers_under_it(run, H):
    problem = cr.Problem(H.replace(y=(H.y - 10) / 7 * 1000 + 1 / 3))
    for intercept, passed in (("0.3333", True), ("0.3400", False)):
        text = f"w =\n 1.0e+03 *\n 0.4286 -0.2857 0.0714\nb =\n {intercept}\n"
        Path("m.txt").write_text(text)
        assert check_files(problem, "m.txt", decimals=4).passed is passed


def test_the_suite_allows_for_matlabs_factor(run):
    Path("answers").mkdir()
    Path("answers/lasso.txt").write_text("1.0e+03 *\n 0.0100 0.0020 -0.0010 0.0000\n")
    shutil.copytree(VERSION_1, "suite")
    assert run("suite grade suite answers --decimals 4")[0] == 0
    Path("answers/lasso.txt").write_text("1.0e+03 *\n 0.010 0.002 -0.001 0.0004\n")
    assert [run(f"suite grade suite answers --decimals {d}")[0] for d in (3, 4)] == [0, 1]


@pytest.mark.parametrize(
    ("flags", "model"),
    [
        ("sklearn --l1 0.1", Lasso(0.1, tol=1e-12)),
        ("scikit-learn --l2 3", Ridge(3)),
        ("sklearn --l1 0.1 --param l1_ratio=0.3", ElasticNet(0.1, l1_ratio=0.3, tol=1e-12)),
        (
            "sklearn.Lasso --param alpha=0.1 --param positive=true",
            Lasso(0.1, positive=True, tol=1e-12),
        ),
        ("sklearn --loss quantile --quantile 0.5 --l1 0.01", QuantileRegressor(alpha=0.01)),
        ("skglm.GroupLasso --l1 0.1 --param groups=1", Lasso(0.1, tol=1e-12)),
        ("glmnet --l1 0.1 --param standardize=FALSE", Lasso(0.1, tol=1e-12)),
        (
            "sklearn --loss logistic --l2 2 --param solver=liblinear",
            LogisticRegression(C=2, solver="liblinear", tol=1e-12),
        ),
    ],
)
def test_conventions(run, data, flags, model):
    X, y = data[0], data[2 if "logistic" in flags else 1]
    np.savetxt("d.csv", np.column_stack([X, y]), delimiter=",", header="a,b,c,d,y", comments="")
    np.savetxt("fit.txt", np.append(model.fit(X, y).intercept_, model.coef_))
    status, text = run(f"check d.csv --target y --coef fit.txt --convention {flags}")
    assert status == 0, text


def test_replay(run, H):
    Path("order.txt").write_text("3 1 0 2\n0 1 2 3\n")
    end = sgd(cr.Problem(H + 2 * cr.L2()), 0.05, order=[[3, 1, 0, 2], [0, 1, 2, 3]])
    np.savetxt("sgd.txt", [end.intercept, *end.coef])
    line = "check h.csv --target y --l2 2 --coef sgd.txt --replay sgd --step 0.05 --epochs 2"
    assert run(f"{line} --order order.txt")[0] == 0
    assert run(line)[0] == run(f"{line} --order order.txt --batch-size 2")[0] == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--convention nope", "no convention"),
        ("--convention sklearn --l2 1", "mixing ratio"),
        ("--convention sklearn --zero 0", "--zero does not go"),
        ("--convention sklearn --standardize", "cannot represent --standardize"),
        ("--convention sklearn.Ridge", "an L1 penalty"),
        ("--convention sklearn --param alpha=1", "cannot represent|twice"),
        ("--param a=1", "needs --convention"),
        ("--step 1", "needs --replay"),
        ("--replay gd --step 1 --epochs 1", "only an L2"),
        ("--lower 1 --upper 0", "cannot check"),
    ],
)
def test_bad_usage(run, flags, message):
    status, text = run(f"{CHECK} --coef right.txt {flags}")
    assert status == 2 and any(part in text for part in message.split("|")), text


def test_running_out_of_time_is_no_failed_answer(run):
    shutil.copytree(VERSION_1, "old")
    for command in (f"{CHECK} --coef right.txt", "suite grade old old/solutions"):
        assert run(f"{command} --time-limit 600")[0] == 0
        status, text = run(f"{command} --time-limit 1e-9")
        assert status == 2 and "time limit" in text


def test_export_then_grade(run):
    assert run("suite export out --tier ordinary --supports squared,l1")[0] == 0
    status, text = run("suite grade out out/solutions --rtol 0")
    assert status == 0 and "3 of 3 cases" in text
    assert run("suite export other --supports l1")[0] == 2


def test_grading_goes_by_the_exported_files(run):
    shutil.copytree(VERSION_1, "old")
    answers = shutil.copytree("old/solutions", Path("answers"))
    grade = "suite grade old answers"
    (answers / "weighted.csv").unlink()
    assert [run(grade)[0], run(f"{grade} --require-all")[0]] == [0, 1]
    shutil.copy("half.csv", answers / "lasso.csv")
    status, text = run(f"{grade} --json")
    assert status == 1 and "lam_scaled ×0.5" in json.loads(text)["results"][0]["cause"]
    shutil.copy("junk.txt", answers / "weighted.txt")
    status, text = run(f"{grade} --json")
    assert status == 2
    assert [r["status"] for r in json.loads(text)["results"]] == ["fail", "error", "pass"]
    assert [run(f"suite grade {f}")[0] for f in ("old .", ". answers", "old absent")] == [2] * 3


@pytest.mark.peer
def test_glmnet_goes_through_export_and_grade(run, r):
    run("suite export suite --tier ordinary")
    script = r.folder / "glmnet_suite.R"
    subprocess.run(["Rscript", script, "suite", "answers"], check=True, capture_output=True)
    status, text = run("suite grade suite answers")
    assert status == 0 and "34 of 34 cases" in text


R_SUMMARY = """\
## Call:
## lm(formula = y ~ ., data = d)
##
## Residuals:
##    1    2    3    4    5    6
##  0.5 -0.5  0.0  1.0 -1.0  0.0
##
## Coefficients: (1 not defined because of singularities)
##              Estimate Std. Error t value Pr(>|t|)
## (Intercept)    2.0000     0.5000   4.000  < 2e-16 ***
## twice          1.5000     0.3536   4.243   0.0624 .
## factor(cyl)6       NA         NA      NA       NA
## ---
## Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1
##
## Residual standard error: 0.866 on 4 degrees of freedom
## Multiple R-squared:  0.8182,	Adjusted R-squared:  0.7727
"""


def test_rs_summary_with_an_aliased_column(run):
    Path("d.csv").write_text("twice,cyl,y\n0,4,2.5\n0,4,1.5\n0,4,2\n2,6,6\n2,6,4\n2,6,5\n")
    Path("lm.txt").write_text(R_SUMMARY)
    status, text = run("check d.csv --target y --categorical cyl --coef lm.txt")
    assert status == 0 and "aliased" in text
    Path("na.txt").write_text("10 2 -1 NA")
    assert run(f"{CHECK} --coef na.txt")[0] == 1  # No column of h.csv is aliased.


def test_the_table_has_the_hints_and_python_prints_the_same(run, data):
    import statsmodels.api as sm

    X, y, _, _ = data
    np.savetxt("d.csv", np.column_stack([X, y]), delimiter=",", header="a,b,c,d,y", comments="")
    fit = sm.OLS(y, sm.add_constant(X)).fit()
    Path("summary.txt").write_text(str(fit.summary()))
    Path("apart.txt").write_text(f"{fit.params[1:].round(5)} {fit.params[0]}")
    Path("lines.txt").write_text(" ".join(map(str, fit.params[1:])) + f"\n{fit.params[0]}")
    Path("short.txt").write_text(f"{fit.params[1:-1]}\nintercept {fit.params[0]}")
    np.save("backwards.npy", fit.params[::-1])
    files = ["summary.txt", "apart.txt", "lines.txt", "short.txt", "backwards.npy"]
    status, text = run(f"check d.csv --target y --rtol 1e-8 --coef {' '.join(files)}")
    endings = ["--decimals 4", "--decimals 5", "", "'d' is left out.", "reordered"]
    assert status == 2 and all(map(str.endswith, text.splitlines()[4:9], endings))
    assert text.splitlines()[6].split()[1] == "pass"
    problem = cr.Problem(cr.SquaredLoss(X, y, names=list("abcd")))
    assert text.startswith(str(check_files(problem, files, rtol=1e-8)))
    assert check_files(problem, Path("summary.txt"), decimals=4)
    assert run("check d.csv --target y --reversed --coef backwards.npy")[0] == 0


def test_a_lone_number_on_a_second_line_may_end_a_row_or_be_the_intercept(run):
    for content, status in (("10 2 -1\n0", 0), ("2 -1 0\n10", 0), ("2 -1 0\n11", 1)):
        Path("two.txt").write_text(content)
        assert run(f"{CHECK} --coef two.txt")[0] == status


def test_a_verdict_on_the_objective(run):
    Path("near.txt").write_text("10 2.01 -1 0")
    flags = ("", "--objective-rtol 1e-4", "--objective-rtol 1e-5", "--objective-atol 1e-3")
    assert [run(f"{CHECK} --coef near.txt {each}")[0] for each in flags] == [1, 0, 1, 0]


def test_a_replay_from_a_start_on_a_schedule(run):
    """The gradient at θ is 2(θ − θ*), so the steps 1/4 and 1/8 leave 3/8 of the first error."""
    Path("start.txt").write_text("theta = [2, 3, 6, 0.5]")
    Path("end.txt").write_text("7 3 1 0.5")
    line = "check h.csv --target y --coef end.txt --replay gd --start start.txt --schedule inverse"
    assert run(f"{line} --step 0.25 --epochs 2")[0] == 0
    status, text = run(f"{line} --step 0.25 --epochs 1")
    assert status == 1 and "epoch_too_many" in text


def test_an_answer_may_give_only_the_free_coefficients(run):
    x = np.linspace(-1, 1, 20)
    y = np.sin(3 * x) + x * x + 1
    np.savetxt("p.csv", np.column_stack([x, y]), delimiter=",", header="x,y", comments="")
    a, b, c = np.polynomial.polynomial.polyfit(x, y, 2)
    Path("row.txt").write_text(f"{a} {b} {c}")
    Path("named.txt").write_text(f"intercept {a}\nx {b}\nx^2 {c}")
    Path("wrong.txt").write_text(f"{a} {b} {c + 1}")
    line = "check p.csv --target y --coef row.txt named.txt"
    for model in ("--degree 10 --bias --zero 3-10", "--degree 3 --zero x^3"):
        assert run(f"{line} {model}")[0] == 0
        assert run(f"{line} wrong.txt {model}")[0] == 1
    assert run(f"{line} --degree 10 --bias --zero 4-10")[0] == 2


def test_the_table_says_which_conditions_each_answer_breaks(run):
    for name, numbers in {"a": "10 1.5 -2 0.25", "b": "7 1.5 -1 0.25", "c": "10 1 1 1"}.items():
        Path(name).write_text(numbers)
    header, *rows = run("check h.csv --target y --l2 4 --coef a b c")[1].splitlines()[2:7]
    column = slice(header.index("not optimal in"), header.index("cause"))
    assert [row[column].strip() for row in rows[1:]] == ["x1", "(intercept)", "3 of 4"]
    assert "lacks the penalty's term" in rows[1] and rows[2].endswith("intercept_wrong")
