"""Some of a sample's rows as a sample of their own, and the Lasso on them."""

from dataclasses import replace

import numpy as np

from simstudy.arrays import Array
from simstudy.model.outcomes import Outcome
from simstudy.stats import lasso
from simstudy.stats.likelihood_lasso import likelihood_path
from simstudy.stats.sample import Sample


def rows_of(sample: Sample, rows: Array, trained_on: Array | None = None) -> Sample:
    """On the whole sample's scale, with the error that these rows have.

    They are centred on their own means or, if held out, on those of the rows `trained_on`. On the
    whole sample's centre, one part's mean would give away the other's.
    """
    centre = rows if trained_on is None else trained_on
    means = sample.columns @ np.bincount(centre, minlength=sample.n) / len(centre)
    error = sample.error * (sample.n / (sample.n - 1))
    if sample.error_spread is not None:
        error = error.plus(sample.error_spread[:, rows].mean(axis=1))
    return replace(
        sample,
        columns=sample.columns.take(rows, axis=1) - means[:, None],
        y=sample.y[rows] - sample.y[centre].mean(),
        error=error * (1 + (-1 if trained_on is None else 1) / len(centre)),
        error_spread=None,
        nuisance=np.empty((len(rows), 0)),
    )


def halves(sample: Sample, rng: np.random.Generator) -> list[Array]:
    return np.array_split(rng.permutation(sample.n), 2)


def blind_fit_to_rows(sample: Sample, outcome: Outcome, rows: Array, penalty: float) -> Array:
    if outcome.is_linear:
        return lasso.on_rows(sample, rows, penalty)
    part = sample.columns[:, rows], outcome.rows(rows), sample.nuisance[rows]
    fits = likelihood_path(*part, np.array([penalty * sample.y_scale]))
    return next((coef / sample.y_scale for _, coef in fits), np.zeros(sample.p))
