"""Where R's glmnet ends a Lasso path by default, which decides its fit when noise is slight."""

import numpy as np

from simstudy.arrays import Array
from simstudy.stats import lasso
from simstudy.stats.sample import Sample

PENALTIES = 100
WIDE_RATIO, TALL_RATIO = 0.01, 1e-4  # of the least penalty to the largest
MOST_EXPLAINED = 0.999


def path_end(sample: Sample, least: float) -> Array | None:
    """The last fit of glmnet's path, if that ends above the penalty `least`."""
    ratio = WIDE_RATIO if sample.n < sample.p else TALL_RATIO
    penalties = lasso.penalty_grid(sample.rho, PENALTIES, ratio)
    fits = lasso.Path(sample.observed_gram, sample.rho, penalties[penalties > least]).fits()
    for count, coef in enumerate(fits, 1):
        if count == PENALTIES or np.mean(sample.residual(coef) ** 2) < 1 - MOST_EXPLAINED:
            return coef
    return None
