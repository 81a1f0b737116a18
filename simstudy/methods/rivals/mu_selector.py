"""Rosenbaum and Tsybakov's matrix uncertainty selector, which is told nothing of the error."""

from dataclasses import dataclass
from numbers import Real

import numpy as np

from simstudy.methods.lassos import blind_lasso
from simstudy.methods.limits import CONTINUOUS, DENSE_MAX_P
from simstudy.methods.protocol import Data, Fit
from simstudy.stats.rivals.ranking import blind_slopes, sparse_scores
from simstudy.stats.rivals.uncertainty import dantzig_path, elbow

DELTAS = np.linspace(0, 0.5, 26)  # those of the R package hdme's elbow plot


@dataclass(frozen=True)
class MuSelector:
    """The support of the fit at the cross-validated Lasso's λ. It has no α.

    delta  A number, or `elbow`: where the count of selections stops falling fast.
    """

    delta: float | str = "elbow"
    outcomes = CONTINUOUS
    ignores_error = True
    max_p = DENSE_MAX_P
    kernels = ("paths",)

    def __post_init__(self) -> None:
        is_number = isinstance(self.delta, Real) and not isinstance(self.delta, bool)
        if self.delta != "elbow" and not (is_number and 0 <= float(self.delta) < np.inf):
            raise ValueError(f"delta must be elbow or a number of at least 0, not {self.delta!r}")

    def fit(self, data: Data, rng: np.random.Generator) -> Fit:
        sample = data.sample.without_error()
        penalty = blind_lasso(sample, data.outcome, rng).penalty
        path = dantzig_path(sample.observed_gram, sample.rho, penalty)
        deltas = DELTAS if self.delta == "elbow" else [float(self.delta)]
        fits = np.array([path.selector(penalty, delta) for delta in deltas])
        coef, loosest = fits[elbow(np.count_nonzero(fits, axis=1))], path.selector(penalty, 0)
        return Fit(
            selected=coef != 0,
            scores=sparse_scores(loosest, blind_slopes(sample, data.outcome, loosest)),
            coef=coef * sample.units,
            converged=path.converged,
        )
