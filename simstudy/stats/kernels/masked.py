"""Gibbs sampling of a spike-and-slab regression in which each term is one of a pair of columns.

Columns j and p + j are a pair, and all have a mean square of 1. A step draws which of the two is
the real one and its coefficient together, so a chain passes freely between them.
"""

import math

import numba
import numpy as np
from numba import types
from numpy.random import Generator

from simstudy.arrays import Array
from simstudy.stats.kernels import INT, MATRIX, OUT_VECTOR, VECTOR, kernel, step
from simstudy.stats.kernels.steps import add_to, dot, normal_above

# The prior that knockpy documents. Both variances are inverse gamma, and the rate of signals is
# uniform up to its limit.
SHAPE, SCALE, MOST_RATE = 2.0, 1.0, 0.2


@step
def _draw_rate(rate: float, count: int, p: int, rng: Generator) -> float:
    """By slice sampling, which unlike rejection is quick when `count` is far above the limit."""
    low, high = 0.0, MOST_RATE
    level = count * math.log(rate) + (p - count) * math.log1p(-rate) - rng.standard_exponential()
    while True:
        draw = high - (high - low) * rng.random()
        if count * math.log(draw) + (p - count) * math.log1p(-draw) >= level:
            return draw
        low, high = (draw, high) if draw < rate else (low, draw)


@step
def _draw_variance(squares: float, count: int, rng: Generator) -> float:
    return (SCALE + squares / 2) / rng.standard_gamma(SHAPE + count / 2)


@step
def _sweep(
    products: Array,
    slopes: Array,
    coef: Array,
    chances: Array,
    rate: float,
    slab: float,
    noise: float,
    rng: Generator,
) -> int:
    """Keeps `slopes` = X'(y − X·coef), and adds to `chances`. Returns the size of the support."""
    p, count = len(coef) // 2, 0
    width = 1 / (products[0, 0] / noise + 1 / slab)
    odds, gain = rate / (1 - rate) * math.sqrt(width / slab), width / noise**2 / 2
    for j in range(p):
        for k in (j, p + j):
            if coef[k] != 0:
                add_to(slopes, coef[k], products[k])
                coef[k] = 0.0
        # Each of the four weights is over the likelier column's, which could overflow.
        first, second = gain * slopes[j] ** 2, gain * slopes[p + j] ** 2
        null, lesser = math.exp(-max(first, second)), odds * math.exp(-abs(first - second))
        first, second = (odds, lesser) if first > second else (lesser, odds)
        total = 2 * null + first + second
        chances[j] += (null + first) / total
        chances[p + j] += (null + second) / total
        draw = rng.random() * total
        if draw < first + second:
            k, count = j if draw < first else p + j, count + 1
            coef[k] = width * slopes[k] / noise + math.sqrt(width) * rng.standard_normal()
            add_to(slopes, -coef[k], products[k])
    return count


@step
def _draw_latent(
    columns: Array,
    nuisance: Array,
    signs: Array,
    coef: Array,
    latent: Array,
    index: Array,
    slopes: Array,
    rng: Generator,
) -> None:
    """Albert and Chib's step. `nuisance` is orthonormal, orthogonal to X, and unpenalised."""
    index[:] = 0.0
    for term in range(len(nuisance)):
        add_to(index, dot(nuisance[term], latent) + rng.standard_normal(), nuisance[term])
    for k in range(len(coef)):
        if coef[k] != 0:
            add_to(index, coef[k], columns[k])
    for i in range(len(latent)):
        residual = signs[i] * normal_above(-signs[i] * index[i], rng)
        latent[i], index[i] = index[i] + residual, residual
    for k in range(len(coef)):
        slopes[k] = dot(columns[k], index)


GENERATOR = numba.typeof(np.random.default_rng(0))


@kernel(MATRIX, MATRIX, MATRIX, VECTOR, types.boolean, INT, INT, OUT_VECTOR, GENERATOR)
def run_chain(
    columns: Array,
    products: Array,
    nuisance: Array,
    y: Array,
    probit: bool,
    burn_in: int,
    sweeps: int,
    chances: Array,
    rng: Generator,
) -> None:
    """Sum in `chances` each column's conditional chance of being the real one of its pair.

    `products` is X'X. With `probit`, y is ±1; otherwise `nuisance` has been regressed out of it.
    """
    size, n = columns.shape
    coef, cross, slopes = np.zeros(size), np.empty(size), np.empty(size)
    latent, index = np.zeros(n), np.empty(n)
    for k in range(size):
        cross[k] = slopes[k] = dot(columns[k], y)
    rate, slab, noise = MOST_RATE / 2, SCALE, 1.0
    for turn in range(burn_in + sweeps):
        if turn == burn_in:
            chances[:] = 0.0
        if probit:
            _draw_latent(columns, nuisance, y, coef, latent, index, slopes, rng)
        count = _sweep(products, slopes, coef, chances, rate, slab, noise, rng)
        rate = _draw_rate(rate, count, size // 2, rng)
        slab = _draw_variance(dot(coef, coef), count, rng)
        if not probit:
            squares = dot(y, y) - dot(coef, cross) - dot(coef, slopes)
            noise = _draw_variance(squares, n - len(nuisance), rng)
