"""Write polynomial.csv: 20 noisy points of a random polynomial of degree 10 on [-1, 1]."""

from pathlib import Path

import numpy as np

ROWS, DEGREE, NOISE, SEED = 20, 10, 0.2, 4


def table():
    rng = np.random.default_rng(SEED)
    x = np.sort(rng.uniform(-1, 1, ROWS)).round(4)
    # Legendre weights, so that every degree up to the tenth shows on this interval.
    target = np.polynomial.Legendre(rng.normal(size=DEGREE + 1) / 2)
    y = target(x) + rng.normal(scale=NOISE, size=ROWS)
    return "x,y\n" + "".join(f"{a:.4f},{b:.4f}\n" for a, b in zip(x, y, strict=True))


if __name__ == "__main__":
    Path(__file__).with_name("polynomial.csv").write_text(table(), newline="\n")
