"""Models of Σ_w. A part returns a p × p matrix, or the variances if the errors are independent."""

import numpy as np

from simstudy.arrays import Array
from simstudy.scenarios.designs import toeplitz


def equal(p: int, error_sd: float) -> Array:
    return np.full(p, error_sd**2)


def unequal(p: int, error_sd: float) -> Array:
    """SDs cycle through 0, 0.4, 0.8, 1.2 and 1.6 times `error_sd`."""
    return np.asarray((0.4 * (np.arange(p) % 5) * error_sd) ** 2)


def correlated(p: int, error_sd: float, error_rho: float) -> Array:
    return error_sd**2 * toeplitz(p, error_rho).covariance()


def partial(p: int, error_sd: float, noisy_share: float) -> Array:
    """A share of the columns, evenly spread, has error; the rest are exact."""
    count = round(p * noisy_share)
    variances = np.zeros(p)
    variances[np.arange(count) * p // max(count, 1)] = error_sd**2
    return variances
