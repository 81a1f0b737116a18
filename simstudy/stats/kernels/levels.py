"""Draws of everything that the prior learns, given the coefficients."""

import numpy as np
from numpy.random import Generator

from simstudy.arrays import Array
from simstudy.stats.bayes.prior import Prior, Slab
from simstudy.stats.kernels import step
from simstudy.stats.kernels.chain import NOISE, OUT, RATE, SIZE, Chain
from simstudy.stats.kernels.steps import accepts, pick, quick_exp, total_of

LEAP = 1.5  # in the log typical size: about the step between the slab's kinds


@step
def _size_prior_gain(jump: float, levels: Array, least_size: float) -> float:
    """The rise in the log prior when the logarithm of the typical size rises by `jump`."""
    barrier = levels[NOISE] * (least_size / levels[SIZE]) ** 2 / 2
    return float(-jump - barrier * np.expm1(-2 * jump))


@step
def stretch(
    gram: Array, cross: Array, members: Array, chain: Chain, least_size: float, rng: Generator
) -> float:
    """Rescale β and its typical size together, as each pins the other. Returns what β explains."""
    coef, linear, quadratic = chain.coef, 0.0, 0.0
    for j in members:
        linear += coef[j] * cross[j]
        for other in members:
            quadratic += coef[j] * gram[j, other] * coef[other]
    noise = chain.levels[NOISE]
    jump = 2 * rng.standard_normal() / np.sqrt(1 + quadratic / noise)
    factor = np.exp(jump)
    gain = (linear * (factor - 1) - quadratic * (factor**2 - 1) / 2) / noise
    if not accepts(gain + _size_prior_gain(jump, chain.levels, least_size), rng):
        factor = 1.0
    for j in members:
        coef[j] *= factor
    chain.levels[SIZE] *= factor
    return float(2 * factor * linear - factor**2 * quadratic)


@step
def densities(value: float, means: Array, spreads: Array, odds: Array, parts: Array) -> float:
    """Fill `parts` with the components' `odds` times their densities at `value`, and sum them."""
    total = 0.0
    for c in range(len(means)):
        parts[c] = 0.0
        if odds[c]:
            parts[c] = (
                odds[c] * quick_exp(-(((value - means[c]) / spreads[c]) ** 2) / 2) / spreads[c]
            )
            total += parts[c]
    return total


@step
def _beta(first: float, second: float, rng: Generator) -> float:
    part = rng.standard_gamma(first)
    return part / (part + rng.standard_gamma(second))


@step
def _label(
    members: Array,
    size: float,
    chain: Chain,
    slab: Slab,
    labels: Array,
    spare: Array,
    rng: Generator,
) -> float:
    """Go through the members, drawing a component for each whose label is OUT, given those before.

    Returns the log of the product of their densities. The kinds' shares are integrated out.
    """
    counts, odds, parts = spare[0], spare[1], spare[2, : len(slab.means)]
    seen, weight = total_of(slab.kind_counts), 0.0
    for kind in range(len(slab.kind_counts)):
        counts[kind] = slab.kind_counts[kind]
    for i in range(len(members)):
        for c in range(len(parts)):
            odds[c] = counts[slab.kinds[c]] * slab.within_kind[c] / seen
        total = densities(chain.coef[members[i]] / size, slab.means, slab.spreads, odds, parts)
        if labels[i] == OUT:
            labels[i] = pick(parts, total, rng)
        counts[slab.kinds[labels[i]]] += 1
        seen += 1
        weight += np.log(total / size)
    return weight


@step
def draw_components(
    members: Array,
    chain: Chain,
    prior: Prior,
    odds: Array,
    labels: Array,
    spare: Array,
    rng: Generator,
) -> None:
    """Draw them; then try a far different typical size with components to match.

    Large and small effects can pass for typical and faint, or for huge and typical, and no small
    step leads from one reading to the other.
    """
    size, slab, parts = chain.levels[SIZE], prior.slab, spare[0, : len(odds)]
    for i in range(len(members)):
        total = densities(chain.coef[members[i]] / size, slab.means, slab.spreads, odds, parts)
        labels[0, i], labels[1, i] = pick(parts, total, rng), OUT
    jump = LEAP * rng.standard_normal()
    other = size * np.exp(jump)
    gain = _label(members, other, chain, slab, labels[1], spare, rng)
    gain -= _label(members, size, chain, slab, labels[0], spare, rng)
    leaps = accepts(gain + _size_prior_gain(jump, chain.levels, prior.least_size), rng)
    chain.levels[SIZE] = other if leaps else size
    for i in range(len(members)):
        chain.components[members[i]] = labels[1 if leaps else 0, i]


@step
def draw_shares(members: Array, chain: Chain, prior: Prior, rng: Generator) -> None:
    """The kinds' shares and the rate."""
    kinds, present, columns = chain.kinds, len(members), len(chain.coef) + prior.unsampled
    for kind in range(len(kinds)):
        kinds[kind] = prior.slab.kind_counts[kind]
    for j in members:
        kinds[prior.slab.kinds[chain.components[j]]] += 1
    for kind in range(len(kinds)):
        kinds[kind] = rng.standard_gamma(kinds[kind]) + 1e-60  # never quite ruled out
    total, absent = total_of(kinds), prior.null_count + columns - present
    for kind in range(len(kinds)):
        kinds[kind] /= total

    # The rate's conditional is a beta law cut off at ½. Where that leaves only its far tail,
    # direct draws all fail and the random walk does the work.
    rate = _beta(1.0 + present, absent, rng)
    if rate >= 0.5:
        rate = chain.levels[RATE]
    other = rate + 0.02 * rng.standard_normal()
    if 0 < other < 0.5:
        gain = present * np.log(other / rate) + (absent - 1) * np.log((1 - other) / (1 - rate))
        if accepts(gain, rng):
            rate = other
    chain.levels[RATE] = rate


@step
def draw_scales(
    members: Array, rss: float, rows: int, chain: Chain, prior: Prior, rng: Generator
) -> None:
    """The noise variance and the typical size, each by Metropolis steps."""
    coef, noise, size, slab = chain.coef, chain.levels[NOISE], chain.levels[SIZE], prior.slab
    # The size's prior pulls the noise down. The proposal allows for that at the mode, or a chain
    # that starts with little noise would stay there.
    pull = (prior.least_size / size) ** 2
    mode = 2 * rss / (rows - 1 + np.sqrt((rows - 1) ** 2 + 4 * pull * rss))
    other = rss / (2 * rng.standard_gamma((rows - 1 + pull * mode) / 2))
    if accepts(pull * (mode * np.log(other / noise) - other + noise) / 2, rng):
        noise = other

    squares, products, power = noise * prior.least_size**2, 0.0, len(members) + 1
    for j in members:
        c = chain.components[j]
        squares += (coef[j] / slab.spreads[c]) ** 2
        products += coef[j] * slab.means[c] / slab.spreads[c] ** 2
    for stride in (2.0, 0.6, 0.2):  # the law is narrow if sizes are alike, and wide if not
        jump = stride / np.sqrt(power) * rng.standard_normal()
        other = size * np.exp(jump)
        gain = products * (1 / other - 1 / size) - squares * (1 / other**2 - 1 / size**2) / 2
        if accepts(gain - power * jump, rng):
            size = other
    chain.levels[NOISE], chain.levels[SIZE] = noise, size
