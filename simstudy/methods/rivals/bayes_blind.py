"""`bayes_calibrated` told that there is no error, which shows what the calibration adds."""

import numpy as np

from simstudy.methods.bayes import BayesCalibrated
from simstudy.methods.protocol import Data, Fit, Replicate


class BayesBlind(BayesCalibrated):
    """The same prior, sampler and settings, on Z as if it were X."""

    def fit(self, data: Data, rng: np.random.Generator) -> Fit:
        censored = False if data.censored is None else data.censored
        told = Replicate(data.Z, data.y, np.zeros(data.Z.shape[1]), censored=censored)
        return super().fit(Data(told), rng)
