"""A data set on the scale on which every estimator works."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from simstudy.arrays import Array, frozen, single
from simstudy.model.covariance import Covariance, Diagonal
from simstudy.stats.clusters import Clusters
from simstudy.stats.threads import pieces
from simstudy.stats.tuning import TUNING

CACHED_VALUES = 2**16
STRIP = 128  # rows of a correlation matrix


def in_cache(columns: Array) -> list[slice]:
    """Pieces of a p × n array that are small enough to be worked on without a large temporary."""
    return pieces(len(columns), max(CACHED_VALUES // columns.shape[1], 1))


def project_off(columns: Array, basis: Array) -> None:
    for part in in_cache(columns):
        columns[part] -= (columns[part] @ basis) @ basis.T


def row_products(left: Array, right: Array, first: Array, second: Array) -> Array:
    """The entries [first, second] of `left @ right.T`, without forming the rest."""
    parts = pieces(len(first), max(CACHED_VALUES // left.shape[1], 1))
    found = [np.vecdot(left[first[part]], right[second[part]]) for part in parts]
    return np.concatenate([np.empty(0), *found])


def nuisance_terms(n: int, covariates: Array | None) -> Array:
    """Orthonormal columns that span the intercept and the covariates."""
    intercept = np.full((n, 1), n**-0.5)
    if covariates is None:
        return intercept
    return np.hstack([intercept, np.linalg.qr(covariates - covariates.mean(axis=0))[0]])


@dataclass(eq=False)
class _Products:
    """Shared by all the samples that have these very columns."""

    columns: Array

    @cached_property
    def gram(self) -> Array:
        gram = self.columns @ self.columns.T
        gram /= self.columns.shape[1]
        return frozen(gram)


@dataclass(frozen=True)
class Sample:
    """Centred data with unit observed variances, and Σ_w rescaled to match."""

    columns: Array  # Z', p × n, so that a variable is contiguous
    y: Array
    error: Covariance  # the errors' expected share of Z'Z/n
    column_scale: Array
    y_scale: float
    nuisance: Array  # orthonormal columns spanning what was regressed out: intercept, covariates
    # The relative variance of each error variance: 2/df if estimated from repeats, 0 if known.
    error_uncertainty: float = 0.0
    # p × n: how far each value's error variance is from its column's mean, if they differ.
    error_spread: Array | None = None
    row_weights: Array | float = 1.0
    kept: tuple[int, ...] = ()  # the columns that are always in the model
    clusters: Clusters | None = None
    is_survey: bool = False  # whose weights make the noise uneven
    _products: _Products = field(default=_Products(np.empty(0)), repr=False, compare=False)

    def __post_init__(self) -> None:
        if self._products.columns is not self.columns:
            object.__setattr__(self, "_products", _Products(self.columns))

    @classmethod
    def standardise(
        cls,
        Z: Array,
        y: Array,
        error_cov: Array | Covariance,
        covariates: Array | None = None,
        variances: Array | None = None,
    ) -> Self:
        """`variances` has the error variance of each value, of which `error_cov` has the means."""
        n = len(y)
        columns = np.array(Z.T, dtype=float, order="C")
        columns -= columns.mean(axis=1, keepdims=True)
        y, nuisance = y - y.mean(), nuisance_terms(n, covariates)
        if covariates is not None:
            project_off(columns, nuisance)
            y = y - nuisance @ (nuisance.T @ y)
        error = Covariance.of(error_cov) * ((n - nuisance.shape[1]) / n)
        new = cls._scaled(columns, y, error, nuisance)
        if variances is None:
            return new
        return replace(
            new,
            error_spread=(variances - variances.mean(axis=0)).T / new.column_scale[:, None] ** 2,
        )

    @classmethod
    def _scaled(cls, columns: Array, y: Array, error: Covariance, nuisance: Array) -> Self:
        scale = np.sqrt(np.einsum("ji,ji->j", columns, columns) / len(y))
        y_scale = float(np.sqrt(np.mean(y**2)))
        if not (scale.all() and y_scale):
            raise ValueError("the response or a column of Z is constant")
        columns /= scale[:, None]
        error = error.rescaled(1 / scale)
        frozen(error.values)
        return cls(frozen(columns), frozen(y / y_scale), error, frozen(scale), y_scale, nuisance)

    def weighted(self, weights: Array) -> Self:
        """The sample with each row multiplied by its weight. Coefficients keep their meaning."""
        nuisance = np.linalg.qr(self.nuisance * weights[:, None])[0]
        columns, y = self.columns * weights, self.y * weights
        project_off(columns, nuisance)
        y -= nuisance @ (nuisance.T @ y)
        kept = weights**2 @ (1 - np.square(nuisance).sum(axis=1)) / (self.effective_n - 1)
        error, spread = self.error * kept, None
        if self.error_spread is not None:
            spread = self.error_spread * weights**2
            error = error.plus(spread.mean(axis=1))
            spread += np.outer(self.error.variances, weights**2)
            spread -= spread.mean(axis=1, keepdims=True)
        new = self._followed_by(self._scaled(columns, y, error, nuisance), spread)
        return replace(new, row_weights=self.row_weights * weights)

    def shifted(self, index: Array, changes: Array) -> Self:
        """The sample with `changes` added to the columns in `index`."""
        columns = self.columns.copy()
        columns[index] += changes - changes @ self.nuisance @ self.nuisance.T
        return self._followed_by(
            self._scaled(columns, self.y, self.error, self.nuisance), self.error_spread
        )

    def _followed_by(self, new: Self, spread: Array | None) -> Self:
        """`new`, which was standardised from this sample's columns, with the user's units."""
        return replace(
            new,
            column_scale=frozen(self.column_scale * new.column_scale),
            y_scale=self.y_scale * new.y_scale,
            error_uncertainty=self.error_uncertainty,
            error_spread=None if spread is None else spread / new.column_scale[:, None] ** 2,
            row_weights=self.row_weights,
            kept=self.kept,
            clusters=self.clusters,
            is_survey=self.is_survey,
        )

    def with_response(self, y: Array) -> Self:
        """The sample with another response, given in the units of the present one."""
        y = self.residualised(y)
        scale = float(np.sqrt(np.mean(y**2)))
        return replace(self, y=frozen(y / scale), y_scale=self.y_scale * scale)

    def residualised(self, vector: Array) -> Array:
        """`vector` with the intercept and covariates regressed out."""
        return np.asarray(vector - self.nuisance @ (self.nuisance.T @ vector))

    @property
    def p(self) -> int:
        return int(self.columns.shape[0])

    @property
    def n(self) -> int:
        return int(self.columns.shape[1])

    @property
    def effective_n(self) -> int:
        """The rows, less one for each covariate."""
        return self.n + 1 - int(self.nuisance.shape[1])

    @property
    def units(self) -> Array:
        """Multiplies a standardised coefficient back to the user's scale."""
        return self.y_scale / self.column_scale

    @property
    def observed_gram(self) -> Array:
        """Z'Z/n."""
        return self._products.gram

    def correlations(self, index: Array) -> Iterator[tuple[slice, Array]]:
        """Among the columns in `index`, in strips: each above the diagonal, and to five digits."""
        is_whole = self.p <= TUNING.wide_p and np.array_equal(index, np.arange(self.p))
        columns = None if is_whole else single(self.columns[index]) / self.n**0.5
        for part in pieces(len(index), STRIP):
            if columns is None:
                strip = single(self.observed_gram[part, part.start :])
            else:
                strip = columns[part] @ columns[part.start :].T
            strip[:, : len(strip)] = np.triu(strip[:, : len(strip)], 1)
            yield part, strip

    @cached_property
    def gram(self) -> Array:
        """S = Z'Z/n − Σ_w: unbiased for Σ, and indefinite when p > n."""
        return frozen(self.observed_gram - self.error.matrix)

    @cached_property
    def rho(self) -> Array:
        """Z'y/n."""
        return frozen(self.columns @ self.y / self.n)

    def residual(self, coef: Array) -> Array:
        support = np.flatnonzero(coef)
        return self.y - coef[support] @ self.columns[support]

    def with_error(self, error: Covariance) -> Self:
        return replace(self, error=error, error_spread=self.error_spread if error.any() else None)

    def without_error(self) -> Self:
        return self.with_error(Diagonal(np.zeros(self.p)))
