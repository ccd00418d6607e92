from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse
from command import ask, refusal, residuals


def write_truss():
    """A plane strip of triangles, held at one end. Returns its matrix and its coordinates."""
    xy = np.array([(x, y) for x in range(80) for y in range(8)], dtype=float)
    one, other = np.nonzero(np.triu(abs(xy[:, None] - xy).max(axis=2) == 1))
    span = xy[one] - xy[other]
    columns = np.stack([2 * one, 2 * one + 1, 2 * other, 2 * other + 1], axis=1)
    rows = np.arange(len(one)).repeat(4)
    stretch = scipy.sparse.csr_matrix((np.hstack([span, -span]).ravel(), (rows, columns.ravel())))
    A = stretch.T @ stretch + scipy.sparse.diags((xy[:, 0] == 0).repeat(2) * 5.0)
    scipy.io.mmwrite("truss.mtx", A)
    return A.tocsr(), xy


def iterations(A, *arguments):
    report = ask("solve truss.mtx --preconditioner amg --tol 1e-6 --out x.npy", *arguments)
    assert residuals(A, np.load("x.npy"), np.ones(A.shape[0]))[0] <= 1e-6
    return report["iterations"]


def test_coordinates_and_near_null_vectors_save_iterations(device):
    A, xy = write_truss()
    np.savetxt("xy.txt", xy)
    np.save("xy.npy", xy)
    scipy.io.mmwrite("xy.mtx", xy)
    rotation = (xy[:, ::-1] * [-1, 1]).ravel()
    np.save("rigid.npy", np.column_stack([np.tile(np.eye(2), (len(xy), 1)), rotation]))

    plain = iterations(A, "--node-unknowns 2 --device", device)
    files = ("xy.txt", "xy.npy", "xy.mtx")
    told = {iterations(A, "--device", device, "--coordinates", file) for file in files}
    assert len(told) == 1
    assert told.pop() < 0.8 * plain
    rigid = "--node-unknowns 2 --near-null-vectors rigid.npy --device"
    assert iterations(A, rigid, device) < 0.8 * plain


def test_coordinates_that_do_not_suit_the_matrix_are_refused():
    _, xy = write_truss()
    np.savetxt("few.txt", xy[1:])
    Path("wide.txt").write_text("1 2 3 4\n", encoding="utf-8")
    assert "each of 640 nodes" in refusal("solve truss.mtx --coordinates few.txt")
    assert "4 numbers a row" in refusal("solve truss.mtx --coordinates wide.txt")
    assert "gallery" in refusal("solve poisson7:8 --coordinates few.txt")
