"""The forward regressions of stats/forward.py, on a Gram matrix.

A direction d is orthogonal to a term t when d'(gram − error)t = 0. The terms are kept orthonormal
in `gram`, so that the eigenvalues of the corrected equations are reliabilities.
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
    by_gram: Array  # those, times the Gram matrix
    by_error: Array
    errors: Array  # [i, l]: by_error[l]·weights[i]


@step
def _multiply(gram: Array, error: Array, terms: _Terms, row: int) -> None:
    weights, by_gram, by_error = terms.weights[row], terms.by_gram[row], terms.by_error[row]
    for j in range(len(weights)):
        by_gram[j] = by_error[j] = 0.0
    for j in range(len(weights)):
        if weights[j]:
            add_to(by_gram, weights[j], gram[j])
            add_to(by_error, weights[j], error[j])


@step
def _append(gram: Array, error: Array, terms: _Terms, count: int, left: Array) -> int:
    """Take in the term whose weights are in row `count`.

    `left` has what they leave of each column's variance, and of its covariance with the target.
    """
    weights, by_gram, by_error, errors = terms
    _multiply(gram, error, terms, count)
    whole = dot(weights[count], by_gram[count])
    for i in range(count):
        overlap = dot(weights[count], by_gram[i])
        for rows in (weights, by_gram, by_error):
            add_to(rows[count], -overlap, rows[i])
    square = dot(weights[count], by_gram[count])
    if square <= SPENT * whole:
        return count
    for j in range(left.shape[1]):
        for rows in (weights, by_gram, by_error):
            rows[count, j] /= np.sqrt(square)
    for i in range(count + 1):
        errors[i, count] = dot(by_error[count], weights[i])
        errors[count, i] = dot(by_error[i], weights[count])
    errors[count, -1] = dot(by_error[-1], weights[count])
    errors[-1, count] = dot(by_gram[-1], weights[count])  # the target's own row is spare
    for j in range(left.shape[1]):
        left[0, j] -= by_gram[count, j] ** 2
        left[1, j] -= by_gram[count, j] * errors[-1, count]
    return count + 1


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
def _fit(terms: _Terms, count: int, rows: int, system: Array, coef: Array, slopes: Array) -> float:
    """Corrected least squares of the target on the terms. Returns the residual's variance.

    `slopes` gets the residual's corrected covariance with each column. Once the errors have had to
    be lowered, those show only that they are overstated, and the variance returned is infinite.
    """
    weights, by_gram, by_error, errors = terms
    share = 1 - count / rows  # Fuller's correction: the fit itself absorbs the rest of the errors
    least = min(LEAST_RELIABILITY / np.sqrt(rows), 0.9)
    is_sound = _eliminate(errors, count, share, least, system)
    if not is_sound:
        _cap(errors, count, (1 - least) / share)
    _eliminate(errors, count, share, 0.0, system)
    variance = dot(weights[-1], by_gram[-1])
    for j in range(len(slopes)):
        slopes[j] = by_gram[-1, j] - share * by_error[-1, j]
    for i in range(count - 1, -1, -1):
        known = dot(system[i, i + 1 : count], coef[i + 1 :])
        coef[i] = (system[i, count] - known) / system[i, i]
        variance += coef[i] * (coef[i] - 2 * errors[-1, i])
        add_to(slopes, -coef[i], by_gram[i])
        add_to(slopes, share * coef[i], by_error[i])
    return max(variance, SPENT) if is_sound else np.inf


@step
def _strongest(slopes: Array, left: Array, gram: Array, target: Array, enough: float) -> int:
    """The column with the greatest partial correlation, if that is enough; or else −1."""
    best = -1
    for j in range(len(target)):
        is_free = target[j] == 0 and left[j] > 10 * SPENT * gram[j, j]
        if is_free and slopes[j] ** 2 > enough * left[j]:
            best, enough = j, slopes[j] ** 2 / left[j]
    return best


@kernel(MATRIX, MATRIX, MATRIX, FLOAT, INT, INT, OUT_MATRIX)
def orthogonalise(
    gram: Array,
    error: Array,
    loadings: Array,
    least: float,
    rows: int,
    most: int,
    directions: Array,
) -> None:
    """Take from each row of `directions` its regression on the columns where that row is 0.

    The last columns are the common factors, which are `loadings` times the others. A column is a
    term if its squared partial correlation exceeds `least`, up to `most` of them.
    """
    size, factors = len(gram), len(loadings)
    room, real = factors + most + 2, size - factors
    terms = _Terms(
        np.empty((room, size)),
        np.empty((room, size)),
        np.empty((room, size)),
        np.empty((room, room)),
    )
    system, coef = np.empty((room, room)), np.empty(room)
    slopes, left, correlates = np.empty(size), np.empty((2, size)), np.empty(size)
    weights = terms.weights
    for target in directions:
        for j in range(size):
            weights[-1, j] = target[j]
        _multiply(gram, error, terms, room - 1)
        for j in range(size):
            left[0, j], left[1, j], correlates[j] = gram[j, j], terms.by_gram[-1, j], 0.0
        count = 0
        for factor in range(factors):
            for j in range(size):
                own = j < real and target[j] != 0
                weights[count, j] = -loadings[factor, j] if own else j == real + factor
            count = _append(gram, error, terms, count, left)
        _fit(terms, count, rows, system, coef, slopes)
        enough = least * dot(target, left[1])
        for j in range(real):
            if target[j] == 0 and slopes[j] ** 2 > enough * max(left[0, j], SPENT):
                correlates[j] = slopes[j] / gram[j, j]
        for _ in range(most):
            # The plain test is cheap, and the stronger where errors are most of what is left.
            enough = least * max(dot(target, left[1]), SPENT)
            best = _strongest(left[1], left[0], gram, target[:real], enough)
            if best < 0:
                enough = least * _fit(terms, count, rows, system, coef, slopes)
                best = _strongest(slopes, left[0], gram, target[:real], enough)
            if best < 0:
                break
            for j in range(size):
                weights[count, j] = j == best
            count, correlates[best] = _append(gram, error, terms, count, left), 0.0
        for j in range(size):
            weights[count, j] = correlates[j]
        count = _append(gram, error, terms, count, left)
        _fit(terms, count, rows, system, coef, slopes)
        for i in range(count):
            add_to(target, -coef[i], weights[i])
