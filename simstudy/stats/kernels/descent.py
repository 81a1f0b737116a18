"""Coordinate descent for ½ b'Gb − target'b + penalty·‖b‖₁.

G may be singular or indefinite, so the objective may fall without end. Every kernel returns
whether it converged, and counts an objective below `floor` as divergence.
"""

import numpy as np
from numba import types

from simstudy.arrays import Array
from simstudy.stats.kernels import FLOAT, INDEX, INT, MATRIX, OUT_VECTOR, VECTOR, kernel

MAX_SWEEPS = 20_000
MAX_ROUNDS = 100
# With a unit-variance response no honest fit falls below −½; this is twice the variance there is.
FLOOR = -1.0
TOLERANCE = 1e-7
SCALE_TOLERANCE = 1e-4
ENTRANTS, NEAR_MISS = 40, 0.75  # so many join a working set at once, from this share of the penalty


@kernel(OUT_VECTOR, INT)
def strongest(sizes: Array, limit: int) -> Array:
    """Indices of up to `limit` positive entries, largest first."""
    index = np.empty(limit, np.int64)
    count = 0
    for j in range(len(sizes)):
        if sizes[j] > 0 and (count < limit or sizes[j] > sizes[index[count - 1]]):
            count = min(count + 1, limit)
            place = count - 1
            while place > 0 and sizes[j] > sizes[index[place - 1]]:
                index[place] = index[place - 1]
                place -= 1
            index[place] = j
    return index[:count]


@kernel(MATRIX, VECTOR, FLOAT, OUT_VECTOR, OUT_VECTOR, FLOAT, FLOAT)
def sweep(
    gram: Array, target: Array, penalty: float, coef: Array, slope: Array, floor: float, tol: float
) -> bool:
    """Cycle through `coef`, keeping slope = target − G·coef. The other arrays may be larger."""
    size = len(coef)
    for _ in range(MAX_SWEEPS):
        largest = 0.0
        for j in range(size):
            pull = slope[j] + gram[j, j] * coef[j]
            surplus = abs(pull) - penalty
            if surplus > 0 and gram[j, j] <= 0:
                return False
            step = (np.copysign(surplus, pull) / gram[j, j] if surplus > 0 else 0.0) - coef[j]
            if step != 0:
                coef[j] += step
                largest = max(largest, abs(step) * gram[j, j])
                for k in range(size):
                    slope[k] -= step * gram[j, k]
        objective = 0.0
        for j in range(size):
            objective += penalty * abs(coef[j]) - 0.5 * coef[j] * (slope[j] + target[j])
        if not objective >= floor:
            return False
        if largest <= tol:
            return True
    return False


@kernel(MATRIX, VECTOR, FLOAT, OUT_VECTOR, INT, FLOAT, FLOAT)
def descend(
    gram: Array, target: Array, penalty: float, coef: Array, skip: int, floor: float, tol: float
) -> bool:
    """Improve `coef` in place, holding coordinate `skip` at zero.

    Works on the support and the worst violators. They are visited by size, not position, so a
    local minimum does not depend on the order of the columns.
    """
    p = len(target)
    slope, sizes = np.empty(p), np.empty(p)
    for round_ in range(MAX_ROUNDS):
        for j in range(p):
            slope[j] = target[j]
            sizes[j] = abs(coef[j])
        support = strongest(sizes, p)
        for j in support:
            for k in range(p):
                slope[k] -= coef[j] * gram[j, k]
        for j in range(p):
            sizes[j] = abs(slope[j]) - penalty - tol if coef[j] == 0 and j != skip else 0.0
        entrants = strongest(sizes, max(10, len(support)))
        if len(entrants) == 0 and (round_ > 0 or len(support) == 0):
            return True

        size = len(support) + len(entrants)
        work = np.empty(size, np.int64)
        for a in range(size):
            work[a] = support[a] if a < len(support) else entrants[a - len(support)]
        block, parts = np.empty((size, size)), np.empty((3, size))
        for a in range(size):
            parts[0, a], parts[1, a], parts[2, a] = target[work[a]], coef[work[a]], slope[work[a]]
            for b in range(size):
                block[a, b] = gram[work[a], work[b]]
        if not sweep(block, parts[0], penalty, parts[1], parts[2], floor, tol):
            return False
        for a in range(size):
            coef[work[a]] = parts[1, a]
    return False


@kernel(MATRIX, VECTOR, MATRIX, FLOAT, OUT_VECTOR, FLOAT)
def descend_scaled(
    gram: Array, target: Array, observed: Array, level: float, coef: Array, spread: float
) -> float:
    """Descend with penalty = level × the SD of the observed residual, iterated from `spread`.

    The response has unit variance. Returns that SD at the fixed point, or −1 on divergence.
    """
    support = np.empty(len(coef), np.int64)
    for _ in range(MAX_ROUNDS):
        if not descend(gram, target, level * spread, coef, -1, FLOOR, TOLERANCE):
            return -1.0
        count = 0
        variance = 1.0
        for j in range(len(coef)):
            if coef[j] != 0:
                variance += coef[j] * (coef[j] * observed[j, j] - 2 * target[j])
                for k in support[:count]:
                    variance += 2 * coef[j] * coef[k] * observed[j, k]
                support[count] = j
                count += 1
        # A corrected fit can raise the observed residual; the penalty then stays, or it cycles.
        updated = np.sqrt(max(variance, 1e-6))
        if updated > spread * (1 - SCALE_TOLERANCE):
            break
        spread = updated
    return spread


@kernel(types.float32[::1], INDEX, FLOAT, INT)
def violators(slope: Array, work: Array, penalty: float, limit: int) -> Array:
    """The columns to add to `work`: none if it is complete, else the `limit` likeliest."""
    for j in work:
        slope[j] = 0
    sizes = np.empty(len(slope))
    count = 0
    for j in range(len(slope)):
        # Near misses come along, since they often enter later and each later check is costly.
        sizes[j] = abs(slope[j]) - NEAR_MISS * penalty
        count += abs(slope[j]) > penalty
    return strongest(sizes, limit) if count else np.empty(0, np.int64)
