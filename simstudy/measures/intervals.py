"""The signals' intervals, in the order of a zip plot (Morris, White and Crowther, 2019)."""

import numpy as np

from simstudy.arrays import Array
from simstudy.measures.fits import Fits

CENTILES = 100


def ranked_intervals(fits: Fits) -> Array | None:
    """Rows of lower and upper limit less β, evenly spaced from the best centred to the worst.

    The order is by distance from β in half-widths, so those that miss it come last. They are
    mirrored where β is negative, so a bias towards zero is always negative.
    """
    if any(kept.beta is None for kept in fits.stored):
        return None
    if (low := fits.stack("ci_low")) is None:
        return None
    high, beta = fits.stack("ci_high"), fits.stack("beta")
    assert high is not None and beta is not None
    if not (is_signal := (beta != 0) & ~np.isnan(low)).any():
        return None
    low, high = np.sort((np.array([low, high]) - beta)[:, is_signal] * np.sign(beta[is_signal]), 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        distance = np.nan_to_num(np.abs(low + high) / (high - low))
    order = np.lexsort((distance, (low > 0) | (high < 0)))
    shown = order[((np.arange(CENTILES) + 0.5) * len(order) / CENTILES).astype(int)]
    return np.column_stack([low[shown], high[shown]])
