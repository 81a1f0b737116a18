"""Knockoff+ with the Lasso coefficient difference, on Z or on its regression calibration."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from simstudy.methods.calibrated import OnCalibratedColumns, exact_sample
from simstudy.methods.lassos import blind_lasso
from simstudy.methods.limits import ANY, check_choice
from simstudy.methods.protocol import Data, Fit
from simstudy.stats.knockoffs import KnockoffSampler
from simstudy.stats.rivals.ranking import blind_slopes, untied
from simstudy.stats.sample import Sample
from simstudy.stats.thresholds import knockoff_q_values


@dataclass(frozen=True, kw_only=True)
class WithKnockoffs(OnCalibratedColumns):
    """What knockoff methods share, whatever their statistic."""

    construction: str = "mvr"
    outcomes = ANY

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("construction", self.construction, "mvr", "equicorrelated")

    def augmented(self, data: Data, rng: np.random.Generator) -> Sample:
        """The p columns, and then their knockoffs."""
        prepare = partial(KnockoffSampler.prepare, construction=self.construction)
        rows, sampler = self.rows(data, prepare)
        return exact_sample(np.hstack([rows, sampler.draw(rows, rng)]), data)


@dataclass(frozen=True)
class Knockoff(WithKnockoffs):
    """With `calibrated`, knockoffs of X̂ = Z(Σ + Σ_w)⁻¹Σ: exact for Gaussian X and W, Σ known."""

    calibrated: bool = False
    kernels = ("paths",)
    square_arrays = 48  # each fold holds a Gram matrix of 2p columns

    def __post_init__(self) -> None:
        check_choice("calibrated", self.calibrated, True, False)
        super().__post_init__()

    @property
    def ignores_error(self) -> bool:
        return not self.calibrated

    def fit(self, data: Data, rng: np.random.Generator) -> Fit:
        sample = self.augmented(data, rng)
        coef, p = blind_lasso(sample, data.outcome, rng).coef, sample.p // 2
        sizes, pulls = np.abs(coef), np.abs(blind_slopes(sample, data.outcome, coef))
        W = sizes[:p] - sizes[p:]
        return Fit(q_values=knockoff_q_values(W), scores=untied(W, pulls[:p] - pulls[p:]))
