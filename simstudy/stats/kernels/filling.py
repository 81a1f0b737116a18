"""Gibbs sweeps over the missing values of each row, given node-wise regressions."""

import math

import numba
import numpy as np
from numpy.random import Generator

from simstudy.arrays import Array
from simstudy.stats.kernels import INT, MATRIX, OUT_MATRIX, kernel, step
from simstudy.stats.kernels.steps import dot, normal_above

FAR = -30.0  # below it, Φ is about to underflow


@step
def _mean_below(edge: float) -> float:
    """Of a standard normal law that is cut off at `edge`."""
    if edge < FAR:
        return edge + 1 / edge
    return -math.sqrt(2 / math.pi) * math.exp(-(edge**2) / 2) / math.erfc(-edge / math.sqrt(2))


@kernel(
    MATRIX, MATRIX, MATRIX, INT, INT, numba.typeof(np.random.default_rng(0)), OUT_MATRIX, OUT_MATRIX
)
def fill(
    precision: Array,
    scores: Array,
    headroom: Array,
    sweeps_to_mean: int,
    sweeps_to_draw: int,
    rng: Generator,
    to_mean: Array,
    to_draw: Array,
) -> None:
    """The change that takes each missing value to its mean given the rest of its row, or a draw.

    All but Ω are n × p. `scores` is ZΩ', and `headroom` is how far a value may rise: without end if
    it is missing at random, and NaN if it was seen.
    """
    p, most = len(precision), 0
    for row in headroom:
        count = 0
        for j in range(p):
            count += not np.isnan(row[j])
        most = max(most, count)
    missing, changes, among = np.empty(p, np.int64), np.empty(most), np.empty((most, most))
    spreads = np.empty(p)
    for j in range(p):
        spreads[j] = 1 / np.sqrt(precision[j, j])
    for i in range(len(scores)):
        count = 0
        for j in range(p):
            missing[count] = j
            count += not np.isnan(headroom[i, j])
        for a in range(count):
            row = precision[missing[a]]
            for b in range(count):
                among[a, b] = row[np.uint64(missing[b])]
        for sweep in range(sweeps_to_mean + sweeps_to_draw):
            drawing = sweep >= sweeps_to_mean
            if sweep in (0, sweeps_to_mean):
                for a in range(count):
                    changes[a] = 0.0
            for a in range(count):
                j, deviate = missing[a], 0.0
                mean = (
                    changes[a] - (scores[i, j] + dot(changes[:count], among[a])) * spreads[j] ** 2
                )
                edge = (headroom[i, j] - mean) / spreads[j]
                if drawing:
                    deviate = -normal_above(-edge, rng)
                elif edge < np.inf:
                    deviate = _mean_below(edge)
                changes[a] = mean + spreads[j] * deviate
                (to_draw if drawing else to_mean)[i, j] = changes[a]
