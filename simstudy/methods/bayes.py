"""`bayes_calibrated` and its yardstick `bayes_limit`, derived in docs/bayes-calibrated.md."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from simstudy.methods.limits import CONTINUOUS, DENSE_MAX_P, check_positive, needs_kernels
from simstudy.methods.plus import shared_calibration, shared_even_noise
from simstudy.methods.protocol import Data, Fit
from simstudy.stats import groups
from simstudy.stats.bayes.binary import infer_binary
from simstudy.stats.bayes.evidence import weigh
from simstudy.stats.bayes.holes import FilledCalibration, Holes
from simstudy.stats.bayes.inference import Inference, infer
from simstudy.stats.bayes.limit import calibrator, limit_probabilities
from simstudy.stats.bayes.model import Calibrated
from simstudy.stats.bayes.own_z import single_columns
from simstudy.stats.bayes.posterior import thinned
from simstudy.stats.sample import Sample, rescale
from simstudy.stats.thresholds import expected_fdp

# Completions of data with holes are averaged: this many, divided by the tolerance.
COMPLETION_NOISE = 0.15
DRAWS_NOISE = 5.0  # likewise, the draws over which the own z and the rest are averaged
NOTICEABLE = 0.025  # a standard error of a probability
LEAST_PROBABILITY = 0.2  # with no floor, a list of sure signals would be padded with junk


@dataclass(frozen=True)
class BayesCalibrated:
    """A spike-and-slab posterior on E[X | Z], thresholded on an FDP estimate that needs no prior.

    tolerance    The Monte Carlo standard error that the inclusion probabilities aim at.
    most_sweeps  Over all chains. A run that ends here, far short of `tolerance`, says so.
    groups       Whether to offer groups of columns that hold a signal, too.
    """

    tolerance: float = 0.1
    most_sweeps: int = 2000
    groups: bool = False
    takes_missing = True
    square_arrays = 0
    kernels = needs_kernels(
        "descent", "ridges", "filling", "spike_slab", "orthogonal", "cavity", binary=("probit",)
    )

    def __post_init__(self) -> None:
        check_positive(tolerance=self.tolerance, most_sweeps=self.most_sweeps)

    def fit(self, data: Data, rng: np.random.Generator) -> Fit:
        if (holes := data.holes) is not None and holes.shape[1] > DENSE_MAX_P:
            raise ValueError(f"missing values can be modelled in at most {DENSE_MAX_P:,} columns")
        cases, sweeps = data.cases, int(self.most_sweeps)
        # Weights would rescale a latent response's noise, so a two-valued one gets none.
        sample = shared_even_noise(data) if cases is None else data.sample
        sample, calibration = self._calibrate(data, sample, rng)
        if cases is None:
            result = infer(sample, calibration, rng, self.tolerance, sweeps)
        else:
            result = infer_binary(sample, cases, calibration, rng, self.tolerance, sweeps)
        return Fit(
            probabilities=result.probabilities,
            **self._error_estimates(result),
            estimate=result.mean,
            ci_low=result.low,
            ci_high=result.high,
            coef=result.mean,
            converged=result.error <= max(self.tolerance, NOTICEABLE),
            notes=self._notes(result),
        )

    def _error_estimates(self, result: Inference) -> dict[str, Any]:
        """The fields of the `Fit` by which columns, and groups, are selected."""
        model, p = result.model, result.model.sample.p
        draws = thinned(result.draws, math.ceil(DRAWS_NOISE / self.tolerance))
        targets, weights = single_columns(model), model.weights
        chances = result.probabilities[model.index]
        if self.groups:
            more, their_weights, their_chances = groups.candidate_groups(model, draws)
            targets = sparse.vstack([targets, more], "csr")
            weights, chances = np.append(weights, their_weights), np.append(chances, their_chances)
        evidence = weigh(model, draws, targets, weights, chances)

        counts = evidence.first(len(model.index)).false_counts(LEAST_PROBABILITY)
        false = np.full((2, p), float(p))
        false[:, model.index[counts.order]] = np.minimum([counts.expected, counts.remaining], p)
        fields: dict[str, Any] = {"expected_false": false[0], "remaining_false": false[1]}
        if self.groups:
            counts, members = evidence.false_counts(groups.FLOOR), targets.tolil().rows
            listed = [np.array(members[place]) for place in counts.order]
            fields |= {
                "groups": listed,
                "group_probabilities": chances[counts.order],
                "group_q_values": groups.group_q_values(listed, counts),
            }
        return fields

    def _calibrate(
        self, data: Data, sample: Sample, rng: np.random.Generator
    ) -> tuple[Sample, Calibrated]:
        if (where := data.holes) is None:
            return sample, shared_calibration(data, sample, whole=False)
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
        if result.error > max(self.tolerance, NOTICEABLE):
            notes.append(
                f"The sampler had not converged after {self.most_sweeps:,} sweeps: some "
                f"probabilities may be off by {2 * result.error:.2f} or more. That can cost power, "
                "but the error rate does not rest on them."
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
