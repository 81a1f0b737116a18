"""How good a method's ranking is, apart from where it draws the line.

Every replicate selects its k strongest variables, and k is set so that the realised FDR is α.
Only the order within a replicate enters, so it makes no difference whether a statistic comes as
scores, p-values or probabilities, nor what the method's own threshold would do with it.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from simstudy.arrays import Array
from simstudy.measures import montecarlo
from simstudy.measures.fits import Fits

RESAMPLES = 200  # gives a standard error to within about 5%


@dataclass(frozen=True)
class Ranking:
    reps: Array
    found: Array  # [replicate, k]: the signals among its k strongest variables, from k = 0
    signals: Array


def ranking_of(fits: Fits, largest_alpha: float) -> Ranking | None:
    """None for a bare selection, and where no replicate has a signal."""
    strengths, is_signal = fits.stack("strength"), fits.stack("is_signal")
    if strengths is None or is_signal is None or not is_signal.any():
        return None
    signals = is_signal.sum(axis=1)
    # Any longer list has an FDP above α.
    depth = min(int(signals.max() / (1 - largest_alpha)) + 2, is_signal.shape[1])
    found = [_found(*pair, depth) for pair in zip(strengths, is_signal, strict=True)]
    return Ranking(np.array([record.rep for record in fits.succeeded]), np.array(found), signals)


def _found(strength: Array, is_signal: Array, depth: int) -> Array:
    """Among ties the count is its mean over their orders, which is a straight line."""
    order = np.argsort(strength)[::-1]
    ranked, counts = strength[order], np.cumsum(is_signal[order])
    ends = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True))
    return np.interp(np.arange(depth + 1), np.append(0, ends + 1), np.append(0, counts[ends]))


def matched_power(ranking: Ranking | None, alpha: float) -> tuple[float, float]:
    """The standard error is a bootstrap's, which sets k afresh in each resample."""
    if ranking is None or len(ranking.reps) < 2:
        return montecarlo.NOTHING
    return _summed_up(_resampled(ranking.found, ranking.signals, alpha))


def matched_difference(
    one: Ranking | None, other: Ranking | None, alpha: float
) -> tuple[float, float]:
    """Over the replicates that both have, which are resampled together."""
    if one is None or other is None:
        return montecarlo.NOTHING
    shared, *places = np.intersect1d(one.reps, other.reps, return_indices=True)
    if len(shared) < 2:
        return montecarlo.NOTHING
    first, second = (
        _resampled(ranking.found[at], ranking.signals[at], alpha)
        for ranking, at in zip((one, other), places, strict=True)
    )
    return _summed_up(first - second)


def _summed_up(values: Array) -> tuple[float, float]:
    # Rounding would otherwise pass for a significant difference between two perfect rankings.
    return round(float(values[0]), 12), round(float(values[1:].std(ddof=1)), 12)


def _resampled(found: Array, signals: Array, alpha: float) -> Array:
    """The power in the sample, then in each resample. A coin decides between k and k + 1.

    A replicate with no signal counts towards the FDR alone, as it does in the plain power.
    """
    weights, sizes = _weights(len(found)), np.arange(found.shape[1])
    fdr = (sizes - weights @ found) / np.maximum(sizes, 1)
    with_signals = np.maximum(weights @ (signals > 0), 1e-300)
    power = weights @ (found / np.maximum(signals, 1)[:, None]) / with_signals[:, None]
    rows = np.arange(len(weights))
    last = sizes[-1] - np.argmax(fdr[:, ::-1] <= alpha + 1e-12, axis=1)
    below, above = (rows, last), (rows, np.minimum(last + 1, sizes[-1]))
    step = fdr[above] - fdr[below]
    chance = np.divide(alpha - fdr[below], step, out=np.zeros(len(rows)), where=step > 0)
    return np.asarray(power[below] + chance * (power[above] - power[below]))


@lru_cache(maxsize=1)
def _weights(count: int) -> Array:
    resamples = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    return np.vstack([np.ones(count), resamples]) / count
