"""Columns that are probable only if signals are few, and the columns that they resemble."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from simstudy.methods.protocol import Fit
from simstudy.stats.forward import threshold
from simstudy.stats.sample import Sample

LEAST_CORRELATION = 0.1  # that of a total with each of a hundred parts


def lookalikes(
    fit: Fit, alpha: float, sample: Sample, names: pd.Index
) -> dict[Hashable, list[Hashable]]:
    """The most probable first, each with the columns most like it first.

    Were the prior right, a q-value would average 1 − probability down to its column, and so be
    less than that column's own.
    """
    chances, levels = fit.probabilities, fit.levels()
    if chances is None or levels is None or fit.expected_false is None:
        return {}
    disputed = np.flatnonzero((chances > 0.5) & (levels > np.maximum(alpha, 1 - chances)))
    disputed = np.setdiff1d(disputed, sample.kept)
    found, least = {}, max(LEAST_CORRELATION, threshold(sample))
    for j in disputed[np.argsort(-chances[disputed], kind="stable")]:
        likeness = np.abs(sample.columns @ sample.columns[j]) / sample.n
        alike = np.setdiff1d(np.flatnonzero(likeness > least), j)
        if alike.size:
            found[names[j]] = list(names[alike[np.argsort(-likeness[alike])]])
    return found
