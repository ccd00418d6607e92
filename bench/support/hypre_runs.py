"""Runs bench_solves and the programs that time hypre, and reads what they print."""

import os
import subprocess
from pathlib import Path
from typing import NamedTuple

HEADING = """| Solver | Iterations | True residual | Best, s | Median, s |
| --- | --- | --- | --- | --- |"""


class Timing(NamedTuple):
    median: float
    best: float
    iterations: int
    residual: float
    label: str

    def row(self) -> str:
        return (
            f"| {self.label} | {self.iterations} | {self.residual:.1e} "
            f"| {self.best:.4f} | {self.median:.4f} |"
        )


def find_program(folder: Path, name: str) -> Path:
    if not (folder / name).exists():
        raise SystemExit(f"there is no {name} in {folder}; build the benchmarks, with hypre.")
    return folder.resolve() / name


def time_spillway(program: Path, case: str) -> tuple[Timing, list[int]]:
    """The timing, and a core for each thread that it used."""
    machine, _, line = subprocess.check_output([program, "cpu", case], text=True).splitlines()
    _, iterations, method, preconditioner, _, residual, best, median, *_ = line.split()
    label = f"Spillway: {method}, {preconditioner}"
    timing = Timing(float(median), float(best), int(iterations), float(residual), label)
    return timing, sorted(os.sched_getaffinity(0))[: int(machine.split()[0])]


def time_hypre(
    program: Path, case: str, setting: str, cores: list[int], limit: int | None = None
) -> Timing | None:
    """None if hypre fails or takes over `limit` seconds; it says why on standard error."""
    # Shared memory only. taskset does the pinning, since mpiexec's ignores the caller's affinity.
    command = ["mpiexec", "--use-hwthread-cpus", "--bind-to", "none"]
    command += ["--mca", "pml", "ob1", "--mca", "btl", "self,vader"]
    command += ["--mca", "oob_tcp_if_include", "lo"]
    if limit:
        command += ["--timeout", str(limit)]
    # Huge pages, which Spillway asks for by itself.
    environment = os.environ | {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
    for core in cores:
        command += ["-n", "1", "taskset", "-c", str(core), str(program), f"{case},{setting}", ":"]
    result = subprocess.run(command[:-1], env=environment, stdout=subprocess.PIPE, text=True)
    if result.returncode != 0:
        return None
    iterations, residual, best, median = result.stdout.splitlines()[-1].split()
    return Timing(float(median), float(best), int(iterations), float(residual), f"hypre: {setting}")


def best_of_hypre(
    program: Path,
    case: str,
    settings: list[str],
    cores: list[int],
    tolerance: float,
    limit: int | None = None,
) -> Timing | None:
    """Prints a row for each setting, and returns the quickest that reached the tolerance."""
    solved = []
    for setting in settings:
        timing = time_hypre(program, case, setting, cores, limit)
        print(timing.row() if timing else f"| hypre: {setting} | failed | | | |", flush=True)
        if timing and timing.residual <= tolerance:
            solved.append(timing)
    return min(solved, default=None)


def verdict(ours: Timing, peer: Timing) -> str:
    return f"{ours.label} runs at {peer.median / ours.median:.2f}× the speed of {peer.label}"
