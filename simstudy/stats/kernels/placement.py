"""Gibbs sampling of the places and signs of signals whose sizes are known."""

import numba
import numpy as np

from simstudy.arrays import Array
from simstudy.stats.kernels import FLOAT, INT, MATRIX, OUT_VECTOR, VECTOR, kernel

_GENERATOR = numba.typeof(np.random.default_rng(0))
NEGLIGIBLE = 25.0  # a log likelihood this far below the current one needs no exp


@kernel(MATRIX, VECTOR, FLOAT, INT, MATRIX, FLOAT, OUT_VECTOR, INT, _GENERATOR, OUT_VECTOR)
def place(
    gram: Array,
    cross: Array,
    squares: float,
    rows: int,
    unexplained: Array,
    noise: float,
    coef: Array,
    sweeps: int,
    rng: np.random.Generator,
    chances: Array,
) -> None:
    """Lift each signal and put it down anywhere; add each landing's probability to `chances`."""
    p, places = len(coef), np.flatnonzero(coef)
    slope, leak = cross - gram @ coef, unexplained @ coef
    own, own_leak, weights = np.diag(gram).copy(), np.diag(unexplained).copy(), np.empty((p, 2))
    for turn in range(sweeps * len(places)):
        old = places[turn % len(places)]
        size, coef[old] = coef[old], 0.0
        slope += size * gram[old]
        leak -= size * unexplained[old]
        rss, variance = squares - coef @ (cross + slope), noise + coef @ leak

        top = -np.inf
        for j in range(p):
            for side in range(2):
                value = size * (1 - 2 * side)
                spread = max(variance + value * (2 * leak[j] + value * own_leak[j]), noise)
                misfit = rss - value * (2 * slope[j] - value * own[j])
                weights[j, side] = (
                    -np.inf if coef[j] else -(rows * np.log(spread) + misfit / spread) / 2
                )
                top = max(top, weights[j, side])
        flat, total = weights.ravel(), 0.0
        for i in range(2 * p):
            flat[i] = np.exp(flat[i] - top) if flat[i] > top - NEGLIGIBLE else 0.0
            total += flat[i]
        for j in range(p):
            chances[j] += (weights[j, 0] + weights[j, 1]) / total
        running = np.cumsum(flat)
        new, side = divmod(np.searchsorted(running, rng.random() * running[-1], side="right"), 2)
        places[turn % len(places)], coef[new] = new, size * (1 - 2 * side)
        slope -= coef[new] * gram[new]
        leak += coef[new] * unexplained[new]
