"""Selection by the support of a cross-validated Lasso. These methods have no α."""

from dataclasses import dataclass, replace

import numpy as np

from simstudy.methods.limits import DENSE_MAX_P, PROJECTION_MAX_P, check_choice, check_positive
from simstudy.methods.protocol import Data, Fit
from simstudy.stats.crossval import FOLD_GAP, TunedLasso, cross_validate
from simstudy.stats.projection import Projection, nearest_psd
from simstudy.stats.sample import Sample


def shared_projection(data: Data) -> Projection:
    # Keyed by this function, which no plug-in would choose by accident.
    return data.shared(shared_projection, lambda: nearest_psd(data.sample.gram))


def without_error(sample: Sample) -> Sample:
    return sample.with_error(np.zeros(sample.p))


def _support_fit(sample: Sample, tuned: TunedLasso) -> Fit:
    return Fit(selected=tuned.coef != 0, scores=tuned.entry, coef=tuned.coef * sample.units)


@dataclass(frozen=True)
class Lasso:
    """Support of the cross-validated Lasso of y on Z, blind to the error."""

    folds: int = 5
    max_p = DENSE_MAX_P

    def __post_init__(self) -> None:
        check_choice("folds", self.folds, 3, 5, 10)

    def fit(self, data: Data, rng: np.random.Generator) -> Fit:
        sample = without_error(data.sample)
        return _support_fit(sample, cross_validate(sample, sample.observed_gram, rng, self.folds))


@dataclass(frozen=True)
class CoCoLassoSupport:
    """Support of CoCoLasso, tuned by corrected cross-validation."""

    folds: int = 5
    fold_gap: float = FOLD_GAP
    max_p = PROJECTION_MAX_P
    square_arrays = 28  # the projection, and two Gram matrices a fold

    def __post_init__(self) -> None:
        check_choice("folds", self.folds, 3, 5, 10)
        check_positive(fold_gap=self.fold_gap)

    def fit(self, data: Data, rng: np.random.Generator) -> Fit:
        projection = shared_projection(data)
        tuned = cross_validate(data.sample, projection.matrix, rng, self.folds, self.fold_gap)
        return replace(_support_fit(data.sample, tuned), converged=projection.converged)
