"""Which values of Z go missing. A part returns True for each, a share `missing` of them in all."""

import numpy as np
from scipy import special

from simstudy.arrays import Array

COMPLETE_EVERY = 4  # columns
LOG_ODDS_PER_SD = 1.5


def random(Z: Array, missing: float, rng: np.random.Generator) -> Array:
    return rng.random(Z.shape) < missing


def dependent(Z: Array, missing: float, rng: np.random.Generator) -> Array:
    """Every fourth column is complete. The larger it is, the more the next three go missing."""
    place = np.arange(Z.shape[1])
    drivers, can_miss = Z[:, place - place % COMPLETE_EVERY], place % COMPLETE_EVERY > 0
    if missing >= can_miss.mean():
        raise ValueError(f"with some columns complete, missing must be below {can_miss.mean():.3g}")
    urges = LOG_ODDS_PER_SD * (drivers - drivers.mean(axis=0)) / drivers.std(axis=0)
    urges += special.logit(rng.random(Z.shape))
    return np.asarray(
        can_miss & (urges > np.quantile(urges[:, can_miss], 1 - missing / can_miss.mean()))
    )


def censored(Z: Array, missing: float) -> Array:
    """The lowest values of each column, as below a detection limit. Methods are told so."""
    return np.asarray(np.quantile(Z, missing, axis=0) > Z)
