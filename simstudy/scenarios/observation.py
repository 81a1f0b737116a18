"""What is observed of X: an outcome part returns y, and a corruption part Z."""

from typing import Any

import numpy as np
from scipy import special

from simstudy.arrays import Array


def linear(X: Array, beta: Array, noise: Array) -> Array:
    return X @ beta + noise


def logistic(X: Array, beta: Array, prevalence: float, rng: np.random.Generator) -> Array:
    """The intercept makes the mean chance over these rows `prevalence`."""
    from scipy.optimize import brentq

    index = X @ beta
    ends = special.logit(prevalence) - np.array([index.max() + 1, index.min() - 1])
    intercept = brentq(lambda shift: special.expit(index + shift).mean() - prevalence, *ends)
    return np.asarray(rng.random(len(X)) < special.expit(index + intercept), float)


def additive(X: Array, errors: Array) -> Array:
    return X + errors


def multiplicative(X: Array, error_cov: Array, rng: np.random.Generator) -> dict[str, Any]:
    """Datta and Zou's: each entry is multiplied by exp(N(0, σ_w²)), whose mean is not 1."""
    if error_cov.ndim == 2:
        raise ValueError("multiplicative errors must be independent between columns")
    return {"Z": X * rng.lognormal(0, np.sqrt(error_cov), X.shape), "log_variances": error_cov}


def averaged(
    X: Array, errors: Array, error_cov: Array, most_repeats: int, rng: np.random.Generator
) -> dict[str, Any]:
    """Each row is the mean of 1 to `most_repeats` measurements."""
    return _scaled(X, errors, error_cov, 1 / rng.integers(1, most_repeats + 1, (len(X), 1)))


def uneven(
    X: Array, errors: Array, error_cov: Array, unevenness: float, rng: np.random.Generator
) -> dict[str, Any]:
    """Each value's error SD is lognormal, with `unevenness` the SD of its logarithm."""
    return _scaled(X, errors, error_cov, rng.lognormal(-2 * unevenness**2, 2 * unevenness, X.shape))


def _scaled(X: Array, errors: Array, error_cov: Array, factors: Array) -> dict[str, Any]:
    if error_cov.ndim == 2:
        raise ValueError("errors that differ by row must be independent between columns")
    return {"Z": X + errors * np.sqrt(factors), "error_variances": factors * error_cov}
