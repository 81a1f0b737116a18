"""Some of a sample's rows as a sample of their own, and the Lasso on them."""

from dataclasses import replace

import numpy as np

from simstudy.stats import lasso
from simstudy.stats.sample import Array, Sample


def rows_of(sample: Sample, rows: Array) -> Sample:
    """On the whole sample's centre and scale, with the error that these rows have."""
    error = sample.error
    if sample.error_spread is not None:
        excess = sample.error_spread[:, rows].mean(axis=1)
        error = error + (excess if error.ndim == 1 else np.diag(excess))
    return replace(
        sample,
        columns=sample.columns.take(rows, axis=1),
        y=sample.y[rows],
        error=error,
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
