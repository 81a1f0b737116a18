"""The statistic of Liu, Katsevich, Janson and Ramdas' distilled randomisation test, d0CRT."""

import numpy as np
from scipy import linalg

from simstudy.arrays import Array


def whitener(covariance: Array) -> Array:
    """From a centred Gaussian row to each value's residual given the others, in its own SDs."""
    scale = np.sqrt(np.diag(covariance))
    values, vectors = linalg.eigh(covariance / np.outer(scale, scale))
    if values[0] < 1e-10:
        raise ValueError("the CRT needs a positive definite covariance, and this one is singular")
    precision = (vectors / values) @ vectors.T
    return np.asarray(precision / np.sqrt(np.diag(precision)) / scale[:, None])


def distilled_z(whitened: Array, residual: Array) -> Array:
    """Exactly N(0, 1) for a null column, if `residual` is centred and was made without it."""
    return np.asarray(residual @ whitened / np.linalg.norm(residual))
