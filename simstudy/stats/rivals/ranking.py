"""Rankings of all columns, from fits that leave most of them at zero."""

import numpy as np
from scipy import special

from simstudy.stats.sample import Array, Sample


def sparse_scores(coef: Array, slopes: Array) -> Array:
    """A selected column's size; for any other, minus how far its slope is from letting it in.

    Sizes separate signals from nulls far better than the order of entry into a path does.
    """
    pulls = np.abs(slopes)
    return np.where(coef != 0, np.abs(coef), pulls - pulls.max())


def blind_slopes(sample: Sample, cases: Array | None, coef: Array) -> Array:
    """Those of the likelihood at a Lasso fit: logistic, if there are `cases`."""
    from scipy.optimize import brentq

    residual = sample.residual(coef)
    if cases is not None:
        index = sample.y_scale * coef @ sample.columns
        ends = special.logit(cases.mean()) - np.array([index.max() + 1, index.min() - 1])
        shift = brentq(lambda a: special.expit(index + a).mean() - cases.mean(), *ends)
        residual = (cases - special.expit(index + shift)) / sample.y_scale
    return np.asarray(sample.columns @ residual / sample.n)


def untied(scores: Array, finer: Array) -> Array:
    """`scores`, with ties put in the order of `finer` and no other order changed."""
    gap = np.diff(np.unique(scores)).min(initial=1.0)
    return np.asarray(scores + gap / 4 * finer / (np.abs(finer).max() or 1))
