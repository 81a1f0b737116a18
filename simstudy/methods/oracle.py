"""`oracle_support`: the yardstick for the width of intervals."""

from dataclasses import dataclass

import numpy as np

from simstudy.methods.engine import KERNELS
from simstudy.methods.estimating import refitted
from simstudy.methods.limits import ANY
from simstudy.methods.protocol import Data, Fit


@dataclass(frozen=True)
class OracleSupport:
    """It is told which columns are signals, selects those, and estimates them alone."""

    needs = ("beta",)
    outcomes = ANY
    takes_missing = True
    square_arrays = 0
    kernels = KERNELS

    def fit(self, data: Data, rng: np.random.Generator) -> Fit:
        support, found = np.flatnonzero(data.beta), np.full((2, len(data.beta)), np.nan)
        if 0 < len(support) < len(data.y) / 2:
            found[:, support] = refitted(data.observed.among(support), rng)
        return Fit(selected=support, estimate=found[0], std_error=found[1])
