"""One Markov chain on the spike-and-slab posterior. The prior is set out in stats/bayes/prior.py.

A sweep moves the support with the coefficients integrated out, then draws the coefficients and,
given them, everything that the prior learns. Every column's variance and covariance with y,
given the support, are kept up to date, so a Bayes factor costs O(1) and a move O(p·|support|).
"""

from typing import NamedTuple

import numba
import numpy as np
from numba import types
from numba.extending import register_jitable
from numpy.random import Generator

from simstudy.stats.bayes.prior import Prior, Slab, prior_for
from simstudy.stats.kernels import FLOAT, INT, MATRIX, OUT_MATRIX, OUT_VECTOR, VECTOR, kernel
from simstudy.stats.sample import Array

step = register_jitable(error_model="numpy", fastmath={"reassoc", "contract"})

OUT = -1  # the component of a column that is not in the support
NOISE, SIZE, RATE, DENSE_SHARE = range(4)  # places in Chain.levels
MIRROR = (0, 2, 1)  # a region, seen across a negative correlation
RELOCATIONS = 6  # in a sweep; they then take about half of its time
PAIR_EFFORT = 0.4  # the most often that a column is tried with its parent or grandparent
LEAP = 1.5  # in the log typical size: about the step between the slab's kinds
LOOKAHEAD = 32  # columns weighed at once, in the hope that none of them changes the support
OVERWHELMING = 500.0  # log odds beyond which exp would overflow
NOISE_FLOOR = 1e-9  # of y's sum of squares: an exact fit leaves only rounding error


class Chain(NamedTuple):
    components: Array  # of the slab, for each column, or OUT
    regions: Array  # 0 for sparse; 1 and 2 for dense, and positive or negative
    levels: Array  # the noise variance, typical size, sparse rate and share of dense regions
    kinds: Array  # the shares of the slab's kinds of component


class _Support(NamedTuple):
    """The regression on the members, whose arrays are filled up to a count kept beside it."""

    members: Array
    mean: Array  # of their coefficients
    inverse: Array  # their covariance, over the noise variance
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
    pairs: Array  # scratch: the odds and gains of each pair of components, and last of none
    noise: float


@step
def _combine(gram: Array, fit: _Support, count: int) -> None:
    """Add to `row` the members' rows of the Gram matrix, times `weights`."""
    row = fit.row
    for i in range(count):
        weight, member = fit.weights[i], fit.members[i]
        for j in range(len(row)):
            row[j] += weight * gram[member, j]


@step
def _add(gram: Array, fit: _Support, count: int, column: int, centre: float, width: float) -> None:
    """Append `column`, whose coefficient has prior mean `centre` and relative variance `width`."""
    members, mean, inverse, variance, covariance, row, weights = fit
    for i in range(count):
        weight = 0.0
        for other in range(count):
            weight -= inverse[i, other] * gram[column, members[other]]
        weights[i] = weight
    for j in range(len(row)):
        row[j] = gram[column, j]
    _combine(gram, fit, count)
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
def _drop(gram: Array, fit: _Support, count: int, place: int) -> None:
    """Remove the member at `place`, and move the last one there."""
    members, mean, inverse, variance, covariance, row, weights = fit
    for i in range(count):
        weights[i] = inverse[place, i]
    row[:] = 0.0
    _combine(gram, fit, count)
    precision = 1 / weights[place]
    pull = mean[place] * precision
    for j in range(len(row)):
        variance[j] += precision * row[j] ** 2
        covariance[j] += pull * row[j]
    for i in range(count):
        mean[i] -= weights[i] * pull
        slope = weights[i] * precision
        for other in range(count):
            inverse[i, other] -= slope * weights[other]
    last = count - 1
    members[place], mean[place] = members[last], mean[last]
    for i in range(count):
        inverse[place, i] = inverse[last, i]
    for i in range(count):
        inverse[i, place] = inverse[i, last]


@step
def _rebuild(gram: Array, cross: Array, fit: _Support, components: Array, entry: _Entry) -> int:
    """Refit from nothing, as the prior has changed. It also clears rounding error."""
    for j in range(len(cross)):
        fit.variance[j], fit.covariance[j] = gram[j, j], cross[j]
    count = 0
    for j, c in enumerate(components):
        if c != OUT:
            _add(gram, fit, count, j, entry.centres[c], entry.widths[c])
            count += 1
    return count


@step
def _pick(weights: Array, total: float, rng: Generator) -> int:
    """An index, with chances in proportion to `weights`."""
    left, last = rng.random() * total, 0
    for i in range(len(weights)):
        if weights[i] > 0:
            left, last = left - weights[i], i
            if left <= 0:
                break
    return last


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
def _weigh(fit: _Support, entry: _Entry, first: int, last: int, offset: float) -> None:
    """Fill in the odds of columns `first` to `last` − 1, less `offset` in their gains."""
    variance, covariance, precision = fit.variance, fit.covariance, 1 / entry.noise
    prior_odds, odds = entry.prior_odds, entry.odds
    for c in range(len(odds)):
        centre, width = entry.centres[c], entry.widths[c]
        for j in range(np.uint64(first), np.uint64(last)):  # unsigned, or it is not vectorised
            gain, left = _gain(variance[j], covariance[j], centre, width)
            odds[c, j] = prior_odds[c, j] * np.sqrt(left) * _exp((gain - offset) * precision)


@step
def _flip_each(
    gram: Array, fit: _Support, count: int, chain: Chain, entry: _Entry, sums: Array, rng: Generator
) -> int:
    """Offer every column a change of side, and add its conditional probability to `sums`."""
    members, mean, inverse, variance, covariance = fit[:5]
    components, odds, weighed = chain.components, entry.odds, 0
    for j in range(len(components)):
        c, place = components[j], 0
        if c != OUT:  # weigh it as if it were out, without the cost of dropping it
            while members[place] != j:
                place += 1
            held = variance[j], covariance[j]
            variance[j] = 1 / inverse[place, place] - 1 / entry.widths[c]
            covariance[j] = mean[place] / inverse[place, place] - entry.centres[c] / entry.widths[c]
            _weigh(fit, entry, j, j + 1, 0.0)
            variance[j], covariance[j] = held
        elif count == len(members):
            continue
        elif j >= weighed:
            weighed = min(j + LOOKAHEAD, len(components))
            _weigh(fit, entry, j, weighed, 0.0)
        total = 0.0
        for other in range(len(odds)):
            total += odds[other, j]
        sums[min(chain.regions[j], 1), j] += total / (1 + total)
        # Metropolis' rule changes side more often than a draw from the conditional would.
        if c == OUT and rng.random() < total:
            c = components[j] = _pick(odds[:, j], total, rng)
            _add(gram, fit, count, j, entry.centres[c], entry.widths[c])
            count, weighed = count + 1, 0
        elif c != OUT and rng.random() * total < 1:
            components[j] = OUT
            _drop(gram, fit, count, place)
            count, weighed = count - 1, 0
    return count


@step
def _relocate(
    gram: Array, fit: _Support, count: int, components: Array, entry: _Entry, rng: Generator
) -> None:
    """Drop a member and redraw it from all columns, which lets correlated ones change places."""
    odds, totals, place = entry.odds, fit.row, int(rng.random() * count)
    old = fit.members[place]
    c, components[old] = components[old], OUT
    _drop(gram, fit, count, place)
    gain, _ = _gain(fit.variance[old], fit.covariance[old], entry.centres[c], entry.widths[c])
    _weigh(fit, entry, 0, len(totals), gain)
    totals[:] = 0.0
    for c in range(len(odds)):
        for j in range(len(totals)):
            totals[j] += odds[c, j]
    for i in range(count - 1):
        totals[fit.members[i]] = 0.0
    total = 0.0
    for j in range(len(totals)):
        total += totals[j]
    new = _pick(totals, total, rng)
    c = components[new] = _pick(odds[:, new], totals[new], rng)
    _add(gram, fit, count - 1, new, entry.centres[c], entry.widths[c])


@step
def _flip_pair(
    gram: Array,
    fit: _Support,
    count: int,
    components: Array,
    entry: _Entry,
    pair: tuple[int, int],
    rng: Generator,
) -> int:
    """Redraw whether two columns are both in or both out: opposite effects can hide each other."""
    first, second = pair
    if (components[first] == OUT) != (components[second] == OUT):
        return count
    if components[first] != OUT:
        for place in range(count - 1, -1, -1):
            if fit.members[place] == first or fit.members[place] == second:
                components[fit.members[place]] = OUT
                _drop(gram, fit, count, place)
                count -= 1
    elif count + 2 > len(fit.members):
        return count
    shared, weights = gram[first, second], fit.weights
    for i in range(count):
        weights[i] = gram[second, fit.members[i]]
    for i in range(count):
        part = 0.0
        for other in range(count):
            part += fit.inverse[i, other] * weights[other]
        shared -= gram[first, fit.members[i]] * part

    centres, widths, prior_odds = entry.centres, entry.widths, entry.prior_odds
    variance, covariance = fit.variance[first], fit.covariance[first]
    odds, gains, top = entry.pairs[0], entry.pairs[1], 0.0
    odds[-1], gains[-1] = 1.0, 0.0
    for c in range(len(centres)):
        gain, left = _gain(variance, covariance, centres[c], widths[c])
        later_variance = fit.variance[second] - shared**2 * widths[c] * left
        later = fit.covariance[second] - shared * (covariance * widths[c] + centres[c]) * left
        for d in range(len(centres)):
            more, also_left = _gain(later_variance, later, centres[d], widths[d])
            place = c * len(centres) + d
            odds[place] = prior_odds[c, first] * prior_odds[d, second] * np.sqrt(left * also_left)
            gains[place] = (gain + more) / entry.noise if odds[place] > 0 else 0.0
            top = max(top, gains[place])
    total = 0.0
    for place in range(len(odds)):
        odds[place] *= _exp(gains[place] - top)
        total += odds[place]
    choice = _pick(odds, total, rng)
    if choice < len(odds) - 1:
        components[first], components[second] = choice // len(centres), choice % len(centres)
        for j in pair:
            _add(gram, fit, count, j, centres[components[j]], widths[components[j]])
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
        coef[fit.members[i]] = mean[i] + shock
        for later in range(i + 1, count):
            slope = inverse[i, later] / spread
            mean[later] += slope * shock
            for other in range(later, count):
                inverse[later, other] -= slope * inverse[i, other]


@step
def _size_prior_gain(jump: float, chain: Chain, prior: Prior) -> float:
    """The rise in the log prior when the logarithm of the typical size rises by `jump`."""
    barrier = chain.levels[NOISE] * (prior.least_size / chain.levels[SIZE]) ** 2 / 2
    return float(-jump - barrier * np.expm1(-2 * jump))


@step
def _stretch(
    gram: Array,
    cross: Array,
    coef: Array,
    members: Array,
    chain: Chain,
    prior: Prior,
    rng: Generator,
) -> float:
    """Rescale β and its typical size together, as each pins the other. Returns what β explains."""
    linear, quadratic = 0.0, 0.0
    for j in members:
        linear += coef[j] * cross[j]
        for other in members:
            quadratic += coef[j] * gram[j, other] * coef[other]
    noise = chain.levels[NOISE]
    jump = 2 * rng.standard_normal() / np.sqrt(1 + quadratic / noise)
    factor = np.exp(jump)
    gain = (linear * (factor - 1) - quadratic * (factor**2 - 1) / 2) / noise
    if np.log(rng.random()) >= gain + _size_prior_gain(jump, chain, prior):
        factor = 1.0
    for j in members:
        coef[j] *= factor
    chain.levels[SIZE] *= factor
    return float(2 * factor * linear - factor**2 * quadratic)


@step
def region_odds_of(chain: Chain, slab: Slab) -> Array:
    """Entry [region, c] is the prior chance of component c over that of being left out."""
    rate, odds = chain.levels[RATE], np.empty((3, len(slab.means)))
    for c in range(len(slab.means)):
        odds[0, c] = chain.kinds[slab.kinds[c]] * slab.within_kind[c] * rate / (1 - rate)
        odds[1, c], odds[2, c] = slab.dense[0, c], slab.dense[1, c]
    return odds


@step
def _densities(value: float, slab: Slab, odds: Array, parts: Array) -> float:
    """Fill `parts` with the components' `odds` times their densities at `value`, and sum them."""
    total = 0.0
    for c in range(len(parts)):
        parts[c] = odds[c] * _exp(-(((value - slab.means[c]) / slab.spreads[c]) ** 2) / 2)
        parts[c] /= slab.spreads[c]
        total += parts[c]
    return total


@step
def _draw_regions(coef: Array, chain: Chain, prior: Prior, odds: Array, rng: Generator) -> None:
    """All regions at once, up the tree and down again; then the share of dense ones."""
    regions, parents, links = chain.regions, prior.parents, prior.links
    share, parts = chain.levels[DENSE_SHARE], np.empty(odds.shape[1])
    fresh, absent = (1 - share, share / 2, share / 2), (1 - chain.levels[RATE], 0.5, 0.5)
    below = np.ones((len(coef), 3))  # a subtree's likelihood, over that with a fresh region
    for j in prior.order[::-1]:
        total, value = 0.0, coef[j] / chain.levels[SIZE]
        for region in range(3):
            below[j, region] *= absent[region]
            if value:
                below[j, region] *= _densities(value, prior.slab, odds[region], parts)
            total += fresh[region] * below[j, region]
        stay = abs(links[j])
        for region in range(3):
            below[j, region] *= 1 / total
        for region in range(3):
            inherited = region if links[j] > 0 else MIRROR[region]
            below[parents[j], region] *= 1 - stay + stay * below[j, inherited]

    sparse, dense = prior.unsampled, 0  # among the fresh regions
    for j in prior.order:
        inherited = regions[parents[j]] if links[j] > 0 else MIRROR[regions[parents[j]]]
        stay = abs(links[j])
        place = rng.random() * (1 + stay / (1 - stay) * below[j, inherited])
        if place >= 1:
            regions[j] = inherited
        elif place < fresh[0] * below[j, 0]:
            regions[j], sparse = 0, sparse + 1
        else:
            regions[j], dense = 1 if 1 - place < fresh[1] * below[j, 1] else 2, dense + 1
    chain.levels[DENSE_SHARE] = rng.beta(prior.dense_count + dense, prior.null_count + sparse)


@step
def _label(
    coef: Array,
    members: Array,
    size: float,
    chain: Chain,
    slab: Slab,
    labels: Array,
    rng: Generator,
) -> float:
    """Go through the members, drawing a component for each whose label is OUT, given those before.

    Returns the log of the product of their densities. The kinds' shares are integrated out.
    """
    counts, weight = slab.kind_counts.copy(), 0.0
    odds, parts = np.empty(len(slab.means)), np.empty(len(slab.means))
    for i, j in enumerate(members):
        region, seen = chain.regions[j], counts.sum()
        for c in range(len(odds)):
            sparse = counts[slab.kinds[c]] * slab.within_kind[c] / seen
            odds[c] = slab.dense[region - 1, c] if region else sparse
        total = _densities(coef[j] / size, slab, odds, parts)
        if labels[i] == OUT:
            labels[i] = _pick(parts, total, rng)
        counts[slab.kinds[labels[i]]] += region == 0
        weight += np.log(total / size)
    return weight


@step
def _draw_components(
    coef: Array, members: Array, chain: Chain, prior: Prior, odds: Array, rng: Generator
) -> None:
    """Draw them; then try a far different typical size with components to match.

    Large and small effects can pass for typical and faint, or for huge and typical, and no small
    step leads from one reading to the other.
    """
    size, slab, parts = chain.levels[SIZE], prior.slab, np.empty(odds.shape[1])
    labels, others = np.full(len(members), OUT), np.full(len(members), OUT)
    for i, j in enumerate(members):
        labels[i] = _pick(
            parts, _densities(coef[j] / size, slab, odds[chain.regions[j]], parts), rng
        )
    jump = LEAP * rng.standard_normal()
    other = size * np.exp(jump)
    gain = _label(coef, members, other, chain, slab, others, rng)
    gain -= _label(coef, members, size, chain, slab, labels, rng)
    if np.log(rng.random()) < gain + _size_prior_gain(jump, chain, prior):
        chain.levels[SIZE], labels = other, others
    for i, j in enumerate(members):
        chain.components[j] = labels[i]


@step
def _draw_shares(chain: Chain, prior: Prior, rng: Generator) -> None:
    """The kinds' shares and the rate, from the sparse regions."""
    counts, present, absent = prior.slab.kind_counts.copy(), 0, prior.null_count + prior.unsampled
    for j, c in enumerate(chain.components):
        if chain.regions[j] == 0 and c != OUT:
            counts[prior.slab.kinds[c]] += 1
            present += 1
        elif chain.regions[j] == 0:
            absent += 1
    for kind in range(len(counts)):
        counts[kind] = rng.standard_gamma(counts[kind]) + 1e-60  # never quite ruled out
    for kind in range(len(counts)):
        chain.kinds[kind] = counts[kind] / counts.sum()

    # The rate's conditional is a beta law cut off at ½. Where that leaves only its far tail,
    # direct draws all fail and the random walk does the work.
    rate = rng.beta(1.0 + present, absent)
    if rate >= 0.5:
        rate = chain.levels[RATE]
    other = rate + 0.02 * rng.standard_normal()
    if 0 < other < 0.5:
        gain = present * np.log(other / rate) + (absent - 1) * np.log((1 - other) / (1 - rate))
        if np.log(rng.random()) < gain:
            rate = other
    chain.levels[RATE] = rate


@step
def _draw_scales(
    coef: Array, members: Array, rss: float, rows: int, chain: Chain, prior: Prior, rng: Generator
) -> None:
    """The noise variance and the typical size, each by Metropolis steps."""
    noise, size, slab = chain.levels[NOISE], chain.levels[SIZE], prior.slab
    # The size's prior pulls the noise down. The proposal allows for that at the mode, or a chain
    # that starts with little noise would stay there.
    pull = (prior.least_size / size) ** 2
    mode = 2 * rss / (rows - 1 + np.sqrt((rows - 1) ** 2 + 4 * pull * rss))
    other = rss / rng.chisquare(rows - 1 + pull * mode)
    if np.log(rng.random()) < pull * (mode * np.log(other / noise) - other + noise) / 2:
        noise = other

    squares, products, power = noise * prior.least_size**2, 0.0, len(members) + 1
    for j in members:
        c = chain.components[j]
        squares += (coef[j] / slab.spreads[c]) ** 2
        products += coef[j] * slab.means[c] / slab.spreads[c] ** 2
    for stride in (2.0, 0.6, 0.2):  # the law is narrow if sizes are alike, and wide if not
        jump = stride / np.sqrt(power) * rng.standard_normal()
        other = size * np.exp(jump)
        gain = products * (1 / other - 1 / size) - squares * (other**-2 - size**-2) / 2
        if np.log(rng.random()) < gain - power * jump:
            size = other
    chain.levels[NOISE], chain.levels[SIZE] = noise, size


@step
def entry_terms(chain: Chain, slab: Slab, region_odds: Array) -> _Entry:
    noise, size = chain.levels[NOISE], chain.levels[SIZE]
    prior_odds = np.empty((len(slab.means), len(chain.regions)))
    for c in range(len(slab.means)):
        for j, region in enumerate(chain.regions):
            prior_odds[c, j] = region_odds[region, c]
    widths = (slab.spreads * size) ** 2 / noise
    pairs = np.empty((2, len(widths) ** 2 + 1))
    return _Entry(slab.means * size, widths, prior_odds, np.empty_like(prior_odds), pairs, noise)


CHAIN = types.NamedTuple((types.int64[::1], types.int64[::1], OUT_VECTOR, OUT_VECTOR), Chain)
PRIOR = numba.typeof(prior_for(np.eye(2), 4))
GENERATOR = numba.typeof(np.random.default_rng(0))


@kernel(MATRIX, VECTOR, FLOAT, INT, PRIOR, CHAIN, GENERATOR, OUT_MATRIX, OUT_MATRIX)
def advance(
    gram: Array,
    cross: Array,
    squares: float,
    rows: int,
    prior: Prior,
    chain: Chain,
    rng: Generator,
    draws: Array,
    sums: Array,
) -> None:
    """Run `chain` for a sweep to each row of `draws`, given X'X, X'y, y'y and the rows' freedom.

    Those rows, zero on entry, get the coefficients. Each column's conditional probability of
    inclusion is added to the first row of `sums` while its region is sparse, else to the second.
    """
    p, most = len(cross), prior.most
    fit = _Support(
        np.empty(most, np.int64),
        np.empty(most),
        np.empty((most, most)),
        np.empty(p),
        np.empty(p),
        np.empty(p),
        np.empty(most),
    )
    for sweep in range(len(draws)):
        coef, region_odds = draws[sweep], region_odds_of(chain, prior.slab)
        entry = entry_terms(chain, prior.slab, region_odds)
        count = _rebuild(gram, cross, fit, chain.components, entry)
        count = _flip_each(gram, fit, count, chain, entry, sums, rng)
        for _ in range(min(count, RELOCATIONS)):
            _relocate(gram, fit, count, chain.components, entry, rng)
        for j, parent in enumerate(prior.parents):
            if rng.random() < PAIR_EFFORT * prior.links[j] ** 8:  # the correlation, squared
                pair = j, prior.parents[parent] if rng.random() < 0.3 else parent
                count = _flip_pair(gram, fit, count, chain.components, entry, pair, rng)
        _draw_coefficients(fit, count, entry.noise, coef, rng)

        members = fit.members[:count]
        rss = squares - _stretch(gram, cross, coef, members, chain, prior, rng)
        rss = max(rss, 0.0) + squares * NOISE_FLOOR
        _draw_regions(coef, chain, prior, region_odds, rng)
        _draw_components(coef, members, chain, prior, region_odds, rng)
        _draw_shares(chain, prior, rng)
        _draw_scales(coef, members, rss, rows, chain, prior, rng)
