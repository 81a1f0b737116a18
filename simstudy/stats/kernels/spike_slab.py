"""One Markov chain on the spike-and-slab posterior. The prior is set out in stats/bayes/prior.py.

A sweep moves the support with the coefficients integrated out, then draws the coefficients and,
given them, everything that the prior learns. Each column's variance and covariance with y, given
the support, are kept up to date, so a Bayes factor costs O(1) and a move O(columns·|support|).

Most sweeps visit only the members, and each other column j with a chance q_j. Given which were
visited, the posterior is the usual one with j's prior odds divided by q_j. So any q is exact.
"""

from typing import NamedTuple

import numba
import numpy as np
from numpy.random import Generator

from simstudy.stats.bayes.prior import Prior, Slab, prior_for
from simstudy.stats.kernels import FLOAT, INT, OUT_MATRIX, OUT_VECTOR, kernel, step
from simstudy.stats.sample import Array

OUT = -1  # the component of a column that is not in the support
NOISE, SIZE, RATE, DENSE_SHARE = range(4)  # places in Chain.levels
MIRROR = (0, 2, 1)  # a region, seen across a negative correlation
RELOCATIONS = 6  # in a sweep; they then take about half of its time
PAIR_EFFORT = 0.4  # the most often that a column is tried with its parent or grandparent
LEAP = 1.5  # in the log typical size: about the step between the slab's kinds
LOOKAHEAD = 16  # columns weighed at once, in the hope that none of them changes the support
OVERWHELMING = 500.0  # log odds beyond which exp would overflow
NOISE_FLOOR = 1e-9  # of y's sum of squares: an exact fit leaves only rounding error
# A column is visited with chance ATTENTION × the root of its probability, or at least LEAST_VISITS.
ATTENTION, LEAST_VISITS = 3.0, 0.02
LONGEST_PERIOD = 25  # sweeps between those that visit all columns, and so find hidden pairs
REGION_DRAWS = 4  # in such a period; each costs about a quarter of a sweep over all columns


class Chain(NamedTuple):
    coef: Array
    components: Array  # of the slab, for each column, or OUT
    regions: Array  # 0 for sparse; 1 and 2 for dense, and positive or negative
    levels: Array  # the noise variance, typical size, sparse rate and share of dense regions
    kinds: Array  # the shares of the slab's kinds of component


class Focus(NamedTuple):
    """Which columns the sweeps visit."""

    visits: Array  # q
    hazards: Array  # −log(1 − q)
    period: int  # of the sweeps that visit all


class Trace(NamedTuple):
    """What a run of sweeps leaves: its draws of β as a CSR matrix, and sums for each block."""

    values: Array
    columns: Array
    starts: Array
    sums: Array  # block × 2 × p: conditional probabilities, while in a sparse and a dense region


class _Support(NamedTuple):
    """The regression on the members, whose arrays are filled up to a count kept beside it.

    Columns are numbered by their place among those visited.
    """

    visited: Array
    members: Array
    mean: Array  # of their coefficients
    inverse: Array  # their covariance, over the noise variance
    products: Array  # their rows of the Gram matrix
    variance: Array  # of each column, given the members
    covariance: Array  # of each column with the residual
    row: Array  # scratch, with an entry for each column
    weights: Array  # scratch, with an entry for each member


class _Entry(NamedTuple):
    """The terms on which columns can enter during one sweep. Rows are the slab's components."""

    centres: Array  # prior means
    widths: Array  # prior variances, over the noise variance
    prior_odds: Array  # for each column
    odds: Array  # scratch: the posterior odds for each column
    noise: float


class Scratch(NamedTuple):
    """All the memory that a sweep needs, since its steps cannot allocate."""

    fit: _Support
    entry: _Entry
    places: Array  # of each column among those visited, or OUT
    region_odds: Array  # [region, c]: the prior chance of component c over that of being left out
    below: Array  # p × 3
    labels: Array  # 2 × the most members
    spare: Array  # 3 rows, each with room for every pair of components and one more


def focus_on(probabilities: Array) -> Focus:
    visits = np.clip(ATTENTION * np.sqrt(probabilities), LEAST_VISITS, 1)
    period = min(int(np.ceil(2 / visits.mean())), LONGEST_PERIOD)
    return Focus(
        visits, -np.log1p(-visits, np.full(len(visits), -np.inf), where=visits < 1), period
    )


def empty_trace(prior: Prior, sweeps: int, blocks: int) -> Trace:
    room, sums = sweeps * prior.most, np.zeros((blocks, 2, len(prior.order)))
    return Trace(np.empty(room), np.empty(room, np.int32), np.zeros(sweeps + 1, np.int32), sums)


def scratch_for(prior: Prior) -> Scratch:
    p, most, parts = len(prior.order), prior.most, len(prior.slab.means)
    listed = np.empty(p, np.int64), np.empty(most, np.int64)
    fitted = np.empty(most), np.empty((most, most)), np.empty((most, p))
    return Scratch(
        _Support._make([*listed, *fitted, *np.empty((3, p)), np.empty(most)]),
        _Entry._make([*np.empty((2, parts)), *np.empty((2, parts, p)), 1.0]),
        np.empty(p, np.int64),
        np.empty((3, parts)),
        np.empty((p, 3)),
        np.empty((2, most), np.int64),
        np.empty((3, parts**2 + 1)),
    )


@step
def _combine(products: Array, weights: Array, count: int, row: Array) -> None:
    """Add to `row` the members' rows of the Gram matrix, times `weights`."""
    for i in range(0, count - 3, 4):  # four at a time, since the rows are short
        a, b, c, d = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
        for j in range(len(row)):
            row[j] += (
                a * products[i, j]
                + b * products[i + 1, j]
                + c * products[i + 2, j]
                + d * products[i + 3, j]
            )
    for i in range(count - count % 4, count):
        weight = weights[i]
        for j in range(len(row)):
            row[j] += weight * products[i, j]


@step
def _add(gram: Array, fit: _Support, count: int, column: int, centre: float, width: float) -> None:
    """Append `column`, whose coefficient has prior mean `centre` and relative variance `width`."""
    visited, members, mean, inverse, products, variance, covariance, row, weights = fit
    for i in range(count):
        row[i] = products[i, column]
    for i in range(count):
        weight = 0.0
        for other in range(count):
            weight -= inverse[i, other] * row[other]
        weights[i] = weight
    own = gram[visited[column]]
    for j in range(len(row)):
        row[j] = products[count, j] = own[np.uint64(visited[j])]
    _combine(products, weights, count, row)
    spread = 1 / (max(variance[column], 0.0) + 1 / width)
    coef = (covariance[column] + centre / width) * spread
    for j in range(len(row)):
        variance[j] -= spread * row[j] ** 2
        covariance[j] -= coef * row[j]
    for i in range(count):
        mean[i] += weights[i] * coef
        slope = weights[i] * spread
        for other in range(count):
            inverse[i, other] += slope * weights[other]
        inverse[i, count] = inverse[count, i] = slope
    members[count], mean[count], inverse[count, count] = column, coef, spread


@step
def _drop(fit: _Support, count: int, place: int) -> None:
    """Remove the member at `place`, and move the last one there."""
    _, members, mean, inverse, products, variance, covariance, row, weights = fit
    for i in range(count):
        weights[i] = inverse[place, i]
    for j in range(len(row)):
        row[j] = 0.0
    _combine(products, weights, count, row)
    precision, last = 1 / weights[place], count - 1
    pull = mean[place] * precision
    for j in range(len(row)):
        variance[j] += precision * row[j] ** 2
        covariance[j] += pull * row[j]
    for i in range(count):
        mean[i] -= weights[i] * pull
        slope = weights[i] * precision
        for other in range(count):
            inverse[i, other] -= slope * weights[other]
    members[place], mean[place] = members[last], mean[last]
    for j in range(len(row)):
        products[place, j] = products[last, j]
    for i in range(count):
        inverse[place, i] = inverse[last, i]
    for i in range(count):
        inverse[i, place] = inverse[i, last]


@step
def total_of(values: Array) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total


@step
def pick(weights: Array, total: float, rng: Generator) -> int:
    """An index, with chances in proportion to `weights`."""
    left, last = rng.random() * total, 0
    for i in range(len(weights)):
        if weights[i] > 0:
            left, last = left - weights[i], i
            if left <= 0:
                break
    return last


@step
def accepts(gain: float, rng: Generator) -> bool:
    """Metropolis' rule, for a proposal that raises the log density by `gain`."""
    return rng.standard_exponential() > -gain


@step
def _exp(x: float) -> float:
    """exp to nine digits for |x| < 60. Unlike the library's, it lets a loop use vector units."""
    x = min(max(x, -OVERWHELMING), OVERWHELMING) / 1024
    value = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x / 720)))))
    for _ in range(10):
        value *= value
    return value


@step
def _gain(variance: float, covariance: float, centre: float, width: float) -> tuple[float, float]:
    """Half the fall in the penalised sum of squares, and the share of prior variance left."""
    left = 1 / (1 + width * max(variance, 0.0))
    return (centre * (covariance - centre * variance / 2) + width * covariance**2 / 2) * left, left


@step
def _weigh(
    variance: Array, covariance: Array, entry: _Entry, first: int, last: int, offset: float
) -> None:
    """Fill in the odds of columns `first` to `last` − 1, less `offset` in their gains."""
    centres, widths, prior_odds, odds, noise = entry
    precision = 1 / noise
    for c in range(len(odds)):
        centre, width = centres[c], widths[c]
        for j in range(np.uint64(first), np.uint64(last)):  # unsigned, or it is not vectorised
            gain, left = _gain(variance[j], covariance[j], centre, width)
            odds[c, j] = prior_odds[c, j] * np.sqrt(left) * _exp((gain - offset) * precision)


@step
def _flip_each(
    gram: Array, fit: _Support, count: int, chain: Chain, entry: _Entry, sums: Array, rng: Generator
) -> int:
    """Offer every column a change of side, and add its conditional probability to `sums`."""
    visited, members, mean, inverse, _, variance, covariance, _, _ = fit
    components, odds, weighed = chain.components, entry.odds, 0
    for j in range(len(visited)):
        column = visited[j]
        c, place = components[column], 0
        if c != OUT:  # weigh it as if it were out, without the cost of dropping it
            while members[place] != j:
                place += 1
            held = variance[j], covariance[j]
            variance[j] = 1 / inverse[place, place] - 1 / entry.widths[c]
            covariance[j] = mean[place] / inverse[place, place] - entry.centres[c] / entry.widths[c]
            _weigh(variance, covariance, entry, j, j + 1, 0.0)
            variance[j], covariance[j] = held
        elif count == len(members):
            continue
        elif j >= weighed:
            weighed = min(j + LOOKAHEAD, len(visited))
            _weigh(variance, covariance, entry, j, weighed, 0.0)
        total = 0.0
        for other in range(len(odds)):
            total += odds[other, j]
        sums[min(chain.regions[column], 1), column] += total / (1 + total)
        # Metropolis' rule changes side more often than a draw from the conditional would.
        luck = rng.random()
        if c == OUT and luck < total:
            c = components[column] = pick(odds[:, j], total, rng)
            _add(gram, fit, count, j, entry.centres[c], entry.widths[c])
            count, weighed = count + 1, 0
        elif c != OUT and luck * total < 1:
            components[column] = OUT
            _drop(fit, count, place)
            count, weighed = count - 1, 0
    return count


@step
def _relocate(
    gram: Array, fit: _Support, count: int, components: Array, entry: _Entry, rng: Generator
) -> None:
    """Drop a member and redraw it from all columns, which lets correlated ones change places."""
    odds, totals, place = entry.odds, fit.row, int(rng.random() * count)
    old = fit.members[place]
    c, components[fit.visited[old]] = components[fit.visited[old]], OUT
    _drop(fit, count, place)
    gain, _ = _gain(fit.variance[old], fit.covariance[old], entry.centres[c], entry.widths[c])
    _weigh(fit.variance, fit.covariance, entry, 0, len(totals), gain)
    for j in range(len(totals)):
        totals[j] = odds[0, j]
    for c in range(1, len(odds)):
        for j in range(len(totals)):
            totals[j] += odds[c, j]
    for i in range(count - 1):
        totals[fit.members[i]] = 0.0
    new = pick(totals, total_of(totals), rng)
    c = components[fit.visited[new]] = pick(odds[:, new], totals[new], rng)
    _add(gram, fit, count - 1, new, entry.centres[c], entry.widths[c])


@step
def relative(column: int, parents: Array, rng: Generator) -> int:
    """A column's parent in the tree of strongest correlations, or at times its grandparent."""
    return int(parents[parents[column]] if rng.random() < 0.3 else parents[column])


@step
def _flip_pair(
    gram: Array,
    fit: _Support,
    count: int,
    components: Array,
    entry: _Entry,
    pair: tuple[int, int],
    spare: Array,
    rng: Generator,
) -> int:
    """Redraw whether two columns are both in or both out: opposite effects can hide each other."""
    (first, second), visited = pair, fit.visited
    if (components[visited[first]] == OUT) != (components[visited[second]] == OUT):
        return count
    if components[visited[first]] != OUT:
        for place in range(count - 1, -1, -1):
            if fit.members[place] == first or fit.members[place] == second:
                components[visited[fit.members[place]]] = OUT
                _drop(fit, count, place)
                count -= 1
    elif count + 2 > len(fit.members):
        return count
    shared, weights = gram[visited[first], visited[second]], fit.weights
    for i in range(count):
        weights[i] = fit.products[i, second]
    for i in range(count):
        part = 0.0
        for other in range(count):
            part += fit.inverse[i, other] * weights[other]
        shared -= fit.products[i, first] * part

    centres, widths, prior_odds, parts = (
        entry.centres,
        entry.widths,
        entry.prior_odds,
        len(entry.odds),
    )
    variance, covariance = fit.variance[first], fit.covariance[first]
    odds, gains, top = spare[0, : parts**2 + 1], spare[1], 0.0
    odds[parts**2], gains[parts**2] = 1.0, 0.0  # that neither is in
    for c in range(parts):
        gain, left = _gain(variance, covariance, centres[c], widths[c])
        later_variance = fit.variance[second] - shared**2 * widths[c] * left
        later = fit.covariance[second] - shared * (covariance * widths[c] + centres[c]) * left
        for d in range(parts):
            more, also_left = _gain(later_variance, later, centres[d], widths[d])
            place = c * parts + d
            odds[place] = prior_odds[c, first] * prior_odds[d, second] * np.sqrt(left * also_left)
            gains[place] = (gain + more) / entry.noise if odds[place] > 0 else 0.0
            top = max(top, gains[place])
    for place in range(len(odds)):
        odds[place] *= _exp(gains[place] - top)
    choice = pick(odds, total_of(odds), rng)
    if choice < parts**2:
        components[visited[first]], components[visited[second]] = choice // parts, choice % parts
        for j in pair:
            c = components[visited[j]]
            _add(gram, fit, count, j, centres[c], widths[c])
            count += 1
    return count


@step
def _draw_coefficients(
    fit: _Support, count: int, noise: float, coef: Array, rng: Generator
) -> None:
    """Each member given those before it. This uses up `fit`."""
    mean, inverse = fit.mean, fit.inverse
    for i in range(count):
        spread = max(inverse[i, i], 1e-300)
        shock = np.sqrt(noise * spread) * rng.standard_normal()
        coef[fit.visited[fit.members[i]]] = mean[i] + shock
        for later in range(i + 1, count):
            slope = inverse[i, later] / spread
            mean[later] += slope * shock
            for other in range(np.uint64(later), np.uint64(count)):
                inverse[later, other] -= slope * inverse[i, other]


@step
def _size_prior_gain(jump: float, levels: Array, least_size: float) -> float:
    """The rise in the log prior when the logarithm of the typical size rises by `jump`."""
    barrier = levels[NOISE] * (least_size / levels[SIZE]) ** 2 / 2
    return float(-jump - barrier * np.expm1(-2 * jump))


@step
def _stretch(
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
def set_region_odds(chain: Chain, slab: Slab, odds: Array) -> None:
    rate = chain.levels[RATE]
    for c in range(len(slab.means)):
        odds[0, c] = chain.kinds[slab.kinds[c]] * slab.within_kind[c] * rate / (1 - rate)
        odds[1, c], odds[2, c] = slab.dense[0, c], slab.dense[1, c]


@step
def weight_of(column: int, regions: Array, weights: Array) -> float:
    """The factor on a column's prior odds, for the others that it stands for."""
    return 1.0 if regions[column] else float(weights[column])


@step
def densities(value: float, means: Array, spreads: Array, odds: Array, parts: Array) -> float:
    """Fill `parts` with the components' `odds` times their densities at `value`, and sum them."""
    total = 0.0
    for c in range(len(means)):
        parts[c] = 0.0
        if odds[c]:
            parts[c] = odds[c] * _exp(-(((value - means[c]) / spreads[c]) ** 2) / 2) / spreads[c]
            total += parts[c]
    return total


@step
def _beta(first: float, second: float, rng: Generator) -> float:
    part = rng.standard_gamma(first)
    return part / (part + rng.standard_gamma(second))


@step
def _draw_regions(
    chain: Chain, prior: Prior, odds: Array, below: Array, parts: Array, rng: Generator
) -> None:
    """All regions at once, up the tree and down again; then the share of dense ones.

    `below` gets each subtree's likelihood, over that with a fresh region.
    """
    regions, parents, links, slab = chain.regions, prior.parents, prior.links, prior.slab
    share, size = chain.levels[DENSE_SHARE], chain.levels[SIZE]
    fresh, absent = (1 - share, share / 2, share / 2), 1 - chain.levels[RATE]
    for j in range(len(regions)):
        below[j, 0], below[j, 1], below[j, 2] = absent, prior.borders[j] / 2, prior.borders[j] / 2
        if chain.coef[j]:
            below[j, 0] *= prior.weights[j]
            for region in range(3):
                below[j, region] *= densities(
                    chain.coef[j] / size, slab.means, slab.spreads, odds[region], parts
                )
    for place in range(len(regions) - 1, -1, -1):
        j = prior.order[place]
        parent, stay = parents[j], abs(links[j])
        scale = 1 / (fresh[0] * below[j, 0] + fresh[1] * (below[j, 1] + below[j, 2]))
        plain, up, down = below[j, 0] * scale, below[j, 1] * scale, below[j, 2] * scale
        below[j, 0], below[j, 1], below[j, 2] = plain, up, down
        below[parent, 0] *= 1 - stay + stay * plain
        below[parent, 1] *= 1 - stay + stay * (up if links[j] > 0 else down)
        below[parent, 2] *= 1 - stay + stay * (down if links[j] > 0 else up)

    sparse, dense = prior.fresh_unsampled, 0  # among the fresh regions
    for j in prior.order:
        inherited = regions[parents[j]]
        if inherited and links[j] <= 0:
            inherited = MIRROR[inherited]
        stay = abs(links[j])
        luck = rng.random() * (1 + stay / (1 - stay) * below[j, inherited])
        regions[j] = inherited if luck >= 1 else 0
        sparse += luck < 1
        if (luck < 1) & (luck >= fresh[0] * below[j, 0]):
            regions[j] = 1 if 1 - luck < fresh[1] * below[j, 1] else 2
            sparse, dense = sparse - 1, dense + 1
    chain.levels[DENSE_SHARE] = _beta(prior.dense_count + dense, prior.null_count + sparse, rng)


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
        region = chain.regions[members[i]]
        for c in range(len(parts)):
            sparse = counts[slab.kinds[c]] * slab.within_kind[c] / seen
            odds[c] = slab.dense[region - 1, c] if region else sparse
        total = densities(chain.coef[members[i]] / size, slab.means, slab.spreads, odds, parts)
        if labels[i] == OUT:
            labels[i] = pick(parts, total, rng)
        counts[slab.kinds[labels[i]]] += region == 0
        seen += region == 0
        weight += np.log(total / size)
    return weight


@step
def _draw_components(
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
    size, slab, parts = chain.levels[SIZE], prior.slab, spare[0, : odds.shape[1]]
    for i in range(len(members)):
        j = members[i]
        total = densities(
            chain.coef[j] / size, slab.means, slab.spreads, odds[chain.regions[j]], parts
        )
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
def _draw_shares(members: Array, chain: Chain, prior: Prior, rng: Generator) -> None:
    """The kinds' shares and the rate, from the sparse regions."""
    kinds, present, sparse = chain.kinds, 0, prior.unsampled
    for j in range(len(chain.regions)):
        sparse += chain.regions[j] == 0
    for kind in range(len(kinds)):
        kinds[kind] = prior.slab.kind_counts[kind]
    for j in members:
        if chain.regions[j] == 0:
            kinds[prior.slab.kinds[chain.components[j]]] += 1
            present += 1
    for kind in range(len(kinds)):
        kinds[kind] = rng.standard_gamma(kinds[kind]) + 1e-60  # never quite ruled out
    total, absent = total_of(kinds), prior.null_count + sparse - present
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
def _draw_scales(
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


@step
def visit(
    turn: int, focus: Focus, chain: Chain, prior: Prior, room: Scratch, rng: Generator
) -> int:
    """Choose this sweep's columns and set their prior odds. Returns how many there are."""
    visited, places, region_odds = room.fit.visited, room.places, room.region_odds
    size, wait, whole = 0, rng.standard_exponential(), turn % focus.period == 0
    for j in range(len(places)):
        places[j], wait = OUT, wait - focus.hazards[j]
        if whole or wait < 0 or chain.components[j] != OUT:
            visited[size], places[j], size = j, size, size + 1
            if wait < 0 and not whole:
                wait = rng.standard_exponential()
    set_region_odds(chain, prior.slab, region_odds)
    for place in range(size):
        j = visited[place]
        boost = weight_of(j, chain.regions, prior.weights) / (1.0 if whole else focus.visits[j])
        for c in range(region_odds.shape[1]):
            room.entry.prior_odds[c, place] = boost * region_odds[chain.regions[j], c]
    return size


@step
def _move_support(
    gram: Array,
    cross: Array,
    size: int,
    prior: Prior,
    chain: Chain,
    room: Scratch,
    sums: Array,
    rng: Generator,
) -> int:
    """Among the `size` columns visited; then draw the coefficients. Returns how many are in."""
    visited, members, mean, inverse, products, variance, covariance, row, weights = room.fit
    visited, slab, components = visited[:size], prior.slab, chain.components
    fit = _Support(
        visited, members, mean, inverse, products, variance, covariance, row[:size], weights
    )
    centres, widths, prior_odds, odds, _ = room.entry
    noise, dense, parts = chain.levels[NOISE], 0, 0
    for j in range(size):
        variance[j], covariance[j] = gram[visited[j], visited[j]], cross[visited[j]]
        chain.coef[visited[j]] = 0.0
        dense += chain.regions[visited[j]] > 0
    for c in range(len(centres)):
        centres[c] = slab.means[c] * chain.levels[SIZE]
        widths[c] = (slab.spreads[c] * chain.levels[SIZE]) ** 2 / noise
        parts += dense + slab.within_kind[c] > 0  # the last ones serve only dense regions
    entry = _Entry(centres, widths, prior_odds, odds[:parts], noise)

    count = 0  # refitted from nothing, as the prior has changed; rounding error goes too
    for j in range(size):
        c = components[visited[j]]
        if c != OUT:
            _add(gram, fit, count, j, centres[c], widths[c])
            count += 1
    count = _flip_each(gram, fit, count, chain, entry, sums, rng)
    for _ in range(min(count, RELOCATIONS)):
        _relocate(gram, fit, count, components, entry, rng)
    for j in range(size):
        if rng.random() < PAIR_EFFORT * prior.links[visited[j]] ** 8:  # the correlation, squared
            other = room.places[relative(visited[j], prior.parents, rng)]
            if other != OUT:
                count = _flip_pair(gram, fit, count, components, entry, (j, other), room.spare, rng)
    _draw_coefficients(fit, count, noise, chain.coef, rng)
    return count


@step
def sweep(
    gram: Array,
    cross: Array,
    squares: float,
    rows: int,
    size: int,
    turn: int,
    period: int,
    prior: Prior,
    chain: Chain,
    room: Scratch,
    trace: Trace,
    rng: Generator,
) -> int:
    """What follows `visit`. Returns the size of the support, which `room.fit.members` lists."""
    sums = trace.sums[turn * len(trace.sums) // (len(trace.starts) - 1)]
    count = _move_support(gram, cross, size, prior, chain, room, sums, rng)
    members = room.fit.members[:count]
    for i in range(count):
        members[i] = room.fit.visited[members[i]]
    rss = squares - _stretch(gram, cross, members, chain, prior.least_size, rng)
    if turn % -(-period // REGION_DRAWS) == 0:
        _draw_regions(chain, prior, room.region_odds, room.below, room.spare[0], rng)
    _draw_components(members, chain, prior, room.region_odds, room.labels, room.spare, rng)
    _draw_shares(members, chain, prior, rng)
    _draw_scales(members, max(rss, 0.0) + squares * NOISE_FLOOR, rows, chain, prior, rng)
    return count


@step
def record(turn: int, members: Array, coef: Array, trace: Trace) -> None:
    place = trace.starts[turn]
    for i in range(len(members)):
        trace.columns[place + i], trace.values[place + i] = members[i], coef[members[i]]
    trace.starts[turn + 1] = place + len(members)


_prior, _reals, _whole = prior_for(np.eye(2), 4), np.ones(2), np.ones(2, np.int64)
# The types of the arguments with which `advance`, and any kernel like it, ends.
STATE = tuple(
    map(
        numba.typeof,
        (
            _prior,
            focus_on(_reals),
            Chain(_reals, _whole, _whole, _reals, _reals),
            scratch_for(_prior),
            empty_trace(_prior, 1, 1),
            np.random.default_rng(0),
        ),
    )
)


# Writable, as the probit kernel's are, so that the two share their compiled steps.
@kernel(OUT_MATRIX, OUT_VECTOR, FLOAT, INT, *STATE)
def advance(
    gram: Array,
    cross: Array,
    squares: float,
    rows: int,
    prior: Prior,
    focus: Focus,
    chain: Chain,
    room: Scratch,
    trace: Trace,
    rng: Generator,
) -> None:
    """Run `chain` until `trace` is full, given X'X, X'y, y'y and the rows' freedom."""
    for turn in range(len(trace.starts) - 1):
        size = visit(turn, focus, chain, prior, room, rng)
        count = sweep(
            gram, cross, squares, rows, size, turn, focus.period, prior, chain, room, trace, rng
        )
        record(turn, room.fit.members[:count], chain.coef, trace)
