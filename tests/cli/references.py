"""The gallery, built from its definitions with SciPy alone."""

import numpy as np
from scipy import sparse


def along(extents, axis, matrix):
    """`matrix` acting along one axis of a grid whose first axis varies fastest."""
    before, after = (
        sparse.identity(int(np.prod(n))) for n in (extents[:axis], extents[axis + 1 :])
    )
    return sparse.kron(after, sparse.kron(matrix, before)).tocsr()


def neighbours(extents, axis, side):
    return along(extents, axis, sparse.csr_matrix(np.eye(extents[axis], k=side)))


def star(extents, lower, upper, diagonal):
    A = diagonal * sparse.identity(np.prod(extents))
    for axis in range(len(extents)):
        A -= lower[axis] * neighbours(extents, axis, -1) + upper[axis] * neighbours(
            extents, axis, 1
        )
    return A


def box(extents):
    reach = identity = sparse.identity(np.prod(extents))
    for axis in range(len(extents)):
        reach = reach @ (identity + neighbours(extents, axis, -1) + neighbours(extents, axis, 1))
    return 3 ** len(extents) * identity - reach


def neumann(extents):
    A = star(extents, [1] * 3, [1] * 3, 0)
    return A - sparse.diags(A @ np.ones(A.shape[0]))


def jump(extents):
    k = np.where((np.indices(extents[::-1]) // 21).sum(axis=0).ravel() % 2 == 1, 1000.0, 1.0)
    weights = (-star(extents, [1] * 3, [1] * 3, 0)).tocsr()
    weights.eliminate_zeros()
    boundary_faces = 6 - np.diff(weights.indptr)
    weights = weights.tocoo()
    weights.data = 2 * k[weights.row] * k[weights.col] / (k[weights.row] + k[weights.col])
    return sparse.diags(weights @ np.ones(k.size) + boundary_faces * k) - weights


def scrambled(extents):
    A = jump(extents).tocoo()
    old = np.arange(A.shape[0])
    new = np.where(old < old.size // 4096 * 4096, old // 4096 * 4096 + old * 1237 % 4096, old)
    return sparse.coo_matrix((A.data, (new[A.row], new[A.col])), A.shape)


FAMILIES = {
    "poisson5": lambda extents: star(extents, [1] * 2, [1] * 2, 4),
    "poisson7": lambda extents: star(extents, [1] * 3, [1] * 3, 6),
    "poisson9": box,
    "poisson27": box,
    "neumann7": neumann,
    "anisotropic7": lambda extents: star(extents, [1, 1, 1000], [1, 1, 1000], 2004),
    "convection7": lambda extents: star(extents, [1.5] * 3, [1] * 3, 7.5),
    "jump7": jump,
    "scrambled7": scrambled,
}


def gallery(family, *extents):
    A = sparse.csr_matrix(FAMILIES[family](extents))
    A.eliminate_zeros()
    return A
