"""The type of a NumPy array, and small things that all layers do to one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def single(values: Array) -> Array:
    """A copy in single precision, whose products are twice as quick."""
    return values.astype(np.float32)


def frozen(array: Array) -> Array:
    """Make `array` read-only, because several methods share it."""
    array.flags.writeable = False
    return array


def mean_filled(values: Array) -> Array:
    """With its column's mean for each missing value."""
    if not (missing := np.isnan(values)).any():
        return values
    if (counts := len(values) - missing.sum(axis=0)).min() < 2:
        raise ValueError(f"column {counts.argmin()} has fewer than two values")
    return np.where(missing, np.nanmean(values, axis=0), values)
