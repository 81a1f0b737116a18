"""Estimates over replicates, each with its Monte Carlo standard error."""

import numpy as np
from scipy import special

from simstudy.arrays import Array

NOTHING = (np.nan, np.nan)


def mean(values: Array) -> tuple[float, float]:
    """NaN entries are replicates in which the quantity is undefined, such as power with s0 = 0."""
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return (float(values[0]), np.nan) if len(values) else NOTHING
    return float(values.mean()), float(values.std(ddof=1) / np.sqrt(len(values)))


def proportion(events: Array) -> tuple[float, float]:
    events = events[~np.isnan(events)]
    if not len(events):
        return NOTHING
    share = float(np.mean(events))
    return share, float(np.sqrt(share * (1 - share) / len(events))) if len(events) > 1 else np.nan


def normal_spread(values: Array) -> tuple[float, float]:
    """For values whose mean is the standard deviation of normal estimates."""
    spread, count = mean(values)[0], np.count_nonzero(~np.isnan(values))
    return spread, spread / np.sqrt(2 * (count - 1)) if count > 1 else np.nan


def linearised_root(values: Array) -> Array:
    """Values whose mean is the root of these ones' mean, and whose spread gives its error.

    This is the delta method, in a form that paired differences can use too.
    """
    root = np.sqrt(mean(values)[0])
    return np.asarray((root + values / root) / 2) if root else values


def quantile(values: Array, level: float) -> tuple[float, float]:
    """The standard error is Maritz and Jarrett's: the bootstrap's, in closed form."""
    values = np.sort(values[~np.isnan(values)])
    count = len(values)
    if count < 2:
        return (float(values[0]), np.nan) if count else NOTHING
    rank = min(max(round(level * count), 1), count)
    weights = np.diff(special.betainc(rank, count - rank + 1, np.arange(count + 1) / count))
    spread = np.sqrt(weights @ (values - weights @ values) ** 2)
    return float(np.quantile(values, level)), float(spread)


def median(values: Array) -> tuple[float, float]:
    return quantile(values, 0.5)
