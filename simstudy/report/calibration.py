"""How well a method's statistics, FDP estimate and nominal level match what happened."""

import numpy as np
from scipy import special

from simstudy.report.series import Series
from simstudy.stats.sample import Array

NORMAL_QUANTILES = np.linspace(-3.5, 3.5, 15)
THRESHOLDS = np.linspace(2, 4, 9)
ALPHAS = np.array([0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3])


def null_rejections(series: Series) -> Array:
    """The share of null p-values below 0.05, in each replicate."""
    p_values = series.vectors("p_values")
    if p_values is None or series.signals.all(axis=1).any():
        return np.empty(0)
    return np.asarray((p_values < 0.05).mean(axis=1, where=~series.signals))


def null_quantiles(series: Series) -> Array | None:
    """Quantiles of the pooled null statistics, to be set against NORMAL_QUANTILES."""
    z = series.vectors("z")
    if z is None or series.signals.all():
        return None
    return np.asarray(np.quantile(z[~series.signals], special.ndtr(NORMAL_QUANTILES)))


def fdp_by_threshold(series: Series) -> tuple[Array, Array] | None:
    """The estimate 2pΦ(−k)/max(R(k), 1), capped at 1, and the true FDP, at each of THRESHOLDS."""
    p_values = series.vectors("p_values")
    if p_values is None:
        return None
    tails = 2 * special.ndtr(-THRESHOLDS)
    selected = np.array([(p_values < tail).sum(axis=1) for tail in tails]).T.clip(1)
    false = np.array([((p_values < tail) & ~series.signals).sum(axis=1) for tail in tails]).T
    return np.minimum(p_values.shape[1] * tails / selected, 1), false / selected


def fdp_by_alpha(series: Series, rule: str) -> Array | None:
    if not series.has_levels:
        return None
    return np.array([series.outcomes(alpha, rule)["fdp"] for alpha in ALPHAS]).T
