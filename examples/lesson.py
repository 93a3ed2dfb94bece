"""What the lessons share: a noisy polynomial, and where a picture goes."""

import sys
from pathlib import Path

import numpy as np

from cvxreg.extras import require

plt = require("matplotlib.pyplot", "A lesson")

NOISE = 0.5
#: Of degree 10. In the Legendre basis, every degree shows on [-1, 1].
target = np.polynomial.Legendre([0.3, 0.8, -1.0, 0.5, 0.4, -0.5, 0.3, 0.4, -0.4, 0.3, 0.4])


def sample(rng, rows):
    x = rng.uniform(-1, 1, rows)
    return x, target(x) + rng.normal(scale=NOISE, size=rows)


def true_error(fit):
    """The expected squared error on a new point, for a fit to 1, x, x^2, ..., by integration."""
    miss = np.polynomial.Polynomial(fit.coef) - target.convert(kind=np.polynomial.Polynomial)
    nodes, weights = np.polynomial.legendre.leggauss(11)
    return weights @ miss(nodes) ** 2 / 2 + NOISE**2


def panels(rows, columns, height=3.7, width=11, **more):
    return plt.subplots(rows, columns, figsize=(width, height * rows), layout="constrained", **more)


def save(figure, script):
    """Under the script's name, in the folder on the command line or else the current one."""
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / f"{Path(script).stem}.png"
    figure.savefig(file, dpi=90, bbox_inches="tight")
    plt.close(figure)
    print(f"Saved {file}")
