"""The steps that our two methods have in common, and do once for both."""

from dataclasses import replace

import numpy as np

from simstudy.methods.protocol import Data
from simstudy.stats.bayes.calibration import Calibration
from simstudy.stats.bayes.filling import Filling, Missing
from simstudy.stats.bayes.missing import FilledCalibration
from simstudy.stats.bayes.model import Calibrated
from simstudy.stats.bayes.shortlist import is_needed
from simstudy.stats.noise import even_rows, normal_noise
from simstudy.stats.sample import Sample

KERNELS = ("spike_slab", "descent", "orthogonal", "ridges", "cavity", "filling")


def calibrated(data: Data, rng: np.random.Generator, whole: bool) -> tuple[Sample, Calibrated]:
    """Unless `whole`, only a shortlist of very many columns is calibrated."""
    sample, observed = data.sample, data.observed
    if observed.weights is not None:
        sample = replace(sample, is_survey=True).weighted(np.sqrt(observed.weights))
    elif data.outcome.is_linear:  # any other outcome's noise is set by its mean
        sample = data.shared(
            even_rows, lambda: normal_noise(even_rows(data.sample, data.memo), data.memo)
        )
    whole = whole or not (is_needed(sample) and sample.error.is_diagonal)
    if observed.missing is None:
        key = Calibration, whole
        return sample, data.shared(key, lambda: Calibration(sample, whole, data.memo))

    censored, gaps = observed.missing & observed.censored, np.zeros(sample.p)
    if censored.any():  # the least value that was seen stands for the limit
        gaps = (np.nanmin(observed.Z, axis=0) - np.nanmean(observed.Z, axis=0)) / data.error_mean
    missing, seed = (
        Missing(observed.missing.T, censored.T, gaps / sample.column_scale),
        rng.integers(2**63),
    )
    filling = data.memo(Filling, sample, missing, whole, seed)
    calibration = FilledCalibration(sample, filling, whole, data.memo)
    return calibration.sample, calibration
