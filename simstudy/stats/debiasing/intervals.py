"""Estimates and standard errors by double selection."""

import numpy as np
from scipy import sparse

from simstudy.stats.sample import Array, Sample, as_variances


def double_selection(
    sample: Sample, support: Array, neighbours: sparse.csr_array
) -> tuple[Array, Array]:
    """Corrected least squares on j, `support` and j's `neighbours`, with a sandwich variance."""
    from simstudy.stats.kernels.subsets import fit_subsets

    out = np.empty((4, sample.p))
    fit_subsets(
        sample.columns,
        sample.y,
        sample.rho,
        np.ascontiguousarray(as_variances(sample.error)),
        np.ascontiguousarray(sample.error) if sample.error.ndim == 2 else np.empty((0, 0)),
        support,
        sample.columns @ sample.columns[support].T / sample.n,
        neighbours.indptr.astype(np.int64),
        neighbours.indices.astype(np.int64),
        out,
    )
    estimate, variance, size, sensitivity = out
    # The jackknife's (HC3) inflation, with every leverage taken at its mean. A column
    # chosen for fitting y absorbs more noise than a fixed one, so it counts one and a half times.
    freedom = np.maximum(sample.effective_n - size - len(support) / 2 - 1, 1)
    sampling = np.maximum(variance, 0) * sample.effective_n / freedom**2
    return estimate, np.sqrt(sampling + sample.error_uncertainty * sensitivity)
