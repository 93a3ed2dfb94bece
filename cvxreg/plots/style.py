"""What the pictures share. Users' text stays text: a name such as $x$ is not typeset."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..display import printable
from ..errors import InputError
from ..extras import require
from ..solution import Solution

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: These stay apart for readers who confuse red and green.
BLUE, ORANGE, GREEN, PURPLE = "#0072b2", "#d55e00", "#009e73", "#cc79a7"
COLOURS = (BLUE, ORANGE, GREEN, PURPLE, "#e69f00", "#56b4e9", "#332288", "#882255", "#999933", "k")
GREY = "0.45"

#: A legend under the x axis's label, where the picture has no empty corner.
BELOW = {
    "loc": "upper center",
    "bbox_to_anchor": (0.5, 0),
    "borderaxespad": 4.2,
    "ncols": 2,
    "frameon": False,
}

STANDARDIZED = "coefficient × its column's standard deviation"
AXIS_TITLES = {"lam": "penalty λ", "budget": "budget C", "degree": "degree"}


def axes(ax: Axes | None) -> Axes:
    if ax is None:
        return require("matplotlib.pyplot", "Plotting").subplots(layout="constrained")[1]
    if not isinstance(ax, require("matplotlib.axes", "Plotting").Axes):
        raise InputError(f"ax must be one matplotlib Axes, not a {type(ax).__name__}")
    return ax


def expect(value: Any, kind: type, name: str, source: str) -> None:
    if not isinstance(value, kind):
        raise InputError(f"{name} must be {source}, not a {type(value).__name__}")


def shortened(text: Any, most: int = 56) -> str:
    text = printable(str(text))
    return text if len(text) <= most else text[: most - 1] + "…"


def entry_names(fit: Solution) -> list[str]:
    """Of the flattened `coef`."""
    return fit.description.layout.labels[: fit.coef.size]


def legend(ax: Axes, entries: Sequence[tuple[Any, str]], **placing: Any) -> None:
    if not entries:
        return
    # The labels are set afterwards, since matplotlib hides one that starts with an underscore.
    box = ax.legend(
        [each for each, _ in entries], ["-"] * len(entries), fontsize="small", **placing
    )
    for text, (_, label) in zip(box.get_texts(), entries, strict=True):
        text.set(text=shortened(label), parse_math=False, usetex=False)


def title(figure: Any, text: str) -> None:
    most = int(10 * figure.get_figwidth())
    lines = (shortened(line, most) for line in text.split("\n"))
    figure.suptitle("\n".join(lines), parse_math=False, usetex=False)


def label_axes(ax: Axes, x: str, y: str) -> None:
    if ax.get_xscale() == "linear":
        # matplotlib allows for labels of three characters, so longer ones run into each other.
        ax.locator_params(axis="x", nbins=6, steps=[1, 2, 5, 10])
    ax.set_xlabel(shortened(x), parse_math=False, usetex=False)
    ax.set_ylabel(shortened(y), parse_math=False, usetex=False)


def scale_for(values: Any) -> dict[str, Any]:
    """Arguments of `set_xscale` that spread these values out: linear or logarithmic."""
    values = np.unique(values[np.isfinite(values)])
    positive = values[values > 0]
    if len(positive) < 2 or positive[-1] / 30 < positive[0]:
        return {"value": "linear"}
    if len(positive) > 3 and np.median(positive) > positive[-1] / 5:
        return {"value": "linear"}
    if len(positive) == len(values):
        return {"value": "log"}
    # Zero gets a place of its own, a little to the left of the least power of ten.
    decades = np.log10(positive[[0, -1]])
    width = max(0.5, (decades[1] - decades[0]) / 12)
    # At exactly 1000, matplotlib's logarithm rounds down, and it puts a tick for 100 on top of 0.
    least = 1.001 * 10 ** np.floor(decades[0])
    return {"value": "symlog", "linthresh": least, "linscale": width}


def whole_ticks(axis: Any) -> None:
    axis.set_major_locator(require("matplotlib.ticker", "Plotting").MaxNLocator(integer=True))
