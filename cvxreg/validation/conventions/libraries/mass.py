"""lm.ridge, of R's package MASS."""

from __future__ import annotations

from dataclasses import replace

from ....model.losses.base import Loss
from ..convention import Convention
from ..fit import Parameters
from ..net import Net


class LmRidge(Convention):
    """It always standardizes."""

    def read(self, loss: Loss, settings: Parameters) -> Net:
        return replace(super().read(loss, settings), standardize=True)

    def write(self, net: Net) -> Parameters:
        written = super().write(replace(net, standardize=False))
        if any(net.l2) and not net.standardize:
            self.refuse("a penalty that is not standardized")
        return written


CONVENTIONS = [
    LmRidge(
        "MASS.lm.ridge",
        "squared",
        {"lambda": 0.0},
        reduction="sum",
        strength_key="lambda",
        ratio=0,
        intercept=True,
        takes="",
    )
]
