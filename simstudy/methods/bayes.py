"""`bayes_calibrated` and its yardstick `bayes_limit`, derived in docs/bayes-calibrated.md."""

import math
from dataclasses import dataclass

import numpy as np

from simstudy.methods.limits import CONTINUOUS, DENSE_MAX_P, check_positive, needs_kernels
from simstudy.methods.plus import shared_even_noise
from simstudy.methods.protocol import Data, Fit
from simstudy.stats.bayes.binary import infer_binary
from simstudy.stats.bayes.calibration import Calibration
from simstudy.stats.bayes.holes import FilledCalibration, Holes
from simstudy.stats.bayes.inference import Calibrated, Inference, infer
from simstudy.stats.bayes.limit import calibrator, limit_probabilities
from simstudy.stats.groups import candidate_groups
from simstudy.stats.sample import Sample, rescale
from simstudy.stats.thresholds import count_false, expected_fdp, selectable

# Completions of data with holes are averaged: this many, divided by the tolerance.
COMPLETION_NOISE = 0.15


@dataclass(frozen=True)
class BayesCalibrated:
    """A spike-and-slab posterior on E[X | Z].

    tolerance    The Monte Carlo standard error that every inclusion probability must reach.
    most_sweeps  Over all chains. A run that ends here, short of `tolerance`, says so.
    groups       Whether to offer groups of columns that hold a signal, too.
    """

    tolerance: float = 0.05
    most_sweeps: int = 6000
    groups: bool = False
    takes_missing = True
    square_arrays = 0
    kernels = needs_kernels("descent", "ridges", "filling", "spike_slab", binary=("probit",))

    def __post_init__(self) -> None:
        check_positive(tolerance=self.tolerance, most_sweeps=self.most_sweeps)

    def fit(self, data: Data, rng: np.random.Generator) -> Fit:
        if (holes := data.holes) is not None and holes.shape[1] > DENSE_MAX_P:
            raise ValueError(f"missing values can be modelled in at most {DENSE_MAX_P:,} columns")
        cases, sweeps = data.cases, int(self.most_sweeps)
        # Weights would rescale a latent response's noise, so a two-valued one gets none.
        sample, added_noise = shared_even_noise(data) if cases is None else (data.sample, 0.0)
        sample, calibration = self._calibrate(data, sample, rng)
        if cases is None:
            result = infer(sample, calibration, added_noise, rng, self.tolerance, sweeps)
        else:
            result = infer_binary(sample, cases, calibration, rng, self.tolerance, sweeps)
        groups, chances = None, None
        if self.groups:
            groups, chances = candidate_groups(result.draws, result.probabilities, sample.columns)
        listed = result.draws[:, selectable(result.probabilities)]
        return Fit(
            probabilities=result.probabilities,
            false_counts=count_false((listed != 0).toarray()),
            groups=groups,
            group_probabilities=chances,
            estimate=result.mean,
            ci_low=result.low,
            ci_high=result.high,
            coef=result.mean,
            converged=result.error <= self.tolerance,
            notes=self._notes(result),
        )

    def _calibrate(
        self, data: Data, sample: Sample, rng: np.random.Generator
    ) -> tuple[Sample, Calibrated]:
        if (where := data.holes) is None:
            return sample, Calibration(sample, whole=False, fit_nodes=data.fit_nodes)
        headroom = None
        if (censored := data.censored) is not None and censored.any():
            # The least value that was seen stands for the limit.
            gaps = (np.nanmin(data.Z, axis=0) - np.nanmean(data.Z, axis=0)) / data.error_mean
            headroom = np.outer(gaps / sample.column_scale, np.ones(sample.n) * sample.row_weights)
            headroom[~censored.T] = np.inf
        completions = math.ceil(COMPLETION_NOISE / self.tolerance)
        calibration = FilledCalibration(
            sample, Holes(where.T, headroom), rng, completions, data.fit_nodes
        )
        return calibration.sample, calibration

    def _notes(self, result: Inference) -> tuple[str, ...]:
        notes = []
        if result.error > self.tolerance:
            notes.append(
                f"The sampler had not converged after {self.most_sweeps:,} sweeps: some "
                f"probabilities may be off by {2 * result.error:.2f} or more. Compare another seed."
            )
        if result.capped:
            notes.append(
                f"Given the other columns, {result.capped} probable one(s) vary hardly more than "
                "their stated error. Less error was assumed, and their estimates are unreliable."
            )
        if result.separated:
            notes.append(
                "The variables all but separate the two classes, so the data bound the size of "
                "their log odds ratios only from below. The far ends of the intervals mean little."
            )
        if result.crowded:
            notes.append(
                "The data ask for more signals than half the rows, which is all that the model "
                "allows. It assumes that signals are few, so its probabilities are in doubt."
            )
        return tuple(notes)


@dataclass(frozen=True)
class BayesLimit:
    """The Bayes rule given Σ, the noise SD and the signals' sizes: the yardstick for power."""

    needs = ("Sigma", "beta", "noise_sd")
    outcomes = (CONTINUOUS,)
    max_p = DENSE_MAX_P
    kernels = needs_kernels("placement")

    def fit(self, data: Data, rng: np.random.Generator) -> Fit:
        means = data.error_mean
        gain, unexplained = data.per_cell(
            "calibrator", lambda: calibrator(data.Sigma, rescale(data.error_cov, 1 / means))
        )
        chances = limit_probabilities(
            data.Z / means, data.y, gain, unexplained, data.beta, data.noise_sd, rng
        )
        # As q-values, since the limit spends all of α and so has no floor on the probability.
        order, levels = np.argsort(-chances, kind="stable"), np.empty(len(chances))
        levels[order] = expected_fdp(chances[order])
        return Fit(q_values=levels, scores=chances)
