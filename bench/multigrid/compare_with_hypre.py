#!/usr/bin/env python3
"""Times Spillway's default solve against hypre's PFMG + CG at its best, on the same cores.

hypre gets one rank for each of Spillway's threads; taskset or OMP_NUM_THREADS limits both.
Open MPI does not run as root, so run this as an ordinary user.
"""

import argparse
import itertools
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

# The settings that come near the best under --search. hypre_peer.cpp explains the words.
SHORTLIST = [
    f"{storage},relax={relax},rap=1,skip=1,sweeps={sweeps}"
    for storage in ("constant_sides", "symmetric,constant_sides")
    for relax in (1, 2)
    for sweeps in (1, 2)
]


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


def all_settings() -> list[str]:
    storages = itertools.product(("", "symmetric,"), ("", "constant,", "constant_sides,"))
    # Red-black smoothing needs the 7-point coarse grids of rap=1. CG cannot use relax=3, which is
    # not symmetric.
    cycles = ["relax=0,rap=0", "relax=1,rap=0", "relax=0,rap=1", "relax=1,rap=1", "relax=2,rap=1"]
    return [
        f"{''.join(storage)}{cycle},skip={skip},sweeps={sweeps}"
        for storage, cycle, skip, sweeps in itertools.product(storages, cycles, (0, 1), (1, 2))
    ]


def time_spillway(program: Path, case: str) -> tuple[Timing, int]:
    """The timing, and the threads that it used."""
    machine, _, line = subprocess.check_output([program, "cpu", case], text=True).splitlines()
    _, iterations, method, preconditioner, _, residual, best, median, *_ = line.split()
    label = f"Spillway: {method}, {preconditioner}"
    timing = Timing(float(median), float(best), int(iterations), float(residual), label)
    return timing, int(machine.split()[0])


def time_hypre(program: Path, case: str, setting: str, cores: list[int]) -> Timing | None:
    """None if hypre fails with this setting; it says why on standard error."""
    # Shared memory only. taskset does the pinning, since mpiexec's ignores the caller's affinity.
    command = ["mpiexec", "--use-hwthread-cpus", "--bind-to", "none"]
    command += ["--mca", "pml", "ob1", "--mca", "btl", "self,vader"]
    command += ["--mca", "oob_tcp_if_include", "lo"]
    # Huge pages, which Spillway asks for by itself.
    environment = os.environ | {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
    for core in cores:
        command += ["-n", "1", "taskset", "-c", str(core), str(program), f"{case},{setting}", ":"]
    result = subprocess.run(command[:-1], env=environment, stdout=subprocess.PIPE, text=True)
    if result.returncode != 0:
        return None
    iterations, residual, best, median = result.stdout.split()
    return Timing(float(median), float(best), int(iterations), float(residual), f"hypre: {setting}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where bench_solves and bench_hypre are")
    parser.add_argument("system", nargs="?", default="poisson7:128", help="a gallery name")
    parser.add_argument("--tol", type=float, default=1e-9, help="the relative residual to reach")
    parser.add_argument("--search", action="store_true", help="try many settings; takes minutes")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    for name in ("bench_solves", "bench_hypre"):
        if not (folder / name).exists():
            raise SystemExit(f"there is no {name} in {folder}; build the benchmarks, with hypre.")

    case = f"{arguments.system},tol={arguments.tol}"
    ours, threads = time_spillway(folder / "bench_solves", case)
    cores = sorted(os.sched_getaffinity(0))[:threads]
    print(f"{arguments.system} to {arguments.tol:g}, set-up plus solve, on {threads} cores\n")
    print("| Solver | Iterations | True residual | Best, s | Median, s |")
    print("| --- | --- | --- | --- | --- |")
    print(ours.row(), flush=True)

    solved = []
    for setting in all_settings() if arguments.search else SHORTLIST:
        timing = time_hypre(folder / "bench_hypre", case, setting, cores)
        print(timing.row() if timing else f"| hypre: {setting} | failed | | | |", flush=True)
        if timing and timing.residual <= arguments.tol:
            solved.append(timing)
    if not solved:
        raise SystemExit("hypre reached the tolerance with none of its settings.")
    peer = min(solved)
    print(f"\nSpillway runs at {peer.median / ours.median:.2f}× the speed of {peer.label}")


if __name__ == "__main__":
    main()
