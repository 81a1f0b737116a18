"""Stability selection with complementary pairs, and Shah and Samworth's r-concave bound."""

import numpy as np

from simstudy.arrays import Array

OFFSET_RANGE = (1e-5, 1e5)  # from a law that is all but a point mass to one that is all but flat
HALVINGS = 25


def concave_tails(mean: float, count: int, r: float) -> Array:
    """Entry i is the largest P(X ≥ i) of an r-concave X on 0, ..., count with E X ≤ mean · count.

    The extreme laws are proportional to (a + i)^(1/r), and cut off where they reach that mean.
    """
    values, centre = np.arange(count + 1), mean * count
    weights = (1 + values / _offsets(values, centre, r)[:, None]) ** (1 / r)
    moments = weights * (values - centre)
    unspent = moments - moments.cumsum(axis=1)
    above = values > centre
    weights[:, above] = np.clip(unspent[:, above] / (values[above] - centre), 0, weights[:, above])
    tails = weights[:, ::-1].cumsum(axis=1)[:, ::-1]
    # Up to twice the mean, a law that rises can do worse than these, and no bound is claimed.
    return np.where(values <= np.ceil(2 * centre), 1.0, (tails / tails[:, :1]).max(axis=0))


def _offsets(values: Array, centre: float, r: float) -> Array:
    """The a at which the cut falls on each whole number, and three between each two of those."""
    low, high = (np.full(len(values), np.log(end)) for end in OFFSET_RANGE)
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        weights = np.tril((1 + values / np.exp(middle)[:, None]) ** (1 / r))
        too_flat = weights @ (values - centre) > 0
        low, high = np.where(too_flat, low, middle), np.where(too_flat, middle, high)
    return np.exp(np.interp(np.arange(0, len(values), 0.25), values, low))


def false_selection_bounds(share: float, pairs: int) -> Array:
    """Entry i bounds the chance that a null is in i or more of the 2 · pairs fits.

    A fit selects `share` of all columns on average, and a null no more often than that.
    """
    both = concave_tails(share**2, pairs, -1 / 2)
    return np.minimum(np.append(np.ones(pairs), both), concave_tails(share, 2 * pairs, -1 / 4))


def stability_q_values(counts: Array, pairs: int) -> Array:
    """The least ratio, of the bound on false selections to all selections, that keeps a column."""
    p = len(counts)
    false = p * false_selection_bounds(counts.mean() / (2 * pairs), pairs)
    false[: pairs + 1] = np.inf  # with no signal, the bound fails at thresholds up to a half
    kept = np.bincount(counts, minlength=2 * pairs + 1)[::-1].cumsum()[::-1]
    return np.asarray(np.minimum.accumulate(false / np.maximum(kept, 1))[counts].clip(max=1))
