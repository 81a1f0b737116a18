"""The own z of each hypothesis, what the rest of the data say of it, and its statistic's null law.

stats/bayes/evidence.py sets these out. A hypothesis is that some columns, its members, are null.
Its substitutes are columns whose place a member could take, or that could take a member's.
"""

import math
from typing import NamedTuple

import numba
import numpy as np

from simstudy.arrays import Array
from simstudy.stats.kernels import INDEX, INT, MATRIX, OUT_MATRIX, VECTOR, kernel, step
from simstudy.stats.kernels.steps import add_to, dot, quick_exp, total_of
from simstudy.stats.tuning import TUNING

OWN, RESPONSE, MEMBERS = range(3)  # the order of a hypothesis's variables
NIL = 1e-10  # the share of a sum of squares that is rounding error
GRID_SPREAD = 0.075  # of a size: half the step to the next
REACH, STEP = 7.0, 0.1  # of the grid of z on which a statistic is tabulated
NULLS_PER_COLUMN = TUNING.nulls_per_column  # numba reads only plain globals


class Products(NamedTuple):
    """Of the whitened variables. The active columns are those that some draw holds."""

    own: Array  # hypothesis × variable × variable
    counts: Array  # of each hypothesis's members
    substitutes: Array  # how many follow those, in the next three
    members: Array  # hypothesis × member: its row of `columns`
    places: Array  # the same, among the active columns, or −1
    signs: Array  # the same: those that give the members positive slopes
    parts: Array  # own parts × active columns
    columns: Array  # columns × active columns
    gram: Array  # of the active columns
    cross: Array  # theirs with the response


@step
def _sweep(matrix: Array, size: int, k: int, pivot: float) -> None:
    """Goodnight's operator: regress on variable k, or if `pivot` is negative, no longer do so."""
    for a in range(size):
        if a != k:
            add_to(matrix[a, :size], -matrix[k, a] / pivot, matrix[k])
    for a in range(size):
        matrix[a, k] = matrix[k, a] = matrix[k, a] / abs(pivot)
    matrix[k, k] = -1 / pivot


@step
def _given_others(
    products: Products,
    h: int,
    support: Array,
    position: Array,
    swept: Array,
    work: Array,
    out: Array,
) -> None:
    """The products of h's variables, given the support less its members and substitutes."""
    size, count = len(support), MEMBERS + products.counts[h] + products.substitutes[h]
    crosses, coefs = work[0], work[1]
    for a in range(count):
        inside = position[products.places[h, a - MEMBERS]] if a >= MEMBERS else -1
        for i in range(size):
            if a == RESPONSE:
                crosses[a, i], coefs[a, i] = products.cross[support[i]], swept[size, i]
            elif inside >= 0:
                coefs[a, i] = swept[inside, i]
            elif a == OWN:
                crosses[a, i] = products.parts[h, support[i]]
            else:
                crosses[a, i] = products.columns[products.members[h, a - MEMBERS], support[i]]
        if a != RESPONSE and inside < 0:
            for i in range(size):
                coefs[a, i] = -dot(crosses[a, :size], swept[i])
        work[2, a, 0] = inside
        for b in range(a + 1):
            if inside >= 0:
                out[a, b] = coefs[b, inside]
            elif work[2, b, 0] >= 0:
                out[a, b] = coefs[a, int(work[2, b, 0])]
            else:
                out[a, b] = products.own[h, a, b] - dot(crosses[a, :size], coefs[b])
            out[b, a] = out[a, b]
    for a in range(MEMBERS, count):
        if work[2, a, 0] >= 0:
            _sweep(out, count, a, out[a, a])
    for a in range(count):
        out[a, a] = max(out[a, a], NIL * products.own[h, a, a])
        for b in range(count if a >= MEMBERS else 0):
            if b != a:
                out[a, b] = out[b, a] = out[a, b] * products.signs[h, a - MEMBERS]


@step
def _enumerate(givens: Array, first: int, count: int) -> None:
    """From `givens[0]`, the products in each *state*, whose bits are a set of the substitutes.

    Those are the variables from `first` on. The others keep some squares, despite rounding.
    """
    for a in range(first, count):
        bit = 2 ** (a - first)
        for state in range(bit):
            old, new = givens[state], givens[state + bit]
            for b in range(count):
                for c in range(count):
                    new[b, c] = old[b, c] - old[b, a] * old[a, c] / old[a, a]
                new[b, b] = max(new[b, b], NIL * old[b, b])


@step
def _log_factor(given: Array, a: int, noise: float, grid: Array, slab: Array) -> float:
    """The log Bayes factor for a signal in variable a. Each size on the grid is spread a little."""
    estimate, variance, density = given[a, RESPONSE] / given[a, a], noise / given[a, a], 1e-300
    for g in range(len(grid)):
        precision = 1 / (variance + (GRID_SPREAD * grid[g]) ** 2)
        exponent = slab[g] - (estimate - grid[g]) ** 2 * precision / 2
        density += quick_exp(exponent) * np.sqrt(precision * variance)
    return math.log(density) + estimate**2 / variance / 2


@step
def _add_cavity(
    givens: Array,
    offsets: Array,
    count: int,
    noise: float,
    log_odds: float,
    grid: Array,
    slab: Array,
    work: Array,
    cavity: Array,
) -> None:
    """Add one draw's posterior, over its own likelihood, to `cavity`: the grid, then the null,
    then the logarithm of their common scale.

    `givens` has the products in each state, and `offsets` its log odds under the null.
    """
    top = peak = -np.inf
    for state in range(len(offsets)):
        given, offset = givens[state], offsets[state]
        top, peak = max(top, offset), max(peak, offset)
        for m in range(count):
            a, row = MEMBERS + m, state * count + m
            linear, square = given[a, RESPONSE] / noise, given[a, a] / noise / 2
            along = given[a, OWN] / given[OWN, OWN] / noise
            own_linear, own_square = along * given[OWN, RESPONSE], along * given[a, OWN] / 2
            for g in range(len(grid)):
                whole = offset + log_odds + slab[g] + grid[g] * (linear - square * grid[g])
                rest = whole - grid[g] * (own_linear - own_square * grid[g])
                work[0, row, g], work[1, row, g] = whole, rest
                top, peak = max(top, whole), max(peak, rest)
    total = 0.0
    for offset in offsets:
        total += math.exp(offset - top)
    for row in range(len(offsets) * count):
        for g in range(len(grid)):
            total += quick_exp(work[0, row, g] - top)
    weight = -top - math.log(total)
    scale = max(cavity[-1], weight + peak)
    fading, weight, cavity[-1] = math.exp(cavity[-1] - scale), weight - scale, scale
    for g in range(len(grid) + 1):
        cavity[g] *= fading
    for offset in offsets:
        cavity[-2] += math.exp(offset + weight)
    for row in range(len(offsets) * count):
        for g in range(len(grid)):
            cavity[g] += quick_exp(work[1, row, g] + weight)


_whole, _reals = np.ones((2, 2), np.int64), np.ones((2, 2))
_PRODUCTS = numba.typeof(
    Products._make([np.ones((2, 2, 2)), *_whole, _whole, _whole, *[_reals] * 4, _reals[0]])
)


@kernel(_PRODUCTS, INDEX, INDEX, INDEX, INT, INT, VECTOR, VECTOR, OUT_MATRIX, OUT_MATRIX)
def weigh_draws(
    products: Products,
    starts: Array,
    supports: Array,
    strides: Array,
    rows: int,
    columns: int,
    grid: Array,
    slab: Array,
    sums: Array,
    cavities: Array,
) -> None:
    """Go through the drawn supports; hypothesis h uses every `strides[h]`th.

    Its row of `sums` gets their number, and the sums of u'y/|u|, of its slope in a member's
    coefficient, of the noise variance and of u'u. `slab` has the log prior of each coefficient in
    `grid`. A column's prior odds are those of the prior's rate, given the others among `columns`.
    """
    most, variables = 0, products.own.shape[1]
    for draw in range(len(starts) - 1):
        most = max(most, starts[draw + 1] - starts[draw])
    states = 2 ** products.substitutes.max()
    swept, givens = np.empty((most + 1, most + 1)), np.empty((states, variables, variables))
    work, offsets = np.empty((3, states * variables, max(most, len(grid), 1))), np.zeros(states)
    position = np.empty(len(products.cross) + 1, np.int64)  # the last is for an inactive column
    for draw in range(len(starts) - 1):
        support = supports[starts[draw] : starts[draw + 1]]
        size = len(support)
        for j in range(len(position)):
            position[j] = -1
        swept[size, size] = 0.0
        for i in range(size):
            position[support[i]] = i
            swept[i, size] = swept[size, i] = products.cross[support[i]]
            for other in range(size):
                swept[i, other] = products.gram[support[i], support[other]]
        for i in range(size):
            _sweep(
                swept, size + 1, i, max(swept[i, i], NIL * products.gram[support[i], support[i]])
            )
        for h in range(len(strides)):
            if (draw + h) % strides[h]:
                continue
            count, substitutes, others = products.counts[h], products.substitutes[h], size
            fitted = size + substitutes + 1
            for m in range(count + substitutes):
                if position[products.places[h, m]] >= 0:
                    others, fitted = others - (m < count), fitted - 1
            _given_others(products, h, support, position, swept, work, givens[0])
            first, states = MEMBERS + count, 2**substitutes
            _enumerate(givens, first, first + substitutes)
            # z is given all the substitutes. The noise is what the support leaves; or what one
            # member and those leave in place of its own, if that is less.
            given = givens[states - 1]
            length = math.sqrt(given[OWN, OWN])
            squares = products.own[h, RESPONSE, RESPONSE] + swept[size, size]
            for a in range(MEMBERS, first):
                gain = given[a, RESPONSE] ** 2 / given[a, a]
                squares = min(squares, given[RESPONSE, RESPONSE] - gain)
            squares = max(squares, NIL * products.own[h, RESPONSE, RESPONSE])
            noise = squares / max(rows - max(size, fitted), 1)
            sums[h, 0] += 1
            sums[h, 1] += given[OWN, RESPONSE] / length
            sums[h, 2] += total_of(given[OWN, MEMBERS:first]) / count / length
            sums[h, 3] += noise
            sums[h, 4] += given[OWN, OWN]
            if len(grid):
                nulls = (1 + NULLS_PER_COLUMN) * columns - others
                log_odds = math.log((others + 1) / max(nulls, others + 1))
                for k in range(substitutes):
                    for state in range(2**k):
                        factor = _log_factor(givens[state], first + k, noise, grid, slab)
                        offsets[state + 2**k] = offsets[state] + log_odds + factor
                _add_cavity(
                    givens, offsets[:states], count, noise, log_odds, grid, slab, work, cavities[h]
                )


@step
def _mass_above(curve: Array, level: float) -> float:
    """The normal mass from where a rising `curve`, which ends at z = REACH, passes `level`."""
    if curve[-1] < level:
        return 0.0
    low, high = 0, len(curve) - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if curve[middle] < level else (low, middle)
    place = high - (curve[high] - level) / (curve[high] - curve[low])
    return math.erfc((REACH - STEP * (len(curve) - 1 - place)) / math.sqrt(2)) / 2


@kernel(MATRIX, MATRIX, VECTOR, VECTOR, INDEX, VECTOR, OUT_MATRIX)
def null_masses(
    chances: Array,
    means: Array,
    floors: Array,
    weights: Array,
    ranks: Array,
    levels: Array,
    totals: Array,
) -> None:
    """Sum over hypotheses the chance that log Σ chances·exp(means·z − means²/2) reaches each of
    `levels`, and its own floor, when z is standard normal.

    Row 0 of `totals` gets those sums. Row 1 gets the sums of odds, at level k, over those whose
    rank is at least k. The statistic is convex in z, so interpolating it errs on the high side.
    """
    points = round(2 * REACH / STEP) + 1
    curve, mirrored = np.empty(points), np.empty(points)
    terms, growth = np.empty(chances.shape[1]), np.empty(chances.shape[1])
    for h in range(len(chances)):
        for g in range(len(terms)):
            terms[g] = chances[h, g] * quick_exp(-means[h, g] * (REACH + means[h, g] / 2))
            growth[g] = quick_exp(STEP * means[h, g])
        lowest = 0
        for i in range(points):
            curve[i] = mirrored[points - 1 - i] = math.log(total_of(terms) + 1e-300)
            lowest = i if curve[i] < curve[lowest] else lowest
            for g in range(len(terms)):
                terms[g] *= growth[g]
        for k in range(len(levels)):
            level, mass = max(levels[k], floors[h]), 1.0
            if curve[lowest] < level:
                mass = _mass_above(curve[lowest:], level)
                mass += _mass_above(mirrored[points - 1 - lowest :], level)
            totals[0, k] += weights[h] * mass
            if ranks[h] >= k:
                totals[1, k] += weights[h] * mass / max(1 - mass, NIL)
