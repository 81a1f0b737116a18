"""The statistic of Liu, Katsevich, Janson and Ramdas' distilled randomisation test, d0CRT."""

import numpy as np
from scipy import linalg

from simstudy.arrays import Array
from simstudy.stats.crossval import cross_validate
from simstudy.stats.sample import Sample


def whitener(covariance: Array) -> Array:
    """From a centred Gaussian row to each value's residual given the others, in its own SDs."""
    scale = np.sqrt(np.diag(covariance))
    values, vectors = linalg.eigh(covariance / np.outer(scale, scale))
    if values[0] < 1e-10:
        raise ValueError("the CRT needs a positive definite covariance, and this one is singular")
    precision = (vectors / values) @ vectors.T
    return np.asarray(precision / np.sqrt(np.diag(precision)) / scale[:, None])


def lasso_whitened(column: Array, others: Array, rng: np.random.Generator, folds: int) -> Array:
    """The same for one column where the covariance is unknown, by its Lasso on the others."""
    sample = Sample.standardise(others, column, np.zeros(others.shape[1]))
    if not sample.p:
        return sample.y
    residual = sample.residual(cross_validate(sample, sample.observed_gram, rng, folds).coef)
    return np.asarray(residual / residual.std())


def distilled_z(whitened: Array, residual: Array) -> Array:
    """Exactly N(0, 1) for a null column, if `residual` is centred and was made without it."""
    return np.asarray(residual @ whitened / np.linalg.norm(residual))
