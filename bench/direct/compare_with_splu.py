"""Times `spillway solve` with default options against two direct solvers, on a folder of systems.

    compare_with_scipy.py build/bin/spillway DATA/systems [--runs N] [--only NAME ...]

NAME.mtx.gz is a matrix, and NAME_b.mtx.gz its right-hand side if that is not all ones. Each time is
the least of the runs, from A and b lying in memory to x. The bound is 1.5 times the quicker direct
solver, plus 2 ms.
"""

import argparse
import json
import math
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse
import scipy.sparse.linalg

LONG_RUN_SECONDS = 1.0


def quickest(measure: Callable[[], float], runs: int) -> float:
    best = measure()
    for _ in range(runs - 1 if best < LONG_RUN_SECONDS else 0):
        best = min(best, measure())
    return best


def time_splu(matrix: Path, rhs: Path | None, runs: int) -> float:
    """With one step of refinement. Infinite if SuperLU finds the matrix singular."""
    a = scipy.sparse.csc_matrix(scipy.io.mmread(matrix) * 1.0)
    b = np.ravel(scipy.io.mmread(rhs)) if rhs else np.ones(a.shape[0], a.dtype)

    def measure() -> float:
        start = time.perf_counter()
        try:
            factors = scipy.sparse.linalg.splu(a)
        except RuntimeError:
            return math.inf
        x = factors.solve(b)
        x += factors.solve(b - a @ x)
        return time.perf_counter() - start

    return quickest(measure, runs)


def time_spillway(command: list[str], runs: int) -> tuple[float, dict[str, Any]]:
    report: dict[str, Any] = {}

    def measure() -> float:
        done = subprocess.run([*command, "--json"], capture_output=True, check=False)
        report.update(json.loads(done.stdout))
        return float(report["setup_seconds"] + report["solve_seconds"])

    return quickest(measure, runs), report


def route(report: dict[str, Any]) -> str:
    return ", ".join(
        f"{attempt['method']}+{attempt['preconditioner']}".removesuffix("+none")
        + f" {attempt['iterations']}"
        for attempt in report["attempts"]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("spillway")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", nargs="+", metavar="NAME")
    parser.add_argument("--no-scipy", action="store_true", help="leave out splu, which is slow")
    arguments = parser.parse_args()

    print("| System | splu, ms | direct, ms | auto, ms | In bound | Status | Residual | Route |")
    print("| --- " * 8 + "|")
    for matrix in sorted(arguments.folder.glob("*.mtx.gz")):
        name = matrix.name.removesuffix(".mtx.gz")
        if name.endswith("_b") or (arguments.only and name not in arguments.only):
            continue
        rhs = next(arguments.folder.glob(f"{name}_b.mtx.gz"), None)
        command = [arguments.spillway, "solve", str(matrix), "--rhs", str(rhs or "ones")]
        splu = math.inf if arguments.no_scipy else time_splu(matrix, rhs, arguments.runs)
        direct, _ = time_spillway([*command, "--method", "direct"], arguments.runs)
        auto, report = time_spillway(command, arguments.runs)
        in_bound = "yes" if auto <= 1.5 * min(splu, direct) + 2e-3 else "NO"
        print(
            f"| {name} | {1e3 * splu:.1f} | {1e3 * direct:.1f} | {1e3 * auto:.1f} | {in_bound} "
            f"| {report['status']} | {report['relative_residual']:.1e} | {route(report)} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
