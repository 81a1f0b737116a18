"""95% limits that allow for the winner's curse."""

import numpy as np
from scipy import special

from simstudy.arrays import Array
from simstudy.stats.tuning import TUNING

TAIL = 0.025


def limits(estimates: Array, std_errors: Array, q_values: Array) -> Array:
    """The lower and upper ones, in two rows.

    Of a column that might be selected, the limit nearer to 0 is as far off as it must be, given
    that the evidence passed the cut. It stays within Benjamini and Yekutieli's limit for the false
    coverage rate, and goes no further than 0. A clear effect, or a lone column, has the usual.
    """
    reach = -special.ndtri(TAIL)
    sizes = np.abs(estimates) / std_errors
    inner = sizes - reach
    if (chosen := np.flatnonzero(q_values <= TUNING.might_be_selected)).size:
        share, means = len(chosen) / len(sizes), np.linspace(0, 40, 801)
        cut = -special.ndtri(2 * TAIL * share)
        passing = special.ndtr(means - cut) + special.ndtr(-means - cut)
        z = np.maximum(sizes[chosen], -special.ndtri(q_values[chosen] * share / 2)).clip(max=30)
        given_cut = z - np.interp(z, means - special.ndtri(TAIL * passing), means)
        distances = np.minimum(given_cut, -special.ndtri(TAIL * share))
        inner[chosen] = np.minimum((sizes[chosen] - distances).clip(0), inner[chosen])
    ends = np.array([inner, sizes + reach]) * np.copysign(std_errors, estimates)
    return np.sort(ends, axis=0) + 0.0  # −0 would be printed as such
