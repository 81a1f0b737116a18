"""The steps that our two methods have in common, and do once for both."""

import math
from dataclasses import replace

import numpy as np

from simstudy.methods.limits import DENSE_MAX_P
from simstudy.methods.protocol import Data
from simstudy.stats.bayes.calibration import Calibration
from simstudy.stats.bayes.missing import FilledCalibration, Missing
from simstudy.stats.bayes.model import Calibrated
from simstudy.stats.bayes.shortlist import is_needed
from simstudy.stats.noise import even_rows, normal_noise
from simstudy.stats.sample import Sample
from simstudy.stats.tuning import TUNING

KERNELS = ("descent", "orthogonal", "ridges", "filling", "spike_slab", "cavity")


def calibrated(
    data: Data, rng: np.random.Generator, tolerance: float, whole: bool
) -> tuple[Sample, Calibrated]:
    """Unless `whole`, only a shortlist of very many columns is calibrated."""
    sample, observed = data.sample, data.observed
    if observed.weights is not None:
        sample = replace(sample, is_survey=True).weighted(np.sqrt(observed.weights))
    elif data.outcome.is_linear:  # any other outcome's noise is set by its mean
        sample = data.shared(even_rows, lambda: normal_noise(even_rows(data.sample)))
    if observed.missing is None:
        key = Calibration, whole or not is_needed(sample)
        return sample, data.shared(key, lambda: Calibration(sample, whole, data.fit_nodes))

    if sample.p > DENSE_MAX_P:
        raise ValueError(f"missing values can be modelled in at most {DENSE_MAX_P:,} columns")
    headroom = None
    if (censored := observed.missing & observed.censored).any():
        # The least value that was seen stands for the limit.
        gaps = (np.nanmin(observed.Z, axis=0) - np.nanmean(observed.Z, axis=0)) / data.error_mean
        headroom = np.outer(gaps / sample.column_scale, np.ones(sample.n) * sample.row_weights)
        headroom[~censored.T] = np.inf
    missing, completions = Missing(observed.missing.T, headroom), TUNING.completions / tolerance
    calibration = FilledCalibration(sample, missing, rng, math.ceil(completions), data.fit_nodes)
    return calibration.sample, calibration
