"""One round of SuSiE's updates. A ratio is of an effect's prior variance to a slope's variance."""

import math

import numpy as np
from numba import types

from simstudy.arrays import Array
from simstudy.stats.kernels import FLOAT, MATRIX, OUT_MATRIX, OUT_VECTOR, kernel, step
from simstudy.stats.kernels.steps import add_to, dot, quick_exp, total_of

BRACKETS = 16  # a ratio's likelihood can have two peaks
HALVINGS = 24


@step
def _single_effect(squares: Array, top: float, ratio: float, chances: Array) -> float:
    """Set `chances` from each z², of which `top` is the largest. Returns the log Bayes factor."""
    gain = ratio / (1 + ratio) / 2
    for j in range(len(squares)):
        chances[j] = quick_exp(gain * (squares[j] - top))
    total = total_of(chances)
    for j in range(len(squares)):
        chances[j] *= 1 / total
    return gain * top - math.log1p(ratio) / 2 + math.log(total / len(squares))


@step
def _rises(squares: Array, top: float, u: float, chances: Array) -> bool:
    """Whether the Bayes factor does, at u = log(1 + ratio). Never beyond the largest log z²."""
    _single_effect(squares, top, math.expm1(u), chances)
    return dot(chances, squares) > math.exp(u)


@step
def _peak(squares: Array, top: float, low: float, high: float, chances: Array) -> float:
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if _rises(squares, top, middle, chances) else (low, middle)
    return (low + high) / 2


@step
def _likeliest_ratio(squares: Array, top: float, chances: Array) -> float:
    best, most, rose, width = 0.0, 0.0, False, math.log1p(2 * top) / BRACKETS
    for i in range(BRACKETS + 1):
        rises = _rises(squares, top, i * width, chances)
        if rose and not rises:
            ratio = math.expm1(_peak(squares, top, (i - 1) * width, i * width, chances))
            evidence = _single_effect(squares, top, ratio, chances)
            if evidence > most:
                best, most = ratio, evidence
        rose = rises
    return best


@kernel(MATRIX, FLOAT, types.boolean, OUT_VECTOR, OUT_MATRIX, OUT_MATRIX, OUT_MATRIX, OUT_VECTOR)
def update(
    gram: Array,
    sampling: float,
    learn_priors: bool,
    priors: Array,
    chances: Array,
    means: Array,
    shifts: Array,
    slopes: Array,
) -> tuple[float, float]:
    """Refit each effect, keeping its row of `shifts` = G·coef, and `slopes` = ρ less them all.

    Returns the divergence from the prior, and what doubt adds to the mean squared residual.
    """
    p, divergence, spread = len(slopes), 0.0, 0.0
    squares, coef = np.empty(p), np.empty(p)
    for k in range(len(priors)):
        add_to(slopes, 1.0, shifts[k])
        top = 0.0
        for j in range(p):
            squares[j] = slopes[j] ** 2 / sampling
            top = max(top, squares[j])
        if learn_priors:
            priors[k] = sampling * _likeliest_ratio(squares, top, chances[k])
        ratio = priors[k] / sampling
        evidence = _single_effect(squares, top, ratio, chances[k])
        for j in range(p):
            means[k, j], shifts[k, j] = slopes[j] * (ratio / (1 + ratio)), 0.0
            coef[j] = chances[k, j] * means[k, j]
        for j in range(p):
            if ratio > 0 and chances[k, j] > 1e-16:  # any less is lost in rounding
                add_to(shifts[k], coef[j], gram[j])
        square = dot(coef, means[k]) + priors[k] / (1 + ratio)
        divergence += (dot(coef, slopes) - square / 2) / sampling - evidence
        spread += square - dot(coef, shifts[k])
        add_to(slopes, -1.0, shifts[k])
    return divergence, spread
