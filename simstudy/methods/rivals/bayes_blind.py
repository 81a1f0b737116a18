"""`bayes_calibrated` told that there is no error, which shows what the calibration adds."""

from dataclasses import replace

import numpy as np

from simstudy.methods.bayes import BayesCalibrated
from simstudy.methods.protocol import Data, Fit
from simstudy.model.covariance import Diagonal
from simstudy.model.errors import Additive


class BayesBlind(BayesCalibrated):
    """The same prior, sampler and settings, on Z as if it were X."""

    ignores_error = True

    def fit(self, data: Data, rng: np.random.Generator) -> Fit:
        none = Additive(Diagonal(np.zeros(data.sample.p)))
        return super().fit(Data(replace(data.observed, error=none)), rng)
