"""The forward regressions of stats/forward.py, on a Gram matrix.

A direction d is orthogonal to a term t when d'(gram − error)t = 0. The terms are kept orthonormal
in `gram`, so that the eigenvalues of the corrected equations are reliabilities.

`used` lists the few columns on which the target or some term has a weight.
"""

from typing import NamedTuple

import numpy as np

from simstudy.arrays import Array
from simstudy.stats.kernels import FLOAT, INT, MATRIX, OUT_MATRIX, kernel, step
from simstudy.stats.kernels.steps import add_to, dot

SPENT = 1e-8  # the share of a term's variance below which the earlier terms hold all of it
LEAST_RELIABILITY = 2.0  # over √rows: a smaller one cannot be told from none


class _Terms(NamedTuple):
    """A row for each term, and last for the target."""

    weights: Array  # on the columns
    errors: Array  # [i, l]: weights[l]'·error·weights[i]; but the last row is in `gram`
    products: Array  # scratch: 3 rows, with an entry for each column


@step
def _inner(used: Array, left: Array, right: Array) -> float:
    total = 0.0
    for j in used:
        total += left[j] * right[j]
    return total


@step
def _append(gram: Array, error: Array, terms: _Terms, used: Array, count: int) -> int:
    """Take in the term whose weights are in row `count`."""
    weights, errors, products = terms
    new, by_gram, by_error, error_by = weights[count], products[0], products[1], products[2]
    for j in used:
        by_gram[j] = by_error[j] = error_by[j] = 0.0
    for k in used:
        if new[k]:
            for j in used:
                by_gram[j] += new[k] * gram[k, j]
    whole = _inner(used, new, by_gram)
    for i in range(count):
        overlap = _inner(used, weights[i], by_gram)
        for j in used:
            new[j] -= overlap * weights[i, j]
    square, target = _inner(used, new, by_gram), 0.0
    scale = 1 / np.sqrt(square) if square > SPENT * whole else 0.0
    for j in used:
        new[j] *= scale
    for k in used:
        for j in used:
            by_error[j] += new[k] * error[k, j]
            error_by[k] += error[k, j] * new[j]
        if weights[-1, k]:
            for j in used:
                target += weights[-1, k] * gram[k, j] * new[j]
    for i in range(count + 1):
        errors[i, count] = _inner(used, by_error, weights[i])
        errors[count, i] = _inner(used, error_by, weights[i])
    errors[count, -1], errors[-1, count] = _inner(used, error_by, weights[-1]), target
    return count + (scale > 0)


@step
def _multiply(matrix: Array, used: Array, weights: Array, product: Array) -> None:
    for j in range(len(product)):
        product[j] = 0.0
    for k in used:
        add_to(product, weights[k], matrix[k])


@step
def _eliminate(errors: Array, count: int, share: float, least: float, system: Array) -> bool:
    """Gauss's elimination in (1 − least)·I − share·errors. False unless that is definite.

    Column `count` of `system` gets the right-hand side.
    """
    for i in range(count):
        for other in range(count):
            system[i, other] = (1 - least) * (i == other) - share * errors[i, other]
        system[i, count] = errors[-1, i] - share * errors[i, -1]
    for i in range(count):
        if system[i, i] <= 0:
            return False
        for later in range(i + 1, count):
            add_to(system[later, i : count + 1], -system[later, i] / system[i, i], system[i, i:])
    return True


@kernel(OUT_MATRIX, INT, FLOAT)
def _cap(errors: Array, count: int, most: float) -> None:
    """Lower the terms' errors in just those directions where their share exceeds `most`."""
    symmetric = np.empty((count, count))
    for i in range(count):
        for other in range(count):
            symmetric[i, other] = (errors[i, other] + errors[other, i]) / 2
    shares, axes = np.linalg.eigh(symmetric)
    for k in range(count):
        for i in range(count):
            for other in range(count):
                errors[i, other] -= max(shares[k] - most, 0) * axes[i, k] * axes[other, k]


@step
def _fit(terms: _Terms, used: Array, count: int, rows: int, system: Array, rest: Array) -> float:
    """Corrected least squares of the target on the terms. `rest` gets the residual's weights.

    Returns what that adds to the target's variance. Once the errors have had to be lowered, a
    residual's covariances show only that they are overstated, and this is infinite.
    """
    weights, errors, coef = terms.weights, terms.errors, system[-1]
    share = 1 - count / rows  # Fuller's correction: the fit itself absorbs the rest of the errors
    least = min(LEAST_RELIABILITY / np.sqrt(rows), 0.9)
    is_sound = _eliminate(errors, count, share, least, system)
    if not is_sound:
        _cap(errors, count, (1 - least) / share)
    _eliminate(errors, count, share, 0.0, system)
    change = 0.0
    for j in used:
        rest[j] = weights[-1, j]
    for i in range(count - 1, -1, -1):
        known = dot(system[i, i + 1 : count], coef[i + 1 :])
        coef[i] = (system[i, count] - known) / system[i, i]
        change += coef[i] * (coef[i] - 2 * errors[-1, i])
        for j in used:
            rest[j] -= coef[i] * weights[i, j]
    return change if is_sound else np.inf


@step
def _strongest(slopes: Array, left: Array, variances: Array, enough: float) -> int:
    """The column with the greatest partial correlation, if that is enough; or else −1."""
    best = -1
    for j in range(len(left)):
        if slopes[j] ** 2 > enough * left[j] and left[j] > 10 * SPENT * variances[j]:
            best, enough = j, slopes[j] ** 2 / left[j]
    return best


@kernel(MATRIX, MATRIX, INT, MATRIX, FLOAT, INT, INT, OUT_MATRIX)
def orthogonalise(
    gram: Array,
    error: Array,
    independent: int,
    loadings: Array,
    least: float,
    rows: int,
    most: int,
    directions: Array,
) -> None:
    """Take from each row of `directions` its regression on the columns where that row is 0.

    The last columns are the common factors, which are `loadings` times the others. The first so
    many have `independent` errors. A column is a term if its squared partial correlation exceeds
    `least`, up to `most` of them.
    """
    size, factors = len(gram), len(loadings)
    room, real = factors + most + 2, size - factors
    terms = _Terms(np.zeros((room, size)), np.empty((room, room)), np.empty((3, size)))
    weights, system, work = terms.weights, np.empty((room, room)), np.empty((6, size))
    # Of each column: its variance, what the terms leave of that, and of its covariance with the
    # target; its corrected covariance with the residual; and its weight in the last term.
    variances, left, plain, slopes, correlates = work[0], work[1], work[2], work[3], work[4]
    rest, listed = work[5], np.empty(size, np.uint64)
    for j in range(size):
        variances[j] = gram[j, j]
    for target in directions:
        length = 0
        for j in range(size):
            if target[j] != 0 or j >= real:
                listed[length], weights[-1, j], length = j, target[j], length + 1
        for j in range(size):
            left[j], correlates[j] = np.inf if target[j] else variances[j], 0.0
        members = listed[: length - factors]
        _multiply(gram, members, target, plain)
        variance, count = _inner(members, target, plain), 0
        for turn in range(factors + most):
            used, new = listed[:length], weights[count]
            if turn < factors:
                for j in members:
                    new[j] = -loadings[turn, j]
                new[real + turn] = 1.0
            else:
                # The plain test is cheap, and the stronger where errors are most of what is left.
                enough = least * _inner(members, target, plain)
                best = _strongest(plain, left[:real], variances, max(enough, least * SPENT))
                if best < 0 or turn == factors:
                    change = _fit(terms, used, count, rows, system, rest)
                    _multiply(gram, used, rest, slopes)
                    for k in used:
                        if k >= independent:
                            add_to(slopes, (count / rows - 1) * rest[k], error[k])
                    for j in range(real if turn == factors else 0):
                        if slopes[j] ** 2 > enough * max(left[j], SPENT):
                            correlates[j] = slopes[j] / variances[j]
                    if best < 0:
                        enough = least * max(variance + change, SPENT)
                        best = _strongest(slopes, left[:real], variances, enough)
                if best < 0:
                    break
                listed[length], new[best], correlates[best], length = best, 1.0, 0.0, length + 1
            if _append(gram, error, terms, listed[:length], count) > count:
                _multiply(gram, listed[:length], new, slopes)
                covariance, count = terms.errors[-1, count], count + 1
                for j in range(size):
                    left[j] -= slopes[j] ** 2
                    plain[j] -= slopes[j] * covariance
        for j in range(real):
            if correlates[j]:
                listed[length], weights[count, j], length = j, correlates[j], length + 1
        used = listed[:length]
        count = _append(gram, error, terms, used, count)
        _fit(terms, used, count, rows, system, target)
        for j in used:
            weights[-1, j] = 0.0
            for i in range(count):
                weights[i, j] = 0.0
