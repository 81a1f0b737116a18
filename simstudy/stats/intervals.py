"""Estimates and standard errors by double selection."""

import numpy as np
from scipy import sparse

from simstudy.stats.sample import Array, Sample, as_variances


def double_selection(sample: Sample, coef: Array, gamma: sparse.csr_array) -> tuple[Array, Array]:
    """Corrected least squares on {j} ∪ support(β̂) ∪ support(γ̂_j), with a sandwich variance."""
    from simstudy.stats.kernels.subsets import fit_subsets

    # Ordered by size, so that a floored pivot does not depend on the order of the columns.
    support = np.argsort(-np.abs(coef))[: np.count_nonzero(coef)]
    rows = np.repeat(np.arange(sample.p), np.diff(gamma.indptr))
    neighbours = gamma.indices[np.lexsort((-np.abs(gamma.data), rows))]
    out = np.empty((3, sample.p))
    fit_subsets(
        sample.columns,
        sample.y,
        sample.rho,
        np.ascontiguousarray(as_variances(sample.error)),
        np.ascontiguousarray(sample.error) if sample.error.ndim == 2 else np.empty((0, 0)),
        support,
        sample.columns @ sample.columns[support].T / sample.n,
        gamma.indptr.astype(np.int64),
        neighbours.astype(np.int64),
        out,
    )
    estimate, variance, size = out
    # The jackknife's (HC3) inflation, with every leverage taken at its mean. A column
    # chosen for fitting y absorbs more noise than a fixed one, so it counts one and a half times.
    freedom = np.maximum(sample.effective_n - size - len(support) / 2 - 1, 1)
    return estimate, np.sqrt(np.maximum(variance, 0) * sample.effective_n) / freedom
