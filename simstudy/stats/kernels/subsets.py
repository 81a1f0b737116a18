"""Corrected least squares of y on one small set of columns for every variable."""

import numpy as np

from simstudy.stats.kernels import INDEX, MATRIX, OUT_MATRIX, VECTOR, kernel, step
from simstudy.stats.kernels.steps import dot
from simstudy.stats.sample import Array

RIDGE = 1e-10  # so that exactly collinear columns give a huge interval, not a division by zero


@step
def _factorise(observed: Array, noise: Array, share: float, size: int, factor: Array) -> bool:
    """The lower Cholesky factor of observed − share·noise; False if that is not definite."""
    for a in range(size):
        for b in range(a + 1):
            total = observed[a, b] - share * noise[a, b]
            for c in range(b):
                total -= factor[a, c] * factor[b, c]
            if b < a:
                factor[a, b] = total / factor[b, b]
            elif total + RIDGE > 0:
                factor[a, a] = np.sqrt(total + RIDGE)
            else:
                return False
    return True


@step
def _factorise_safely(
    observed: Array, noise: Array, share: float, margin: float, size: int, factor: Array
) -> bool:
    """Lower `share` until `margin` more could be subtracted and leave a definite matrix.

    What the data cannot tell from singular then gets a bounded estimate. True if it was lowered.
    """
    lowered = not _factorise(observed, noise, share + margin, size, factor)
    if lowered:
        share, unsafe = -margin, share
        for _ in range(8):
            middle = (share + unsafe) / 2
            if _factorise(observed, noise, middle + margin, size, factor):
                share = middle
            else:
                unsafe = middle
    _factorise(observed, noise, share, size, factor)
    return lowered


@step
def _solve(factor: Array, size: int, vector: Array) -> None:
    for a in range(size):
        vector[a] = (vector[a] - dot(factor[a, :a], vector[:a])) / factor[a, a]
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
    Column j of `out` gets j's coefficient, the variance of its influence, the set's size, and
    the summed squares of the coefficient's derivatives in the log error variances.
    """
    p, n = columns.shape
    place = np.full(p, -1)
    for a, j in enumerate(support):
        place[j] = a
    room = 0
    for j in range(p):
        room = max(room, len(support) + starts[j + 1] - starts[j] + 1)
    members, coef, direction = np.empty(room, np.int64), np.empty(room), np.empty(room)
    observed, noise, factor = np.empty((room, room)), np.empty((room, room)), np.empty((room, room))
    residual, instrument, ones = np.empty(n), np.empty(n), np.ones(n)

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

        for a in range(size):
            k = members[a]
            coef[a], direction[a] = rho[k], 1.0 if k == j else 0.0
            for b in range(a + 1):
                m = members[b]
                noise[a, b] = error[k, m] if len(error) else variances[k] * (k == m)
                if place[m] >= 0:
                    observed[a, b] = support_gram[k, place[m]]
                else:
                    observed[a, b] = dot(columns[k], columns[m]) / n
        # Fuller's correction: the fit itself absorbs a share size/n of the errors.
        lowered = _factorise_safely(observed, noise, max(1 - size / n, 0.0), n**-0.5, size, factor)
        _solve(factor, size, coef)
        _solve(factor, size, direction)

        for i in range(n):
            residual[i], instrument[i] = y[i], 0.0
        sensitivity = 0.0
        for a in range(size):
            column, weight, share = columns[members[a]], coef[a], direction[a]
            sensitivity += (share * weight * variances[members[a]]) ** 2
            for i in range(n):
                residual[i] -= weight * column[i]
                instrument[i] += share * column[i]
        for i in range(n):
            instrument[i] *= residual[i]
        out[0, j] = coef[size - 1]
        out[1, j] = dot(instrument, instrument) / n - (dot(instrument, ones) / n) ** 2
        if lowered:  # the sandwich alone would pass the added stability off as precision
            out[1, j] = max(out[1, j], direction[size - 1] * dot(residual, residual) / n)
        out[2, j], out[3, j] = size, sensitivity
