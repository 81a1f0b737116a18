"""`bayes_calibrated` and its yardstick `bayes_limit`, derived in docs/bayes-calibrated.md."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from simstudy.methods import engine
from simstudy.methods.estimating import with_estimates
from simstudy.methods.limits import ANY, CONTINUOUS, DENSE_MAX_P, check_positive
from simstudy.methods.protocol import Data, Fit
from simstudy.stats import groups
from simstudy.stats.bayes.evidence import Evidence, Weigher
from simstudy.stats.bayes.inference import sample_posterior
from simstudy.stats.bayes.limit import calibrator, limit_probabilities
from simstudy.stats.bayes.model import Model
from simstudy.stats.bayes.own_z import own_parts, single_columns
from simstudy.stats.bayes.posterior import Posterior, Stopping, thinned
from simstudy.stats.bayes.prior import largest_support
from simstudy.stats.threads import own_threads
from simstudy.stats.thresholds import expected_fdp
from simstudy.stats.tuning import TUNING

CROWDED = 0.05  # the share of draws at the largest support that earns a note
SURELY_SELECTED = 0.01  # a q-value
NOTICEABLE = 0.05  # a standard error of a probability


@dataclass(frozen=True)
class BayesCalibrated:
    """A spike-and-slab posterior on E[X | Z], thresholded on an FDP estimate that needs no prior.

    tolerance    The Monte Carlo standard error that the inclusion probabilities aim at.
    most_sweeps  Over all chains. A run that ends far short of `tolerance` says so.
    groups       Whether to offer groups of columns that hold a signal, too. With None, only if
                 some columns are left in doubt.
    effort       If given, the sampler may do no more than this times the rest of the fit's work.
    """

    tolerance: float = 0.1
    most_sweeps: int = 2000
    groups: bool | None = False
    effort: float | None = None
    outcomes = ANY
    takes_missing = takes_censored = takes_covariates = True
    takes_keep = takes_cluster = takes_weights = True
    square_arrays = 0
    kernels = engine.KERNELS

    def __post_init__(self) -> None:
        check_positive(tolerance=self.tolerance, most_sweeps=self.most_sweeps)
        if self.effort is not None:
            check_positive(effort=self.effort)

    def for_analysis(self, groups: bool | None, effort: float) -> Self:
        tolerance, sweeps = TUNING.analysis_tolerance, math.ceil(TUNING.analysis_sweeps * effort)
        return replace(self, tolerance=tolerance, most_sweeps=sweeps, groups=groups, effort=effort)

    @own_threads()
    def fit(self, data: Data, rng: np.random.Generator) -> Fit:
        model = Model.of_shortlist(*engine.calibrated(data, rng, whole=False))
        model, posterior = sample_posterior(
            model,
            data.observed.weighted_outcome,
            rng,
            Stopping(self.tolerance, int(self.most_sweeps), self.effort or math.inf),
        )
        count = max(TUNING.least_draws, posterior.draws.shape[0] // TUNING.draws_apart)
        draws = thinned(posterior.draws, count)
        parts, probabilities = own_parts(model, single_columns(model)), np.zeros(model.sample.p)
        probabilities[model.index] = posterior.probabilities
        weigher = Weigher(model, parts, draws)
        evidence = weigher.weigh(parts, model.weights, posterior.probabilities)
        counts, p = evidence.false_counts(TUNING.least_probability), model.sample.p
        false = np.full((2, p), float(p))
        false[:, model.index[counts.order]] = np.minimum([counts.expected, counts.remaining], p)
        fit = Fit(
            probabilities=probabilities,
            expected_false=false[0],
            remaining_false=false[1],
            coef=model.on_sample(posterior.draws.mean(axis=0)) * model.sample.units,
            converged=posterior.error <= self._noticeable,
            notes=self._notes(model, posterior),
        )
        if self.groups or (self.groups is None and _leaves_doubt(fit, model.sample.kept)):
            fit = _with_groups(fit, model, draws, weigher, evidence)
        return with_estimates(fit, data, model, parts, probabilities, rng)

    @property
    def _noticeable(self) -> float:
        """One who asks for less effort expects less precision."""
        return max(self.tolerance, NOTICEABLE / math.sqrt(min(self.effort or 1, 1)))

    def _notes(self, model: Model, posterior: Posterior) -> tuple[str, ...]:
        notes = []
        if posterior.error > self._noticeable:
            limit = "effort" if self.effort else "most_sweeps"
            notes.append(
                f"The sampler stopped before it converged: some probabilities may be off by "
                f"{2 * posterior.error:.1f}. That can cost power, but the error rate does not rest "
                f"on them. To sample for longer, raise `{limit}`."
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


def _leaves_doubt(fit: Fit, kept: tuple[int, ...]) -> bool:
    """Whether a group could be probable, and yet hold no column that is surely selected."""
    doubtful = (np.asarray(fit.levels()) > SURELY_SELECTED) * np.asarray(fit.probabilities)
    likeliest = np.sort(np.delete(doubtful, list(kept)))[-TUNING.largest_group :]
    return bool(likeliest.sum() > TUNING.group_probability)


def _with_groups(
    fit: Fit, model: Model, draws: sparse.csr_array, weigher: Weigher, evidence: Evidence
) -> Fit:
    """`evidence` is that on single columns, which are groups too."""
    targets, weights, chances = groups.candidate_groups(model, draws)
    if len(weights):
        evidence = evidence.joined(weigher.weigh(own_parts(model, targets), weights, chances))
    counts, targets = evidence.false_counts(TUNING.group_probability), targets.sorted_indices()
    members = [*model.index[:, None], *np.split(targets.indices, targets.indptr[1:-1])]
    listed = [members[place] for place in counts.order]
    chances = np.append(np.asarray(fit.probabilities)[model.index], chances)
    return replace(
        fit,
        groups=listed,
        group_probabilities=chances[counts.order],
        group_q_values=groups.group_q_values(listed, counts),
    )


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
