"""Data splitting with mirror statistics (Dai, Lin, Xing and Liu), for one split or many."""

import numpy as np
from scipy import linalg

from simstudy.arrays import Array
from simstudy.stats import lasso
from simstudy.stats.rivals.subsamples import halves
from simstudy.stats.sample import Sample
from simstudy.stats.thresholds import knockoff_q_values

# Least squares on the second half takes at most this many columns a row, the largest first.
MOST_SCREENED = 2 / 3
# No combination of screened columns is inflated by more than the inverse of this.
LEAST_RELIABILITY = 0.3
RIDGE = 1e-8  # for columns that are equal or zero within a half


def mirror_statistics(sample: Sample, penalty: float, rng: np.random.Generator) -> Array:
    """The Lasso on one half, and least squares on the other, corrected for any error in `sample`.

    A null's second estimate is as likely to have either sign, if the first half misses no signal.
    """
    first, second = halves(sample, rng)
    coef, n = lasso.on_rows(sample, first, penalty), len(second)
    count = min(int(np.count_nonzero(coef)), int(MOST_SCREENED * n))
    screened = np.argsort(-np.abs(coef))[:count]
    columns, ridge = sample.columns[screened][:, second], RIDGE * np.eye(count)
    columns -= columns.mean(axis=1, keepdims=True)
    refit = np.linalg.solve(columns @ columns.T / n + ridge, columns @ sample.y[second] / n)
    if count and sample.error.any():
        # From all rows: y plays no part, and half of them give far less power.
        observed = sample.observed_gram[np.ix_(screened, screened)] + ridge
        refit = disattenuated(refit, observed, sample.error.among(screened).matrix)
    mirrors = np.zeros(sample.p)
    mirrors[screened] = np.sign(coef[screened] * refit) * (np.abs(coef[screened]) + np.abs(refit))
    return mirrors


def disattenuated(coef: Array, observed: Array, error: Array) -> Array:
    """(C − Σ_w)⁻¹C · coef, where C is the `observed` covariance, with reliabilities floored."""
    shares, vectors = linalg.eigh(error, observed)
    reliability = np.maximum(1 - shares, LEAST_RELIABILITY)
    return np.asarray(vectors @ (vectors.T @ observed @ coef / reliability))


def select(mirrors: Array, alpha: float, offset: float) -> Array:
    """`mirrors` has a row for each split. Several splits are joined by their inclusion rates."""
    levels = [knockoff_q_values(row, offset) for row in mirrors]
    chosen = np.array(levels) <= alpha
    if len(chosen) == 1:
        return np.array(chosen[0])
    rates = (chosen / np.maximum(chosen.sum(axis=1, keepdims=True), 1)).mean(axis=0)
    order, kept = np.lexsort((mirrors.mean(axis=0), rates)), np.empty(len(rates), bool)
    kept[order] = np.cumsum(rates[order]) > alpha * (1 + 1e-9)  # sums often equal α exactly
    return kept
