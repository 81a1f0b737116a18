"""Splitting a symmetric matrix into K − N, both PSD: exactly, or from a nearby one's split.

All products use SciPy's BLAS: alternating with NumPy's makes two thread pools fight.
"""

from functools import cached_property

import numpy as np
from scipy import linalg

from simstudy.arrays import Array


class Split:
    def __init__(self, matrix: Array) -> None:
        decompose = linalg.get_lapack_funcs("syevd", (matrix,))
        size = len(matrix)
        # LAPACK's least workspace would leave no room for its blocked code.
        work = 2 * size**2 + 70 * size + 4160
        self._values, self._vectors, failed = decompose(matrix.T, lower=1, lwork=work)
        if failed:
            raise np.linalg.LinAlgError("an eigendecomposition did not converge")
        negatives = int(np.searchsorted(self._values, 0))
        self._sides = {False: slice(negatives), True: slice(negatives, None)}
        self._fewer_positive = 2 * negatives > size

    def factor(self, positive: bool) -> Array:
        """B with BB' = K if `positive`, else N."""
        side = self._sides[positive]
        return np.asarray(self._vectors[:, side] * np.sqrt(np.abs(self._values[side])))

    def negative_part(self) -> Array:
        """N from its own factor: as K minus the matrix, a small N would be lost in rounding."""
        return outer(self.factor(positive=False))

    def nearby_negative_part(self, matrix: Array) -> Array:
        """N for a matrix near the one that was split, to first order. It need not be PSD.

        Four products replace the eigendecomposition, by Daleckii and Krein's formula.
        """
        few = self._vectors[:, self._sides[self._fewer_positive]]
        gemm = linalg.get_blas_funcs("gemm", (matrix,))
        rotated = gemm(1.0, self._vectors, gemm(1.0, matrix.T, few), trans_a=True)
        rotated *= self._slopes
        half = gemm(1.0, gemm(1.0, self._vectors, rotated), few, trans_b=True)
        part = np.add(half, half.T, order="C")
        return np.asarray(part - matrix if self._fewer_positive else -part)

    @cached_property
    def _slopes(self) -> Array:
        """Divided differences, halved within the smaller side, which the transpose adds again."""
        own, other = self._sides[self._fewer_positive], self._sides[not self._fewer_positive]
        slopes = np.full((len(self._values), len(self._values[own])), 0.5, self._values.dtype, "F")
        slopes[other] = self._values[own] / (self._values[own] - self._values[other, None])
        return slopes


def outer(factor: Array) -> Array:
    """BB', exactly symmetric."""
    if not factor.size:
        return np.zeros((len(factor), len(factor)), factor.dtype)
    return mirrored(linalg.get_blas_funcs("syrk", (factor,))(1.0, factor))


def mirrored(triangle: Array) -> Array:
    matrix = np.add(triangle, triangle.T, order="C")
    np.fill_diagonal(matrix, triangle.diagonal())
    return matrix
