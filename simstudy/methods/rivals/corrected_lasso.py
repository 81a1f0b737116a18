"""Loh and Wainwright's constrained Lasso, with its radius cross-validated."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from simstudy.methods.lassos import blind_lasso, support_fit
from simstudy.methods.limits import CONTINUOUS, DENSE_MAX_P, check_choice
from simstudy.methods.protocol import Data, Fit
from simstudy.stats.rivals import constrained

# In units of the error-blind Lasso's ℓ₁ norm, as Sørensen, Frigessi and Thoresen have them.
RADII = np.linspace(0.002, 2, 100)


@dataclass(frozen=True)
class CorrectedLasso:
    """The support of the fit. It has no α.

    validation   Whether held-out loss is `corrected` for the error, or the `naive` ‖y − Zb‖².
    standardise  If false, the radius bounds coefficients in the columns' own units.
    """

    folds: int = 5
    validation: str = "corrected"
    standardise: bool = True
    takes_missing = True
    outcomes = CONTINUOUS
    max_p = DENSE_MAX_P
    kernels = ("paths", "l1_ball")

    def __post_init__(self) -> None:
        check_choice("folds", self.folds, 3, 5, 10)
        check_choice("validation", self.validation, "corrected", "naive")
        check_choice("standardise", self.standardise, True, False)

    def fit(self, data: Data, rng: np.random.Generator) -> Fit:
        sample = data.pairwise_sample
        scale = 1.0 if self.standardise else sample.column_scale
        blind = blind_lasso(sample.without_error(), data.outcome, rng, self.folds)
        radii = RADII * np.abs(blind.coef / scale).sum()
        naive = partial(constrained.naive_loss, error_mean=data.error_mean)
        loss = naive if self.validation == "naive" else constrained.corrected_loss
        coef, converged = constrained.cross_validate(sample, radii, rng, self.folds, loss, scale)
        return support_fit(sample, coef, (sample.rho - sample.gram @ coef) * scale, converged)
