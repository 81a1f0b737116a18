"""Knockoff+ with the Lasso coefficient difference, on Z or on its regression calibration."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from simstudy.arrays import Array
from simstudy.methods.lassos import blind_lasso
from simstudy.methods.limits import ANY, PROJECTION_MAX_P, check_choice
from simstudy.methods.protocol import Data, Fit
from simstudy.stats.knockoffs import KnockoffSampler
from simstudy.stats.rivals.ranking import blind_slopes, untied
from simstudy.stats.sample import Sample
from simstudy.stats.thresholds import knockoff_q_values
from simstudy.stats.tuning import TUNING


@dataclass(frozen=True)
class Knockoff:
    """With `calibrated`, knockoffs of X̂ = Z(Σ + Σ_w)⁻¹Σ: exact for Gaussian X and W, Σ known."""

    calibrated: bool = False
    known_covariance: bool = True
    construction: str = "mvr"
    outcomes = ANY
    takes_covariates = True
    max_p = PROJECTION_MAX_P
    kernels = ("descent",)
    square_arrays = 48  # each fold holds a Gram matrix of 2p columns

    def __post_init__(self) -> None:
        check_choice("calibrated", self.calibrated, True, False)
        check_choice("known_covariance", self.known_covariance, True, False)
        check_choice("construction", self.construction, "mvr", "equicorrelated")

    @property
    def needs(self) -> tuple[str, ...]:
        return ("Sigma",) if self.known_covariance else ()

    @property
    def ignores_error(self) -> bool:
        return not self.calibrated

    def fit(self, data: Data, rng: np.random.Generator) -> Fit:
        if self.known_covariance:
            rows = (data.Z - data.Z.mean(axis=0)) / data.error_mean
            calibration, sampler = data.per_cell(self, lambda: self._prepare_given_truth(data))
        else:
            from sklearn.covariance import ledoit_wolf

            rows = data.sample.columns.T
            calibration, sampler = self._prepare(ledoit_wolf(rows)[0], data.sample.error.matrix)
        if calibration is not None:
            rows = rows @ calibration
        W, pulls = _differences(rows, sampler.draw(rows, rng), data, rng)
        return Fit(q_values=knockoff_q_values(W), scores=untied(W, pulls))

    def _prepare_given_truth(self, data: Data) -> tuple[Array | None, KnockoffSampler]:
        error = data.error_cov / np.outer(data.error_mean, data.error_mean)
        return self._prepare(data.Sigma + error, error)

    def _prepare(self, observed: Array, error: Array) -> tuple[Array | None, KnockoffSampler]:
        if not self.calibrated:
            return None, KnockoffSampler.prepare(observed, self.construction)
        shares, vectors = linalg.eigh(error, observed)
        # An estimate of Σ + Σ_w need not exceed Σ_w.
        reliability = np.maximum(
            1 - shares, 0 if self.known_covariance else TUNING.least_reliability
        )
        calibration = (vectors * reliability) @ vectors.T @ observed
        covariance = calibration.T @ observed @ calibration
        return calibration, KnockoffSampler.prepare(covariance, self.construction)


def _differences(
    rows: Array, knockoffs: Array, data: Data, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Between columns and their knockoffs: in the size of their coefficients, and of the slopes."""
    p = rows.shape[1]
    both, y = np.hstack([rows, knockoffs]), data.y if data.outcome.is_linear else data.sample.y
    sample = Sample.standardise(both, y, np.zeros(2 * p), data.covariates)
    coef = blind_lasso(sample, data.outcome, rng).coef
    sizes, pulls = np.abs(coef), np.abs(blind_slopes(sample, data.outcome, coef))
    return sizes[:p] - sizes[p:], pulls[:p] - pulls[p:]
