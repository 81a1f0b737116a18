"""Σ_w, which is kept as its diagonal where errors are independent, so that p may be large."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from simstudy.arrays import Array


@dataclass(frozen=True)
class Covariance(ABC):
    """`@` multiplies by it from either side, and `*` scales it."""

    values: Array
    is_diagonal: ClassVar[bool]
    __array_ufunc__ = None  # so that an array on the left of @ leaves the product to this class

    @staticmethod
    def of(values: "Array | Covariance") -> "Covariance":
        """From a vector of variances, or a matrix."""
        if isinstance(values, Covariance):
            return values
        if sparse.issparse(values):
            return Sparse(sparse.csr_array(values))
        return Diagonal(values) if values.ndim == 1 else Full(values)

    def any(self) -> bool:
        return bool(self.values.any())

    def __mul__(self, scale: float) -> Self:
        return type(self)(self.values * scale)

    def after_exact(self, count: int) -> Self:
        """With `count` columns before these that have no error."""
        return type(self)(np.pad(self.values, (count, 0)))

    @property
    @abstractmethod
    def variances(self) -> Array: ...

    @property
    @abstractmethod
    def matrix(self) -> Array: ...

    @abstractmethod
    def rescaled(self, factors: Array) -> Self:
        """Once column j has been multiplied by factors[j]."""

    @abstractmethod
    def among(self, columns: Array | slice) -> "Covariance": ...

    @abstractmethod
    def plus(self, variances: Array | float) -> Self:
        """With further errors that are independent."""

    @abstractmethod
    def power(self, exponent: float) -> Self:
        """The symmetric one: unique, and a root is defined even if some columns have no error."""

    @abstractmethod
    def sampling_variance(self, left: Array, right: Array) -> Array:
        """Of a'Σ̂b for each pair of rows, were this estimated on one degree of df."""

    @abstractmethod
    def __matmul__(self, columns: Array) -> Array: ...

    @abstractmethod
    def __rmatmul__(self, rows: Any) -> Any: ...


class Diagonal(Covariance):
    is_diagonal = True

    @property
    def variances(self) -> Array:
        return self.values

    @property
    def matrix(self) -> Array:
        return np.diag(self.values)

    def rescaled(self, factors: Array) -> Self:
        return type(self)(self.values * factors**2)

    def among(self, columns: Array | slice) -> Self:
        return type(self)(self.values[columns])

    def plus(self, variances: Array | float) -> Self:
        return type(self)(self.values + variances)

    def power(self, exponent: float) -> Self:
        return type(self)(self.values**exponent)

    def sampling_variance(self, left: Array, right: Array) -> Array:
        return np.asarray(2 * np.square(left * right) @ self.values**2)

    def __matmul__(self, columns: Array) -> Array:
        return np.asarray((columns.T * self.values).T)

    def __rmatmul__(self, rows: Any) -> Any:
        return rows * self.values


class Full(Covariance):
    is_diagonal = False

    @property
    def variances(self) -> Array:
        return self.values.diagonal()

    @property
    def matrix(self) -> Array:
        return self.values

    def rescaled(self, factors: Array) -> Self:
        return type(self)(self.values * np.outer(factors, factors))

    def among(self, columns: Array | slice) -> "Full":
        return Full(self.values[columns][:, columns])

    def plus(self, variances: Array | float) -> Self:
        return type(self)(self.values + np.diag(np.broadcast_to(variances, len(self.values))))

    def power(self, exponent: float) -> Self:
        values, vectors = np.linalg.eigh(self.values)
        return type(self)((vectors * values.clip(0) ** exponent) @ vectors.T)

    def sampling_variance(self, left: Array, right: Array) -> Array:
        a, b = left @ self.values, right @ self.values
        return np.asarray(np.vecdot(a, left) * np.vecdot(b, right) + np.vecdot(a, right) ** 2)

    def __matmul__(self, columns: Array) -> Array:
        return np.asarray(self.values @ columns)

    def __rmatmul__(self, rows: Any) -> Any:
        return rows @ self.values


class Sparse(Full):
    """For very many columns. Any few of them have a `Full` one."""

    values: Any  # a CSR array

    def any(self) -> bool:
        return bool(self.values.count_nonzero())

    def rescaled(self, factors: Array) -> Self:
        return type(self)((self.values * factors * factors[:, None]).tocsr())

    def plus(self, variances: Array | float) -> Self:
        added = np.broadcast_to(variances, self.values.shape[0])
        return type(self)(self.values + sparse.diags_array(added))

    def among(self, columns: Array | slice) -> Full:
        # SciPy would pass over all the columns to find these.
        columns, starts = np.r_[columns], self.values.indptr
        counts = starts[columns + 1] - starts[columns]
        rows = np.repeat(np.arange(len(columns)), counts)
        entries = np.arange(len(rows)) + (starts[columns + 1] - counts.cumsum())[rows]
        found, places = np.nonzero(self.values.indices[entries, None] == columns)
        matrix = np.zeros((len(columns), len(columns)))
        matrix[rows[found], places] = self.values.data[entries[found]]
        return Full(matrix)
