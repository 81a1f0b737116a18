"""Corrected least squares of y on one small set of columns for every variable."""

import numpy as np

from simstudy.stats.kernels import INDEX, INT, MATRIX, OUT_MATRIX, OUT_VECTOR, VECTOR, kernel
from simstudy.stats.sample import Array


@kernel(VECTOR, VECTOR)
def _dot(left: Array, right: Array) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@kernel(OUT_MATRIX, INT, VECTOR)
def _factorise(matrix: Array, size: int, floors: Array) -> None:
    """Gill and Murray's modified Cholesky factor, in place in the lower triangle.

    A pivot lost in its sampling noise is raised to its floor: the interval is then wide but finite.
    """
    for a in range(size):
        pivot = max(matrix[a, a] - _dot(matrix[a, :a], matrix[a, :a]), floors[a])
        for b in range(a + 1, size):
            total = matrix[b, a]
            for c in range(a):
                total -= matrix[a, c] * matrix[b, c]
            matrix[b, a] = total
            pivot = max(pivot, total * total)
        matrix[a, a] = np.sqrt(pivot)
        for b in range(a + 1, size):
            matrix[b, a] /= matrix[a, a]


@kernel(MATRIX, INT, OUT_VECTOR)
def _solve(factor: Array, size: int, vector: Array) -> None:
    for a in range(size):
        vector[a] = (vector[a] - _dot(factor[a, :a], vector[:a])) / factor[a, a]
    for a in range(size - 1, -1, -1):
        vector[a] /= factor[a, a]
        for b in range(a):
            vector[b] -= factor[a, b] * vector[a]


@kernel(MATRIX, VECTOR, VECTOR, VECTOR, MATRIX, INDEX, MATRIX, INDEX, INDEX, OUT_MATRIX)
def fit_subsets(
    columns: Array,
    y: Array,
    rho: Array,
    variances: Array,
    error: Array,
    support: Array,
    support_gram: Array,
    starts: Array,
    neighbours: Array,
    out: Array,
) -> None:
    """For each j regress y on support ∪ neighbours[starts[j]:starts[j + 1]] ∪ {j}.

    `error` is Σ_w, or empty if that is diag(`variances`); `support_gram` is Z'Z[:, support]/n.
    Column j of `out` gets j's coefficient, the variance of its influence, and the set's size.
    """
    p, n = columns.shape
    place = np.full(p, -1)
    for a, j in enumerate(support):
        place[j] = a
    room = 0
    for j in range(p):
        room = max(room, len(support) + starts[j + 1] - starts[j] + 1)
    members, gram = np.empty(room, np.int64), np.empty((room, room))
    coef, direction, floors = np.empty(room), np.empty(room), np.empty(room)
    residual, instrument = np.empty(n), np.empty(n)

    for j in range(p):
        size = 0
        for k in support:
            members[size] = k
            size += k != j
        for k in neighbours[starts[j] : starts[j + 1]]:
            members[size] = k
            size += place[k] < 0
        members[size] = j
        size += 1
        # Fuller's correction: the fit itself absorbs a share size/n of the errors.
        correction = max(1 - size / n, 0.0)

        for a in range(size):
            k = members[a]
            coef[a], direction[a] = rho[k], 1.0 if k == j else 0.0
            floors[a] = variances[k] / np.sqrt(n) + 1e-10
            for b in range(a + 1):
                m = members[b]
                known = place[m] >= 0
                observed = support_gram[k, place[m]] if known else _dot(columns[k], columns[m]) / n
                noise = error[k, m] if len(error) else variances[k] * (k == m)
                gram[a, b] = observed - correction * noise
        _factorise(gram, size, floors)
        _solve(gram, size, coef)
        _solve(gram, size, direction)

        for i in range(n):
            residual[i], instrument[i] = y[i], 0.0
        for a in range(size):
            column, weight, share = columns[members[a]], coef[a], direction[a]
            for i in range(n):
                residual[i] -= weight * column[i]
                instrument[i] += share * column[i]
        for i in range(n):
            instrument[i] *= residual[i]
        mean = _dot(instrument, np.ones(n)) / n
        out[0, j] = coef[size - 1]
        out[1, j] = _dot(instrument, instrument) / n - mean * mean
        out[2, j] = size
