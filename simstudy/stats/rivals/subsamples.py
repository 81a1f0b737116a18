"""Some of a sample's rows as a sample of their own, and the Lasso on them."""

from dataclasses import replace

import numpy as np

from simstudy.stats import lasso
from simstudy.stats.sample import Array, Sample


def rows_of(sample: Sample, rows: Array, trained_on: Array | None = None) -> Sample:
    """On the whole sample's scale, with the error that these rows have.

    They are centred on their own means or, if held out, on those of the rows `trained_on`. On the
    whole sample's centre, one part's mean would give away the other's.
    """
    centre = rows if trained_on is None else trained_on
    means = sample.columns @ np.bincount(centre, minlength=sample.n) / len(centre)
    error = sample.error * sample.n / (sample.n - 1)
    if sample.error_spread is not None:
        excess = sample.error_spread[:, rows].mean(axis=1)
        error = error + (excess if error.ndim == 1 else np.diag(excess))
    return replace(
        sample,
        columns=sample.columns.take(rows, axis=1) - means[:, None],
        y=sample.y[rows] - sample.y[centre].mean(),
        error=error * (1 + (-1 if trained_on is None else 1) / len(centre)),
        error_spread=None,
        nuisance=np.empty((len(rows), 0)),
    )


def halves(sample: Sample, rng: np.random.Generator) -> tuple[Sample, Sample]:
    first, second = np.array_split(rng.permutation(sample.n), 2)
    return rows_of(sample, first), rows_of(sample, second)


def blind_fit(part: Sample, penalty: float) -> Array:
    """The Lasso that ignores the error. With no floor on its objective, it cannot diverge."""
    fits = lasso.path(part.observed_gram, part.rho, np.array([penalty]), np.inf)
    return next(fits, np.zeros(part.p))
