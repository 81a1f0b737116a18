"""Data splitting and stability selection, which both fit the Lasso to halves of the rows."""

from dataclasses import dataclass

import numpy as np

from simstudy.arrays import Array
from simstudy.methods.lassos import blind_lasso
from simstudy.methods.limits import (
    ANY,
    CONTINUOUS,
    DENSE_MAX_P,
    check_choice,
    check_count,
    check_positive,
)
from simstudy.methods.protocol import Data, Fit
from simstudy.model.outcomes import Outcome
from simstudy.stats.crossval import TunedLasso
from simstudy.stats.rivals import mirrors
from simstudy.stats.rivals.ranking import blind_scores, blind_slopes, untied
from simstudy.stats.rivals.stability import stability_q_values
from simstudy.stats.rivals.subsamples import blind_fit_to_rows, halves
from simstudy.stats.sample import Sample

MOST_SPLITS = 1000
HALF_PENALTY = 1.4  # half the rows have √2 times the noise in their slopes
# With many rows cross-validation lets most nulls in, and stability selection could select nothing.
LEAST_PENALTY = 1.2  # in SDs of a null's slope on a half
CROWDED = 2 / 3  # a share of the columns beyond which the bound says next to nothing
CROWDED_NOTE = "The halves' fits hold most columns, so little can be selected. Raise `penalty`."


@dataclass(frozen=True)
class DataSplitting:
    """Mirror statistics. Many splits' selections are not nested in α, so each α is a fit.

    corrected  Whether the second half's least squares is corrected for the error.
    penalty    The Lasso's λ on a half, in units of the cross-validated λ of all rows.
    offset     Added to the count of negative statistics, as 1 is in knockoff+.
    """

    splits: int = 50
    corrected: bool = False
    penalty: float = HALF_PENALTY
    offset: float = 1.0
    per_alpha = True
    outcomes = CONTINUOUS
    max_p = DENSE_MAX_P
    kernels = ("paths",)

    def __post_init__(self) -> None:
        check_count("splits", self.splits, MOST_SPLITS)
        check_choice("corrected", self.corrected, True, False)
        check_positive(penalty=self.penalty)
        check_choice("offset", self.offset, 0, 0.25, 0.5, 0.75, 1)

    @property
    def ignores_error(self) -> bool:
        return not self.corrected

    def fit(self, data: Data, rng: np.random.Generator, alpha: float) -> Fit:
        seed = int(rng.integers(2**63))  # the same at every α, and no other method's
        statistics, scores = data.shared((self, seed), lambda: self._split(data, seed))
        return Fit(selected=mirrors.select(statistics, alpha, self.offset), scores=scores)

    def _split(self, data: Data, seed: int) -> tuple[Array, Array]:
        rng, blind = np.random.default_rng(seed), data.sample.without_error()
        tuned, pulls = _tuned(blind, data.outcome, rng)
        penalty = self.penalty * tuned.penalty
        used = data.sample if self.corrected else blind
        statistics = np.array(
            [mirrors.mirror_statistics(used, penalty, rng) for _ in range(self.splits)]
        )
        return statistics, untied(statistics.mean(axis=0), pulls)


@dataclass(frozen=True)
class StabilitySelection:
    """Blind to the error. It selects so that the bound on false selections is α of them all.

    pairs    Of complementary halves.
    penalty  The Lasso's λ on a half, in units of the cross-validated λ of all rows.
    """

    pairs: int = 50
    penalty: float = HALF_PENALTY
    outcomes = ANY
    takes_covariates = ignores_error = True
    max_p = DENSE_MAX_P
    kernels = ("paths",)

    def __post_init__(self) -> None:
        check_count("pairs", self.pairs, MOST_SPLITS)
        check_positive(penalty=self.penalty)

    def fit(self, data: Data, rng: np.random.Generator) -> Fit:
        sample, outcome = data.sample.without_error(), data.outcome
        tuned, pulls = _tuned(sample, outcome, rng)
        null_slope_sd = blind_scores(sample, outcome, tuned.coef).std() / np.sqrt(sample.n / 2)
        penalty = self.penalty * max(tuned.penalty, LEAST_PENALTY * null_slope_sd)
        parts = (rows for _ in range(self.pairs) for rows in halves(sample, rng))
        sizes = np.abs([blind_fit_to_rows(sample, outcome, rows, penalty) for rows in parts])
        counts = np.count_nonzero(sizes, axis=0)
        crowded = counts.mean() > CROWDED * len(sizes)
        return Fit(
            q_values=stability_q_values(counts, self.pairs),
            scores=untied(counts / len(sizes), np.where(counts, sizes.mean(axis=0), pulls)),
            notes=(CROWDED_NOTE,) if crowded else (),
        )


def _tuned(sample: Sample, outcome: Outcome, rng: np.random.Generator) -> tuple[TunedLasso, Array]:
    """The cross-validated Lasso, and how hard each column pulls there, for breaking ties."""
    tuned = blind_lasso(sample, outcome, rng)
    return tuned, np.abs(tuned.coef + blind_slopes(sample, outcome, tuned.coef))
