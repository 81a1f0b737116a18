"""One chain for a two-valued response, as the sign of a latent linear one with unit noise.

Given the latent response, a sweep is the linear sampler's. Its noise scale is left free and then
divided out. That response remembers which columns were in, so doubtful ones also enter, leave and
change places by the likelihood of the signs alone.
"""

from typing import NamedTuple

import numba
import numpy as np
from numpy.random import Generator
from scipy import special

from simstudy.stats.bayes.prior import Prior
from simstudy.stats.kernels import OUT_VECTOR, VECTOR, kernel, step
from simstudy.stats.kernels.chain import (
    NOISE,
    OUT,
    SIZE,
    STATE,
    Chain,
    Focus,
    Scratch,
    Trace,
    record,
    set_odds,
)
from simstudy.stats.kernels.levels import densities
from simstudy.stats.kernels.spike_slab import sweep, visit
from simstudy.stats.kernels.steps import add_to, dot, normal_above, pick, total_of
from simstudy.stats.kernels.support import relative
from simstudy.stats.sample import Array

STRONGEST = 8.0  # SD of the probit at which the classes are as good as separated
REACH, STEPS_PER_UNIT = 40, 100  # of the table of log Φ, which is then right to 1e-5
STRIDE = 32  # rows between checks of whether a move can still be accepted
LOG_PHI = special.log_ndtr(
    np.arange(-REACH * STEPS_PER_UNIT, REACH * STEPS_PER_UNIT + 2) / STEPS_PER_UNIT
)


class Design(NamedTuple):
    signs: Array  # +1 for a case and −1 otherwise
    nuisance: Array  # k × n, orthonormal: the intercept and covariates
    axes: Array  # orthonormal rows: along these the errors in X̂β are independent, and elsewhere nil
    columns: Array  # p × n: X̂'
    gram: Array  # of those, with each axis weighted by 1 − its doubt
    doubts: Array  # the share of the noise along each axis that is error in X̂β


class _Rows(NamedTuple):
    means: Array  # the probits
    heights: Array  # their log likelihoods
    slopes: Array  # of those
    change: Array  # scratch


@step
def _log_phi(margin: float) -> tuple[float, float]:
    """With its slope."""
    place = (min(max(margin, -REACH), REACH) + REACH) * STEPS_PER_UNIT
    below = np.uint32(place)
    rise = LOG_PHI[below + 1] - LOG_PHI[below]
    return LOG_PHI[below] + (place - below) * rise, rise * STEPS_PER_UNIT


@step
def _set_tangents(signs: Array, rows: _Rows) -> None:
    means, heights, slopes, _ = rows
    for i in range(len(signs)):
        heights[i], slope = _log_phi(signs[i] * means[i])
        slopes[i] = signs[i] * slope


@step
def _shifts(
    signs: Array, rows: _Rows, weight: float, column: Array, gain: float, rng: Generator
) -> bool:
    """Whether Metropolis' rule adds `weight` × `column` to the probits, given the prior's `gain`.

    No row's log likelihood rises above its tangent, so most moves are lost after few rows or none.
    """
    means, heights, slopes, _ = rows
    lead, n = gain + rng.standard_exponential() + weight * dot(slopes, column), len(signs)
    first = 0
    while lead > 0 and first < n:
        for i in range(np.uint64(first), np.uint64(min(first + STRIDE, n))):
            shift = weight * column[i]
            lead += _log_phi(signs[i] * (means[i] + shift))[0] - heights[i] - slopes[i] * shift
        first += STRIDE
    if lead > 0:
        add_to(means, weight, column)
        _set_tangents(signs, rows)
    return lead > 0


@step
def _toggle(
    design: Design,
    j: int,
    full: bool,
    chain: Chain,
    prior: Prior,
    odds: Array,
    rows: _Rows,
    rng: Generator,
) -> None:
    """Offer column j a change of side; a newcomer is a prior draw."""
    total, slab = total_of(odds), prior.slab
    component, change, gain = OUT, -chain.coef[j], -np.log(total * prior.weights[j])
    if chain.components[j] == OUT:
        component = pick(odds, total, rng)
        change = slab.means[component] + slab.spreads[component] * rng.standard_normal()
        change, gain = change * chain.levels[SIZE], -np.inf if full else -gain
    if _shifts(design.signs, rows, change, design.columns[j], gain, rng):
        chain.components[j] = component
        chain.coef[j] += change


@step
def _hand_over(
    design: Design,
    old: int,
    new: int,
    chain: Chain,
    prior: Prior,
    odds: Array,
    parts: Array,
    rows: _Rows,
    rng: Generator,
) -> None:
    """Offer a member's coefficient to a correlated column."""
    coef, sign = chain.coef[old], np.copysign(1.0, design.gram[old, new])
    value, slab, change = coef / chain.levels[SIZE], prior.slab, rows.change
    total = densities(sign * value, slab.means, slab.spreads, odds, parts)  # the slab is symmetric
    for i in range(len(change)):
        change[i] = sign * design.columns[new, i] - design.columns[old, i]
    if _shifts(
        design.signs, rows, coef, change, np.log(prior.weights[new] / prior.weights[old]), rng
    ):
        chain.components[old], chain.components[new] = OUT, pick(parts, total, rng)
        chain.coef[old], chain.coef[new] = 0.0, sign * coef


@step
def _move_by_signs(
    design: Design,
    efforts: Array,
    prior: Prior,
    chain: Chain,
    room: Scratch,
    count: int,
    rows: _Rows,
    rng: Generator,
) -> int:
    """Metropolis moves with the latent response integrated out.

    Returns the size of the support, which `room.fit.members` lists.
    """
    components, slab, odds = chain.components, prior.slab, room.odds
    set_odds(chain, slab, odds)
    _set_tangents(design.signs, rows)
    due, parts = rng.random(), room.spare[0, : len(slab.means)]
    for j in range(len(efforts)):
        due += efforts[j]
        while due >= 1:
            due -= 1
            count -= components[j] != OUT
            _toggle(design, j, count == prior.most, chain, prior, odds, rows, rng)
            count += components[j] != OUT
            other = relative(j, prior.parents, rng)
            if (components[j] == OUT) != (components[other] == OUT):
                old, new = (other, j) if components[j] == OUT else (j, other)
                _hand_over(design, old, new, chain, prior, odds, parts, rows, rng)
    count = 0
    for j in range(len(components)):
        if components[j] != OUT:
            room.fit.members[count], count = j, count + 1
    return count


_DESIGN = numba.typeof(Design._make([np.ones(2), *np.ones((4, 2, 2)), np.ones(2)]))


@kernel(_DESIGN, VECTOR, OUT_VECTOR, *STATE)
def advance_probit(
    design: Design,
    efforts: Array,
    means: Array,
    prior: Prior,
    focus: Focus,
    chain: Chain,
    room: Scratch,
    trace: Trace,
    rng: Generator,
) -> Array:
    """As `advance`. `means` has each row's probit, and column j gets `efforts[j]` moves a sweep.

    Returns the probits averaged over the sweeps.
    """
    signs, nuisance, axes, columns, gram, doubts = design
    n, sweeps, rows = len(signs), len(trace.starts) - 1, len(signs) - len(nuisance)
    latent, weighted, total, cross = np.empty(n), np.empty(n), np.empty(n), np.empty(len(columns))
    by_row = _Rows(means, np.empty(n), weighted, latent)  # the last two are free by then
    for i in range(n):
        total[i] = 0.0
    for turn in range(sweeps):
        for i in range(n):
            latent[i] = weighted[i] = means[i] + signs[i] * normal_above(-signs[i] * means[i], rng)
            means[i] = 0.0
        for k in range(len(nuisance)):
            add_to(weighted, -dot(nuisance[k], latent), nuisance[k])
        for a in range(len(axes)):
            add_to(weighted, -doubts[a] * dot(axes[a], latent), axes[a])
        size, squares = visit(turn, focus, chain, prior, room, rng), dot(latent, weighted)
        for j in room.fit.visited[:size]:
            cross[j] = dot(columns[j], weighted)
        count = sweep(gram, cross, squares, rows, size, turn, focus, prior, chain, room, trace, rng)

        for j in room.fit.members[:count]:
            add_to(means, chain.coef[j], columns[j])
        scale = max(np.sqrt(chain.levels[NOISE]), np.sqrt(dot(means, means) / rows) / STRONGEST)
        chain.levels[NOISE], chain.levels[SIZE] = 1.0, chain.levels[SIZE] / scale
        for j in room.fit.members[:count]:
            chain.coef[j] /= scale
        residual = weighted
        for i in range(n):
            residual[i], means[i] = (latent[i] - means[i]) / scale, means[i] / scale
        for k in range(len(nuisance)):
            add_to(means, dot(nuisance[k], residual) + rng.standard_normal(), nuisance[k])
        for a in range(len(axes)):  # the error in X̂β is drawn too, given the latent response
            error = doubts[a] * dot(axes[a], residual) + np.sqrt(doubts[a]) * rng.standard_normal()
            add_to(means, error, axes[a])
        count = _move_by_signs(design, efforts, prior, chain, room, count, by_row, rng)
        record(turn, room.fit.members[:count], chain.coef, trace)
        add_to(total, 1 / sweeps, means)
    return total
