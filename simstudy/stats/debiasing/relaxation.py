"""Undoing the shrinkage of node-wise regressions."""

import numpy as np
from scipy import sparse

from simstudy.stats.sample import MIN_RELIABILITY, Sample


def relax(sample: Sample, gamma: sparse.csr_array) -> sparse.csr_array:
    """Scale each row γ_j up by its corrected least-squares factor, S_j'γ_j / γ_j'Sγ_j."""
    fitted = gamma @ sample.columns
    observed = np.einsum("ji,ji->j", fitted, fitted) / sample.n
    covariance = np.einsum("ji,ji->j", fitted, sample.columns) / sample.n
    if sample.error.ndim == 1:
        noise = gamma**2 @ sample.error
    else:
        spill = gamma @ sample.error
        noise, covariance = (gamma * spill).sum(axis=1), covariance - np.diag(spill)
    variance = np.maximum(observed - noise, MIN_RELIABILITY * observed)
    factors = np.divide(covariance, variance, out=np.ones(sample.p), where=variance > 0)
    return sparse.csr_array(gamma * np.maximum(factors, 1)[:, None])
