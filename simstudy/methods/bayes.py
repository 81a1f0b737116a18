"""`bayes_calibrated` and its yardstick `bayes_limit`, derived in docs/bayes-calibrated.md."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from simstudy.arrays import Array
from simstudy.methods import engine
from simstudy.methods.estimating import with_estimates
from simstudy.methods.limits import ANY, CONTINUOUS, DENSE_MAX_P, check_positive
from simstudy.methods.protocol import Data, Fit
from simstudy.stats import groups
from simstudy.stats.bayes.evidence import Evidence, weigh
from simstudy.stats.bayes.inference import sample_posterior
from simstudy.stats.bayes.limit import calibrator, limit_probabilities
from simstudy.stats.bayes.model import Model
from simstudy.stats.bayes.own_z import own_parts, single_columns
from simstudy.stats.bayes.posterior import Posterior, thinned
from simstudy.stats.bayes.prior import largest_support
from simstudy.stats.threads import own_threads
from simstudy.stats.thresholds import expected_fdp
from simstudy.stats.tuning import TUNING

CROWDED = 0.05  # the share of draws at the largest support that earns a note
NOTICEABLE = 0.025  # a standard error of a probability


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
    outcomes = ANY
    takes_missing = takes_censored = takes_covariates = True
    takes_keep = takes_cluster = takes_weights = True
    square_arrays = 0
    kernels = engine.KERNELS

    def __post_init__(self) -> None:
        check_positive(tolerance=self.tolerance, most_sweeps=self.most_sweeps)

    def for_analysis(self, groups: bool) -> Self:
        tolerance, sweeps = TUNING.analysis_tolerance, TUNING.analysis_sweeps
        return replace(self, tolerance=tolerance, most_sweeps=sweeps, groups=groups)

    @own_threads()
    def fit(self, data: Data, rng: np.random.Generator) -> Fit:
        model = Model.of_shortlist(*engine.calibrated(data, rng, self.tolerance, whole=False))
        model, posterior = sample_posterior(
            model, data.observed.weighted_outcome, rng, self.tolerance, int(self.most_sweeps)
        )
        draws = thinned(posterior.draws, math.ceil(TUNING.draws / self.tolerance))
        targets, weights, chances = single_columns(model), model.weights, posterior.probabilities
        if self.groups:
            more, their_weights, their_chances = groups.candidate_groups(model, draws)
            targets = sparse.vstack([targets, more], "csr")
            weights, chances = np.append(weights, their_weights), np.append(chances, their_chances)
        parts, probabilities = own_parts(model, targets), np.zeros(model.sample.p)
        probabilities[model.index] = posterior.probabilities
        evidence = weigh(model, draws, parts, weights, chances)
        fit = Fit(
            probabilities=probabilities,
            **self._false_counts(model, evidence, targets, chances),
            coef=model.on_sample(posterior.draws.mean(axis=0)) * model.sample.units,
            converged=posterior.error <= max(self.tolerance, NOTICEABLE),
            notes=self._notes(model, posterior),
        )
        return with_estimates(fit, data, model, parts, probabilities, rng)

    def _false_counts(
        self, model: Model, evidence: Evidence, targets: sparse.csr_array, chances: Array
    ) -> dict[str, Any]:
        """The fields of the `Fit` by which columns, and groups, are selected."""
        p = model.sample.p
        counts = evidence.first(len(model.index)).false_counts(TUNING.least_probability)
        false = np.full((2, p), float(p))
        false[:, model.index[counts.order]] = np.minimum([counts.expected, counts.remaining], p)
        fields: dict[str, Any] = {"expected_false": false[0], "remaining_false": false[1]}
        if self.groups:
            counts, members = evidence.false_counts(TUNING.group_probability), targets.tolil().rows
            listed = [np.array(members[place]) for place in counts.order]
            fields |= {
                "groups": listed,
                "group_probabilities": chances[counts.order],
                "group_q_values": groups.group_q_values(listed, counts),
            }
        return fields

    def _notes(self, model: Model, posterior: Posterior) -> tuple[str, ...]:
        notes = []
        if posterior.error > max(self.tolerance, NOTICEABLE):
            notes.append(
                f"The sampler had not converged after {self.most_sweeps:,} sweeps: some "
                f"probabilities may be off by {2 * posterior.error:.2f} or more. That can cost "
                "power, but the error rate does not rest on them."
            )
        probable = model.index[posterior.probabilities > 0.5]
        if capped := model.calibration.capped[probable].sum():
            notes.append(
                f"Given the other columns, {capped} probable one(s) vary hardly more than their "
                "stated error, so less error was assumed in ranking them."
            )
        most, sizes = largest_support(len(model.index), model.rows), np.diff(posterior.draws.indptr)
        if most < model.sample.p and np.mean(sizes == most) > CROWDED:
            notes.append(
                "The data ask for more signals than half the rows, which is all that the model "
                "allows. It assumes that signals are few, so its probabilities are in doubt."
            )
        return tuple(notes)


@dataclass(frozen=True)
class BayesLimit:
    """The Bayes rule given Σ, the noise SD and the signals' sizes: the yardstick for power."""

    needs = ("Sigma", "beta", "noise_sd")
    outcomes = CONTINUOUS
    max_p = DENSE_MAX_P
    kernels = ("placement",)

    def fit(self, data: Data, rng: np.random.Generator) -> Fit:
        means = data.error_mean
        gain, unexplained = data.per_cell(
            "calibrator", lambda: calibrator(data.Sigma, data.error_cov / np.outer(means, means))
        )
        chances = limit_probabilities(
            data.Z / means, data.y, gain, unexplained, data.beta, data.noise_sd, rng
        )
        # As q-values, since the limit spends all of α and so has no floor on the probability.
        order, levels = np.argsort(-chances, kind="stable"), np.empty(len(chances))
        levels[order] = expected_fdp(chances[order])
        return Fit(q_values=levels, scores=chances)
