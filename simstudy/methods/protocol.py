"""What a method is given and what it returns. Built-in methods and plug-ins both use this."""

import copy
import time
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from simstudy.arrays import Array
from simstudy.model.observations import Observations
from simstudy.model.outcomes import Outcome
from simstudy.stats import surrogates
from simstudy.stats.clusters import Clusters
from simstudy.stats.groups import choose_groups, disjoint_lists
from simstudy.stats.memo import Memo
from simstudy.stats.sample import Sample, nuisance_terms
from simstudy.stats.thresholds import counted_q_values, posterior_q_values, q_values

T = TypeVar("T")
TRUTHS = ("Sigma", "X", "beta", "noise_sd")  # what no analyst has
NEEDS = (*TRUTHS, "repeats")
Z_95 = NormalDist().inv_cdf(0.975)


class Viewer(NamedTuple):
    """What a method has declared, which decides what it is handed."""

    label: str = ""
    needs: tuple[str, ...] = ()
    takes_missing: bool = True
    takes_covariates: bool = True


class Data:
    """A method's view of one data set. Its arrays are copies, so no other method sees a change.

    `Sigma`, `X`, `beta`, `noise_sd` and `repeats` are open only to a method that lists them in its
    `needs`.
    """

    def __init__(
        self,
        observed: Observations,
        truths: Mapping[str, Callable[[], Any]] | None = None,
        cell_work: dict[Hashable, Any] | None = None,
        memo: Memo | None = None,
        extras: Mapping[str, Any] | None = None,
        cell: Mapping[str, Any] | None = None,
    ) -> None:
        """`truths` are by name in NEEDS. One `memo` serves data whose Σ_w is only rescaled."""
        self.observed, self.truths, self.memo = observed, truths or {}, memo or Memo()
        self._extras, self._cell = extras or {}, cell or {}
        self._cell_work = {} if cell_work is None else cell_work
        self._work: dict[Hashable, tuple[Any, float]] = {}
        self._samples: dict[Hashable, Sample] = {}
        self._viewer, self.borrowed_seconds = Viewer(), 0.0

    def seen_by(self, viewer: Viewer) -> "Data":
        """With copies of its own, and the same shared work."""
        view = Data(
            self.observed, self.truths, self._cell_work, self.memo, self._extras, self._cell
        )
        view._work, view._samples, view._viewer = self._work, self._samples, viewer
        return view

    @cached_property
    def Z(self) -> Array:
        """Missing values are NaN for a method that `takes_missing`, and column means for any other.

        For one that does not say that it `takes_covariates`, those are regressed out of Z and y.
        """
        Z = self.observed.Z if self._viewer.takes_missing else self.observed.filled
        return np.array(Z - self._due_to_covariates(self.observed.filled), order="C")

    @cached_property
    def y(self) -> Array:
        return self.outcome.y - self._due_to_covariates(self.outcome.y)

    def _due_to_covariates(self, values: Array) -> Array | float:
        if self.observed.covariates is None or self._viewer.takes_covariates:
            return 0.0
        terms = self.sample.nuisance[:, 1:]
        return np.asarray(terms @ (terms.T @ values))

    @property
    def outcome(self) -> Outcome:
        """The response as an `Outcome`. Other methods share it, so do not change it."""
        return self.observed.outcome

    @property
    def event(self) -> Array | None:
        """For a survival time: 1 where it ended in the event, and 0 where it was censored."""
        return copy.copy(self.outcome.beside_y.get("event"))

    @property
    def offset(self) -> Array | None:
        """For a count: the log of each row's exposure."""
        return copy.copy(self.outcome.beside_y.get("offset"))

    @property
    def covariates(self) -> Array | None:
        return copy.copy(self.observed.covariates)

    @property
    def keep(self) -> Array | None:
        """The columns that are always in the model, and not to be selected."""
        return copy.copy(self.observed.keep)

    @property
    def cluster(self) -> Array | None:
        """Each row's cluster, numbered from 0."""
        return copy.copy(self.observed.cluster)

    @property
    def weights(self) -> Array | None:
        """Each row's survey weight."""
        return copy.copy(self.observed.weights)

    @cached_property
    def extras(self) -> dict[str, Any]:
        """The generator's `extras`, by name."""
        return copy.deepcopy(dict(self._extras))

    @cached_property
    def cell(self) -> dict[str, Any]:
        """The scenario's keys in this cell, except those that would reveal the truth."""
        return copy.deepcopy({k: v for k, v in self._cell.items() if k not in TRUTHS})

    @property
    def error_variances(self) -> Array | None:
        """The error variance of each value of Z, if they differ within a column."""
        return copy.copy(self.observed.moments.variances)

    @property
    def error_mean(self) -> Array:
        """For each column, E[Z | X] / X. It is 1 unless the error is multiplicative."""
        return self.observed.moments.means.copy()

    @cached_property
    def error_cov(self) -> Array:
        """Σ_w, always p × p."""
        return np.array(self.observed.moments.cov.matrix)

    @property
    def sample(self) -> Sample:
        """The standardised data and its Gram matrix: shared, and read-only."""
        return self._standardised(Sample.standardise, self.observed.filled)

    @property
    def pairwise_sample(self) -> Sample:
        """The same, but where values are missing, each product is averaged over its own rows."""
        if self.observed.missing is None:
            return self.sample
        return self._standardised(surrogates.pairwise, self.observed.Z)

    def _standardised(self, standardise: Callable[..., Sample], Z: Array) -> Sample:
        """A curved outcome's y is its score given the covariates."""
        if standardise not in self._samples:
            covariates, y = self.observed.covariates, self.outcome.y
            if not self.outcome.is_linear:
                index = self.outcome.adjusted(np.zeros(len(y)), nuisance_terms(len(y), covariates))
                y = self.outcome.fitted_to(index).derivatives(index)[0]
            means, cov, variances = self.observed.moments
            sample = standardise(Z, y, cov, covariates, variances)
            self._samples[standardise] = replace(
                sample,
                column_scale=sample.column_scale / means,
                error_uncertainty=2 / self.observed.error_df,
                kept=() if self.keep is None else tuple(self.keep),
                clusters=None if self.cluster is None else Clusters(self.cluster),
            )
        return self._samples[standardise]

    @cached_property
    def Sigma(self) -> Array:
        return self._truth("Sigma")

    @cached_property
    def X(self) -> Array:
        return self._truth("X")

    @cached_property
    def beta(self) -> Array:
        return self._truth("beta")

    @property
    def noise_sd(self) -> float:
        return float(self._truth("noise_sd"))

    @cached_property
    def repeats(self) -> Array:
        """Further subjects, each measured more than once: subjects × measurements × p."""
        return self._truth("repeats")

    def _truth(self, name: str) -> Array:
        if name not in self._viewer.needs:
            raise PermissionError(f"to be handed {name}, declare needs = ({name!r},)")
        if name not in self.truths:
            raise ValueError(f"the method needs {name}, and these data have none")
        return np.array(self.truths[name]())

    def shared(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute once a replicate. Every method that uses the result is charged its time."""
        work = self._work
        if key in work:
            self.borrowed_seconds += work[key][1]
        else:
            start = time.perf_counter()
            work[key] = (compute(), time.perf_counter() - start)
        value: T = work[key][0]
        return value

    def per_cell(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute once for all of this method's replicates that have the same Σ and Σ_w."""
        work, key = self._cell_work, (self._viewer.label, key)
        if key not in work:
            work[key] = compute()
        value: T = work[key]
        return value


@dataclass(frozen=True, kw_only=True)
class Fit:
    """A method's result. Arrays have an entry for each column of Z, on the scale of Z and y.

    Give one of the first four, or `scores` or `groups` alone. The rest is optional.

    p_values       Thresholded by the study's rules, at any α.
    probabilities  Of inclusion, thresholded likewise.
    q_values       The smallest α at which each variable is selected.
    selected       Indices or a mask, for a method that has no α.
    scores         A ranking: larger is stronger.
    false_counts   With `probabilities`, for the rules `holm` and `lr`. Entry [k − 1, v] is the
                   chance that the k most probable columns hold exactly v nulls.
    expected_false, remaining_false
                   With `probabilities`, these decide in their place, under every rule. Take the
                   chance that each variable, were it null, would score at least as high as this
                   one. The first sums it over all variables. The second sums its odds over those
                   that do not outrank this one. Both are p for one that is never selected.
    groups         Lists of columns, each said to hold a signal. Alone they are the selection, and
                   disjoint; with `group_probabilities` they are candidates, chosen from at any α.
    group_q_values With those, the α from which each candidate passes, in rising order. One that
                   passes replaces a larger one that it overlaps.
    z              Statistics that should be N(0, 1) under the null.
    estimate       With `std_error`, or with the 95% limits `ci_low` and `ci_high`.
                   These are NaN for a variable that has none.
    coef           A sparse fit, scored by estimation and prediction error.
    remainder      From β to the non-normal part of `estimate`.
    converged      False is counted in the summary, and so are `notes`.
    """

    p_values: Array | None = None
    probabilities: Array | None = None
    q_values: Array | None = None
    selected: Any = None
    scores: Array | None = None
    false_counts: Array | None = None
    expected_false: Array | None = None
    remaining_false: Array | None = None
    groups: Any = None
    group_probabilities: Array | None = None
    group_q_values: Array | None = None
    z: Array | None = None
    estimate: Array | None = None
    std_error: Array | None = None
    ci_low: Array | None = None
    ci_high: Array | None = None
    coef: Array | None = None
    remainder: Callable[[Array], Array] | None = None
    converged: bool = True
    notes: tuple[str, ...] = ()

    def levels(self, rule: str = "bh", delta: float = 0.1) -> Array | None:
        """The least α at which each variable is selected; None for a method that has no α."""
        if self.p_values is not None:
            return q_values(self.p_values, rule, delta)
        if self.expected_false is not None and self.remaining_false is not None:
            return counted_q_values(self.expected_false, self.remaining_false, rule, delta)
        if self.probabilities is not None:
            return posterior_q_values(self.probabilities, self.false_counts, rule, delta)
        return self.q_values

    def groups_at(self, alpha: float) -> list[int] | None:
        """The places in `groups` of those that are selected; None for a method that has none."""
        if self.groups is None or self.group_probabilities is None:
            return None if self.groups is None else list(range(len(self.groups)))
        if self.group_q_values is not None:
            passed = self.groups[: np.count_nonzero(self.group_q_values <= alpha)]
            return sorted([set(), *disjoint_lists(passed)][-1])
        return choose_groups(self.groups, self.group_probabilities, alpha)

    @property
    def interval(self) -> tuple[Array, Array] | None:
        """The lower and upper 95% limits."""
        if self.ci_low is not None and self.ci_high is not None:
            return self.ci_low, self.ci_high
        if self.estimate is None or self.std_error is None:
            return None
        return self.estimate - Z_95 * self.std_error, self.estimate + Z_95 * self.std_error


class Method(Protocol):
    """docs/plugins.md lists what it may declare, such as `needs` and its `outcomes`."""

    def fit(self, data: Data, rng: np.random.Generator) -> Fit: ...
