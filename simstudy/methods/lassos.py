"""Selection by the support of a cross-validated Lasso. These methods have no α."""

from dataclasses import dataclass, replace

import numpy as np

from simstudy.methods.limits import (
    CONTINUOUS,
    DENSE_MAX_P,
    PROJECTION_MAX_P,
    check_choice,
    check_positive,
    needs_kernels,
)
from simstudy.methods.protocol import Data, Fit
from simstudy.stats.crossval import FOLD_GAP, TunedLasso, cross_validate
from simstudy.stats.logistic import cross_validate_logistic
from simstudy.stats.projection import Projection, nearest_psd
from simstudy.stats.rivals.glmnet import path_end
from simstudy.stats.rivals.ranking import blind_slopes, sparse_scores
from simstudy.stats.sample import Array, Sample


def shared_projection(data: Data) -> Projection:
    # Keyed by this function, which no plug-in would choose by accident.
    return data.shared(shared_projection, lambda: nearest_psd(data.pairwise_sample.gram))


def without_error(sample: Sample) -> Sample:
    return sample.with_error(np.zeros(sample.p))


def blind_lasso(
    sample: Sample, cases: Array | None, rng: np.random.Generator, folds: int = 5
) -> TunedLasso:
    """The cross-validated Lasso of a sample with no error: logistic, if there are `cases`."""
    if cases is None:
        return cross_validate(sample, sample.observed_gram, rng, folds)
    tuned = cross_validate_logistic(sample.columns, cases.astype(float), rng, folds)
    return replace(tuned, coef=tuned.coef / sample.y_scale)  # so that `units` gives log odds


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
    max_p = DENSE_MAX_P
    kernels = needs_kernels("descent")

    def __post_init__(self) -> None:
        check_choice("folds", self.folds, 3, 5, 10)
        check_choice("glmnet_path", self.glmnet_path, True, False)

    def fit(self, data: Data, rng: np.random.Generator) -> Fit:
        sample, cases = without_error(data.sample), data.cases
        tuned = blind_lasso(sample, cases, rng, self.folds)
        end = path_end(sample, tuned.penalty) if self.glmnet_path and cases is None else None
        coef = tuned.coef if end is None else end
        return support_fit(sample, coef, blind_slopes(sample, cases, coef))


@dataclass(frozen=True)
class CoCoLassoSupport:
    """Support of CoCoLasso, tuned by corrected cross-validation."""

    folds: int = 5
    fold_gap: float = FOLD_GAP
    takes_missing = True
    outcomes = (CONTINUOUS,)
    max_p = PROJECTION_MAX_P
    kernels = needs_kernels("descent")
    square_arrays = 28  # the projection, and two Gram matrices a fold

    def __post_init__(self) -> None:
        check_choice("folds", self.folds, 3, 5, 10)
        check_positive(fold_gap=self.fold_gap)

    def fit(self, data: Data, rng: np.random.Generator) -> Fit:
        sample, projection = data.pairwise_sample, shared_projection(data)
        tuned = cross_validate(sample, projection.matrix, rng, self.folds, self.fold_gap)
        slopes = sample.rho - projection.matrix @ tuned.coef
        return support_fit(sample, tuned.coef, slopes, projection.converged)
