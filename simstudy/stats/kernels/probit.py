"""One chain for a two-valued response, as the sign of a latent linear one with unit noise.

Given the latent response, a sweep is the linear sampler's. Its noise scale is left free and then
divided out. That response remembers which columns were in, so doubtful ones also enter and leave by
the likelihood of the signs alone.
"""

import math
from typing import NamedTuple

import numba
import numpy as np
from numpy.random import Generator
from scipy import special

from simstudy.stats.bayes.prior import Prior
from simstudy.stats.kernels import OUT_MATRIX, OUT_VECTOR, VECTOR, kernel
from simstudy.stats.kernels.spike_slab import (
    CHAIN,
    GENERATOR,
    NOISE,
    OUT,
    PRIOR,
    SIZE,
    Chain,
    advance,
    entry_terms,
    region_odds_of,
    step,
)
from simstudy.stats.sample import Array

STRONGEST = 8.0  # SD of the probit at which the classes are as good as separated
REACH, STEPS_PER_UNIT = 40, 100  # of the table of log Φ, which is then right to 1e-5
LOG_PHI = special.log_ndtr(
    np.arange(-REACH * STEPS_PER_UNIT, REACH * STEPS_PER_UNIT + 2) / STEPS_PER_UNIT
)


class Design(NamedTuple):
    signs: Array  # +1 for a case and −1 otherwise
    nuisance: Array  # k × n, orthonormal: the intercept and covariates
    axes: Array  # r × n, orthonormal: along these the errors in X̂β are independent
    columns: Array  # p × n: X̂'
    turned: Array  # p × r: the same, on those axes
    gram: Array  # of those, with each axis weighted by 1 − its doubt
    doubts: Array  # the share of the noise along each axis that is error in X̂β


@step
def _log_likelihood(signs: Array, means: Array, column: Array, change: float) -> float:
    total = 0.0
    for i in range(len(signs)):
        margin = min(max(signs[i] * (means[i] + change * column[i]), -REACH), REACH)
        place = (margin + REACH) * STEPS_PER_UNIT
        below = np.uint32(place)
        total += LOG_PHI[below] + (place - below) * (LOG_PHI[below + 1] - LOG_PHI[below])
    return total


@step
def _normal_above(edge: float, rng: Generator) -> float:
    """Far in the tail, by Robert's exponential proposals."""
    draw, rate = edge, (edge + math.sqrt(edge**2 + 4)) / 2
    while draw <= edge:
        if edge < 0.3:
            draw = rng.standard_normal()
        else:
            proposal = edge + rng.standard_exponential() / rate
            draw = proposal if (proposal - rate) ** 2 < 2 * rng.standard_exponential() else edge
    return draw


@step
def _births_and_deaths(
    design: Design,
    efforts: Array,
    prior: Prior,
    chain: Chain,
    coef: Array,
    means: Array,
    rng: Generator,
) -> None:
    """Metropolis moves with the latent response integrated out. A newcomer is a prior draw."""
    entry = entry_terms(chain, prior.slab, region_odds_of(chain, prior.slab))
    count, current = np.count_nonzero(coef), _log_likelihood(design.signs, means, means, 0.0)
    for j in range(len(coef)):
        odds, column = entry.prior_odds[:, j], design.columns[j]
        for _ in range(int(efforts[j] + rng.random())):
            component, change, gain = OUT, -coef[j], -np.log(odds.sum())
            if chain.components[j] == OUT:
                component = int(np.searchsorted(np.cumsum(odds), rng.random() * odds.sum()))
                spread = np.sqrt(entry.widths[component])
                change = entry.centres[component] + spread * rng.standard_normal()
                gain = -gain if count < prior.most else -np.inf
            proposed = _log_likelihood(design.signs, means, column, change)
            if rng.standard_exponential() > current - proposed - gain:
                count += -1 if component == OUT else 1
                chain.components[j], current = component, proposed
                coef[j] += change
                means += change * column


_DESIGN = numba.typeof(Design._make([np.ones(2), *np.ones((5, 2, 2)), np.ones(2)]))


@kernel(_DESIGN, VECTOR, PRIOR, CHAIN, GENERATOR, OUT_VECTOR, OUT_MATRIX, OUT_MATRIX)
def advance_probit(
    design: Design,
    efforts: Array,
    prior: Prior,
    chain: Chain,
    rng: Generator,
    means: Array,
    draws: Array,
    sums: Array,
) -> Array:
    """As `advance`. `means` has each row's probit, and column j gets `efforts[j]` moves a sweep.

    Returns the probits averaged over the sweeps.
    """
    signs, nuisance, axes, doubts = design.signs, design.nuisance, design.axes, design.doubts
    latent, total = np.empty(len(signs)), np.zeros(len(signs))
    for sweep in range(len(draws)):
        for i, sign in enumerate(signs):
            latent[i] = means[i] + sign * _normal_above(-sign * means[i], rng)
        level, along = nuisance @ latent, axes @ latent
        cross = design.turned @ (along * (1 - doubts))
        squares = latent @ latent - level @ level - (along * doubts) @ along
        rows, coef = len(signs) - len(level), draws[sweep]
        advance(
            design.gram, cross, squares, rows, prior, chain, rng, draws[sweep : sweep + 1], sums
        )

        fitted = np.zeros(len(along))
        for j in np.flatnonzero(coef):
            fitted += coef[j] * design.turned[j]
        scale = max(np.sqrt(chain.levels[NOISE]), np.sqrt(fitted @ fitted / rows) / STRONGEST)
        chain.levels[NOISE], chain.levels[SIZE] = 1.0, chain.levels[SIZE] / scale
        coef /= scale
        # The error in X̂β is drawn too, given the latent response.
        fitted = (fitted + doubts * (along - fitted)) / scale
        fitted += np.sqrt(doubts) * rng.standard_normal(len(along))
        means[:] = (level / scale + rng.standard_normal(len(level))) @ nuisance + fitted @ axes
        _births_and_deaths(design, efforts, prior, chain, coef, means, rng)
        total += means
    return total / len(draws)
