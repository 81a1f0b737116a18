"""`oracle_support`: the yardstick for the width of intervals."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from simstudy.methods.limits import ANY
from simstudy.methods.protocol import Data, Fit
from simstudy.stats.estimates import estimate
from simstudy.stats.estimates.small_model import SmallModel


@dataclass(frozen=True)
class OracleSupport:
    """It is told which columns are signals, selects those, and estimates them alone."""

    needs = ("beta",)
    outcomes = ANY
    takes_missing = True
    square_arrays = 0

    def fit(self, data: Data, rng: np.random.Generator) -> Fit:
        support, found = np.flatnonzero(data.beta), np.full((2, len(data.beta)), np.nan)
        if 0 < len(support) < len(data.y) / 2 and data.observed.missing is None:
            sample = Data(data.observed.among(support)).sample
            model = SmallModel(sample, data.outcome, np.arange(sample.p))
            found[:, support] = estimate(model, sparse.eye_array(sample.p, format="csr"))
        return Fit(selected=support, estimate=found[0], std_error=found[1])
