"""Answers as they are handed in."""

import io
import math
from types import SimpleNamespace

import numpy as np
import pytest

import cvxreg as cr
from cvxreg import InputError
from cvxreg.cli import main
from cvxreg.validation.answers.by_position import Order
from cvxreg.validation.answers.reading import read_answer

NAMES = ["age", "fixed acidity", "sex=male"]


@pytest.fixture
def file(tmp_path):
    def write(content, name="data.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(tmp_path / name)

    return write


def read(path, names, intercept, decimal=None, targets=1, **order):
    X = np.random.default_rng(0).normal(size=(9, len(names)))
    loss = cr.SquaredLoss(X, np.ones((9, targets)), intercept=intercept, names=names)
    found = read_answer(path, loss, Order(**order), decimal)
    return SimpleNamespace(coef=found.coef.tolist(), intercept=np.array(found.intercept).tolist())


def npy(values):
    stream = io.BytesIO()
    np.save(stream, values)
    return stream.getvalue()


WITHOUT_INTERCEPT = [
    "1.5\n-2\n0.25\n",
    "1.5,-2,0.25",
    "1.5 -2 0.25",
    "1,5;-2;0,25",
    "1,5\n-2\n0,25\n",
    "coef\n1.5\n-2\n0.25\n",
    "# from my solver\n1.5e+00\n-2.0e+00\n2.5e-01\n",
    ",0\n0,1.5\n1,-2\n2,0.25\n",
    '"","x"\n"1",1.5\n"2",-2\n"3",0.25\n',
    "V1,V2,V3\n1.5,-2,0.25\n",
    "0,1,2\n1.5,-2,0.25\n",
    ",0,1,2\n0,1.5,-2,0.25\n",
    "x0,1.5\nx1,-2\nx2,0.25\n",
    "Sex=Male;0,25\nAGE;1,5\nfixed acidity;-2\n",
    "[ 1.5  -2.\n  0.25]",
    "array([[ 1.5 ],\n [-2.  ],\n [ 0.25]], dtype=float32)",
    "[np.float64(1.5), np.float64(-2.0), np.float64(0.25)]",
    "[1]  1.50 -2.00\n[3]  0.25\n",
    "      [,1]\n[1,]  1.50\n[2,] -2.00\n[3,]  0.25\n",
    "0    1.50\n1   -2.00\n2    0.25\ndtype: float64\n",
    '{"coef": [1.5, -2, 0.25]}',
    "1.5\r\n-2\r\n0.25".encode("utf-16"),
]
WITH_INTERCEPT = [
    "7\n1.5\n-2\n0.25\n",
    "0\n7\n1.5\n-2\n0.25\n",
    "7, 1.5, -2, 0.25",
    "1.5 -2 0.25\n7\n",
    '"Estimate" "t value"\n"(Intercept)" 7 9\n"age" 1.5 9\n"fixed.acidity" -2 9\n"sexmale" .25 9',
    "name,value\nage,1.5\nfixed acidity,-2\nsex_male,0.25\nintercept,7\n",
    '"","x"\n"(Intercept)",7\n"age",1.5\n"fixed.acidity",-2\n"sexmale",0.25\n',
    '"x"\n"(Intercept)" 7\n"age" 1.5\n"fixed.acidity" -2\n"sexmale" 0.25\n',
    '"","Estimate","Std. Error"\n"(Intercept)",7,9\nage,1.5,9\nfixed.acidity,-2,9\nsexmale,.25,9',
    ",term,estimate,p\n1,(Intercept),7,.1\n2,age,1.5,.1\n3,fixed acidity,-2,.1\n4,sexmale,.25,.1",
    ",0\nconst,7\nage,1.5\nfixed acidity,-2\nsex[T.male],0.25\n",
    "(Intercept)   age\n  7.00  1.50\nfixed.acidity  sexmale\n -2.00  0.25\n",
    '4 x 1 sparse Matrix of class "dgCMatrix"\n    s0\n(Intercept) 7\nV1 1.5\nV2 -2\nV3 0.25\n',
    "Intercept  7.00\nage  1.50\nfixed acidity  -2.00\nsex[T.male]  0.25\ndtype: float64\n",
    "intercept,age,fixed acidity,sex=male\n7,1.5,-2,0.25\n",
    "model,intercept,age,fixed acidity,sex=male\nlasso,7,1.5,-2,0.25\n",
    "intercept: 7\nage: 1.5\nfixed acidity = -2\nsex=male=0.25\n",
    "theta_0 7\ntheta_1 1.5\ntheta_2 -2\ntheta_3 0.25\n",
    '{"coef_": [[1.5, -2, 0.25]], "intercept_": [7]}',
    '{"intercept": 7, "age": 1.5, "fixed acidity": -2, "sex=male": 0.25}',
    '{"names": ["sex=male", "age", "fixed acidity"], "coef": [0.25, 1.5, -2], "intercept": 7}',
    "theta = [7, 1.5, -2, 0.25]",
    "estimate,term\n7,intercept\n1.5,age\n-2,fixed acidity\n0.25,sex=male\n",
    "\x1b[32mintercept\x1b[0m 7\n[1.5 -2 .25]",
    "Coefficients: [1.5 -2 0.25]\nIntercept: 7\nMSE: 0\n",
    "Homework 3, Ann\nEpoch 1: loss 4.5\nw = [1.5, -2.0, 0.25], b = 7.0\nR^2 = 0.99\nNone\n",
    "[ 1.5  -2.    0.25] 7.0",
    "7.0 [ 1.5  -2.    0.25]",
    "[0. 1.5 -2. 0.25] 7.0",
    "[7.] [[ 1.5  -2.    0.25]]",
    "(array([ 1.5 , -2.  ,  0.25]), np.float64(7.0))",
    "7\n1.5 -2 0.25\n",
    "Out[3]: tensor([ 7.0000,  1.5000, -2.0000,  0.2500], requires_grad=True)",
    "Initial weights: [0 0 0 0]\nFinal weights: [7 1.5 -2 0.25]\nPredictions: [1 2 3 4]\n",
    "weights (lambda = 2): 1.5, -2, 0.25\nbias term is 7.\n",
    "theta[0] = 7\ntheta[1] = 1.5\ntheta[2] = -2\ntheta[3] = 0.25\ncost = 3\n",
    "theta0: 7\ntheta: [1.5 -2 .25]",
    "b0 = 7, b1 = 1.5, b2 = -2, b3 = 0.25",
    "Coefficient for age: 1.5\nCoefficient for fixed acidity: -2\nsex_male -> 0.25\nconst 7",
    "{'age': np.float64(1.5), 'fixed acidity': -2.0, 'sex_male': 0.25, 'intercept': 7}",
    "[('age', 1.5), ('fixed acidity', -2.0), ('sex=male', 0.25)] 7.0",
    "| term | estimate |\n|---|---|\n| (Intercept) | 7 |\n| age | 1.5 |\n| fixed acidity | -2 |\n"
    "| sex=male | 0.25 |\n",
    "# age,fixed acidity,sex=male,intercept\n1.5,-2,0.25,7\n",
    '[1] "Intercept: 7"\n[1] "Coefficients: 1.5, -2, 0.25"\n',
    "$coef\n[1]  1.50 -2.00  0.25\n\n$intercept\n[1] 7\n\n$iterations\n[1] 12\n",
    "c(`(Intercept)` = 7, age = 1.5, `fixed acidity` = -2, \nsexmale = 0.25)",
    "          age fixed.acidity  sexmale \n 7.00  1.50  -2.00  0.25 \n",
    "theta =\n\n   7.0000\n   1.5000\n  -2.0000\n   0.2500\n\nJ = 0\n",
    "theta =\n\n   1.0e+03 *\n\n  Columns 1 through 3\n\n    0.0070    0.0015   -0.0020\n\n"
    "  Column 4\n\n    0.00025\n",
    ">> w\n\nw =\n\n    1.5000   -2.0000    0.2500\n\n>> b\n\nb =\n\n     7\n",
    "theta = [7; 1.5; -2; 0.25];",
    "Intercept: 7,0\nCoefficients: 1,5 -2,0 0,25\n",
    "Estimated Coefficients:\n   Estimate   SE   tStat   pValue\n   ____   __   ___   ___\n"
    "(Intercept) 7 1 2 0.1\nx1 1.5 1 2 0.1\nx2 -2 1 2 0.1\nx3 0.25 1 2 0.1\n"
    "Number of observations: 9, Error degrees of freedom: 5\n",
    npy([7, 1.5, -2, 0.25]),
    npy(np.array([[7], [1.5], [-2], [0.25]], dtype="f4")),
]


@pytest.mark.parametrize(
    ("content", "intercept"),
    [(each, 0) for each in WITHOUT_INTERCEPT] + [(each, 7) for each in WITH_INTERCEPT],
)
def test_forms(file, content, intercept):
    answer = read(file(content), NAMES, True)
    assert (answer.coef, answer.intercept) == ([1.5, -2, 0.25], intercept)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1\n2\n", "found 2 numbers"),
        ("1\n2\n3\n4\n5\n", "found 5 numbers"),
        ("1\noops\n3\n", "'oops'"),
        ("7x\n1\n2\n3\n", "'7x'"),
        ("age,1\nfixed acidity,2\n", "no coefficient for 'sex=male'"),
        ("agee,1\nfixed acidity,2\nsex=male,3\n", "did you mean 'age'"),
        ("age,1\nage,1\nfixed acidity,2\nsex=male,3\n", "twice"),
        ("1.5,2.5\n3.5,4.5\n5.5,6.5\n", "data.csv"),
        ("1,5\n2,5\n3,5\n", "ambiguous"),
        ("7,5\n2,5\n4,5\n1,5\n9,5\n", "found 5 numbers"),
        ("1,234;2;3", "--decimal"),
        ("theta = [1 2 3 4]\nbeta = [1 2 3 5]", "several answers"),
        ("[1 2 3]\noffset: 7", "cannot tell if 'offset 7'"),
        ("[1 2 3] 7 8", "cannot tell"),
        ("OLS coefficients: [1 2 3 4]\nRidge: [1 2 3 5]", "several answers"),
        ("intercept: 7\n[9 1 2 3]", "an intercept and 4 more"),
        ("Predictions: [1 2 3 4]", "found"),
        ("[1 2 ... 3 4]", "leaves out"),
        ("age,1\nfixed acidity,(2.5)\nsex=male,3", "fixed acidity"),
        ("intercept,age,fixed acidity,sex=male\n7,1,2,", "4 names stand over 3"),
        ("intercept,#DIV/0!\nage,1\nfixed acidity,2\nsex=male,3", "#DIV/0!"),
        ("age - 1\nfixed acidity 2\nsex=male 3", "age"),
        ("(Intercept) 1\nage 1\nfixed.acidity 2\nsexfemale 3", "baseline level of 'sex'"),
        ("age 1\nfixed.acidity 2\nsexmale 3\nsexfemale 3", "baseline level of 'sex'"),
        ("age 1 2\nfixed.acidity 2 3\nsexmale 3 4", "'age' has 2 numbers"),
        (npy(np.array([1, 2, None])), "plain numbers"),
        (npy([1.0, 2, 3])[:-3], "plain numbers"),
        ('{"coef": [1, 2', "JSON"),
        ("", "empty"),
        ("#DIV/0!\n1\n2\n3\n", "#DIV/0!"),
        ("about 7.5\n1\n2\n3\n", "7.5|about"),
        ("(Intercept),oops\nage,1\nfixed acidity,2\nsex=male,3\n", "'oops'"),
        ("(Intercept),\nage,1\nfixed acidity,2\nsex=male,3\n", "Intercept.*no value"),
    ],
)
def test_refusals(file, content, cause):
    with pytest.raises(InputError, match=cause):
        read(file(content), NAMES, True)


def test_what_is_not_finite_is_kept(file):
    answer = read(file("NA\n-Inf\n.\n"), NAMES, False)
    assert math.isnan(answer.coef[0])
    assert answer.coef[1:] == [-math.inf, 0]


def test_the_intercept_can_be_last(file, caplog):
    caplog.set_level("INFO", "cvxreg")
    answer = read(file("1 2 3 4"), NAMES, True, intercept_last=True)
    assert (answer.coef, answer.intercept) == ([1, 2, 3], 4)
    assert "last number" in caplog.text
    answer = read(file("1 2 3 4"), NAMES, True, reversed=True)
    assert (answer.coef, answer.intercept) == ([3, 2, 1], 4)


def test_the_decimal_flag_settles_two_readings(file):
    path = file("1,5\n2,5\n3,5\n")
    assert read(path, NAMES, True, ",").coef == [1.5, 2.5, 3.5]
    assert read(path, NAMES, True, ".").coef == [5, 5, 5]


def test_an_intercept_entry_is_the_column_of_ones(file):
    path = file("(Intercept),7\nI(x^2),2\nx,1\n")
    answer = read(path, ["1", "x", "x^2"], False)
    assert (answer.coef, answer.intercept) == ([7, 1, 2], 0)


def test_the_models_own_names_are_not_a_mere_count(file):
    with pytest.raises(InputError, match="no coefficient for 'x3'"):
        read(file("x1,1\nx2,2\n"), ["x1", "x2", "x3"], True)
    assert read(file("x1,1\nx2,2\n"), ["x2", "x1"], True).coef == [2, 1]


def test_a_longer_count_is_not_the_models_own_names(file):
    answer = read(file("x0 7\nx1 1\nx2 2\n"), ["x0", "x1"], True)
    assert (answer.coef, answer.intercept) == ([1, 2], 7)


@pytest.mark.parametrize(
    "content",
    [
        "[2.] 1.0",
        "1 2",
        "slope = 2\nintercept = 1\nR2 = 0.5",
        "slope intercept\n2 1",
        "theta0 = 1, theta1 = 2",
        "Homework 3\n[1. 2.]",
        "     x \n1.0 2.0",
    ],
)
def test_one_column(file, content):
    answer = read(file(content), ["x"], True)
    assert (answer.coef, answer.intercept) == ([2], 1)


@pytest.mark.parametrize(
    "content",
    [
        "cyl=6,2019,b,intercept\n1,2,3,7",
        "factor(cyl)6 1\n`2019` 2\nb 3\n(Intercept) 7",
        "Intercept 7\nC(cyl)[T.6] 1\nQ('2019') 2\nb 3",
        "w = [1 2 3]\nb = 7",
        "b =\n7\n1\n2\n3",
    ],
)
def test_names_that_look_like_something_else(file, content):
    answer = read(file(content), ["cyl=6", "2019", "b"], True)
    assert (answer.coef, answer.intercept) == ([1, 2, 3], 7)


@pytest.mark.parametrize(
    "content",
    [
        "[[1. 2.\n  3.]\n [4. 5.\n  6.]] [7. 8.]",
        "coef:\n1 4\n2 5\n3 6\nintercept: 7 8",
        "7,1,2,3\n8,4,5,6",
        "term,y1,y0\nintercept,8,7\na,4,1\nb,5,2\nc,6,3",
        "    a  b  c  const\ny1  4  5  6  8\ny0  1  2  3  7",
        "$y0\n(Intercept) 7\na 1\nb 2\nc 3\n$y1\n(Intercept) 8\na 4\nb 5\nc 6",
        "     [,1] [,2]\n[1,] 7 1\n[2,] 8 4\n     [,3] [,4]\n[1,] 2 3\n[2,] 5 6",
        '{"coef_": [[1, 2, 3], [4, 5, 6]], "intercept_": [7, 8]}',
        npy([[7, 8], [1, 4], [2, 5], [3, 6]]),
    ],
)
def test_several_rows(file, content):
    answer = read(file(content), ["a", "b", "c"], True, targets=2)
    assert (answer.coef, answer.intercept) == ([[1, 2, 3], [4, 5, 6]], [7, 8])


@pytest.mark.parametrize(
    "flags", ["", "--bias", "--no-intercept", "--target y,b", "--loss multinomial"]
)
def test_our_own_output(file, capsys, flags):
    data = file("a,b,c,y\n1,1,1,11.5\n1,-1,-1,14.5\n-1,1,-1,4.5\n-1,-1,1,9.5\n")
    problem = [data, "--l2", "0.1", *flags.split(), *["--target", "y"] * ("target" not in flags)]
    answers = [file("", "saved.json")]
    for k, more in enumerate([["--save", answers[0]], ["--json"]]):
        assert main(["fit", *problem, *more]) == 0
        answers.append(file(capsys.readouterr().out, f"{k}.txt"))
    assert main(["check", *problem, "--rtol", "0", "--coef", *answers]) == 0, capsys.readouterr()
