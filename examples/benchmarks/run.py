"""Time cvxreg, plain CVXPY and the peers side by side, and print a Markdown table.

    python examples/benchmarks/run.py [--threads N] [--timeout S] [--skip CONTENDER] [CASE ...]

Each contender runs in a process of its own. Its time is the best of several runs, from the arrays
to the answer. Its memory is the peak beyond the imports and the arrays (on Linux). A peer that is
not installed is left out. The case `dask` fits ten million rows on two local workers.
`headline`, `large`, `awkward` and `family` name groups of cases.

`cr.solve` is given the same problem in plain CVXPY. It is built afresh for each run, off the clock.
"""

import argparse
import json
import math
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
    prepare = getattr(run, "prepare", lambda *data: data)
    run(*prepare(*case.data(*case.small)))
    data = case.data(*case.shape)
    arguments = prepare(*data)
    if Path("/proc/self/clear_refs").exists():
        Path("/proc/self/clear_refs").write_text("5")  # Restarts the peak from the present size.
    before, times, peak = megabytes("VmRSS"), [], None
    while len(times) < 15 and sum(times) < 3:
        arguments = prepare(*data) if times else arguments
        start = time.perf_counter()
        answer = run(*arguments)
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


def measure_apart(name, contender, timeout):
    """What `measure` gives in a new process, or a few words on why there is nothing."""
    command = [sys.executable, __file__, "--measure", contender, name]
    try:
        done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=timeout)
    except subprocess.TimeoutExpired:
        return f"stopped at {timeout:g} s"
    if done.returncode:
        reason = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
        print(f"{name}, {contender}: {reason}", file=sys.stderr)
        return None if reason.startswith(("ModuleNotFound", "FileNotFound")) else "failed"
    return json.loads(done.stdout.splitlines()[-1])


def figures(result, ours):
    """The cells from the time on. `ours` is None if cvxreg gave no answer to compare with."""
    seconds, against = result["seconds"], ""
    if ours and result is not ours:
        ratio = seconds / ours["seconds"]
        against = f"{ratio:.1f}× slower" if ratio > 1 else f"{1 / ratio:.1f}× faster"
    return [
        f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s",
        against,
        "" if math.isnan(result["peak"]) else f"{result['peak']:,.0f} MB",
        digits(result["answer"], ours["answer"]) if ours else "",
    ]


def report(name, case, skipped, timeout):
    ours, title = None, f"{case.title}, {case.shape[0]:,}×{case.shape[1]:,}"
    for contender in case.contenders:
        result = None if contender in skipped else measure_apart(name, contender, timeout)
        if result is None:
            continue
        if isinstance(result, str):
            cells = [result, "", "", ""]
        else:
            ours = result if contender == "cvxreg" else ours
            cells = figures(result, ours)
            if title:
                title += f", {sum(x != 0 for x in result['answer'][-1][:-1]):,} non-zeros"
                title += f", {result['size']:,.0f} MB" if result["size"] >= 1 else ""
        print("| " + " | ".join([title, contender, *cells]) + " |", flush=True)
        title = ""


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
    parser.add_argument(
        "--timeout", type=float, default=300, help="seconds for each contender's whole process"
    )
    parser.add_argument(
        "--skip", action="append", default=[], metavar="CONTENDER", help="such as 'plain CVXPY'"
    )
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        print(json.dumps(measure(arguments.cases[0], arguments.measure)))
        return

    # NumPy is imported only after this.
    for library in ("OMP", "OPENBLAS", "MKL", "RAYON"):
        os.environ[f"{library}_NUM_THREADS"] = str(arguments.threads)
    from cases import CASES, GROUPS

    names = [name for given in arguments.cases for name in GROUPS.get(given, [given])]
    names = names or [*CASES, "dask"]
    if unknown := set(names) - {*CASES, "dask"}:
        parser.error(f"no case {min(unknown)}; choose from {', '.join([*GROUPS, *CASES])}, dask")
    print("| problem | solver | time | against cvxreg | peak memory | correct digits |")
    print("|---|---|---|---|---|---|")
    for name in filter(CASES.__contains__, names):
        report(name, CASES[name], arguments.skip, arguments.timeout)
    if "dask" in names:
        out_of_memory_fit()


if __name__ == "__main__":
    main()
