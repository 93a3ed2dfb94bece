import math

import pytest

from cvxreg import InputError
from cvxreg.cli.reader.coefficients import read_coefficients
from cvxreg.tables.settings import ReaderOptions

NAMES = ["age", "fixed acidity", "sex=male"]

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
    "7 1.5 -2\n0.25\n",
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
]


@pytest.mark.parametrize(
    ("content", "intercept"),
    [(each, None) for each in WITHOUT_INTERCEPT] + [(each, 7) for each in WITH_INTERCEPT],
)
def test_forms(file, content, intercept):
    read = read_coefficients(file(content), NAMES, True)
    assert (read.coef, read.intercept) == ([1.5, -2, 0.25], intercept)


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
        read_coefficients(file(content), NAMES, True)


def test_printed_digits_are_kept(file):
    read = read_coefficients(file("7,0;1,500;-2;2,50E-01"), NAMES, True)
    assert (read.intercept_text, read.coef_text) == ("7.0", ["1.500", "-2", "2.50e-01"])


def test_what_is_not_finite_is_kept(file):
    read = read_coefficients(file("NA\n-Inf\n.\n"), NAMES, False)
    assert math.isnan(read.coef[0])
    assert read.coef[1:] == [-math.inf, 0]


def test_the_intercept_can_be_last(file, capsys):
    read = read_coefficients(file("1 2 3 4"), NAMES, True, intercept_last=True)
    assert (read.coef, read.intercept) == ([1, 2, 3], 4)
    assert "last number" in capsys.readouterr().err


def test_the_decimal_flag_settles_two_readings(file):
    path = file("1,5\n2,5\n3,5\n")
    assert read_coefficients(path, NAMES, True, ReaderOptions(decimal=",")).coef == [1.5, 2.5, 3.5]
    assert read_coefficients(path, NAMES, True, ReaderOptions(decimal=".")).coef == [5, 5, 5]


def test_an_intercept_entry_is_the_column_of_ones(file):
    path = file("(Intercept),7\nI(x^2),2\nx,1\n")
    read = read_coefficients(path, ["1", "x", "x^2"], False)
    assert (read.coef, read.intercept) == ([7, 1, 2], None)


def test_the_models_own_names_are_not_a_mere_count(file):
    with pytest.raises(InputError, match="no coefficient for 'x3'"):
        read_coefficients(file("x1,1\nx2,2\n"), ["x1", "x2", "x3"], True)
    assert read_coefficients(file("x1,1\nx2,2\n"), ["x2", "x1"], True).coef == [2, 1]


@pytest.mark.parametrize("flags", [[], ["--bias"], ["--no-intercept"]])
def test_our_own_output(fit, file, orthogonal, flags):
    saved = file("", "saved.json")
    outcome = fit(orthogonal, "--l2", 0.1, "--save", saved, *flags)
    coef = outcome.json["coef"]
    for path in (file(outcome.out, "fit.json"), saved):
        read = read_coefficients(path, list(coef), not flags)
        assert (read.coef, read.intercept) == (list(coef.values()), outcome.json["intercept"])
