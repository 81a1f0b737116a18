"""Rows that come in clusters, whose noise is alike within each."""

import numpy as np
from scipy import sparse

from simstudy.arrays import Array

MOST_LEVERAGE = 0.99


class Clusters:
    def __init__(self, codes: Array) -> None:
        self.codes, rows = codes, np.arange(len(codes))
        self.members = sparse.csr_array((np.ones(len(codes)), (codes, rows)))  # clusters × rows

    def sums(self, values: Array) -> Array:
        """Over the last axis."""
        return np.asarray((self.members @ values.T).T)

    def variances(
        self, sums: Array, squares: float, weights: Array, nuisance: Array
    ) -> tuple[float, float]:
        """Of a row's own noise and of its cluster's, by their moments.

        Residuals on the orthonormal `nuisance`, in rows that were multiplied by `weights`, have
        that sum of `squares`. `sums` has the mean square of each cluster's weighted sum of them.
        """
        sizes, absorbed = self.sums(weights**2), self.sums(nuisance.T * weights).T
        lost = np.vecdot(absorbed, absorbed)
        left = sizes - lost
        shared = sizes * (sizes - 2 * lost) + np.vecdot(
            absorbed @ (absorbed.T @ absorbed), absorbed
        )
        rows = len(weights) - nuisance.shape[1]
        expected = np.array([[rows, left.sum()], [(left / sizes).sum(), (shared / sizes).sum()]])
        if np.linalg.det(expected) < 1e-6 * rows:  # single rows, or all absorbed by covariates
            return squares / rows, 0.0
        common = max(np.linalg.solve(expected, [squares, (sums / sizes).sum()])[1], 0.0)
        return max(squares - common * left.sum(), 0.0) / rows, float(common)


def sandwich(
    terms: Array, rooted: Array, basis: Array, clusters: Clusters | None
) -> tuple[Array, Array]:
    """The variance of each row's sum of `terms`, and one over its degrees of freedom.

    `rooted` has each sum's instrument times the root of the curvatures, and the orthonormal `basis`
    has what else was fitted, likewise. A fit draws its own rows' terms towards 0, which HC2 undoes
    by their leverage. A cluster's leverage is taken along the instrument.
    The degrees of freedom are Satterthwaite's.
    """
    squares = np.square(rooted)
    if clusters is None:
        others = np.vecdot(basis, basis)
    else:
        terms, squares = clusters.sums(terms), clusters.sums(squares)
        along = sum(np.square(clusters.sums(rooted * column)) for column in basis.T)
        others = along / np.maximum(squares, 1e-300)
    shares = squares / np.maximum(squares.sum(axis=1, keepdims=True), 1e-300)
    spreads = np.vecdot(terms, terms / (1 - np.minimum(shares + others, MOST_LEVERAGE)))
    inverse_dfs = np.vecdot(shares, shares)
    return spreads, inverse_dfs / np.maximum(1 - inverse_dfs, inverse_dfs + 1e-300)
