"""Selection by the support of a cross-validated Lasso. These methods have no α."""

from dataclasses import dataclass

import numpy as np

from simstudy.arrays import Array
from simstudy.methods.limits import (
    ANY,
    CONTINUOUS,
    DENSE_MAX_P,
    PROJECTION_MAX_P,
    check_choice,
    check_positive,
)
from simstudy.methods.protocol import Data, Fit
from simstudy.model.outcomes import Outcome
from simstudy.stats.crossval import FOLD_GAP, TunedLasso, cross_validate
from simstudy.stats.likelihood_lasso import cross_validate_likelihood
from simstudy.stats.projection import Projection, nearest_psd
from simstudy.stats.rivals.glmnet import path_end
from simstudy.stats.rivals.ranking import blind_slopes, sparse_scores
from simstudy.stats.sample import Sample


def shared_projection(data: Data) -> Projection:
    # Keyed by this function, which no plug-in would choose by accident.
    return data.shared(shared_projection, lambda: nearest_psd(data.pairwise_sample.gram))


def blind_lasso(
    sample: Sample, outcome: Outcome, rng: np.random.Generator, folds: int = 5
) -> TunedLasso:
    """The cross-validated Lasso of a sample with no error, in the units of the sample's y."""
    if outcome.is_linear:
        return cross_validate(sample, sample.observed_gram, rng, folds)
    tuned = cross_validate_likelihood(sample, outcome, rng, folds)
    return TunedLasso(tuned.coef / sample.y_scale, tuned.penalty / sample.y_scale)


def support_fit(sample: Sample, coef: Array, slopes: Array, converged: bool = True) -> Fit:
    scores = sparse_scores(coef, slopes)
    return Fit(selected=coef != 0, scores=scores, coef=coef * sample.units, converged=converged)


@dataclass(frozen=True)
class Lasso:
    """Support of the cross-validated Lasso of y on Z, blind to the error.

    glmnet_path  For a continuous response, take no smaller a λ than R's glmnet would offer.
    """

    folds: int = 5
    glmnet_path: bool = False
    outcomes = ANY
    takes_covariates = ignores_error = True
    max_p = DENSE_MAX_P
    kernels = ("paths",)

    def __post_init__(self) -> None:
        check_choice("folds", self.folds, 3, 5, 10)
        check_choice("glmnet_path", self.glmnet_path, True, False)

    def fit(self, data: Data, rng: np.random.Generator) -> Fit:
        sample, outcome = data.sample.without_error(), data.outcome
        tuned = blind_lasso(sample, outcome, rng, self.folds)
        end = path_end(sample, tuned.penalty) if self.glmnet_path and outcome.is_linear else None
        coef = tuned.coef if end is None else end
        return support_fit(sample, coef, blind_slopes(sample, outcome, coef))


@dataclass(frozen=True)
class CoCoLassoSupport:
    """Support of CoCoLasso, tuned by corrected cross-validation."""

    folds: int = 5
    fold_gap: float = FOLD_GAP
    takes_missing = True
    outcomes = CONTINUOUS
    max_p = PROJECTION_MAX_P
    kernels = ("paths",)
    square_arrays = 30  # the projection, and two Gram matrices a fold

    def __post_init__(self) -> None:
        check_choice("folds", self.folds, 3, 5, 10)
        check_positive(fold_gap=self.fold_gap)

    def fit(self, data: Data, rng: np.random.Generator) -> Fit:
        sample, projection = data.pairwise_sample, shared_projection(data)
        tuned = cross_validate(sample, projection.matrix, rng, self.folds, self.fold_gap)
        slopes = sample.rho - projection.matrix @ tuned.coef
        return support_fit(sample, tuned.coef, slopes, projection.converged)
