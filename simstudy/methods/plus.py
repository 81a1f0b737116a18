"""`dcocolasso_plus`: this project's p-values, derived in docs/dcocolasso-plus.md."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from simstudy.methods.limits import CONTINUOUS, NODEWISE_MAX_P, needs_kernels
from simstudy.methods.protocol import Z_95, Data, Fit
from simstudy.stats.bayes.calibration import Calibration
from simstudy.stats.bayes.inference import sample_posterior
from simstudy.stats.bayes.model import Model
from simstudy.stats.bayes.own_z import own_parts, own_tests, single_columns
from simstudy.stats.bayes.posterior import thinned
from simstudy.stats.bayes.shortlist import is_needed
from simstudy.stats.debiasing.intervals import double_selection
from simstudy.stats.forward import Residuals
from simstudy.stats.noise import even_rows, normal_noise
from simstudy.stats.sample import Array, Sample
from simstudy.stats.thresholds import two_sided

SWEEPS, DRAWS = 500, 40  # the supports only lower the noise, so a short chain serves
PLAUSIBLE = 0.1  # the probability from which a column is in every interval's regression
COLUMNS_PER_FACTOR = 3  # that stand for a common factor there


@dataclass(frozen=True)
class DCoCoLassoPlus:
    """The own z of each column, as a two-sided test."""

    outcomes = (CONTINUOUS,)
    max_p = NODEWISE_MAX_P
    square_arrays = 0
    kernels = needs_kernels("descent", "orthogonal", "ridges", "spike_slab", "cavity", "subsets")

    def fit(self, data: Data, rng: np.random.Generator) -> Fit:
        sample = shared_even_noise(data)
        calibration = shared_calibration(data, sample, whole=True)
        listed = Model.of_shortlist(sample, calibration)
        posterior = sample_posterior(listed, rng, 1.0, SWEEPS)
        draws = listed.widened(thinned(posterior.draws, DRAWS))

        model = Model(sample, calibration, np.arange(sample.p))
        parts = own_parts(model, single_columns(model))
        z = own_tests(model, parts, draws).z * np.sign(calibration.scale)
        plausible = listed.index[posterior.probabilities > PLAUSIBLE]
        fitted = double_selection(calibration.measured, *_adjusting(plausible, parts))
        z, estimate, std_error = _reconciled(z, *fitted)
        return Fit(
            p_values=two_sided(z),
            z=z,
            estimate=estimate * sample.units,
            std_error=std_error * sample.units,
            coef=model.on_sample(draws.mean(axis=0)) * sample.units,
        )


def _adjusting(plausible: Array, parts: Residuals) -> tuple[Array, sparse.csr_array]:
    """The columns in every regression; and each one's neighbours, of a standard error or more."""
    for_factors = np.argsort(-np.abs(parts.loadings), axis=1)[:, :COLUMNS_PER_FACTOR]
    per_error = sparse.diags_array(np.sqrt(parts.values.shape[1]) / parts.values.std(axis=1))
    neighbours = abs(per_error @ (parts.near - parts.targets)) > 1
    return np.union1d(plausible, for_factors), sparse.csr_array(neighbours)


def _reconciled(z: Array, estimate: Array, std_error: Array) -> tuple[Array, Array, Array]:
    """The test and the interval come from different regressions; where signs differ, both yield.

    The interval is centred on 0 and widened to hold the old one. If that excluded 0, z becomes 0.
    """
    opposed = z * estimate < 0
    contradicted = opposed & (np.abs(estimate) > Z_95 * std_error)
    widened = std_error + opposed * np.abs(estimate) / Z_95
    return np.where(contradicted, 0.0, z), np.where(opposed, 0.0, estimate), widened


def shared_even_noise(data: Data) -> Sample:
    """`normal_noise` of the sample with its rows weighted, once for all methods."""
    return data.shared(shared_even_noise, lambda: normal_noise(even_rows(data.sample)))


def shared_calibration(data: Data, sample: Sample, whole: bool) -> Calibration:
    """With its node-wise fits, once for both of our methods."""
    key = shared_calibration, id(sample), whole or not is_needed(sample)
    return data.shared(key, lambda: Calibration(sample, whole, data.fit_nodes))
