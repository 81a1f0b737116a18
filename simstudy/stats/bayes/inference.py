"""From a sample to the posterior of β: calibrate, sample, and summarise."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from simstudy.stats.bayes.model import TAILS, Calibrated, Model
from simstudy.stats.bayes.posterior import Posterior, Sampler, quantiles
from simstudy.stats.bayes.prior import largest_support
from simstudy.stats.sample import Array, Sample

PILOT_SWEEPS = 40  # of each chain, to learn roughly how much the error in X̂ matters
CROWDED = 0.05  # the share of draws at the largest support that earns a warning


@dataclass(frozen=True)
class Inference:
    """The mean and the limits are on the user's scale."""

    probabilities: Array
    model: Model  # of the response, or of the linear one that stands for it
    draws: sparse.csr_array  # of that model's coefficients, a row each
    mean: Array
    low: Array  # of 95% intervals
    high: Array
    error: float  # the largest Monte Carlo standard error of a probability
    crowded: bool  # whether the support reached the largest size that the rows allow
    capped: int  # how many probable columns had their error variance lowered
    separated: bool  # whether the fit puts every row of a two-valued response on its own side


def infer(
    sample: Sample,
    calibration: Calibrated,
    rng: np.random.Generator,
    tolerance: float,
    sweeps: int,
) -> Inference:
    """Sample until each probability's standard error is within `tolerance`, or for `sweeps`."""
    model = Model.of_shortlist(sample, calibration)
    posterior = sample_posterior(model, rng, tolerance, sweeps)
    draws = model.widened(posterior.draws)
    return summarise(model, posterior, draws, sample.units, model.least_squares_limits, rng)


def sample_posterior(
    model: Model, rng: np.random.Generator, tolerance: float, sweeps: int
) -> Posterior:
    sampler = Sampler(model.prior(), 1.0, rng)
    draws = sampler.pilot(model.plain_regression(), PILOT_SWEEPS)
    return sampler.run(model.regression, draws, tolerance, sweeps)


def summarise(
    model: Model,
    posterior: Posterior,
    draws: sparse.csr_array,
    units: Array,
    limits_if_added: Callable[[Array], Array],
    rng: np.random.Generator,
    separated: bool = False,
) -> Inference:
    """`posterior` is the model's. `draws`, which is reported, has all the sample's columns."""
    probabilities, calibration = np.zeros(len(units)), model.calibration
    probabilities[model.index] = posterior.probabilities
    probable, stretch = probabilities > 0.5, calibration.stretch[draws.indices]
    draws.data = draws.data * np.exp(stretch * (rng.standard_normal(draws.nnz) - stretch / 2))
    mean, limits = draws.mean(axis=0), quantiles(draws, *TAILS)
    # The spike would give an improbable column the interval [0, 0], which the data do not say.
    plain = np.where(probable, limits, limits_if_added(probable))
    units = units / calibration.scale
    reach = np.vstack([limits, mean, plain]) * units + 0.0  # −0 would be printed as such
    most = largest_support(len(model.index), model.rows)
    return Inference(
        probabilities,
        model,
        posterior.draws,
        mean * units,
        reach.min(axis=0),
        reach.max(axis=0),
        posterior.error,
        crowded=most < len(units) and np.mean(np.diff(draws.indptr) == most) > CROWDED,
        capped=int((calibration.capped & probable).sum()),
        separated=separated,
    )
