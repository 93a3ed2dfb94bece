"""Seeded random DCP trees, in which shapes, orders, axes and broadcasting all vary."""

import cvxpy as cp
import numpy as np
from scipy import sparse

SHAPES = [(), (1,), (3,), (4,), (1, 3), (2, 1), (2, 3), (3, 2), (3, 3), (2, 3, 2)]


class Trees:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.variables = [cp.Variable(self.pick(SHAPES)) for _ in range(3)]

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def numbers(self, shape, positive=False):
        values = self.rng.normal(size=shape)
        values = self.pick([values, np.round(3 * values), np.sign(values)])
        return np.abs(values) + self.pick([0.25, 1]) if positive else values

    def constant(self, shape, positive=False):
        """A leaf, or a node that has no variable."""
        values, kind = self.numbers(shape, positive), self.rng.integers(7)
        if kind == 0:
            return cp.Parameter(shape, value=values, nonneg=positive)
        if kind == 1:
            return cp.Constant(values) / 3
        if kind == 2 and len(shape) == 2:
            return cp.Constant(np.array(values).T).T
        if kind == 3:
            return self.pick([cp.abs, cp.square, lambda c: cp.maximum(c, 0.5)])(values)
        return cp.Constant(values)

    def matrix(self, rows, columns):
        if self.rng.random() < 0.25:
            kept = self.rng.random((rows, columns)) < 0.6
            return cp.Constant(sparse.csr_array(self.numbers((rows, columns)) * kept))
        return self.constant((rows, columns))

    def broadcastable(self, shape):
        ones = tuple(1 if self.rng.random() < 0.5 else n for n in shape)
        return self.pick([shape, shape, (), ones, shape[1:]])

    def axis(self, e, several=True):
        axes = [None, *range(-e.ndim, e.ndim)] + ([(0, 2)] if several and e.ndim == 3 else [])
        return {"axis": self.pick(axes), "keepdims": bool(e.ndim and self.rng.integers(2))}

    def fitted(self, e, shape):
        """Some of the entries of e, in this shape."""
        flat = cp.reshape(e, (e.size,), order=self.pick("CF"))
        size = int(np.prod(shape))
        return cp.reshape(flat[self.rng.integers(e.size, size=size)], shape, order=self.pick("CF"))

    def moved(self, e, other):
        """By a step that keeps convexity. `other` makes a second such expression."""
        steps = [
            lambda: e.T,
            lambda: cp.reshape(e, e.shape[::-1], order=self.pick("CF")),
            lambda: self.fitted(e, self.pick(SHAPES)),
            lambda: cp.sum(e, **self.axis(e)),
            lambda: e + self.fitted(other(), self.broadcastable(e.shape)),
            lambda: e - self.constant(self.broadcastable(e.shape)),
            lambda: cp.multiply(self.constant(self.broadcastable(e.shape), True), e),
            lambda: e / self.constant(self.broadcastable(e.shape), True),
            lambda: cp.mean(e),
        ]
        if e.ndim:
            steps += [
                lambda: e[::-1],
                lambda: e[..., -1] if e.ndim > 1 else e[-1],
                lambda: e[np.arange(e.shape[0]) % 2 == 0],
                lambda: cp.cumsum(e, axis=int(self.rng.integers(e.ndim))),
                lambda: cp.concatenate([e, self.fitted(other(), e.shape)], axis=e.ndim - 1),
                lambda: cp.broadcast_to(e, (2, *e.shape)[-3:]) if e.ndim < 3 else e,
            ]
        if e.ndim in (1, 2):
            steps += [
                lambda: cp.hstack([self.fitted(other(), e.shape), e]),
                lambda: cp.vstack([e, self.constant(e.shape), e]),
                lambda: self.constant((2, e.shape[0]), True) @ e,
                lambda: e @ self.constant((e.shape[-1],), True),
            ]
        if e.ndim == 1:
            steps.append(lambda: cp.diag(e, k=self.pick([0, 1, -1])))
        if e.ndim == 2 and e.shape[0] == e.shape[1] > 1:
            steps += [lambda: cp.diag(e), lambda: cp.trace(e)]
            steps.append(lambda: cp.vec(cp.upper_tri(e), "F"))  # Its own value lacks an axis.
        if e.ndim == 3:
            steps.append(lambda: cp.transpose(e, axes=(1, 2, 0)))
        return self.pick(steps)()

    def affine(self, depth=3):
        if not depth:
            return self.pick(self.variables)
        e = self.affine(depth - 1)
        e = e if e.size < 40 else self.fitted(e, (3, 2))
        if self.rng.random() < 0.55:
            return self.moved(e, lambda: self.affine(depth - 1))
        steps = [lambda: -e, lambda: cp.multiply(e, self.constant(self.broadcastable(e.shape)))]
        if e.ndim in (1, 2):
            steps += [
                lambda: self.matrix(self.pick([1, 2, 5]), e.shape[0]) @ e,
                lambda: self.matrix(4, e.shape[0]) @ e,
                lambda: e @ self.matrix(e.shape[-1], self.pick([1, 3])),
                lambda: self.constant((e.shape[0],)) @ e,
            ]
        if e.ndim == 1:
            steps.append(lambda: cp.convolve(self.numbers(3), e))
            steps += [lambda: cp.diff(e)] if e.size > 1 else []
        if e.ndim == 2:
            steps += [
                lambda: cp.kron(self.numbers((2, 1)), e),
                lambda: cp.kron(e, self.numbers((1, 2))),
            ]
        if e.ndim == 3:
            steps.append(lambda: e @ self.numbers((e.shape[-1], 2)))
        return self.pick(steps)()

    def atom(self):
        e = self.affine(self.rng.integers(4))

        def beside():
            return self.fitted(self.affine(1), self.broadcastable(e.shape))

        def quadratic():
            root = np.round(2 * self.rng.normal(size=(self.pick([1, 5]), 3)))
            P = self.pick([root.T @ root, np.diag(self.numbers(3, True))])
            return cp.quad_form(self.fitted(e, (3,)), P, assume_PSD=True)

        flat = e if e.ndim in (1, 2) else self.fitted(e, (2, 3))
        one_axis = self.axis(flat, several=False)
        one_axis["keepdims"] &= one_axis["axis"] is not None  # Else CVXPY's value lacks an axis.
        inside = e / 64 + 100  # It is positive at the points that the tests try.
        atoms = [
            lambda: cp.abs(e),
            lambda: cp.pos(e),
            lambda: cp.neg(e),
            lambda: cp.square(e),
            lambda: cp.sum_squares(e, **self.axis(e)),
            lambda: cp.quad_over_lin(e, 3),
            lambda: cp.square(self.pick([cp.pos, cp.neg, cp.abs])(e) / 3),
            lambda: cp.huber(e, self.pick([0.5, 1, cp.Parameter(nonneg=True, value=1.35)])),
            lambda: cp.exp(e / 16),
            lambda: cp.logistic(e),
            lambda: cp.log_sum_exp(e, **self.axis(e)),
            lambda: cp.maximum(e, beside()),
            lambda: cp.maximum(self.constant(()), e, beside()),
            lambda: -cp.minimum(beside(), e),
            lambda: cp.max(e, **self.axis(e)),
            lambda: -cp.min(e, **self.axis(e)),
            lambda: cp.pnorm(flat, self.pick([1, 2, "inf"]), **one_axis),
            lambda: cp.pnorm(flat, 2, **one_axis) ** 2,
            lambda: cp.norm(flat, "fro"),
            lambda: cp.mixed_norm(self.fitted(e, (3, 2)), 2, self.pick([1, 2, "inf"])),
            lambda: cp.tv(self.fitted(e, self.pick([(4,), (3, 3)]))),
            quadratic,
            lambda: -self.pick([cp.log, cp.log1p, cp.entr, cp.sqrt])(inside),
            lambda: cp.power(inside, self.pick([-1, -0.5, 1.5, 3])),
            lambda: cp.power(self.pick([e, cp.abs(e), cp.pos(e)]) / 4, 4),
            lambda: cp.abs(e) ** 1.5,
            lambda: cp.xexp(cp.abs(e) / 64),
            lambda: self.pick([cp.kl_div, cp.rel_entr])(inside, beside() / 64 + 50),
            lambda: cp.kl_div(*self.pick([list, reversed])([inside, self.numbers(e.shape, True)])),
            lambda: cp.pnorm(flat, self.pick([1.5, 3])) ** self.pick([1, 3]),
            lambda: -cp.pnorm(flat / 64 + 100, self.pick([0.5, -1])),
            lambda: -cp.geo_mean(self.fitted(inside, (3,)), self.pick([None, [1, 2, 4]])),
            lambda: cp.quad_over_lin(e, self.fitted(inside, ())),
            lambda: cp.sum_largest(self.pick([e, cp.abs(e)]), self.pick([1, 2, 3])),
            lambda: cp.dotsort(self.fitted(e, (4,)), self.numbers(3)),
            lambda: cp.cummax(flat, axis=int(self.rng.integers(flat.ndim))),
        ]
        return self.pick(atoms)()

    def convex(self, depth=2):
        if not depth:
            return self.atom()
        e = self.convex(depth - 1)
        e = e if e.size < 40 else self.fitted(e, (3, 2))
        if self.rng.random() < 0.8:
            return self.moved(e, self.pick([self.atom, self.affine]))
        nestings = [cp.max, cp.pos, cp.logistic, lambda e: cp.square(cp.pos(e))]
        nestings += [lambda e: cp.huber(-e), lambda e: cp.norm1(-e)] if e.is_nonneg() else []
        return self.pick(nestings)(e)

    def problem(self):
        cost = cp.sum(self.convex()) + self.constant((), True) * cp.sum(self.convex(1))
        goal = self.pick([cp.Minimize(cost), cp.Maximize(-cost)])
        convex, affine = self.convex(1), self.affine()
        constraints = [
            convex <= self.fitted(self.affine(1), self.broadcastable(convex.shape)),
            self.constant(self.broadcastable(affine.shape)) <= affine,
            self.affine() == self.constant(()),
            cp.NonNeg(-self.atom()),
        ]
        return cp.Problem(goal, constraints)
