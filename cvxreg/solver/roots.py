"""The root of a falling, piecewise smooth function, in any precision."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .fields import Breakdown, Field

_Sample = tuple[Any, Any]


def falling_root(field: Field, excess: Callable[[Any], Any], hint: Any) -> None:
    """Find the least λ ≥ 0 with excess(λ) ≤ 0. The last call is at the answer."""
    noise = field.power(6 - field.bits)
    floor, ceiling = field.damping * field.tolerance, field.power(10 * field.bits)
    lam = hint if hint > floor else 0 * field.one
    value = excess(lam)
    if abs(value) <= noise or (value < 0 and lam == 0):
        return

    # Bracket it, in strides that grow fast: λ may be anywhere in hundreds of orders of magnitude.
    stride = 1 + min(16 * abs(value), field.one / 16) if lam > 0 else 16 * field.one
    upward = value > 0
    while True:
        other, other_value = lam, value
        lam = (lam * stride if lam > 0 else field.one) if upward else lam / stride
        if other >= ceiling:
            raise Breakdown
        lam = min(lam, ceiling) if lam > floor else 0 * field.one
        value = excess(lam)
        if (value > 0) != upward:
            break
        if lam == 0:
            return
        stride = stride * stride if stride > 2 else 1 + max(64 * (stride - 1), field.power(-20))

    _close_in(field, excess, [(other, other_value), (lam, value)], noise, floor)


def _close_in(
    field: Field, excess: Callable[[Any], Any], seen: list[_Sample], noise: Any, floor: Any
) -> None:
    """Keep to whichever step makes progress.

    The plain secant is fastest. But the root may lie just past a kink, where only samples from
    its own side tell the truth, and where probes ever nearer one end find such samples.
    """
    method, fraction = 0, field.one / 2
    for _ in range(100 + field.bits // 4):
        left, right = [s for s in seen if s[1] > 0], [s for s in seen if not s[1] > 0]
        (low, above), (high, below) = left[-1], right[-1]
        width = high - low
        if abs(seen[-1][1]) <= noise or width <= noise * high or high <= 2 * floor:
            return
        if high > 4 * low:
            trial = field.sqrt(max(low, floor) * high)
            seen.append((trial, excess(trial)))
            continue
        secants = [_secant(samples, low, high) for samples in (seen, right, left)]
        method = next((k for k in range(method, 3) if secants[k] is not None), 3)
        from_low = above < -below
        offset = max(fraction * width, noise * high / 2)
        trial = secants[method] if method < 3 else low + offset if from_low else high - offset
        value = excess(trial)
        seen.append((trial, value))
        if method == 3:
            fraction = fraction * fraction if (value > 0) != from_low else field.one / 2
            method = 0
        elif not abs(value) < abs(above if value > 0 else below) / 2:
            method += 1


def _secant(samples: list[_Sample], low: Any, high: Any) -> Any:
    """Where the line through the last two samples meets zero, if that is inside the bracket."""
    if len(samples) < 2 or samples[-1][1] == samples[-2][1]:
        return None
    (a, at_a), (b, at_b) = samples[-2:]
    trial = b - at_b * (b - a) / (at_b - at_a)
    return trial if low < trial < high else None
