"""Estimating Σ_w from repeat measurements."""

import numpy as np

from simstudy.stats.sample import Array
from simstudy.stats.unprojected import WIDE_P


def estimate_error_cov(repeats: Array, subjects: Array) -> tuple[Array, int]:
    """The pooled within-subject covariance, and its degrees of freedom.

    Repeats are usually fewer than columns, so the correlations shrink towards zero by the share
    of their size that sampling noise explains. Beyond WIDE_P columns only variances are returned.
    """
    _, group, counts = np.unique(subjects, return_inverse=True, return_counts=True)
    freedom = len(repeats) - len(counts)
    if freedom < 2:
        raise ValueError(
            f"the repeats give {freedom} degrees of freedom and at least 2 are needed: "
            "measure a subject or sample more than once"
        )
    sums = np.zeros((len(counts), repeats.shape[1]))
    np.add.at(sums, group, repeats)
    deviations = repeats - (sums / counts[:, None])[group]
    variances = np.square(deviations).sum(axis=0) / freedom
    noisy = variances > 1e-24 * np.square(repeats).mean(axis=0)
    variances[~noisy] = 0.0
    if len(variances) > WIDE_P or noisy.sum() < 2:
        return variances, freedom

    sd = np.sqrt(variances)
    unit = np.divide(deviations, sd, out=np.zeros_like(deviations), where=noisy)
    correlation = unit.T @ unit / freedom
    squares = np.square(correlation[np.ix_(noisy, noisy)][np.triu_indices(noisy.sum(), 1)])
    # Independent Gaussian errors have E[r²] = 1/freedom, and need no covariances at all.
    kept = 1 - 1 / max(freedom * squares.mean(), 1.0)
    if kept == 0:
        return variances, freedom
    covariance = kept * correlation * np.outer(sd, sd)
    np.fill_diagonal(covariance, variances)
    return covariance, freedom
