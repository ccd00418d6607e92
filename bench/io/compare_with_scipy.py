#!/usr/bin/env python3
"""Times Spillway's read_matrix (to CSR) against scipy.io.mmread (to COO) on generated files."""

import argparse
import gzip
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scipy
import scipy.io
import scipy.sparse


def seven_point_matrix(side: int) -> scipy.sparse.csr_matrix:
    """Symmetric, with random values that need all their digits."""
    rows = side**3
    random = np.random.default_rng(1)
    offsets = [0, -1, -side, -side * side]
    lower = scipy.sparse.diags([random.normal(size=rows + k) for k in offsets], offsets)
    return (lower + lower.T).tocsr()


def files(side: int, folder: Path) -> Iterator[tuple[str, Path]]:
    """Writes each kind of file in turn, over the one before."""
    matrix = seven_point_matrix(side)
    path = folder / "matrix.mtx"

    def written(entries: scipy.sparse.coo_matrix, symmetry: str = "general") -> Path:
        scipy.io.mmwrite(path, entries, symmetry=symmetry)
        return path

    by_row = matrix.tocoo()
    yield "row-sorted", written(by_row)
    yield "column-sorted", written(matrix.tocsc().tocoo())
    order = np.random.default_rng(2).permutation(by_row.nnz)
    shuffled = (by_row.data[order], (by_row.row[order], by_row.col[order]))
    yield "shuffled", written(scipy.sparse.coo_matrix(shuffled, matrix.shape))
    yield "short values", written(by_row.sign())
    yield "symmetric", written(scipy.sparse.tril(matrix, format="csc").tocoo(), "symmetric")
    compressed = folder / "matrix.mtx.gz"
    with path.open("rb") as plain, gzip.open(compressed, "wb", compresslevel=1) as packed:
        shutil.copyfileobj(plain, packed)
    yield "symmetric, gzip", compressed


def time_scipy(path: Path) -> tuple[float, float, int]:
    """Seconds to COO, seconds to CSR, and the nonzeros."""
    start = time.perf_counter()
    entries = scipy.io.mmread(path)
    read = time.perf_counter()
    nonzeros = entries.tocsr().nnz
    return read - start, time.perf_counter() - start, nonzeros


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the path of bench_read_matrix")
    parser.add_argument("--side", type=int, default=128, help="the matrix has side^3 rows")
    parser.add_argument("--runs", type=int, default=3, help="the best of these counts")
    arguments = parser.parse_args()

    print(f"SciPy {scipy.__version__}, {len(os.sched_getaffinity(0))} cores\n")
    print("| File | MB | Spillway, s | mmread, s | mmread + tocsr, s | Speed-up on mmread |")
    print("| --- | --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        for kind, path in files(arguments.side, Path(folder)):
            command = [arguments.binary.resolve(), path, str(arguments.runs)]
            seconds, nonzeros = subprocess.check_output(command, text=True).split()
            runs = [time_scipy(path) for _ in range(arguments.runs)]
            to_coo, to_csr, expected = map(min, zip(*runs, strict=True))
            if int(nonzeros) != expected:
                raise SystemExit(f"{kind}: Spillway read {nonzeros} entries, SciPy {expected}.")
            print(
                f"| {kind} | {path.stat().st_size / 1e6:.0f} | {float(seconds):.3f} | {to_coo:.3f} "
                f"| {to_csr:.3f} | {to_coo / float(seconds):.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
