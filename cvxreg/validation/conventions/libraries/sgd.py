"""Any gradient method on the mean loss, with no factor ½, that adds d·θ to the gradient."""

from __future__ import annotations

from ....arithmetic.rounding import ZERO
from ....model.losses.base import Loss
from ..convention import Convention
from ..fit import Parameters
from ..net import Net


class WeightDecay(Convention):
    """It decays the bias too."""

    def read(self, loss: Loss, settings: Parameters) -> Net:
        net = super().read(loss, settings)
        return net.with_penalized_intercept(ZERO, net.l2[0])

    def write(self, net: Net) -> Parameters:
        written = super().write(net)
        if net.loss.intercept and any(net.l2):
            self.refuse("a free intercept, since it decays the bias; use a column of ones")
        return written


CONVENTIONS = [
    WeightDecay(
        "sgd",
        {name: (name,) for name in ("squared", "logistic", "poisson", "multinomial")},
        {"weight_decay": 0.0, "loss": "squared", "bias": True},
        "lr momentum",
        factors={},
        strength_key="weight_decay",
        ratio=0,
        intercept="bias",
        family_key="loss",
    )
]
