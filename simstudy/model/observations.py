"""One data set, simulated or real, as an analyst has it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from simstudy.arrays import Array, mean_filled
from simstudy.model.covariance import Covariance
from simstudy.model.errors import MeasurementError, Moments
from simstudy.model.outcomes import Outcome
from simstudy.model.readings import Reading


@dataclass(frozen=True, eq=False)
class Observations:
    Z: Array  # with NaN for a missing value
    outcome: Outcome
    error: MeasurementError
    covariates: Array | None = None  # measured without error, and not tested
    censored: Array | bool = False  # which missing values lie below all those seen
    keep: Array | None = None  # the columns that are always in the model, and never selected
    cluster: Array | None = None  # of each row, from 0; rows of one are not independent
    weights: Array | None = None  # of each row in a survey, with mean 1
    readings: Mapping[int, Reading] = field(default_factory=dict)  # that columns were recast from

    @cached_property
    def missing(self) -> Array | None:
        return missing if (missing := np.isnan(self.Z)).any() else None

    @cached_property
    def filled(self) -> Array:
        """Z, with its column's mean for each missing value."""
        return mean_filled(self.Z)

    @cached_property
    def moments(self) -> Moments:
        return self.error.moments(self.Z)

    @cached_property
    def weighted_outcome(self) -> Outcome:
        return self.outcome if self.weights is None else self.outcome.weighted(self.weights)

    @property
    def error_df(self) -> float:
        """The least of any column's."""
        return min([self.error.df, *(reading.df for reading in self.readings.values())])

    def with_own(
        self,
        columns: Array,
        variances: Array,
        values: Array | None = None,
        cov: Covariance | None = None,
        df: float = np.inf,
    ) -> Self:
        """With an additive error of their own for some columns, and perhaps other `values`."""
        Z = self.Z / self.moments.means
        Z[:, columns] = self.Z[:, columns] if values is None else values
        variances = np.where(np.isnan(Z[:, columns]), np.nan, variances)
        return replace(self, Z=Z, error=self.error.with_own(self.Z, columns, variances, cov, df))

    def with_readings(self, readings: Mapping[int, Reading]) -> Self:
        """Those columns, and their errors, are recast from these."""
        if not readings:
            return self
        values, variances = np.transpose([one.recast() for one in readings.values()], (1, 2, 0))
        recast = self.with_own(np.array(list(readings)), variances, values)
        return replace(recast, readings={**self.readings, **readings})

    def scaled(self, scale: float) -> Self:
        """With so many times the error."""
        readings = {column: reading.scaled(scale) for column, reading in self.readings.items()}
        return replace(self, error=self.error.scaled(scale)).with_readings(readings)

    def among(self, columns: Array) -> Self:
        """`columns` is a mask, or indices."""
        places = {int(j): place for place, j in enumerate(np.arange(self.Z.shape[1])[columns])}
        keep = [places[j] for j in (() if self.keep is None else self.keep) if j in places]
        return replace(
            self,
            Z=self.Z[:, columns],
            error=self.error.among(columns),
            censored=self.censored
            if isinstance(self.censored, bool)
            else self.censored[:, columns],
            keep=np.array(keep) if keep else None,
            readings={places[j]: one for j, one in self.readings.items() if j in places},
        )
