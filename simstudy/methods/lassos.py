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


def _support_fit(sample: Sample, tuned: TunedLasso) -> Fit:
    return Fit(selected=tuned.coef != 0, scores=tuned.entry, coef=tuned.coef * sample.units)


@dataclass(frozen=True)
class Lasso:
    """Support of the cross-validated Lasso of y on Z, blind to the error."""

    folds: int = 5
    max_p = DENSE_MAX_P
    kernels = needs_kernels("descent")

    def __post_init__(self) -> None:
        check_choice("folds", self.folds, 3, 5, 10)

    def fit(self, data: Data, rng: np.random.Generator) -> Fit:
        sample = without_error(data.sample)
        return _support_fit(sample, blind_lasso(sample, data.cases, rng, self.folds))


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
        return replace(_support_fit(sample, tuned), converged=projection.converged)
