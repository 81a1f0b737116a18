"""Knockoff+ on calibrated columns, with Spector and Fithian's masked likelihood ratios."""

from dataclasses import dataclass

import numpy as np

from simstudy.methods.knockoff import WithKnockoffs
from simstudy.methods.limits import check_count
from simstudy.methods.protocol import Data, Fit
from simstudy.stats.rivals.masked_ratios import masked_ratios
from simstudy.stats.thresholds import knockoff_q_values

MOST_CHAINS, MOST_SWEEPS = 100, 1_000_000


@dataclass(frozen=True)
class KnockoffMlr(WithKnockoffs):
    """A binary outcome has a probit model, and any other curved one a linear model of its score.

    The model decides only the power: the FDR holds whether or not it is true.
    """

    chains: int = 5
    sweeps: int = 2000
    kernels = ("masked",)
    square_arrays = 16  # the calibration, and Newton's method for the knockoffs' s

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("chains", self.chains, MOST_CHAINS)
        check_count("sweeps", self.sweeps, MOST_SWEEPS)

    def fit(self, data: Data, rng: np.random.Generator) -> Fit:
        y = data.outcome.y
        cases = y > y.min() if data.outcome.name == "binary" else None
        W = masked_ratios(self.augmented(data, rng), cases, self.chains, self.sweeps, rng)
        return Fit(q_values=knockoff_q_values(W), scores=W)
