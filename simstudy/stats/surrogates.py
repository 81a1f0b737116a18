"""Missing values as an additive error whose variance differs by value.

That gives columns whose Gram matrix, less a Σ_w, is unbiased for Σ, which is all CoCoLasso needs.
"""

import numpy as np

from simstudy.arrays import Array
from simstudy.model.covariance import Covariance
from simstudy.stats.sample import Sample


def pairwise(
    Z: Array, y: Array, error_cov: Covariance, covariates: Array | None, variances: Array | None
) -> Sample:
    """A sample whose S and ρ average each product over the rows in which it was seen.

    Its columns are 0 for a missing value and scaled up elsewhere, which acts as a further error.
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
    error = surplus * (n / (n - nuisance.shape[1])) + error_cov.matrix
    measured = error_cov.variances if variances is None else variances
    by_value = np.square(raised) * (1 - shares) + np.where(seen, measured, 0) / shares
    return Sample.standardise(raised, y, error, covariates, by_value)
