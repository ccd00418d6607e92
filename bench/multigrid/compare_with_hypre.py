#!/usr/bin/env python3
"""Times Spillway's default solve against hypre's PFMG + CG at its best, on the same cores.

hypre gets one rank for each of Spillway's threads; taskset or OMP_NUM_THREADS limits both.
Open MPI does not run as root, so run this as an ordinary user.
"""

import argparse
import itertools
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from hypre_runs import HEADING, best_of_hypre, find_program, time_spillway, verdict

# The settings that come near the best under --search. hypre_peer.cpp explains the words.
SHORTLIST = [
    f"{storage},relax={relax},rap=1,skip=1,sweeps={sweeps}"
    for storage in ("constant_sides", "symmetric,constant_sides")
    for relax in (1, 2)
    for sweeps in (1, 2)
]


def all_settings() -> list[str]:
    storages = itertools.product(("", "symmetric,"), ("", "constant,", "constant_sides,"))
    # Red-black smoothing needs the 7-point coarse grids of rap=1. CG cannot use relax=3, which is
    # not symmetric.
    cycles = ["relax=0,rap=0", "relax=1,rap=0", "relax=0,rap=1", "relax=1,rap=1", "relax=2,rap=1"]
    return [
        f"{''.join(storage)}{cycle},skip={skip},sweeps={sweeps}"
        for storage, cycle, skip, sweeps in itertools.product(storages, cycles, (0, 1), (1, 2))
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where bench_solves and bench_hypre are")
    parser.add_argument("system", nargs="?", default="poisson7:128", help="a gallery name")
    parser.add_argument("--tol", type=float, default=1e-9, help="the relative residual to reach")
    parser.add_argument("--search", action="store_true", help="try many settings; takes minutes")
    arguments = parser.parse_args()
    peer_program = find_program(arguments.folder, "bench_hypre")

    case = f"{arguments.system},tol={arguments.tol}"
    ours, cores = time_spillway(find_program(arguments.folder, "bench_solves"), case)
    print(f"{arguments.system} to {arguments.tol:g}, set-up plus solve, on {len(cores)} cores\n")
    print(HEADING, ours.row(), sep="\n", flush=True)
    settings = all_settings() if arguments.search else SHORTLIST
    peer = best_of_hypre(peer_program, case, settings, cores, arguments.tol)
    if not peer:
        raise SystemExit("hypre reached the tolerance with none of its settings.")
    print(f"\n{verdict(ours, peer)}")


if __name__ == "__main__":
    main()
