"""`generate` and `inspect`."""

from pathlib import Path

import numpy as np
import pytest
import scipy.sparse.linalg
from command import ask, read_matrix, refusal, residuals, run, write_matrix
from references import gallery

GRIDS = [
    ("poisson5", (7, 4)),
    ("poisson9", (4, 7)),
    ("poisson7", (5, 4, 3)),
    ("poisson7", (5, 1, 3)),
    ("poisson27", (3, 5, 4)),
    ("neumann7", (4, 3, 5)),
    ("anisotropic7", (5, 3, 4)),
    ("convection7", (3, 4, 5)),
    ("jump7", (44, 23, 22)),
    ("scrambled7", (23, 22, 24)),
]
EVERY_GRID = pytest.mark.parametrize(
    ("name", "A"),
    [
        pytest.param(name, gallery(family, *extents), id=name)
        for family, extents in GRIDS
        for name in [f"{family}:{'x'.join(map(str, extents))}"]
    ],
)


def generated(name, file="A.mtx"):
    assert run("generate", name, "--out", file).stdout == ""
    return read_matrix(file)


@EVERY_GRID
def test_generate_follows_the_definition(name, A):
    written = generated(name)
    assert (written.shape, written.nnz) == (A.shape, A.nnz)
    assert abs(written - A).max() <= 1e-15 * abs(A).max()


@EVERY_GRID
def test_inspect_describes_a_gallery_matrix(name, A):
    facts = ask("inspect", name)
    assert (facts["rows"], facts["columns"], facts["nonzeros"]) == (*A.shape, A.nnz)
    assert facts["field"] == "real"
    assert facts["symmetric"] is not name.startswith("convection7")
    assert ("stencil" in facts["structure"]) is not name.startswith("scrambled7")
    assert facts["frobenius_norm"] == pytest.approx(scipy.sparse.linalg.norm(A), rel=1e-12)
    assert facts["sum"] == pytest.approx(A.sum(), rel=1e-9, abs=1e-9)


@EVERY_GRID
def test_solve_solves_the_matrix_that_is_defined(name, A, device):
    b = A @ np.random.default_rng(1).uniform(-1, 1, A.shape[0])
    np.save("b.npy", b)
    ask("solve", name, "--rhs b.npy --out x.npy --device", device)
    assert max(residuals(A, np.load("x.npy"), b)) <= 1e-8


def test_one_extent_means_a_square_or_a_cube():
    assert (generated("poisson9:5") != gallery("poisson9", 5, 5)).nnz == 0
    assert (generated("poisson27:4") != gallery("poisson27", 4, 4, 4)).nnz == 0


def test_tridiagonal_is_random_within_its_bounds_and_repeats():
    A = generated("tridiagonal:2000")
    assert A.nnz == 3 * 2000 - 2
    for diagonal, low, high in [(-1, -1, 1), (0, 3, 4), (1, -1, 1)]:
        assert low < A.diagonal(diagonal).min() < low + 0.02
        assert high - 0.02 < A.diagonal(diagonal).max() < high
    assert (generated("tridiagonal:2000") != A).nnz == 0


def test_generate_compresses_and_converts_a_file():
    write_matrix("H.mtx", [[2, 1j], [-1j, 3]])
    assert (generated("H.mtx", "H.mtx.gz") != read_matrix("H.mtx")).nnz == 0
    assert Path("H.mtx.gz").read_bytes().startswith(b"\x1f\x8b")


def test_generate_refuses_a_bad_out():
    assert "absent/A.mtx" in refusal("generate poisson5:3 --out absent/A.mtx")


def test_inspect_finds_the_grid_in_a_file():
    generated("poisson7:6x5x4")
    assert "6x5x4" in ask("inspect A.mtx")["structure"]


def test_inspect_tells_hermitian_from_symmetric():
    write_matrix("H.mtx", [[2, 1j], [-1j, 3]])
    facts = ask("inspect H.mtx")
    assert (facts["field"], facts["symmetric"], facts["hermitian"]) == ("complex", False, True)
    assert run("inspect H.mtx").stdout.startswith("2 x 2, complex, Hermitian\n")


def test_inspect_counts_past_32_bits():
    Path("wide.mtx").write_text(
        "%%MatrixMarket matrix coordinate real general\n1 3000000000 1\n1 2147483653 2.5\n"
    )
    facts = ask("inspect wide.mtx")
    assert (facts["columns"], facts["nonzeros"], facts["sum"]) == (3_000_000_000, 1, 2.5)


def test_a_sum_that_overflows_is_null():
    write_matrix("huge.mtx", [[1.5e308, 0], [0, 1.5e308]])
    assert ask("inspect huge.mtx")["sum"] is None
