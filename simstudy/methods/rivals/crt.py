"""The distilled conditional randomisation test, on calibrated columns."""

from dataclasses import dataclass

import numpy as np

from simstudy.arrays import Array
from simstudy.methods.calibrated import OnCalibratedColumns, exact_sample
from simstudy.methods.lassos import blind_lasso
from simstudy.methods.limits import ANY, check_choice
from simstudy.methods.protocol import Data, Fit
from simstudy.stats.rivals.distillation import distilled_z, lasso_whitened, whitener
from simstudy.stats.rivals.ranking import blind_scores
from simstudy.stats.thresholds import two_sided


@dataclass(frozen=True)
class DistilledCrt(OnCalibratedColumns):
    """Each column's residual is tested against that of y's Lasso on the other columns.

    screening  Whether a column outside the Lasso of all columns gets a p-value of 1, untested.
    """

    folds: int = 10
    screening: bool = True
    outcomes = ANY
    kernels = ("paths",)
    square_arrays = 24  # each fold holds a Gram matrix

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("folds", self.folds, 3, 5, 10)
        check_choice("screening", self.screening, True, False)

    def fit(self, data: Data, rng: np.random.Generator) -> Fit:
        rows, whitening = self.rows(data, whitener)
        whitened = rows @ whitening
        coef, residual = self._distil(rows, data, rng)
        z = distilled_z(whitened, residual)  # only ranks the columns that are not tested
        tested = (coef != 0) | (not self.screening)
        for j in np.flatnonzero(tested):
            others = np.delete(rows, j, axis=1)
            # A shrunken covariance overstates a residual's variance, and would leave no power.
            if not self.known_covariance:
                whitened[:, j] = lasso_whitened(rows[:, j], others, rng, self.folds)
            # Even λ is chosen afresh, since the test is exact only if nothing has seen column j.
            z[j] = distilled_z(whitened[:, j], self._distil(others, data, rng)[1])
        p_values = np.where(tested, two_sided(z), 1.0)
        return Fit(p_values=p_values, scores=np.abs(z), z=None if self.screening else z)

    def _distil(self, rows: Array, data: Data, rng: np.random.Generator) -> tuple[Array, Array]:
        """The cross-validated Lasso, and each row's score there."""
        sample, coef = exact_sample(rows, data), np.zeros(0)
        if sample.p:
            coef = blind_lasso(sample, data.outcome, rng, self.folds).coef
        return coef, sample.residualised(blind_scores(sample, data.outcome, coef))
