"""What is observed of X. A part returns Z, and perhaps what methods are told of its error."""

from typing import Any

import numpy as np

from simstudy.arrays import Array
from simstudy.model.covariance import Covariance


def additive(X: Array, errors: Array) -> Array:
    return X + errors


def multiplicative(X: Array, error_cov: Array, rng: np.random.Generator) -> dict[str, Any]:
    """Datta and Zou's: each entry is multiplied by exp(N(0, σ_w²)), whose mean is not 1."""
    variances = _independent(error_cov, "multiplicative errors")
    return {"Z": X * rng.lognormal(0, np.sqrt(variances), X.shape), "log_variances": variances}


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


def miscalibrated(X: Array, errors: Array, error_slope: float, validated: int) -> dict[str, Any]:
    """Z = 1 + `error_slope`·X + W, of which methods know only what the first rows show."""
    return {"Z": 1 + error_slope * X + errors, "validation": _first(X, validated)}


def misclassified(
    X: Array, sensitivity: float, specificity: float, validated: int, rng: np.random.Generator
) -> dict[str, Any]:
    """Methods are told the two rates, unless some rows are `validated`."""
    low, high = X.min(axis=0), X.max(axis=0)
    if not ((low == X) | (high == X)).all():
        raise ValueError("only two-valued columns can be misclassified; set design=two_valued")
    is_right = rng.random(X.shape) < np.where(high == X, sensitivity, specificity)
    Z = np.where(is_right, X, low + high - X)
    if validated:
        return {"Z": Z, "validation": _first(X, validated)}
    return {"Z": Z, "misclassification": (sensitivity, specificity)}


def _first(X: Array, rows: int) -> Array:
    if not rows:
        raise ValueError("this error can be learnt only from a validation subset; set `validated`")
    return np.where(np.arange(len(X))[:, None] < rows, X, np.nan)


def _scaled(X: Array, errors: Array, error_cov: Array, factors: Array) -> dict[str, Any]:
    variances = _independent(error_cov, "errors that differ by row")
    return {"Z": X + errors * np.sqrt(factors), "error_variances": factors * variances}


def _independent(error_cov: Array, what: str) -> Array:
    if not Covariance.of(error_cov).is_diagonal:
        raise ValueError(f"{what} must be independent between columns")
    return error_cov
