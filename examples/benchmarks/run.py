"""Time cvxreg, plain CVXPY and the peers side by side, and print a Markdown table.

    python examples/benchmarks/run.py [--threads N] [CASE ...]

Each contender runs in a process of its own. Its time is the best of several runs, from the arrays
to the answer. Its memory is the peak beyond the imports and the arrays (on Linux). A peer that is
not installed is left out. The case `dask` fits ten million rows on two local workers.
"""

import argparse
import json
import os
import subprocess
import sys
import time
import warnings
from pathlib import Path


def megabytes(field):
    """From the kernel's account of this process, or NaN where there is none."""
    try:
        lines = Path("/proc/self/status").read_text().splitlines()
    except OSError:
        return float("nan")
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def measure(name, contender):
    import numpy as np
    from cases import CASES

    warnings.simplefilter("ignore")
    case = CASES[name]
    run = case.contenders[contender]
    run(*case.data(min(case.shape[0], 100), min(case.shape[1], 30) if name != "subset" else 8))
    data = case.data(*case.shape)
    if Path("/proc/self/clear_refs").exists():
        Path("/proc/self/clear_refs").write_text("5")  # Restarts the peak from the present size.
    before, times, peak = megabytes("VmRSS"), [], None
    while len(times) < 15 and sum(times) < 3:
        start = time.perf_counter()
        answer = run(*data)
        times.append(time.perf_counter() - start)
        peak = megabytes("VmHWM") - before if peak is None else peak
        if isinstance(answer, dict):
            times[-1], answer, peak = answer["seconds"], answer["answer"], float("nan")
    size = data[0].data.nbytes / 1e6
    return {
        "seconds": min(times),
        "peak": peak,
        "size": size,
        "answer": np.atleast_2d(answer).tolist(),
    }


def digits(answer, truth):
    """Of the worst row: its largest error, relative to its largest true entry."""
    import numpy as np

    errors = np.abs(np.subtract(answer, truth)).max(axis=1) / np.abs(truth).max(axis=1)
    return "all" if not errors.any() else f"{max(0, -np.log10(errors.max())):.1f}"


def report(name, case):
    import numpy as np

    ours = None
    for contender in case.contenders:
        command = [sys.executable, __file__, "--measure", contender, name]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            print(f"{name}, {contender}: {done.stderr.strip().splitlines()[-1]}", file=sys.stderr)
            if ours is None:
                return
            continue
        result = json.loads(done.stdout.splitlines()[-1])
        title = ""
        if ours is None:
            ours = result
            count = np.count_nonzero(result["answer"][-1][:-1])
            title = f"{case.title}, {case.shape[0]:,}×{case.shape[1]:,}, {count:,} non-zeros"
            title += f", {result['size']:,.0f} MB" if result["size"] >= 1 else ""
        seconds, ratio = result["seconds"], result["seconds"] / ours["seconds"]
        cells = [
            title,
            contender,
            f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s",
            ""
            if result is ours
            else f"{ratio:.1f}× slower"
            if ratio > 1
            else f"{1 / ratio:.1f}× faster",
            "" if np.isnan(result["peak"]) else f"{result['peak']:,.0f} MB",
            digits(result["answer"], ours["answer"]),
        ]
        print("| " + " | ".join(cells) + " |", flush=True)


def out_of_memory_fit():
    import dask.array as da
    import numpy as np
    from dask.distributed import Client, LocalCluster

    import cvxreg as cr

    rng, rows, chunk = da.random.default_rng(0), 10_000_000, 200_000
    X = rng.normal(size=(rows, 20), chunks=(chunk, 20))
    y = X @ np.linspace(-1, 1, 20) + rng.normal(size=rows, chunks=chunk)
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None)
    with cluster, Client(cluster) as client:
        start = time.perf_counter()
        solution = cr.Problem(cr.SquaredLoss(X, y) + 1e6 * cr.L1()).solve()
        seconds = time.perf_counter() - start
        peaks = [megabytes("VmHWM"), *client.run(megabytes, "VmHWM").values()]
    print(
        f"\nlasso on 10,000,000×20 in Dask, two workers: {solution.status} in {seconds:.1f} s; "
        f"the whole peak of each process: {', '.join(f'{peak:.0f} MB' for peak in peaks)}"
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("cases", nargs="*", help="default: all")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        print(json.dumps(measure(arguments.cases[0], arguments.measure)))
        return

    # NumPy is imported only after this.
    for library in ("OMP", "OPENBLAS", "MKL", "RAYON"):
        os.environ[f"{library}_NUM_THREADS"] = str(arguments.threads)
    from cases import CASES

    names = arguments.cases or [*CASES, "dask"]
    if unknown := set(names) - {*CASES, "dask"}:
        parser.error(f"no case {min(unknown)}; choose from {', '.join(CASES)}, dask")
    print("| problem | solver | time | against cvxreg | peak memory | correct digits |")
    print("|---|---|---|---|---|---|")
    for name in filter(CASES.__contains__, names):
        report(name, CASES[name])
    if "dask" in names:
        out_of_memory_fit()


if __name__ == "__main__":
    main()
