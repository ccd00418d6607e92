#!/usr/bin/env python3
"""Times Spillway's algebraic multigrid against hypre's BoomerAMG + CG at its best.

hypre gets one rank for each of Spillway's threads; taskset or OMP_NUM_THREADS limits both.
Open MPI does not run as root, so run this as an ordinary user.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from hypre_runs import HEADING, best_of_hypre, find_program, time_hypre, time_spillway, verdict

SYSTEMS = [
    "poisson7:128",
    "scrambled7:128",
    "tetrahedra:100",
    "elasticity:70",
    "elasticity:70,coordinates",
    "graph:1000000",
]

# The quickest settings at 100,000 rows. boomeramg_peer.cpp explains the words.
DIFFUSION = [
    "aggressive=1,interp=18,aggressive_interp=8,aggressive_keep=2",
    "aggressive=1,interp=18,strength=0.5,coarsen=8",
    "aggressive=1,interp=18,truncate=0.2,down=3,up=4",
]
ROTATIONS = "systems,nodal=1,rotations=2,rotations_keep=2"
SHORTLISTS = {
    "poisson7": ["aggressive=1,interp=3,paths=2", DIFFUSION[0], DIFFUSION[2]],
    "elasticity": [
        "systems,aggressive=1,aggressive_interp=5,aggressive_keep=4,interp=18",
        "systems,aggressive=1,coarsen=8,aggressive_keep=3",
        "systems,interp=18,keep=3,strength=0.1",
    ],
    "elasticity,coordinates": [
        f"{ROTATIONS},aggressive=1",
        f"{ROTATIONS},aggressive=1,interp=18,aggressive_keep=2",
        f"{ROTATIONS},interp=18,strength=0.1",
    ],
    # Coarse levels of this graph cost more than they save, so the best cycle is a smoother alone.
    # Elimination on the coarsest level would meet a singular matrix.
    "graph": [
        "levels=1,relax=8,coarsest_relax=8",
        "levels=2,coarsen=8,interp=3,keep=1,coarsest_relax=8",
    ],
}

# --search changes the first setting of the shortlist in each of these ways.
VARIATIONS = [
    *(f"coarsen={kind}" for kind in (8, 10)),
    *(f"aggressive={levels}" for levels in (0, 1, 2)),
    *(f"paths={count}" for count in (1, 2)),
    *(f"aggressive_interp={kind},aggressive_keep=4" for kind in (4, 5, 7)),
    *(f"interp={kind}" for kind in (3, 6, 18)),
    *(f"keep={count}" for count in (2, 3, 4)),
    *(f"strength={threshold}" for threshold in (0.1, 0.25, 0.5)),
    *(f"relax={kind}" for kind in (8, 16, 18)),
    "relax=7,weight=0.85",
    "order=1",
]

# For files, hypre's own defaults with each method in turn.
METHODS = {"CG": "once", "GMRES": "once,gmres", "BiCGSTAB": "once,bicgstab"}
TOLERANCE = 1e-8
ITERATIONS = 1000


def settings_for(system: str, search: bool) -> list[str]:
    kind = system.split(":")[0] + (",coordinates" if system.endswith(",coordinates") else "")
    shortlist = SHORTLISTS.get(kind, DIFFUSION)
    return shortlist + [f"{shortlist[0]},{change}" for change in VARIATIONS if search]


def compare_speed(folder: Path, system: str, search: bool, limit: int) -> str:
    tolerance = 1e-9 if system.startswith("poisson7:") else TOLERANCE
    ours, cores = time_spillway(
        find_program(folder, "bench_solves"), f"{system},amg,tol={tolerance}"
    )
    print(f"{system} to {tolerance:g}, set-up plus solve, on {len(cores)} cores\n")
    print(HEADING, ours.row(), sep="\n", flush=True)
    peer = best_of_hypre(
        find_program(folder, "bench_boomeramg"),
        f"{system.removesuffix(',coordinates')},tol={tolerance}",
        settings_for(system, search),
        cores,
        tolerance,
        limit,
    )
    print()
    return f"{system}: {verdict(ours, peer) if peer else 'hypre did not reach the tolerance.'}"


def boomeramg_on(folder: Path, matrix: Path, limit: int) -> str | None:
    """The first method that converges, and its iterations."""
    program = find_program(folder, "bench_boomeramg")
    case = f"{matrix},tol={TOLERANCE},iterations={ITERATIONS}"
    for method, setting in METHODS.items():
        timing = time_hypre(program, case, setting, [min(os.sched_getaffinity(0))], limit)
        if timing and timing.residual <= TOLERANCE:
            return f"{method}, {timing.iterations}"
    return None


def spillway_on(folder: Path, matrix: Path) -> str | None:
    """The method and its iterations, if it converges."""
    command = [str(find_program(folder, "spillway")), "solve", str(matrix), "--json"]
    command += ["--preconditioner", "amg", "--device", "cpu", "--tol", str(TOLERANCE)]
    command += ["--max-iterations", str(ITERATIONS)]
    right_hand_side = matrix.with_name(matrix.name.replace(".", "_b.", 1))
    if right_hand_side.exists():
        command += ["--rhs", str(right_hand_side)]
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if result.returncode != 0:
        return None
    report = json.loads(result.stdout)
    if report["relative_residual"] > TOLERANCE:
        return None
    return f"{report['method']}, {report['iterations']}"


def count_converged(folder: Path, files: Path, limit: int) -> str:
    matrices = [path for path in sorted(files.resolve().glob("*.mtx*")) if "_b." not in path.name]
    if not matrices:
        raise SystemExit(f"there is no Matrix Market file in {files}.")
    print(f"Method and iterations to {TOLERANCE:g}\n")
    print("| System | BoomerAMG | Spillway |\n| --- | --- | --- |")
    theirs = ours = 0
    for matrix in matrices:
        peer, own = boomeramg_on(folder, matrix, limit), spillway_on(folder, matrix)
        print(f"| {matrix.name.split('.')[0]} | {peer or 'no'} | {own or 'no'} |", flush=True)
        theirs += peer is not None
        ours += own is not None
    print()
    return f"Of {len(matrices)} files, {theirs} converge with BoomerAMG and {ours} with Spillway."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where spillway and the benchmarks are")
    parser.add_argument(
        "systems",
        nargs="*",
        default=SYSTEMS,
        help="systems to time, and folders of Matrix Market files to count the converged ones in",
    )
    parser.add_argument("--search", action="store_true", help="try many settings; takes minutes")
    parser.add_argument("--limit", type=int, default=600, help="seconds for each setting of hypre")
    arguments = parser.parse_args()
    verdicts = [
        count_converged(arguments.folder, Path(system), arguments.limit)
        if Path(system).is_dir()
        else compare_speed(arguments.folder, system, arguments.search, arguments.limit)
        for system in arguments.systems
    ]
    print(*verdicts, sep="\n")


if __name__ == "__main__":
    main()
