"""Rankings of all columns, from fits that leave most of them at zero."""

import numpy as np

from simstudy.arrays import Array
from simstudy.model.outcomes import Outcome
from simstudy.stats.sample import Sample


def sparse_scores(coef: Array, slopes: Array) -> Array:
    """A selected column's size; for any other, minus how far its slope is from letting it in.

    Sizes separate signals from nulls far better than the order of entry into a path does.
    """
    pulls = np.abs(slopes)
    return np.where(coef != 0, np.abs(coef), pulls - pulls.max())


def blind_scores(sample: Sample, outcome: Outcome, coef: Array) -> Array:
    """Each row's, at a Lasso fit. For a continuous outcome they are the residuals."""
    index = outcome.adjusted(sample.y_scale * coef @ sample.columns, sample.nuisance)
    return outcome.derivatives(index)[0] / sample.y_scale


def blind_slopes(sample: Sample, outcome: Outcome, coef: Array) -> Array:
    return np.asarray(sample.columns @ blind_scores(sample, outcome, coef) / sample.n)


def untied(scores: Array, finer: Array) -> Array:
    """`scores`, with ties put in the order of `finer` and no other order changed."""
    gap = np.diff(np.unique(scores)).min(initial=1.0)
    return np.asarray(scores + gap / 4 * finer / (np.abs(finer).max() or 1))
