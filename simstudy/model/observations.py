"""One data set, simulated or real, as an analyst has it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from simstudy.arrays import Array, mean_filled
from simstudy.model.errors import MeasurementError, Moments
from simstudy.model.outcomes import Outcome


@dataclass(frozen=True, eq=False)
class Observations:
    Z: Array  # with NaN for a missing value
    outcome: Outcome
    error: MeasurementError
    covariates: Array | None = None  # measured without error, and not tested
    censored: Array | bool = False  # which missing values lie below all those seen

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

    def among(self, columns: Array) -> Self:
        censored = self.censored if isinstance(self.censored, bool) else self.censored[:, columns]
        return replace(
            self, Z=self.Z[:, columns], error=self.error.among(columns), censored=censored
        )
