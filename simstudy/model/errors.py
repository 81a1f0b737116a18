"""The forms of measurement error. Each reduces to an additive one, which methods correct for."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from simstudy.arrays import Array, mean_filled
from simstudy.model.covariance import Covariance, Diagonal


class Moments(NamedTuple):
    """Of Z given X."""

    means: Array  # E[Z | X] / X, for each column
    cov: Covariance  # averaged over the rows
    variances: Array | None  # of each value, if they differ within a column

    @property
    def by_value(self) -> Array:
        """The variances, to broadcast against Z."""
        return self.cov.variances[None] if self.variances is None else self.variances


@dataclass(frozen=True)
class MeasurementError(ABC):
    cov: Covariance  # of one measurement
    df: float = np.inf  # the degrees of freedom, if `cov` is an estimate
    # Each value's variance, as a multiple of its column's in `cov`. It broadcasts against Z.
    weights: Array = field(default_factory=lambda: np.ones((1, 1)))
    is_estimated: Array | bool = True  # the columns that `df` is about

    @abstractmethod
    def moments(self, Z: Array) -> Moments: ...

    def scaled(self, scale: float) -> Self:
        return replace(self, cov=self.cov * scale)

    def among(self, columns: Array) -> Self:
        weights = self.weights[:, columns] if self.weights.shape[1] > 1 else self.weights
        estimated = (
            self.is_estimated if isinstance(self.is_estimated, bool) else self.is_estimated[columns]
        )
        return replace(self, cov=self.cov.among(columns), weights=weights, is_estimated=estimated)

    def with_own(
        self,
        Z: Array,
        columns: Array,
        variances: Array,
        cov: Covariance | None = None,
        df: float = np.inf,
    ) -> "Additive":
        """For Z over its `means`, with other errors for some columns, independent of the rest.

        Their values have `variances`. `cov` gives any correlations, and `df` is for an estimate.
        """
        moments, others = self.moments(Z), ~np.isin(np.arange(Z.shape[1]), columns)
        by_value = np.array(np.broadcast_to(moments.by_value / moments.means**2, Z.shape))
        by_value[:, columns] = variances
        means = np.nanmean(by_value, axis=0)
        whole = moments.cov.rescaled(others / moments.means).plus(means * ~others)
        if cov is not None and not cov.is_diagonal:
            sds, matrix = (
                np.sqrt(means[columns] / np.maximum(cov.variances, 1e-300)),
                whole.matrix.copy(),
            )
            matrix[np.ix_(columns, columns)] = cov.rescaled(sds).matrix
            whole = Covariance.of(matrix)
        estimated = np.where(others, self.is_estimated & np.isfinite(self.df), np.isfinite(df))
        weights = np.divide(by_value, means, out=np.ones(Z.shape), where=means > 0)
        return Additive(whole, min(self.df, df), weights, estimated)


class Additive(MeasurementError):
    """Z = X + W."""

    @classmethod
    def by_value(cls, variances: Array) -> Self:
        return cls(Diagonal(np.ones(variances.shape[1])), weights=variances)

    def moments(self, Z: Array) -> Moments:
        weights = mean_filled(self.weights)
        return Moments(
            np.ones(Z.shape[1]),
            self.cov.rescaled(np.sqrt(weights.mean(axis=0))),
            weights * self.cov.variances if np.ptp(weights, axis=0).any() else None,
        )


@dataclass(frozen=True)
class Multiplicative(MeasurementError):
    """Z = X ∘ M, where log M is normal with the variances of `cov`.

    Subtracting the moments from Z'Z/n, and dividing by E[M], gives Datta and Zou's surrogate.
    """

    is_unbiased: bool = False  # whether M has mean 1; if not, its log has mean 0

    def moments(self, Z: Array) -> Moments:
        logs = self.cov.variances
        squared_cvs = np.expm1(logs) * self.weights
        variances = mean_filled(np.square(Z) * (squared_cvs / (1 + squared_cvs)))
        means = np.ones(len(logs)) if self.is_unbiased else np.exp(logs / 2)
        return Moments(means, Diagonal(variances.mean(axis=0)), variances)
