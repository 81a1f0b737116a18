"""Multiplicative error and missing values, as additive errors whose variance differs by value.

Each gives columns whose Gram matrix, less a Σ_w, is unbiased for Σ. That is all CoCoLasso needs.
"""

import numpy as np

from simstudy.stats.sample import Array, Sample, as_matrix, as_variances


def multiplicative(Z: Array, log_variances: Array) -> tuple[Array, Array]:
    """For Z = X ∘ M with normal log M: E[M], and an unbiased variance for each entry of Z − X·E[M].

    Subtracting their means from Z'Z/n, and dividing by E[M], gives Datta and Zou's surrogate.
    """
    return np.exp(log_variances / 2), np.square(Z) * -np.expm1(-log_variances)


def mean_filled(Z: Array) -> Array:
    holes = np.isnan(Z)
    if (counts := len(Z) - holes.sum(axis=0)).min() < 2:
        raise ValueError(f"column {counts.argmin()} has fewer than two values")
    return np.where(holes, np.nanmean(Z, axis=0), Z)


def pairwise(
    Z: Array, y: Array, error_cov: Array, covariates: Array | None, variances: Array | None
) -> Sample:
    """A sample whose S and ρ average each product over the rows in which it was seen.

    Its columns are 0 in the holes and scaled up elsewhere, which acts as a further error.
    `variances` has the measurement error of each value, if that is not one for a whole column.
    """
    seen, n = ~np.isnan(Z), len(Z)
    nuisance = np.ones((n, 1)) if covariates is None else np.column_stack([np.ones(n), covariates])
    centred = np.zeros(Z.shape)
    for j, rows in enumerate(seen.T):
        coef = np.linalg.lstsq(nuisance[rows], Z[rows, j])[0]
        centred[rows, j] = Z[rows, j] - nuisance[rows] @ coef

    together = seen.T.astype(float) @ seen
    shares = np.diag(together) / n
    raised, products = centred / shares, centred.T @ centred
    surplus = products * (1 / np.outer(shares, shares) / n - 1 / np.maximum(together, 1))
    error = surplus * (n / (n - nuisance.shape[1])) + as_matrix(error_cov)
    measured = as_variances(error_cov) if variances is None else variances
    by_value = np.square(raised) * (1 - shares) + np.where(seen, measured, 0) / shares
    return Sample.standardise(raised, y, error, covariates, by_value)
