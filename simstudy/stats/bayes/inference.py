"""The posterior of β for any outcome, by one sampler of a linear regression.

A curved outcome gives it a working response, which is renewed as the fit moves. So is the
variance that the rows of a cluster share.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from simstudy.arrays import Array
from simstudy.model.outcomes import Outcome
from simstudy.stats.bayes.model import Model, mean_curvature
from simstudy.stats.bayes.posterior import Posterior, Sampler, Stopping
from simstudy.stats.tuning import TUNING


def sample_posterior(
    model: Model, outcome: Outcome, rng: np.random.Generator, stopping: Stopping
) -> tuple[Model, Posterior]:
    """The model that is returned has the response that the draws are of."""
    sampler = Sampler(model.prior(), 1.0, rng)
    if not outcome.is_linear:
        model = _linearised(model, outcome, np.zeros(model.sample.n))
    is_clustered = model.sample.clusters is not None
    steps = TUNING.renewals if is_clustered or not outcome.is_linear else 1
    regression = model.plain_regression()
    for _ in range(steps):
        draws = sampler.pilot(regression, TUNING.pilot_sweeps // min(steps, 2))
        model, draws = _renewed(model, draws)
        regression = model.regression(draws) if is_clustered else model.plain_regression()
    posterior = sampler.run(model.regression, draws, stopping)
    model, draws = _renewed(model, posterior.draws)
    return model, replace(posterior, draws=draws)


def _linearised(model: Model, outcome: Outcome, index: Array) -> Model:
    index = outcome.adjusted(index, (model.sample.nuisance.T / model.sample.row_weights).T)
    return model.linearised(outcome.fitted_to(index), index)


def _renewed(model: Model, draws: sparse.csr_array) -> tuple[Model, sparse.csr_array]:
    """At the mean of the draws, which are returned on the new scale.

    The step assumed the mean curvature. Where it met more, it overshot, and is cut back.
    """
    if model.curve is None:
        return model, draws
    outcome, index, sample = model.curve.outcome, model.curve.index, model.sample
    fitted = sample.y_scale * (sample.y - model.residual(draws.mean(axis=0)))
    scaled = fitted - sample.residualised(index * sample.row_weights)
    change = scaled / sample.row_weights
    score, curvature = model.curve.derivatives
    assumed = mean_curvature(curvature) * (scaled @ scaled)
    met = change @ (score - outcome.derivatives(index + change)[0])
    renewed = _linearised(model, outcome, index + change * assumed / max(met, assumed, 1e-300))
    return renewed, draws * (sample.y_scale / renewed.sample.y_scale)
