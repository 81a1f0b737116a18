"""Pairwise descent for ½ b'Gb − target'b over ‖b‖₁ ≤ radius, where G may be indefinite.

Each step moves ℓ₁ mass from where it earns least to where it earns most, as far as is best. No
step size is needed, and the objective always falls, so the end is a stationary point.
"""

import numpy as np

from simstudy.arrays import Array
from simstudy.stats.kernels import FLOAT, MATRIX, OUT_VECTOR, VECTOR, kernel

MAX_STEPS = 200_000
MAX_ROUNDS = 100
NEAR = 0.85  # columns that pull this nearly as hard as the support join the working set


@kernel(MATRIX, OUT_VECTOR, OUT_VECTOR, FLOAT, FLOAT)
def _trade(gram: Array, coef: Array, slope: Array, slack: float, tol: float) -> int:
    """Keeps slope = target − G·coef, and `slack`, the unused radius. Returns the steps taken."""
    for steps in range(MAX_STEPS):
        taker, giver, most, least = 0, -1, 0.0, 0.0 if slack > 0 else np.inf
        for j in range(len(coef)):
            if abs(slope[j]) > most:
                taker, most = j, abs(slope[j])
            earns = slope[j] if coef[j] > 0 else -slope[j] if coef[j] < 0 else np.inf
            if earns < least:
                giver, least = j, earns
        if most - least <= tol:
            return steps
        up, down, room = np.copysign(1.0, slope[taker]), 0.0, slack
        if giver >= 0:
            down, room = np.copysign(1.0, coef[giver]), abs(coef[giver])
        curvature = gram[taker, taker] + down * (
            down * gram[giver, giver] - 2 * up * gram[giver, taker]
        )
        step = min((most - least) / curvature, room) if curvature > 0 else room
        coef[giver] -= down * step
        if giver < 0:
            slack -= step
        if up * coef[taker] < 0:  # towards zero, which frees mass
            slack += 2 * min(step, abs(coef[taker]))
        coef[taker] += up * step
        for k in range(len(coef)):
            slope[k] -= step * (up * gram[taker, k] - down * gram[giver, k])
    return MAX_STEPS


@kernel(MATRIX, VECTOR, FLOAT, OUT_VECTOR, FLOAT)
def descend(gram: Array, target: Array, radius: float, coef: Array, tol: float) -> bool:
    """Improve a feasible `coef` in place, until no move earns more than `tol` a unit."""
    p = len(target)
    slope, work = np.empty(p), np.empty(p, np.int64)
    for _ in range(MAX_ROUNDS):
        slack, most, size = radius, 0.0, 0
        for j in range(p):
            slope[j] = target[j]
        for j in range(p):
            if coef[j] != 0:
                slack -= abs(coef[j])
                for k in range(p):
                    slope[k] -= coef[j] * gram[j, k]
        for j in range(p):
            most = max(most, abs(slope[j]))
        for j in range(p):
            if coef[j] != 0 or abs(slope[j]) >= NEAR * most:
                work[size] = j
                size += 1
        block, parts = np.empty((size, size)), np.empty((2, size))
        for a in range(size):
            parts[0, a], parts[1, a] = coef[work[a]], slope[work[a]]
            for b in range(size):
                block[a, b] = gram[work[a], work[b]]
        # A slack of rounding error would count as room, and take a step in every round.
        steps = _trade(block, parts[0], parts[1], slack * (slack > 1e-10 * radius), tol)
        for a in range(size):
            coef[work[a]] = parts[0, a]
        if steps == 0 or steps == MAX_STEPS:
            return steps == 0
    return False
