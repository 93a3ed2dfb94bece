"""The flags that a user of glmnet reaches for."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cvxreg as cr
from cvxreg.validation import to_problem

#: The root of y is 1 + x, and 10 more in the south and 20 more in the west.
REGIONS = "id,x,g,y\n007,1,north,4\n-2,2,north,9\n=1,1,south,144\n4.0,3,south,196\n5,2,west,529\n"
ROOT = ["--target", "sqrt(y)", "--drop", "id"]


def coef(outcome):
    return list(outcome.json["coef"].values())


def test_penalty_weights(fit, orthogonal):
    weights = ["--penalty-weights", "a=0,c=0.25"]
    assert coef(fit(orthogonal, "--l1", 8, *weights)) == [3, -1, 0.25]
    assert coef(fit(orthogonal, "--group", 8, *weights)) == [3, -1, 0.25]
    assert coef(fit(orthogonal, "--l2", 4, "--penalty-weights", "3,b=1")) == [0.75, -1, 0.125]
    by_size = ["--group", 8, "--group-weights", "size"]
    assert coef(fit(orthogonal, *by_size, "--penalty-weights", "a=0")) == [3, -1, 0]


def test_a_category_is_a_standardized_group_of_its_size(run, file):
    flags = ["--group", 3, "--standardize", "--group-weights", "size", "--json"]
    frame = pd.read_csv(path := file(REGIONS))
    X = cr.design_matrix(frame[["x", "g"]])
    r = cr.GroupNorm(X.groups, "size", standardize=True)
    own = cr.Problem(cr.SquaredLoss(X, np.sqrt(frame.y)) + 3 * r).solve()
    assert coef(run("fit", path, *ROOT, *flags)) == own.coef.tolist()


@pytest.mark.parametrize("baseline", ["g=west", "G = West", "2=west"])
def test_a_baseline(run, file, baseline):
    result = run("fit", file(REGIONS), *ROOT, "--baseline", baseline, "--json").json
    assert result["coef"] == {"x": 1, "g=north": -20, "g=south": -10}
    assert (result["intercept"], result["target"]) == (21, "sqrt(y)")


def test_a_baseline_among_codes_and_signs(fit):
    content = "a=b,y\n<=5,1\n<=5,1\n>5,4\n>5,4\n"
    assert fit(content, "--baseline", "a=b=>5").json["coef"] == {"a=b=<=5": -3}
    codes = fit("k,y\n1,1\n2,4\n", "--categorical", "k", "--baseline", "k=2.0")
    assert codes.json["coef"] == {"k=1": -3}


@pytest.mark.parametrize("is_stored", [False, True])
def test_a_saved_fit_keeps_its_scale_and_its_baseline(run, file, save, is_stored):
    saved, data = Path(__file__).with_name("version_4.json"), file(REGIONS)
    if not is_stored:
        saved = save(REGIONS, "--drop", "id", "--baseline", "g=west", target="sqrt(y)")
    assert run("verify", saved, data).status == 0
    predicted = run("predict", saved, data, "--id", "id")
    assert predicted.out == "id,prediction\n007,2.0\n-2,3.0\n'=1,12.0\n4.0,14.0\n5,23.0\n"
    assert "predictions are of sqrt(y)" in predicted.err
    document = run("predict", saved, data, "--id", "id", "--json").json
    assert (document["id"][2], document["scale"]) == ("=1", "sqrt(y)")

    other = file("x,g,z\n1,north,25\n", "other.csv")
    for target in ("z", "sqrt(z)"):
        score = run("score", saved, other, "--target", target, "--json").json
        assert (score["error"], score["scale"]) == (9, "sqrt(z)")
    assert "on the scale of sqrt(y)" in run("score", saved, data).out
    assert cr.Solution.load(saved).score(pd.read_csv(other), [25]).error == 9


def test_ids_stay_with_their_rows(run, file, save):
    saved = save("x,y\n0,1\n1,3\n", "--drop-missing")
    new = file("x,name\n1,\nNA,bo\n2,cy\n", "new.csv")
    assert (
        run("predict", saved, new, "--id", "name").out == "name,row,prediction\n,1,3.0\ncy,3,5.0\n"
    )
    assert run("predict", saved, new, "--id", "nom").refuses("--id", "no column 'nom'")


def test_functions_among_several_targets_below_a_title(run, file, tmp_path):
    data, saved = file("Sales, north, 2020\nx,y,z\n0,1,5\n1,2,7\n"), tmp_path / "fit.json"
    result = run("fit", data, "--target", "log(y),z", "--json", "--save", saved).json
    assert (result["target"], result["coef"]) == (["log(y)", "z"], {"x": [math.log(2), 2]})
    assert run("verify", saved, data).status == 0
    assert run("predict", saved, data).out.startswith("prediction of log(y),prediction of z\n")


def test_a_columns_own_name_is_no_function(run, file):
    result = run(
        "fit", file("x,y,log(y)\n0,1,5\n1,2,7\n"), "--target", "log(y)", "--drop", "y", "--json"
    )
    assert coef(result) == [2]


def test_glmnets_lambda(run, file, fit, orthogonal):
    glmnet = ["--convention", "glmnet"]
    assert coef(fit(orthogonal, *glmnet, "--l1", 1)) == [2, -1, 0]
    # glmnet rescales the factors to a mean of 1.
    assert coef(fit(orthogonal, *glmnet, "--l1", 1, "--penalty-weights", "a=0")) == [3, -0.5, 0]
    path = run("path", file(orthogonal), "--target", "y", *glmnet, "--l1", "3,1", "--json").json
    assert (path["lam_max"], path["coefs"][1]) == (3, [2, -1, 0])
    assert [knot["lam"] for knot in path["knots"]] == [3, 2, 0.5]


def test_a_path_over_scikit_learns_c(run, file, fit):
    content, flags = "x,y\n0,a\n1,b\n2,a\n3,b\n", ["--loss", "logistic", "--convention", "sklearn"]
    outcome = run("path", file(content), "--target", "y", *flags, "--l2", "4,0.5", "--json")
    assert outcome.json["lams"] == [0.25, 2] and "λ is sklearn's 1/C" in outcome.err
    assert outcome.json["coefs"][0] == coef(fit(content, *flags, "--l2", 4))


@pytest.mark.parametrize(
    ("name", "flags", "parameters"),
    [
        ("glmnet", ["--l1-ratio", 0.5, "--l1", 0.5], {"lambda": 0.5, "alpha": 0.5}),
        ("sklearn.Ridge", ["--l2", 4], {"alpha": 4}),
    ],
)
def test_each_fold_is_the_librarys_own_problem(run, file, name, flags, parameters):
    rng, fold = np.random.default_rng(0), np.arange(12) < 4
    X = rng.normal(size=(12, 2))
    y = X @ [2, -1] + rng.normal(size=12)
    data = file(pd.DataFrame(X, columns=["a", "b"]).assign(y=y, k=fold).to_csv(index=False))
    misses = np.zeros(12)
    for test in (fold, ~fold):
        own = to_problem(name, X[~test], y[~test], parameters).solve()
        misses[test] = own.predict(X[test]) - y[test]
    outcome = run(
        "cv", data, "--target", "y", "--fold-column", "k", "--convention", name, *flags, "--json"
    )
    assert outcome.json["errors"] == pytest.approx([np.mean(misses**2)], rel=1e-12)
    assert outcome.err.count("took the problem") == 1


def test_a_fit_in_rs_order_of_classes_verifies(run, file, save):
    content = "x,y\n0,no\n1,Yes\n2,no\n3,Yes\n"
    saved = save(content, "--loss", "logistic", "--convention", "glmnet", "--l2", 1)
    assert cr.Solution.load(saved).classes == ("no", "Yes")
    assert run("verify", saved, file(content)).status == 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--penalty-weights x=0", "needs --l1 or --l2 or --group"),
        ("--l1 1 --penalty-weights x=-1", "gives 'x' the weight -1"),
        ("--group 1 --penalty-weights g=west=2", "must be the same for 'g=south', 'g=west'"),
        ("--group 1 --group-weights size --penalty-weights x=2", "can only set some to 0"),
        ("--l1 1 --group-weights size", "--group-weights needs --group"),
        ("--baseline g=east", "its levels are 'north', 'south', 'west'"),
        ("--baseline x=1", "'x' is not a category"),
        ("--baseline g", "write COLUMN=LEVEL"),
        ("--baseline g=west --baseline g=south", "twice"),
        ("--baseline g=west --keep-levels", "does not go with --keep-levels"),
        ("--target log10(x)", "The functions are log,"),
        ("--convention sgd --l2 1", "penalizes its intercept"),
        ("--convention sklearn --l1 1 --penalty-weights x=0", "no parameter for --penalty-weights"),
        ("--convention glmnet --l1 1 --penalty-weights 1 --param penalty_factor=1", "both give"),
        ("--param alpha=1", "needs --convention"),
    ],
)
def test_refusals(fit, flags, message):
    assert fit(REGIONS, "--drop", "id", *flags.split()).refuses(message)


def test_a_target_outside_its_function(run, file):
    data = file("x,y\n0,1\n1,0\n")
    assert run("fit", data, "--target", "log(y)").refuses("row 2", "is not positive")
    assert run("fit", data, "--target", "exp(y)", "--loss", "logistic").refuses("takes labels")
