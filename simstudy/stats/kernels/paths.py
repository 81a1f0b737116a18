"""Many Lasso fits to one data set: down a path of penalties, to some rows, or of each column.

The first two have a working set that only grows, so a product of two columns is fetched once.
"""

import numpy as np

from simstudy.arrays import Array
from simstudy.stats.kernels import FLOAT, INDEX, INT, MATRIX, OUT_MATRIX, OUT_VECTOR, VECTOR, kernel
from simstudy.stats.kernels.descent import (
    ENTRANTS,
    FLOOR,
    MAX_ROUNDS,
    TOLERANCE,
    descend,
    strongest,
    sweep,
)
from simstudy.stats.kernels.steps import add_to, dot, total_of


@kernel(VECTOR, INDEX, FLOAT)
def _entrants(slope: Array, work: Array, bound: float) -> Array:
    """The columns outside `work` whose slopes are farthest beyond `bound`."""
    sizes = np.empty(len(slope))
    for j in range(len(slope)):
        sizes[j] = abs(slope[j]) - bound
    for j in work:
        sizes[j] = 0.0
    return strongest(sizes, max(ENTRANTS, len(work)))


@kernel(MATRIX, VECTOR, VECTOR, OUT_MATRIX, INT, FLOAT, FLOAT)
def follow(
    gram: Array, rho: Array, penalties: Array, coefs: Array, first: int, floor: float, tol: float
) -> int:
    """Fill the rows of `coefs` from `first` on. Returns how many now hold a fit."""
    p, size = len(rho), 0
    slope, work, block = np.empty(p), np.empty(p, np.int64), np.empty((p, p))
    target, part, pull = np.empty(p), np.empty(p), np.empty(p)
    for row in range(first, len(penalties)):
        coef, penalty, stride = coefs[row], penalties[row], 0.0
        if row > 1 and penalties[row - 1] != penalties[row - 2]:
            stride = (penalty - penalties[row - 1]) / (penalties[row - 1] - penalties[row - 2])
        for j in range(p):  # the path is linear until the support changes
            last = coefs[row - 1, j] if row else 0.0
            guess = last + stride * (last - coefs[row - 2, j]) if stride else last
            coef[j] = guess if guess * last > 0 else 0.0
        for round_ in range(MAX_ROUNDS + 1):
            for j in range(p):
                slope[j] = rho[j]
            for j in range(p):
                if coef[j] != 0:
                    add_to(slope, -coef[j], gram[j])
            if row == first and round_ == 0:
                entrants = strongest(np.abs(coef), p)
            else:
                entrants = _entrants(slope, work[:size], penalty + tol)
            if round_ > 0 and len(entrants) == 0:
                break
            for j in entrants:
                work[size], target[size] = j, rho[j]
                size += 1
                for a in range(size):
                    block[size - 1, a] = block[a, size - 1] = gram[j, work[a]]
            for a in range(size):
                part[a], pull[a] = coef[work[a]], slope[work[a]]
            if round_ == MAX_ROUNDS or not sweep(
                block, target, penalty, part[:size], pull, floor, tol
            ):
                return row
            for a in range(size):
                coef[work[a]] = part[a]
    return len(penalties)


@kernel(MATRIX, VECTOR, INDEX, FLOAT, OUT_VECTOR, FLOAT)
def fit_rows(
    columns: Array, y: Array, rows: Array, penalty: float, coef: Array, tol: float
) -> bool:
    """Set a zero `coef` to the fit with an intercept. Of the Gram matrix it needs only a corner."""
    p, n, size = len(columns), len(rows), 0
    own, residual = np.empty((p, n)), np.empty(n)
    slope, work, block = np.empty(p), np.empty(p, np.int64), np.empty((p, p))
    part, pull = np.zeros(p), np.empty(p)
    for j in range(p):
        for i in range(n):
            own[j, i] = columns[j, rows[i]]
        mean = total_of(own[j]) / n
        for i in range(n):
            own[j, i] -= mean
    for _ in range(MAX_ROUNDS):
        for i in range(n):
            residual[i] = y[rows[i]]
        for a in range(size):
            coef[work[a]] = part[a]
            add_to(residual, -part[a], own[work[a]])
        for j in range(p):
            slope[j] = dot(own[j], residual) / n
        entrants = _entrants(slope, work[:size], penalty + tol)
        if len(entrants) == 0:
            return True
        for j in entrants:
            work[size], pull[size] = j, slope[j]
            size += 1
            for a in range(size):
                block[size - 1, a] = block[a, size - 1] = dot(own[j], own[work[a]]) / n
        # With no floor the objective is not needed, and so any vector will do for its target.
        if not sweep(block, slope, penalty, part[:size], pull, -np.inf, tol):
            return False
    return False


@kernel(MATRIX, INDEX, FLOAT, OUT_MATRIX, OUT_VECTOR)
def descend_nodes(gram: Array, nodes: Array, penalty: float, coefs: Array, status: Array) -> None:
    """Regress each of `nodes` on the other columns. `status` is negative where that diverged."""
    for row, j in enumerate(nodes):
        converged = descend(gram, gram[j], penalty, coefs[row], j, FLOOR, TOLERANCE)
        status[row] = 1.0 if converged else -1.0
