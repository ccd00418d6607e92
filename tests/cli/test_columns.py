"""Several right-hand sides in one file."""

from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from command import ask, read_matrix, refusal, run, write_matrix
from numpy.testing import assert_allclose

WRITERS = {
    "b.npy": np.save,
    "fortran.npy": lambda name, b: np.save(name, np.asfortranarray(b)),
    "b.txt": np.savetxt,
    "b.mtx": scipy.io.mmwrite,
    "sparse.mtx": lambda name, b: scipy.io.mmwrite(name, scipy.sparse.coo_matrix(b)),
}


def read(name, dtype):
    if name.endswith(".txt"):
        return np.loadtxt(name, dtype)
    return np.load(name) if name.endswith(".npy") else scipy.io.mmread(name)


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("columns", [2, 3, 11])
@pytest.mark.parametrize("unit", [1, 1 - 2j])
def test_each_column_is_solved_and_written_in_the_same_format(name, columns, unit):
    x = unit * np.random.default_rng(columns).uniform(-1, 1, (3, columns))
    WRITERS[name](name, read_matrix("T.mtx") @ x)
    out = "x" + Path(name).suffix

    report = ask("solve T.mtx --rhs", name, "--out", out)

    assert_allclose(read(out, x.dtype), x)
    assert [column["status"] for column in report["columns"]] == ["converged"] * columns
    assert report["iterations"] == sum(column["iterations"] for column in report["columns"])
    assert ask("solve T.mtx --rhs", name, "--guess", out)["iterations"] == 0


def test_the_report_keeps_the_keys_of_a_single_solve(device):
    np.save("B.npy", np.ones((1000, 2)))
    one, two = (ask("solve poisson7:10 --device", device, "--rhs", b) for b in ("ones", "B.npy"))
    assert set(two) == set(one) | {"columns"}
    assert two["relative_residual"] == one["relative_residual"]
    assert "column 1: converged" in run("solve poisson7:10 --rhs B.npy").stdout


def test_a_half_stored_identity_gives_the_inverse():
    scipy.io.mmwrite("B.mtx", np.eye(3) + 1, symmetry="symmetric")
    ask("solve T.mtx --rhs B.mtx --out x.npy")
    assert_allclose(read_matrix("T.mtx") @ np.load("x.npy"), np.eye(3) + 1)


def test_two_columns_of_text_are_one_complex_vector_for_a_complex_matrix():
    write_matrix("H.mtx", [[2, 1j], [-1j, 3]])
    Path("b.txt").write_text("1 0\n0 2\n")
    ask("solve H.mtx --rhs b.txt --out x.npy")
    assert_allclose(np.load("x.npy"), [1, 1j], atol=1e-12)


def test_solved_columns_are_kept_beside_an_out_that_stays_as_it_was():
    write_matrix("N.mtx", [[1, -1], [-1, 1]])
    np.save("B.npy", [[1, 1, 4], [-1, 0, -4]])
    for name in ("x.txt", "partial-1-x.txt"):
        Path(name).write_text("precious")

    report = ask("solve N.mtx --rhs B.npy --out x.txt", expect=1)

    assert [c["status"] for c in report["columns"]] == ["converged", "singular", "converged"]
    assert report["status"] == "singular"
    assert Path("x.txt").read_text() == Path("partial-1-x.txt").read_text() == "precious"
    assert_allclose(np.loadtxt(report["partial"])[:, ::2], [[0.5, 2], [-0.5, -2]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 2 3\n4 5\n6 7 8\n", 'line 2: "4 5" has too few numbers; line 1 has 3'),
        ("1 2\n3 4\n5 6 7\n", 'line 3: "5 6 7" has too many numbers'),
        ("1 2 3\n4 5 6\n", "transpose it"),
        ("1 2\n3 nan\n5 6\n", "line 2"),
        ("b1 b2\n1 2\n3 4\n5 6\n", "line 1"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(text, cause):
    Path("B.txt").write_text(text)
    assert cause in refusal("solve T.mtx --rhs B.txt")


def test_a_guess_needs_a_column_for_each_right_hand_side():
    np.save("B.npy", np.ones((3, 2)))
    assert "b.txt has 1 and b has 2" in refusal("solve T.mtx --rhs B.npy --guess b.txt")
    assert "B.npy has 2 and b has 1" in refusal("solve T.mtx --guess B.npy")


@pytest.mark.parametrize("columns", [0, 10**12])
def test_an_absurd_number_of_columns_is_refused(columns):
    Path("B.mtx").write_text(f"%%MatrixMarket matrix coordinate real general\n3 {columns} 0\n")
    assert "from 1 to 1000000" in refusal("solve T.mtx --rhs B.mtx")
