"""Bringing a regression's noise close to normal with one variance, without changing β."""

import numpy as np
from scipy import special

from simstudy.arrays import Array
from simstudy.stats import lasso
from simstudy.stats.memo import Memo
from simstudy.stats.sample import Sample, in_cache
from simstudy.stats.tuning import TUNING

SETTLED = 1e-4  # a step that moves no fitted value by more, in SDs of y, is the last
KNOTS = 60  # at which the scores are computed; they are linear in between
MOST_POINTS = 4000  # that stand for the residuals' law
SPIKIEST = 8  # columns checked for heavy tails
TABLE = 2048  # steps from 0 to 1, to which a direction's entries are rounded for a look-up


def even_rows(sample: Sample, memo: Memo | None = None) -> Sample:
    """Weight the rows so that none dominates, and their noise no longer grows with their size.

    The weights are a function of Z, so they bias no regression on it. They do not depend on Σ_w.
    """
    weights, power = (memo or Memo())(_even_weights, sample)
    if (weights == 1).all():
        return sample
    even = sample.weighted(weights)
    # Rows whose errors happened to be large got less weight: Stein's lemma says by how much.
    return even.with_error(even.error * (1 - 2 * power / (sample.p + TUNING.size_padding)))


def _even_weights(sample: Sample) -> tuple[Array, float]:
    """Those weights, and the power of a row's size by which its noise grows."""
    squares = np.einsum("ji,ji->i", sample.columns, sample.columns)
    sizes = np.sqrt(
        squares + TUNING.size_padding * np.median(squares) / sample.p + 1e-12 * sample.p
    )
    sizes /= np.median(sizes)
    power = _noise_power(sizes, sample.y, np.ones(sample.n))
    for _ in range(2):  # the first pilot can still be led by the largest rows
        weights = _weights(sizes, power)
        residual = pilot_residual(sample if (weights == 1).all() else sample.weighted(weights))
        power, before = _noise_power(sizes, residual, weights), power
        if power == before:
            break
    return _weights(sizes, power), power


def _weights(sizes: Array, power: float) -> Array:
    return np.asarray(
        sizes**-power * np.minimum(TUNING.largest_size / sizes, 1) ** max(1 - power, 0)
    )


def pilot_residual(sample: Sample) -> Array:
    """From least squares on the columns that an uncorrected Lasso picks."""
    return sample.residual(_pilot(sample))


def _pilot(sample: Sample) -> Array:
    level = np.sqrt(2 * np.log(max(sample.p, 2)) / sample.effective_n)
    picked = np.flatnonzero(lasso.scaled_uncorrected(sample, level))
    coef, columns = np.zeros(sample.p), sample.columns[picked]
    coef[picked] = np.linalg.lstsq(columns @ columns.T, columns @ sample.y)[0]
    return coef


def _noise_power(sizes: Array, residual: Array, weights: Array) -> float:
    """The slope of log |residual ÷ weights| on log size, shrunk to 0 unless it is clear."""
    spread = np.abs(residual - _median_fit(residual, weights))
    spread = np.log((spread + 0.1 * spread.mean() + 1e-9) / weights)  # ties must not count as −∞
    size = np.log(sizes) - np.log(sizes).mean()
    covariance, variance = size @ spread, size @ size
    if covariance <= TUNING.uneven_t * spread.std() * np.sqrt(variance) + 1e-9:
        return 0.0
    shrinkage = 1 - TUNING.uneven_t**2 * spread.var() * variance / covariance**2
    return float(min(shrinkage * covariance / variance, TUNING.steepest_noise))


def _median_fit(values: Array, weights: Array) -> Array:
    """The intercept of weighted rows, as a median: less this, tied responses are tied again."""
    return np.asarray(weights * np.median(values / weights))


def normal_noise(sample: Sample, memo: Memo | None = None) -> Sample:
    """The sample with `working_response` for y, about the clear effects of a pilot fit."""
    return sample.with_response((memo or Memo())(_ranked_response, sample))


def _ranked_response(sample: Sample) -> Array:
    spiky, fitted = _spikiest(sample.columns), np.zeros(sample.n)
    for _ in range(TUNING.rank_steps):
        intercept = _median_fit(sample.y - fitted, sample.nuisance[:, 0])
        working = sample.with_response(working_response(sample.y, fitted + intercept))
        scale = working.y_scale / sample.y_scale
        residual = working.y - fitted / scale
        # Tails are judged before the new fit, which could absorb the outliers that make them.
        inflation, coef = tail_inflation(spiky, residual).max(), _pilot(working)
        clear = coef**2 * sample.n > TUNING.clear_z**2 * inflation * working.residual(coef).var()
        fitted, before = scale * (working.y - working.residual(coef * clear)), fitted
        if np.abs(fitted - before).max() < SETTLED:
            break
    return working.y * scale


def working_response(y: Array, fitted: Array) -> Array:
    """`fitted` plus normal scores of the residuals: one step of a rank-based regression.

    The scores are divided by their mean slope, so a small effect left in the residuals keeps its
    size. Ranks come from a smoothed law, as plain ones would let `fitted` order tied responses.
    """
    residual = y - fitted
    distances = np.abs(residual - np.median(residual))
    usual, far = np.quantile(distances, [0.9, 0.98], method="lower")
    width = TUNING.bandwidth * max(usual, np.minimum(distances, far).mean())  # 90% may be ties
    if width < 1e-9:
        return y
    law = _representatives(residual)
    reach = special.ndtri(1 - 0.5 / len(law))
    levels = special.ndtr(np.linspace(-reach, reach, KNOTS))
    knots = np.union1d(np.quantile(law, levels), law[[0, -1]])
    gaps = (knots[:, None] - law) / width
    scores = special.ndtri(special.ndtr(gaps).mean(axis=1))
    slopes = np.exp((scores[:, None] ** 2 - gaps**2) / 2).mean(axis=1) / width
    slope = np.interp(residual, knots, slopes).mean()
    return np.asarray(fitted + np.interp(residual, knots, scores) / slope)


def _representatives(values: Array) -> Array:
    """The sorted values, evenly thinned if there are very many."""
    count = min(len(values), MOST_POINTS)
    return np.asarray(np.sort(values)[((np.arange(count) + 0.5) * len(values) / count).astype(int)])


def _spikiest(columns: Array) -> Array:
    """The few columns whose length lies most in a few rows, scaled to length 1."""
    parts = (np.square(columns[part]) for part in in_cache(columns))
    lengths, fourths = np.hstack([[part.sum(axis=1), np.vecdot(part, part)] for part in parts])
    index = np.argsort(fourths / lengths**2)[-SPIKIEST:]
    return np.asarray(columns[index] / np.sqrt(lengths[index, None]))


def tail_inflation(directions: Array, residual: Array) -> Array:
    """For each unit direction, the factor on the residuals' variance that makes normal tails safe.

    A direction with few large entries sums few residuals, so their skew reaches its statistic. The
    factor is the least under which Chernoff's bound at ±`tail_z` is no worse than a normal law's.
    """
    if residual.std() < 1e-9:
        return np.ones(len(directions))
    law = _representatives(residual)
    standard = (law - law.mean()) / residual.std()
    tilts = (
        TUNING.tail_z * np.sinh(np.linspace(-3, 3, 24)) / np.sinh(3)
    )  # denser near 0, but never 0
    exponents = tilts[:, None] * standard
    top = exponents.max(axis=1)
    cumulants = top + np.log(np.exp(exponents - top[:, None]).mean(axis=1))
    entries = np.outer(
        TUNING.tail_z * np.array([-1, -0.5, 0.5, 1]), np.linspace(-1, 1, 2 * TABLE + 1)
    )
    tables, factors = np.interp(entries, tilts, 2 * cumulants / tilts**2), np.ones(len(directions))
    for part in in_cache(directions):
        squares = np.square(directions[part])
        places = (directions[part] * TABLE + (TABLE + 0.5)).astype(np.intp)
        for table in tables:
            factors[part] = np.maximum(factors[part], np.vecdot(squares, table.take(places)))
    return factors
