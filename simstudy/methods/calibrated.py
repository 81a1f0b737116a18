"""The columns X̂ = Z(Σ + Σ_w)⁻¹Σ, for methods that treat them as measured without error.

For Gaussian X and W, X − X̂ is independent of Z. So y depends on X̂ through X̂β alone.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy import linalg

from simstudy.arrays import Array
from simstudy.methods.limits import PROJECTION_MAX_P, check_choice
from simstudy.methods.protocol import Data
from simstudy.stats.sample import Sample
from simstudy.stats.tuning import TUNING

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class OnCalibratedColumns:
    """known_covariance  Whether Σ is given. If not, Σ + Σ_w is Ledoit and Wolf's estimate."""

    known_covariance: bool = True
    takes_covariates = True
    max_p = PROJECTION_MAX_P

    def __post_init__(self) -> None:
        check_choice("known_covariance", self.known_covariance, True, False)

    @property
    def needs(self) -> tuple[str, ...]:
        return ("Sigma",) if self.known_covariance else ()

    @property
    def ignores_error(self) -> bool:
        return False

    def rows(self, data: Data, prepare: Callable[[Array], T]) -> tuple[Array, T]:
        """X̂, centred, or Z if the error is ignored; and what `prepare` makes of its covariance."""

        def calibrate(observed: Array, error: Array) -> tuple[Array | None, T]:
            if self.ignores_error:
                return None, prepare(observed)
            matrix = self._calibration(observed, error)
            return matrix, prepare(matrix.T @ observed @ matrix)

        def given_truth() -> tuple[Array | None, T]:
            error = data.error_cov / np.outer(data.error_mean, data.error_mean)
            return calibrate(data.Sigma + error, error)

        if self.known_covariance:
            rows = (data.Z - data.Z.mean(axis=0)) / data.error_mean
            matrix, prepared = data.per_cell(self, given_truth)
        else:
            from sklearn.covariance import ledoit_wolf

            rows = data.sample.columns.T
            matrix, prepared = calibrate(ledoit_wolf(rows)[0], data.sample.error.matrix)
        return rows if matrix is None else rows @ matrix, prepared

    def row_units(self, data: Data) -> Array | float:
        """One unit of each column of `rows`, in the units of X."""
        return 1.0 if self.known_covariance else data.sample.column_scale

    def _calibration(self, observed: Array, error: Array) -> Array:
        shares, vectors = linalg.eigh(error, observed)
        # An estimate of Σ + Σ_w need not exceed Σ_w.
        least = 0 if self.known_covariance else TUNING.least_reliability
        return np.asarray((vectors * np.maximum(1 - shares, least)) @ vectors.T @ observed)


def exact_sample(rows: Array, data: Data) -> Sample:
    """`rows` in the place of Z, with no error. A curved outcome's y is its score."""
    y = data.y if data.outcome.is_linear else data.sample.y
    return Sample.standardise(rows, y, np.zeros(rows.shape[1]), data.covariates)
