"""The steps that our two methods have in common, and do once for both."""

import math
from dataclasses import replace

import numpy as np
from scipy import sparse

from simstudy.arrays import Array
from simstudy.methods.limits import DENSE_MAX_P
from simstudy.methods.protocol import Data, Fit
from simstudy.stats.bayes.calibration import Calibration
from simstudy.stats.bayes.missing import FilledCalibration, Missing
from simstudy.stats.bayes.model import Calibrated, Model
from simstudy.stats.bayes.shortlist import is_needed
from simstudy.stats.estimates import estimate
from simstudy.stats.estimates.attenuation import unattenuated
from simstudy.stats.estimates.instruments import for_all_columns, with_other_parts
from simstudy.stats.estimates.intervals import limits
from simstudy.stats.estimates.small_model import SmallModel
from simstudy.stats.forward import Residuals
from simstudy.stats.noise import even_rows, normal_noise
from simstudy.stats.sample import Sample
from simstudy.stats.tuning import TUNING

KERNELS = ("descent", "orthogonal", "ridges", "filling", "spike_slab", "cavity")


def calibrated(
    data: Data, rng: np.random.Generator, tolerance: float, whole: bool
) -> tuple[Sample, Calibrated]:
    """Unless `whole`, only a shortlist of very many columns is calibrated."""
    sample, observed = data.sample, data.observed
    if data.outcome.is_linear:  # any other outcome's noise is set by its mean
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


def with_estimates(
    fit: Fit, data: Data, model: Model, parts: Residuals, chances: Array, rng: np.random.Generator
) -> Fit:
    """`parts` begins with the own parts of the model's columns; `chances` has all the sample's."""
    measured, nodes, count = model.calibration.measured, model.calibration.nodes, len(model.index)
    sample, directions = _unweighted(data, measured), parts.near[:count]
    if nodes.pools is not None:  # among so many columns, a factor is as good as exact
        terms = np.linalg.qr(np.hstack([sample.nuisance, nodes.factors]))[0]
        sample = replace(sample, nuisance=terms)
    elif len(parts.loadings):
        directions = sparse.csr_array(parts.directions()[:count])
    units = sparse.diags_array(sample.column_scale / measured.column_scale)
    instruments = for_all_columns(directions @ units, model.index)
    instruments = with_other_parts(sample, instruments, np.flatnonzero(chances > TUNING.plausible))
    small = SmallModel(sample, data.outcome, np.flatnonzero(chances > TUNING.supported))
    factor = _for_missing(small, model.calibration, rng)
    values, std_errors = factor * estimate(small, instruments)
    std_errors = np.hypot(std_errors, TUNING.attenuation_sd * (1 - 1 / factor) * values)
    low, high = limits(values, std_errors, np.asarray(fit.levels()))
    return replace(fit, estimate=values, std_error=std_errors, ci_low=low, ci_high=high)


def _for_missing(small: SmallModel, calibration: Calibrated, rng: np.random.Generator) -> float:
    if not isinstance(calibration, FilledCalibration) or not small.is_sound:
        return 1.0
    coef = np.zeros(small.sample.p)
    coef[small.support] = small.coef[len(small.exact) :]
    unseen = calibration.unseen(coef * calibration.sample.column_scale / small.sample.column_scale)
    # The true values vary less than the measured ones, by the error.
    index = coef @ small.sample.columns
    index *= np.sqrt(max(1 - coef @ small.sample.error @ coef / max(index.var(), 1e-300), 0.05))
    return unattenuated(
        small.outcome, index + small.coef[: len(small.exact)] @ small.exact, unseen, rng
    )


def _unweighted(data: Data, measured: Sample) -> Sample:
    """The data as they were given, but with conditional means for missing values."""
    if data.observed.missing is None:
        return data.sample
    weights = np.ones(measured.n) * measured.row_weights
    factors = measured.column_scale / data.sample.column_scale
    return replace(
        data.sample,
        columns=measured.columns * factors[:, None] / weights,
        error=measured.error.rescaled(factors / np.sqrt(np.mean(weights**2))),
    )
