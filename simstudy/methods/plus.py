"""`dcocolasso_plus`: this project's p-values, derived in docs/dcocolasso-plus.md."""

from dataclasses import dataclass

import numpy as np

from simstudy.methods import engine
from simstudy.methods.estimating import with_estimates
from simstudy.methods.limits import ANY, NODEWISE_MAX_P
from simstudy.methods.protocol import Data, Fit
from simstudy.stats.bayes.inference import sample_posterior
from simstudy.stats.bayes.model import Model
from simstudy.stats.bayes.own_z import OwnTester, own_parts, single_columns
from simstudy.stats.bayes.posterior import Stopping, thinned
from simstudy.stats.threads import own_threads
from simstudy.stats.thresholds import two_sided

SHORTEST, DRAWS = Stopping(1.0, 0), 40  # the supports only lower the noise, so a short chain serves


@dataclass(frozen=True)
class DCoCoLassoPlus:
    """The own z of each column, as a two-sided test."""

    outcomes = ANY
    takes_missing = takes_censored = takes_covariates = True
    takes_keep = takes_cluster = takes_weights = True
    max_p = NODEWISE_MAX_P
    square_arrays = 0
    kernels = engine.KERNELS

    @own_threads()
    def fit(self, data: Data, rng: np.random.Generator) -> Fit:
        listed = Model.of_shortlist(*engine.calibrated(data, rng, whole=True))
        listed, posterior = sample_posterior(listed, data.observed.weighted_outcome, rng, SHORTEST)
        draws, sample = listed.widened(thinned(posterior.draws, DRAWS)), listed.sample
        model = Model(sample, listed.calibration, np.arange(sample.p), listed.curve)
        parts, probabilities = own_parts(model, single_columns(model)), np.zeros(sample.p)
        probabilities[listed.index] = posterior.probabilities
        z = OwnTester(model, parts, draws).tests(parts).z * np.sign(model.calibration.scale)
        p_values = two_sided(z)
        p_values[list(sample.kept)] = 1.0  # so that no rule selects them
        fit = Fit(
            p_values=p_values,
            z=z,
            coef=model.on_sample(draws.mean(axis=0)) * sample.units,
        )
        return with_estimates(fit, data, model, parts, probabilities, rng)
