"""Time `cvxreg fit` on CSV files of 100 MB, beside a script that uses pandas and Ridge.

python examples/benchmarks/command.py
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

MAKE = """
import sys, numpy as np, pandas as pd
path, rows, columns, decimals = sys.argv[1], *map(int, sys.argv[2:])
rng = np.random.default_rng(0)
X = rng.normal(size=(rows, columns))
table = pd.DataFrame(X).add_prefix("x").assign(y=X.sum(axis=1) + rng.normal(size=rows))
table.round(decimals).to_csv(path, index=False)
"""
PEER = """
import sys, pandas as pd
from sklearn.linear_model import Ridge
table = pd.read_csv(sys.argv[1])
y = table.pop("y")
print(Ridge(1).fit(table, y).coef_)
"""


def cost(*arguments: object) -> tuple[float, int]:
    """Seconds of CPU, and peak megabytes on Linux, of a Python process."""
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> 10


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.csv")
        for rows, columns, decimals in [(100_000, 50, 17), (650_000, 20, 4)]:
            cost("-c", MAKE, path, rows, columns, decimals)
            ours = min(cost("-m", "cvxreg", "fit", path, "--target", "y", "--l2", 1) for _ in "123")
            peer = min(cost("-c", PEER, path) for _ in "123")
            print(
                f"{rows:,} × {columns}, {path.stat().st_size / 1e6:.0f} MB: "
                "cvxreg {:.1f} s, {} MB; pandas and Ridge {:.1f} s, {} MB".format(*ours, *peer)
            )
