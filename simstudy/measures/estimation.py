"""How well coefficients are estimated, as Morris, White and Crowther (2019) measure it.

Each function takes all replicates at once, and gives a value for each replicate and variable.
"""

import numpy as np

from simstudy.arrays import Array
from simstudy.measures import montecarlo
from simstudy.measures.measure import Measure, Over, among


def errors(point_estimate: Array, beta: Array, over: Over) -> Array:
    """Over the signals they are mirrored where β is negative, so that attenuation is negative."""
    error = np.where(among(over, beta != 0), point_estimate - beta, np.nan)
    return error * np.sign(beta) if over == "signals" else error


def squared_errors(point_estimate: Array, beta: Array) -> Array:
    return np.square(point_estimate - beta)


def squared_deviations(point_estimate: Array, beta: Array, over: Over) -> Array:
    """From each variable's own mean error, and enlarged for the degree of freedom that it takes."""
    error = errors(point_estimate, beta, over)
    count = (~np.isnan(error)).sum(axis=0)
    return np.asarray(np.square(error - np.nansum(error, axis=0) / count) * count / (count - 1))


def variances(std_error: Array) -> Array:
    return np.square(std_error)


def covered(ci_low: Array, ci_high: Array, beta: Array) -> Array:
    return np.where(np.isnan(ci_low + ci_high), np.nan, (ci_low <= beta) & (beta <= ci_high))


BIAS = Measure("bias", "Bias", errors, batched=True, target=0.0)
RMSE = Measure("rmse", "RMSE", squared_errors, batched=True, root=True)
MODEL_SE = Measure("model_se", "Model SE", variances, batched=True, root=True)
EMPIRICAL_SE = Measure(
    "empirical_se",
    "Empirical SE",
    squared_deviations,
    batched=True,
    root=True,
    summary_of_one=montecarlo.normal_spread,
)
COVERAGE = Measure(
    "coverage",
    "Coverage",
    covered,
    batched=True,
    target=0.95,
    stretch=1,
    summary_of_one=montecarlo.proportion,
)
