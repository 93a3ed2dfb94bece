"""Saved solutions: what comes back, what is refused, and what `verify` catches."""

import hashlib
import json
import math
import re
import struct
from datetime import date
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import cvxreg as cr
from cvxreg.saving.document import checksum

THIRD = Fraction(1, 3)
FIELDS = "intercept objective status error_bound reason unique lam names classes".split()  # noqa: SIM905

PROBLEMS = {
    "plain": lambda loss: cr.Problem(loss),
    "elastic net": lambda loss: cr.Problem(loss + THIRD / 10 * cr.L1() + Decimal("0.1") * cr.L2()),
    "weights": lambda loss: cr.Problem(loss + 0.1 * cr.L2({"bmi": THIRD, 0: 0}, standardize=True)),
    "ball": lambda loss: cr.Problem(loss, [cr.L2([1, 2, THIRD, 4]) <= THIRD]),
    "diamond": lambda loss: cr.Problem(loss, [cr.L1(standardize=True) <= 0.7]),
    "infinite lam": lambda loss: cr.Problem(loss, [cr.L2() <= 0]),
    "two budgets": lambda loss: cr.Problem(loss, [cr.L2() <= 0.1, cr.L1() <= 0.45]),
    "subset": lambda loss: cr.Problem(loss + 0.01 * cr.L0(), [cr.L0() <= 2]),
    "long fraction": lambda loss: cr.Problem(loss, [cr.Bounds(upper=Decimal("1e5000"))]),
    "sides": lambda loss: cr.Problem(
        loss,
        [
            cr.Zero(["bp"]),
            cr.Bounds([-np.inf, -THIRD / 10, -1, 0], {"age": 9}),
            cr.Linear([[1, 1, 0, 1], [2, 2, 0, 2]], upper=[THIRD, 2 * THIRD]),
            cr.Linear({"age": 1, 3: -THIRD}, -np.inf, 5),
        ],
    ),
}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "fit.json"


@pytest.fixture(scope="module")
def fitted(draw_noisy):
    return cr.Problem(cr.SquaredLoss(*draw_noisy()) + 0.5 * cr.L1(), [cr.L2() <= 1.5]).solve()


@pytest.fixture
def saved(fitted, file):
    """The file of a fit to `noisy` with a budget that binds."""
    fitted.save(file)
    return file


def edit(file, change, reseal=True):
    """With `reseal` the checksum is made to agree, so that only the proof can object."""
    document = json.loads(file.read_text())
    change(document)
    if reseal:
        document["checksum"] = checksum(document)
    file.write_text(json.dumps(document))


@pytest.mark.parametrize("kind", ["squared", "logistic"])
@pytest.mark.parametrize("name", PROBLEMS)
def test_a_solution_comes_back_and_is_proved_without_a_solver(
    name, kind, noisy, file, solver_calls
):
    X, y = noisy
    if kind == "logistic":
        y = np.where((y > np.median(y)) ^ (np.arange(30) % 3 == 0), "ill", "fit")
    weights = np.arange(30) % 4
    make = cr.SquaredLoss if kind == "squared" else cr.LogisticLoss
    problem = PROBLEMS[name](make(X, y, sample_weight=weights))
    solution = problem.solve()
    solution.save(file)
    json.loads(file.read_text(), parse_constant=pytest.fail)

    loaded = cr.Solution.load(file)
    assert loaded.coef.tobytes() == solution.coef.tobytes()
    assert [getattr(loaded, key) for key in FIELDS] == [getattr(solution, key) for key in FIELDS]
    np.testing.assert_equal(loaded.multipliers, solution.multipliers)
    assert [(p.lam, p.regularizer) for p in loaded.description.penalties] == [
        (p.lam, p.regularizer) for p in problem.penalties
    ]
    assert [c.arguments() for c in loaded.description.constraints] == [
        c.arguments() for c in problem.constraints
    ]
    assert repr(loaded) == repr(solution)
    assert loaded.predict(X).tolist() == solution.predict(X).tolist()

    loaded.save(file.with_name("again.json"))
    assert file.with_name("again.json").read_bytes() == file.read_bytes()

    assert solver_calls or name == "subset"
    solver_calls.clear()
    assert cr.verify(file, X, y, sample_weight=weights).failures == ()
    assert not solver_calls


@pytest.mark.parametrize(
    "labels",
    [
        (False, True),
        (-1, 1),
        (0.5, 2.0),
        ("1", "inf"),
        (b"a", b"b"),
        (THIRD, THIRD * 2),
        (2, 2**70),
    ],
)
def test_labels_keep_their_type(labels, file):
    cr.Problem(cr.LogisticLoss([0, 1], labels) + 1 * cr.L2()).solve().save(file)
    assert repr(cr.Solution.load(file).classes) == repr(labels)
    assert cr.verify(file, [0, 1], labels).passed


def test_the_recipe_is_kept_and_cannot_be_changed(frame, target, file):
    recipe = {"degree": 2, "levels": ["é", "inf"], "scale": 0.1}
    cr.Problem(cr.SquaredLoss(frame, target)).solve().save(file, recipe)
    loaded = cr.Solution.load(file)
    loaded.recipe["levels"].clear()
    loaded.save(file)
    assert cr.Solution.load(file).recipe == recipe


def test_what_cannot_be_saved_leaves_the_old_file(saved):
    before = saved.read_bytes()
    with pytest.raises(cr.InputError, match="recipe must hold only JSON"):
        cr.Solution.load(saved).save(saved, {"f": print})
    dated = cr.LogisticLoss([0, 1], [date(2020, 1, 1), date(2021, 1, 1)])
    with pytest.raises(cr.InputError, match=r"label .* cannot be saved"):
        cr.Problem(dated + 1 * cr.L2()).solve().save(saved)
    assert saved.read_bytes() == before


def test_the_version_1_file_still_loads_and_verifies():
    file = Path(__file__).with_name("version_1.json")
    X = [[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1], [THIRD, 0, 0.1]]
    y = [11.5, 14.5, 4.5, 9.5, 11]
    assert json.loads(file.read_text())["version"] == 1
    assert cr.Solution.load(file).names == ("a", "b", "c")
    assert cr.verify(file, X, y, sample_weight=[1, 2, 1, 1, 3]).failures == ()


def test_the_hash_is_the_one_that_the_docs_specify():
    def digest(values):
        kept = {k: Fraction(x) for k, x in enumerate(values) if x}
        streams = (
            b"".join(struct.pack("<q", k) for k in kept),
            b"".join(struct.pack("<d", x if float(x) == x else 0) for x in kept.values()),
            b"".join(f"{x}\n".encode() for x in kept.values() if float(x) != x),
        )
        return b"".join(hashlib.sha256(stream).digest() for stream in streams)

    X, y = [[0.1, -0.0], [THIRD, 2**53 + 1], [0, -4]], [1, 0, 2.5]
    expected = hashlib.sha256(b"3 2\n" + digest([x for row in X for x in row]) + digest(y))
    description = cr.Problem(cr.SquaredLoss(X, y)).solve().description
    assert description.data_hash == expected.hexdigest()
    columns = zip([*zip(*X, strict=True), y], [b"x0", b"x1", b""], strict=True)
    hashes = [hashlib.sha256(digest(values) + name).hexdigest()[:16] for values, name in columns]
    assert description.column_hashes == hashes


def test_dense_blocks_and_stored_zeros_hash_alike(monkeypatch):
    monkeypatch.setattr("cvxreg.saving.fingerprint._BLOCK_ENTRIES", 256)
    X = np.random.default_rng(0).integers(0, 3, size=(1000, 3)) * 1.0
    stored = sparse.csr_array(X + 1)
    stored.data -= 1
    solution = cr.Problem(cr.SquaredLoss(X, X[:, 0])).solve()
    assert cr.verify(solution, stored, X[:, 0]).passed


def nudge(*keys):
    def change(document):
        *path, last = keys
        for key in path:
            document = document[key]
        document[last] = math.nextafter(document[last], math.inf)

    return change


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (nudge("coef", 1), "coefficient of 'bmi' is saved as"),
        (nudge("coef", 2), "coefficient of 'bp' is saved as"),
        (nudge("intercept"), "the intercept is saved as"),
        (nudge("objective"), "the objective is saved as"),
        (nudge("lam"), "lam is saved as"),
        (nudge("multipliers", 0), "multipliers[0] is saved as"),
        (lambda d: d.update(lam=None), "lam is saved as None"),
        (lambda d: d.update(unique=False), "unique is saved as False"),
        (lambda d: d.update(error_bound=1e-30), "further than the saved error_bound"),
        (lambda d: d.update(coef=[1e300, -1e300, 0, 5e-324]), "coefficient of 'age'"),
        (lambda d: d.update(status="bounded", intercept=0.0), "intercept is further than"),
        (lambda d: d["problem"]["penalties"][0].update(lam=0.6), "the objective"),
        (lambda d: d["problem"]["constraints"][0].update(C=1.6), "lam is saved as"),
        (lambda d: d["problem"].update(intercept=False), "the intercept is saved as"),
        (
            lambda d: d["problem"].update(constraints=[{"kind": "bounds", "lower": 1, "upper": 0}]),
            "has no solution",
        ),
        (
            lambda d: d["problem"].update(constraints=[{"kind": "zero", "columns": [9]}]),
            "does not fit its columns",
        ),
    ],
)
def test_the_proof_catches_a_false_claim(saved, noisy, change, message):
    edit(saved, change)
    result = cr.verify(saved, *noisy)
    assert result.same_data
    assert not result
    assert message in str(result)
    assert "checksum" not in str(result)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d["names"].insert(0, d["names"].pop(1)), "names 'bmi', 'age' are not those"),
        (lambda d: d["names"].__setitem__(0, "income"), "names 'income' are not those"),
        (lambda d: d["problem"].update(formula="minimize    0"), "the saved formula"),
        (lambda d: d.update(reason="none"), "with a reason"),
    ],
)
def test_a_false_description_fails_even_where_the_data_have_no_names(saved, noisy, change, message):
    X, y = noisy
    formula = cr.Solution.load(saved).description.formula
    assert formula in str(cr.verify(saved, X.to_numpy(), y))
    edit(saved, change)
    result = cr.verify(saved, X.to_numpy(), y)
    assert not result.passed
    assert message in str(result)
    assert result.problem.startswith(formula)


@pytest.mark.parametrize(
    ("loss", "y"),
    [(cr.MultinomialLoss, [0, 1, 2]), (cr.SquaredLoss, [[0, 1], [2, 0], [1, 5]])],
)
def test_the_rows_of_coef_cannot_be_renamed(file, loss, y):
    cr.Problem(loss([0, 1, 2], y) + 1 * cr.L2()).solve().save(file)
    assert cr.verify(file, [0, 1, 2], y).passed
    edit(file, lambda d: d["problem"]["coef_rows"].reverse())
    assert not cr.verify(file, [0, 1, 2], y).passed


def test_a_formula_may_name_a_category_that_its_terms_spell_out(file):
    frame, y = pd.DataFrame({"x": [0, 1, 2, 5, 3, 1], "g": list("abcabc")}), [1, 0, 3, 2, 5, 1]
    cr.Problem(cr.SquaredLoss(frame, y), [cr.L0(keep="g") <= 0]).solve().save(file)
    assert cr.verify(file, frame, y).failures == ()


def test_a_weaker_claim_holds_but_an_edit_to_it_is_caught(saved, noisy):
    weaken = lambda d: d.update(status="bounded", unique=None, error_bound=1e-9)  # noqa: E731
    edit(saved, weaken, reseal=False)
    assert "checksum" in str(cr.verify(saved, *noisy))
    edit(saved, nudge("coef", 0))
    assert cr.verify(saved, *noisy).passed


def test_every_changed_digit_of_the_file_is_caught(saved):
    text, spots = saved.read_text(), 0
    for digit in re.finditer(r"\d", text):
        other = str((int(digit[0]) + 1) % 10)
        saved.write_text(text[: digit.start()] + other + text[digit.end() :])
        with pytest.raises(cr.InputError):
            cr.Solution.load(saved)
        spots += 1
    assert spots > 150


def test_a_changed_digit_that_names_the_same_float_is_caught(saved, noisy):
    text = saved.read_text()
    saved.write_text(text.replace('"C": 1.5', '"C": 1.50000000000000001'))
    assert "checksum" in str(cr.verify(saved, *noisy))


def test_spacing_key_order_and_a_byte_order_mark_do_not_matter(saved, noisy):
    text = json.dumps(json.loads(saved.read_text()), sort_keys=True, indent=8)
    saved.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert cr.verify(saved, *noisy).passed


def test_changed_data_fail(saved, noisy):
    X, y = noisy
    nudged = X.copy()
    nudged.iloc[7, 2] = math.nextafter(X.iloc[7, 2], 9)
    for result, message in [
        (cr.verify(saved, nudged, y), "has changed in 'bp'"),
        (cr.verify(saved, X, np.nextafter(y, 99)), "hash"),
        (cr.verify(saved, X[::-1], y[::-1]), "order"),
        (cr.verify(saved, X[1:], y[1:]), "29 rows, not 30"),
        (cr.verify(saved, X.drop(columns="bp"), y), "'bp'"),
        (cr.verify(saved, X, y, sample_weight=np.ones(30)), "no sample weights"),
        (cr.verify(saved, cr.SquaredLoss(nudged, y)), "hash"),
    ]:
        assert not result.passed
        assert not result.same_data
        assert message in str(result)


def test_changed_labels_and_weights_fail():
    x, weights = [0, 1, 2], [1, 0, 2]
    loss = cr.LogisticLoss(x, list("aab"), sample_weight=weights)
    solution = cr.Problem(loss + 1 * cr.L2()).solve()
    assert cr.verify(solution, loss).passed
    for changed in (
        {"y": list("abb")},
        {"y": list("aac"), "classes": None},
        {"sample_weight": [1, 0, 3]},
    ):
        assert not cr.verify(solution, loss.replace(**changed)).same_data


def test_columns_are_matched_by_name(saved, noisy):
    X, y = noisy
    shuffled = X.iloc[:, ::-1]
    assert cr.verify(saved, shuffled.assign(y=y), y).passed
    assert cr.verify(saved, cr.SquaredLoss(shuffled, y)).passed


def test_a_fit_to_one_class_verifies():
    loss = cr.LogisticLoss([1, 2], ["a", "a"], intercept=False)
    solution = cr.Problem(loss + 1 * cr.L2()).solve()
    assert cr.verify(solution, [1, 2], ["a", "a"]).passed
    assert "labels" in str(cr.verify(solution, [1, 2], ["b", "b"]))


def test_a_fit_to_a_summary_verifies_from_a_summary_or_from_the_rows(noisy, file, solver_calls):
    X, y = noisy
    summary = cr.Summary(X[:10], y[:10]) + cr.Summary(X[10:], y[10:])
    cr.Problem(cr.SquaredLoss(summary) + 3 * cr.L1()).solve().save(file)
    solver_calls.clear()
    for data in [
        (summary,),
        (cr.SquaredLoss(summary, intercept=False),),
        (cr.SquaredLoss(X, y),),
        (X.iloc[::-1, ::-1], y[::-1]),
        (da.from_array(X.to_numpy(), chunks=7), y),
    ]:
        assert cr.verify(file, *data).failures == ()
    assert not solver_calls
    assert not cr.verify(file, cr.Summary(X, np.nextafter(y, 99))).same_data
    assert not cr.verify(file, cr.Summary(X.iloc[:, ::-1], y)).same_data


def test_verify_needs_all_the_data(saved, noisy):
    with pytest.raises(cr.InputError, match="hash is of the rows"):
        cr.verify(saved, cr.Summary(*noisy))
    with pytest.raises(cr.InputError, match="either X and y, or a loss"):
        cr.verify(saved, noisy[0])


def test_an_unfinished_proof_does_not_pass(saved, noisy):
    assert "time limit" in str(cr.verify(saved, *noisy, time_limit=0))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.update(version=5, coef=None), "format version 5"),
        (lambda d: d.update(format="other"), "is not a solution"),
        (lambda d: d.pop("coef"), "missing required field `coef`"),
        (lambda d: d["coef"].pop(), "coef has the shape (3,); it must have (4,)"),
        (lambda d: d.update(intercept="1"), "got `str` - at `$.intercept`"),
        (lambda d: d.update(intercept=10**400), "out of range - at `$.intercept`"),
        (lambda d: d.update(intercept=math.nan), "NaN is not a JSON number"),
        (lambda d: d.update(status="optimal"), "'optimal' - at `$.status`"),
        (lambda d: d["problem"]["penalties"][0].update(lam="1/0"), "problem.penalties[0].lam"),
        (lambda d: d["problem"]["constraints"][0].pop("C"), "`C` - at `$.problem.constraints[0]`"),
    ],
)
def test_a_damaged_file_is_refused_with_the_place(saved, change, message):
    edit(saved, change)
    with pytest.raises(cr.InputError, match=re.escape(message)) as caught:
        cr.Solution.load(saved)
    assert str(saved) in str(caught.value)


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"x,y\n1,2\n",
        b"\x80\x04K\x01.",
        b'{"a": "\xff"}',
        b'{"a": 1, "a": 2}',
        b'{"a":' * 10**5,
    ],
    ids=["empty", "csv", "pickle", "not utf-8", "repeated key", "deep"],
)
def test_other_files_are_refused(file, content):
    file.write_bytes(content)
    with pytest.raises(cr.InputError, match="is not"):
        cr.Solution.load(file)


def places(value):
    """Each container in a document, with each of its keys."""
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from places(value[key])


def test_a_wrong_value_anywhere_never_gives_another_kind_of_error(noisy, file):
    loss = cr.LogisticLoss(noisy[0], noisy[1] > 0) + 0.1 * cr.L2({0: 2}, standardize=True)
    PROBLEMS["sides"](loss).solve().save(file)
    document, refused = json.loads(file.read_text()), 0
    for container, key in list(places(document)):
        kept = container[key]
        for container[key] in (None, -1, "x", [[]], {"kind": []}):
            file.write_text(json.dumps(document))
            if container[key] != kept:
                with pytest.raises(cr.InputError):
                    cr.Solution.load(file)
                refused += 1
        container[key] = kept
    assert refused > 400
