"""Each term's class, by its `kind`."""

from typing import Any

from ..errors import InputError
from .losses.base import Loss
from .losses.binomial import BinomialLoss
from .losses.gamma import GammaLoss
from .losses.hinge import HingeLoss
from .losses.huber import HuberLoss
from .losses.logistic import LogisticLoss
from .losses.multinomial import MultinomialLoss
from .losses.poisson import PoissonLoss
from .losses.quantile import QuantileLoss
from .losses.squared import SquaredLoss
from .losses.tweedie import TweedieLoss
from .regularizers.base import Regularizer
from .regularizers.group_norm import GroupNorm
from .regularizers.l0 import L0
from .regularizers.l1 import L1
from .regularizers.l2 import L2

_LOSSES: list[type[Loss]] = [
    SquaredLoss,
    LogisticLoss,
    HuberLoss,
    QuantileLoss,
    PoissonLoss,
    GammaLoss,
    TweedieLoss,
    BinomialLoss,
    HingeLoss,
    MultinomialLoss,
]
_REGULARIZERS: list[type[Regularizer]] = [L2, L1, L0, GroupNorm]

LOSSES = {each.kind: each for each in _LOSSES}
REGULARIZERS = {each.kind: each for each in _REGULARIZERS}


def loss_named(name: str) -> tuple[Any, dict[str, Any]]:
    """The class that `--loss` or an estimator's `loss` names, and the arguments that it implies."""
    if name == "squared-hinge":
        return HingeLoss, {"squared": True}
    if not isinstance(name, str) or name not in LOSSES:
        raise InputError(f"loss is {name!r}; it must be one of {', '.join(LOSSES)}, squared-hinge")
    return LOSSES[name], {}


def loss_name(loss: Loss) -> str:
    """The inverse of `loss_named`."""
    return "squared-hinge" if loss.parameters.get("squared") else loss.kind
