"""The own z of each hypothesis, what the rest of the data say of it, and its statistic's null law.

stats/bayes/evidence.py sets these out. A hypothesis is that some columns, its members, are null.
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
REACH, STEP = 7.0, 0.1  # of the grid of z on which a statistic is tabulated
NULLS_PER_COLUMN = TUNING.nulls_per_column  # numba reads only plain globals


class Products(NamedTuple):
    """Of the whitened variables. The active columns are those that some draw holds."""

    own: Array  # hypothesis × variable × variable
    counts: Array  # of each hypothesis's members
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
) -> float:
    """The products of h's variables, given the support less its members. Returns the least
    residual sum of squares that the support, or one member in place of them, leaves.
    """
    size, count = len(support), MEMBERS + products.counts[h]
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
    least = out[RESPONSE, RESPONSE]
    for a in range(MEMBERS, count):
        if work[2, a, 0] >= 0:
            _sweep(out, count, a, out[a, a])
    for a in range(count):
        out[a, a] = max(out[a, a], NIL * products.own[h, a, a])
        if a >= MEMBERS:
            for b in range(MEMBERS):
                out[a, b] = out[b, a] = out[a, b] * products.signs[h, a - MEMBERS]
            least = min(least, out[RESPONSE, RESPONSE] - out[a, RESPONSE] ** 2 / out[a, a])
    return max(least, NIL * products.own[h, RESPONSE, RESPONSE])


@step
def _add_cavity(
    given: Array,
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
    """
    top = peak = 0.0
    for m in range(count):
        a = MEMBERS + m
        linear, square = given[a, RESPONSE] / noise, given[a, a] / noise / 2
        along = given[a, OWN] / given[OWN, OWN] / noise
        own_linear, own_square = along * given[OWN, RESPONSE], along * given[a, OWN] / 2
        for g in range(len(grid)):
            work[0, m, g] = log_odds + slab[g] + grid[g] * (linear - square * grid[g])
            work[1, m, g] = work[0, m, g] - grid[g] * (own_linear - own_square * grid[g])
            top, peak = max(top, work[0, m, g]), max(peak, work[1, m, g])
    total = math.exp(-top)
    for m in range(count):
        for g in range(len(grid)):
            total += quick_exp(work[0, m, g] - top)
    weight = -top - math.log(total)  # the log chance that all members are null
    scale = max(cavity[-1], weight + peak)
    fading, weight, cavity[-1] = math.exp(cavity[-1] - scale), weight - scale, scale
    cavity[-2] = cavity[-2] * fading + math.exp(weight)
    for g in range(len(grid)):
        cavity[g] *= fading
    for m in range(count):
        for g in range(len(grid)):
            cavity[g] += quick_exp(work[1, m, g] + weight)


_whole, _reals = np.ones((2, 2), np.int64), np.ones((2, 2))
_PRODUCTS = numba.typeof(
    Products._make([np.ones((2, 2, 2)), _whole[0], _whole, _whole, *[_reals] * 4, _reals[0]])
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
    swept, given = np.empty((most + 1, most + 1)), np.empty((variables, variables))
    work = np.empty((3, variables, max(most, len(grid), 1)))
    position = np.empty(len(products.cross) + 1, np.int64)  # the last is for an inactive column
    for draw in range(len(starts) - 1):
        support = supports[starts[draw] : starts[draw + 1]]
        size = len(support)
        for j in range(len(position)):
            position[j] = -1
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
            count, others = products.counts[h], size
            for m in range(count):
                others -= position[products.places[h, m]] >= 0
            squares = _given_others(products, h, support, position, swept, work, given)
            noise = squares / max(rows - max(size, others + 1), 1)
            length = math.sqrt(given[OWN, OWN])
            sums[h, 0] += 1
            sums[h, 1] += given[OWN, RESPONSE] / length
            sums[h, 2] += total_of(given[OWN, MEMBERS : MEMBERS + count]) / count / length
            sums[h, 3] += noise
            sums[h, 4] += given[OWN, OWN]
            if len(grid):
                nulls = (1 + NULLS_PER_COLUMN) * columns - others
                log_odds = math.log((others + 1) / max(nulls, others + 1))
                _add_cavity(given, count, noise, log_odds, grid, slab, work, cavities[h])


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
