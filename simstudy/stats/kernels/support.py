"""Moves of a chain's support, with the coefficients integrated out.

Each column's variance and covariance with y, given the support, are kept up to date, so a Bayes
factor costs O(1) and a move O(columns·|support|).
"""

import numpy as np
from numpy.random import Generator

from simstudy.arrays import Array
from simstudy.stats.bayes.prior import Prior
from simstudy.stats.kernels import step
from simstudy.stats.kernels.chain import NOISE, OUT, SIZE, Chain, Entry, Scratch, Support
from simstudy.stats.kernels.steps import pick, quick_exp, total_of
from simstudy.stats.tuning import TUNING

RELOCATIONS, PAIR_EFFORT = TUNING.relocations, TUNING.pair_effort  # numba reads only plain globals
LOOKAHEAD = 16  # columns weighed at once, in the hope that none of them changes the support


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
def _add(gram: Array, fit: Support, count: int, column: int, centre: float, width: float) -> None:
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
def _drop(fit: Support, count: int, place: int) -> None:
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
def _gain(variance: float, covariance: float, centre: float, width: float) -> tuple[float, float]:
    """Half the fall in the penalised sum of squares, and the share of prior variance left."""
    left = 1 / (1 + width * max(variance, 0.0))
    return (centre * (covariance - centre * variance / 2) + width * covariance**2 / 2) * left, left


@step
def _weigh(
    variance: Array, covariance: Array, entry: Entry, first: int, last: int, offset: float
) -> None:
    """Fill in the odds of columns `first` to `last` − 1, less `offset` in their gains."""
    centres, widths, prior_odds, odds, noise = entry
    precision = 1 / noise
    for c in range(len(odds)):
        centre, width = centres[c], widths[c]
        for j in range(np.uint64(first), np.uint64(last)):  # unsigned, or it is not vectorised
            gain, left = _gain(variance[j], covariance[j], centre, width)
            odds[c, j] = prior_odds[c, j] * np.sqrt(left) * quick_exp((gain - offset) * precision)


@step
def _flip_each(
    gram: Array, fit: Support, count: int, chain: Chain, entry: Entry, sums: Array, rng: Generator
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
        sums[column] += total / (1 + total)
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
    gram: Array,
    fit: Support,
    count: int,
    components: Array,
    entry: Entry,
    unrest: Array,
    rng: Generator,
) -> None:
    """Drop a member and redraw it from all columns, which lets correlated ones change places.

    Columns are dropped, and redrawn, in proportion to their `unrest`. So any values are exact.
    """
    odds, totals, place = entry.odds, fit.row, int(rng.random() * count)
    old = fit.members[place]
    if rng.random() > unrest[fit.visited[old]]:
        return
    c, components[fit.visited[old]] = components[fit.visited[old]], OUT
    _drop(fit, count, place)
    gain, _ = _gain(fit.variance[old], fit.covariance[old], entry.centres[c], entry.widths[c])
    _weigh(fit.variance, fit.covariance, entry, 0, len(totals), gain)
    for j in range(len(totals)):
        totals[j] = odds[0, j]
    for c in range(1, len(odds)):
        for j in range(len(totals)):
            totals[j] += odds[c, j]
    for j in range(len(totals)):
        totals[j] *= unrest[np.uint64(fit.visited[j])]
    for i in range(count - 1):
        totals[fit.members[i]] = 0.0
    new = pick(totals, total_of(totals), rng)
    c = components[fit.visited[new]] = pick(odds[:, new], total_of(odds[:, new]), rng)
    _add(gram, fit, count - 1, new, entry.centres[c], entry.widths[c])


@step
def relative(column: int, parents: Array, rng: Generator) -> int:
    """A column's parent in the tree of strongest correlations, or at times its grandparent."""
    return int(parents[parents[column]] if rng.random() < 0.3 else parents[column])


@step
def _flip_pair(
    gram: Array,
    fit: Support,
    count: int,
    components: Array,
    entry: Entry,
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
        odds[place] *= quick_exp(gains[place] - top)
    choice = pick(odds, total_of(odds), rng)
    if choice < parts**2:
        components[visited[first]], components[visited[second]] = choice // parts, choice % parts
        for j in pair:
            c = components[visited[j]]
            _add(gram, fit, count, j, centres[c], widths[c])
            count += 1
    return count


@step
def _draw_coefficients(fit: Support, count: int, noise: float, coef: Array, rng: Generator) -> None:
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
def move_support(
    gram: Array,
    cross: Array,
    size: int,
    prior: Prior,
    chain: Chain,
    room: Scratch,
    unrest: Array,
    sums: Array,
    rng: Generator,
) -> int:
    """Among the `size` columns visited; then draw the coefficients. Returns how many are in."""
    visited, members, mean, inverse, products, variance, covariance, row, weights = room.fit
    visited, slab, components = visited[:size], prior.slab, chain.components
    fit = Support(
        visited, members, mean, inverse, products, variance, covariance, row[:size], weights
    )
    centres, widths, prior_odds, odds, _ = room.entry
    noise = chain.levels[NOISE]
    for j in range(size):
        variance[j], covariance[j] = gram[visited[j], visited[j]], cross[visited[j]]
        chain.coef[visited[j]] = 0.0
    for c in range(len(centres)):
        centres[c] = slab.means[c] * chain.levels[SIZE]
        widths[c] = (slab.spreads[c] * chain.levels[SIZE]) ** 2 / noise
    entry = Entry(centres, widths, prior_odds, odds, noise)

    count = 0  # refitted from nothing, as the prior has changed; rounding error goes too
    for j in range(size):
        c = components[visited[j]]
        if c != OUT:
            _add(gram, fit, count, j, centres[c], widths[c])
            count += 1
    count = _flip_each(gram, fit, count, chain, entry, sums, rng)
    for _ in range(min(count, RELOCATIONS)):
        _relocate(gram, fit, count, components, entry, unrest, rng)
    due = rng.random()
    for j in range(size):
        due += PAIR_EFFORT * prior.correlations[visited[j]] ** 2
        if due >= 1:
            due -= 1
            other = room.places[relative(visited[j], prior.parents, rng)]
            if other != OUT:
                count = _flip_pair(gram, fit, count, components, entry, (j, other), room.spare, rng)
    _draw_coefficients(fit, count, noise, chain.coef, rng)
    return count
