"""The search shares a program with the proof, and can change nothing in it."""

from dataclasses import fields, is_dataclass
from types import MappingProxyType

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

import cvxreg as cr
from core.samples import linear_data
from cvxreg.program.reading import read
from cvxreg.solving.clock import solving
from cvxreg.solving.programs import Names, answer_of

X, Y = linear_data(60, 4)
THIN = sparse.random_array((300, 400), density=0.01, random_state=np.random.default_rng(0))
PROGRAMS = {
    "ridge": lambda: cr.Problem(cr.SquaredLoss(X, Y, sample_weight=1 + Y * Y) + cr.L2()).program,
    "sparse": lambda: cr.Problem(cr.SquaredLoss(THIN, np.arange(300) % 7) + 9 * cr.L1()).program,
    "huber": lambda: cr.Problem(cr.HuberLoss(X, Y, threshold=1), [cr.L1() <= 1]).program,
    "softmax": lambda: cr.Problem(cr.MultinomialLoss(X, np.arange(60) % 3) + cr.L2()).program,
    "form": lambda: (
        read(
            cp.Problem(cp.Minimize(cp.quad_form(x := cp.Variable(4), X.T @ X) + cp.norm(x - 1)))
        ).program
    ),
}


def writable(value, seen):
    """Every array or container that can be reached and changed, caches included."""
    if id(value) in seen:
        return
    seen[id(value)] = value
    if isinstance(value, np.ndarray):
        yield from [value] * value.flags.writeable
    elif sparse.issparse(value):
        yield from writable((value.data, value.indices, value.indptr), seen)
    elif isinstance(value, list | dict | set):
        yield value
    elif isinstance(value, tuple | MappingProxyType):
        for each in value if isinstance(value, tuple) else value.values():
            yield from writable(each, seen)
    elif is_dataclass(value):
        assert value.__dataclass_params__.frozen and fields(value)
        # These are caches, whose entries are what is shared.
        caches = {"_recent", "_kept", "_weights"}
        for name, each in vars(value).items():
            yield from writable(tuple(each.values()) if name in caches else each, seen)


@pytest.mark.parametrize("name", PROGRAMS)
def test_nothing_in_a_solved_program_is_writable(name):
    program, seen = PROGRAMS[name](), {}
    with solving(None):
        answer = answer_of(program, Names())
    assert answer.status == "exact"
    assert list(writable((program, answer.proof.form.blocks), seen)) == []
    assert sum(isinstance(each, np.ndarray) for each in seen.values()) > 3
