"""Splitting a symmetric matrix into K − N, both PSD, for less than a whole eigendecomposition.

All products use SciPy's BLAS: alternating with NumPy's makes two thread pools fight.
"""

import numpy as np
from scipy import linalg

from simstudy.stats.sample import Array


class Split:
    """Eigenvectors stay in the tridiagonal basis until asked for, so half are never formed."""

    def __init__(self, matrix: Array) -> None:
        tridiagonalise, solve, self._rotate = linalg.get_lapack_funcs(
            ("sytrd", "stevd", "ormqr"), (matrix,)
        )
        self._work = 64 * len(matrix) + 4160  # enough for LAPACK's blocked code
        reflectors, diagonal, off, self._tau, _ = tridiagonalise(matrix.T, 1, self._work)
        self._reflectors = reflectors[1:, :-1]
        self._values, self._vectors, failed = solve(diagonal, off)
        if failed:
            raise np.linalg.LinAlgError("an eigendecomposition did not converge")
        self._negatives = int(np.searchsorted(self._values, 0))

    def factor(self, positive: bool) -> Array:
        """B with BB' = K if `positive`, else N."""
        side = slice(self._negatives, None) if positive else slice(self._negatives)
        vectors = self._vectors[:, side] * np.sqrt(np.abs(self._values[side]))
        if vectors.size:
            vectors[1:] = self._rotate(
                "L", "N", self._reflectors, self._tau, vectors[1:], self._work
            )[0]
        return np.asarray(vectors)

    def negative_part(self, matrix: Array) -> Array:
        """N, from whichever side has fewer eigenvectors. `matrix` is the one that was split."""
        if self._negatives > 0.6 * len(matrix):
            return np.asarray(outer(self.factor(positive=True)) - matrix)
        return outer(self.factor(positive=False))


def outer(factor: Array) -> Array:
    """BB', exactly symmetric."""
    if not factor.size:
        return np.zeros((len(factor), len(factor)), factor.dtype)
    half = linalg.get_blas_funcs("syrk", (factor,))(1.0, factor)
    product = np.add(half, half.T, order="C")
    np.fill_diagonal(product, half.diagonal())
    return product
