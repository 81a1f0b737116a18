"""The two steps of stats/bayes/filling.py: regress each column on a few terms, and fill it."""

import math
from typing import NamedTuple

import numba
import numpy as np
from numpy.random import Generator

from simstudy.arrays import Array
from simstudy.stats.kernels import INDEX, INT, MATRIX, OUT_MATRIX, OUT_VECTOR, VECTOR, kernel, step
from simstudy.stats.kernels.steps import dot, normal_above

FAR = -30.0  # below it, Φ is about to underflow


class Regressions(NamedTuple):
    """The first three are a CSR matrix. A term is another row of the values, less its own share."""

    starts: Array
    terms: Array
    coefs: Array
    own_shares: Array  # a common factor holds some of the column that it is to predict
    variances: Array  # of each column's residual


_whole, _reals = np.ones(2, np.int64), np.ones(2)
_REGRESSIONS = numba.typeof(Regressions(_whole, _whole, _reals, _reals, _reals))


@kernel(MATRIX, MATRIX, VECTOR, INT, _REGRESSIONS)
def refit(values: Array, gram: Array, widths: Array, rows: int, fits: Regressions) -> None:
    """Ridge regressions, for coefficients with the prior variances `widths`.

    `gram` has the products of the values' rows, or is empty if few of those are needed.
    """
    starts, terms, coefs, own_shares, variances = fits
    most = 0
    for j in range(len(variances)):
        most = max(most, starts[j + 1] - starts[j])
    factor, cross = np.empty((most + 1, most + 1)), np.empty(most)
    for j in range(len(variances)):
        first, last = starts[j], starts[j + 1] - starts[j]
        square = gram[j, j] if gram.size else dot(values[j], values[j])
        for a in range(last):
            one, share = terms[first + a], own_shares[first + a]
            cross[a] = (gram[j, one] if gram.size else dot(values[j], values[one])) - share * square
            for b in range(a + 1):
                other = terms[first + b]
                total = gram[one, other] if gram.size else dot(values[one], values[other])
                total -= share * cross[b] + own_shares[first + b] * (cross[a] + share * square)
                total -= dot(factor[a, :b], factor[b, :b])
                if b < a:
                    factor[a, b] = total / factor[b, b]
                else:
                    factor[a, a] = np.sqrt(max(total, 0.0) + variances[j] / widths[first + a])
            factor[last, a] = (cross[a] - dot(factor[last, :a], factor[a, :a])) / factor[a, a]
        variances[j] = max(square - dot(factor[last, :last], factor[last]), 1e-8 * square) / rows
        for a in range(last - 1, -1, -1):
            coefs[first + a] = factor[last, a] / factor[a, a]
            for b in range(a):
                factor[last, b] -= coefs[first + a] * factor[a, b]


@step
def _mean_below(edge: float) -> float:
    """Of a standard normal law that is cut off at `edge`."""
    if edge < FAR:
        return edge + 1 / edge
    return -math.sqrt(2 / math.pi) * math.exp(-(edge**2) / 2) / math.erfc(-edge / math.sqrt(2))


@kernel(
    _REGRESSIONS,
    INDEX,
    INDEX,
    VECTOR,
    numba.typeof(np.random.default_rng(0)),
    numba.boolean,
    OUT_MATRIX,
    OUT_VECTOR,
)
def fill(
    fits: Regressions,
    hole_starts: Array,
    hole_rows: Array,
    headroom: Array,
    rng: Generator,
    drawing: bool,
    values: Array,
    shifts: Array,
) -> None:
    """One Gibbs sweep, which moves each missing value to a draw, or else to its mean.

    `shifts` sums each one's moves, which may not exceed its `headroom`.
    """
    starts, terms, coefs, own_shares, variances = fits
    for j in range(len(variances)):
        spread = np.sqrt(variances[j])
        for hole in range(hole_starts[j], hole_starts[j + 1]):
            i, deviate = hole_rows[hole], 0.0
            move = -values[j, i]
            for a in range(starts[j], starts[j + 1]):
                move += coefs[a] * (values[terms[a], i] - own_shares[a] * values[j, i])
            edge = (headroom[hole] - shifts[hole] - move) / spread
            if drawing:
                deviate = -normal_above(-edge, rng)
            elif edge < np.inf:
                deviate = _mean_below(edge)
            move += spread * deviate
            values[j, i] += move
            shifts[hole] += move
            for a in range(starts[j], starts[j + 1]):
                if not own_shares[a]:  # the factors come first
                    break
                values[terms[a], i] += own_shares[a] * move
