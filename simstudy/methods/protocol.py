"""What a method is given and what it returns. Built-in methods and plug-ins both use this."""

import copy
import time
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import NormalDist
from typing import Any, Protocol, TypeVar

import numpy as np

from simstudy.stats import surrogates
from simstudy.stats.bayes.calibration import FitNodes
from simstudy.stats.bayes.nodes import Nodes
from simstudy.stats.groups import choose_groups, disjoint_lists
from simstudy.stats.sample import Array, Sample, as_matrix
from simstudy.stats.thresholds import counted_q_values, posterior_q_values, q_values

T = TypeVar("T")
TRUTHS = ("Sigma", "X", "beta", "noise_sd")  # what no analyst has
NEEDS = (*TRUTHS, "repeats")
Z_95 = NormalDist().inv_cdf(0.975)


@dataclass
class Replicate:
    """One data set, and the work that its methods share."""

    Z: Array
    y: Array
    error_cov: Array  # a vector if diagonal
    error_df: float = np.inf  # degrees of freedom, if `error_cov` was estimated
    covariates: Array | None = None
    truths: Mapping[str, Callable[[], Any]] = field(default_factory=dict)  # by name in NEEDS
    work: dict[Hashable, tuple[Any, float]] = field(default_factory=dict)
    cell_work: dict[Hashable, Any] = field(default_factory=dict)
    error_variances: Array | None = None  # of each value, if they differ; `error_cov` has the means
    error_mean: Array | float = 1.0  # E[Z | X] is X times this, under a multiplicative error
    censored: Array | bool = False  # which NaN in Z stand for values below all those seen
    fit_nodes: FitNodes = Nodes  # a `NodesMemo` serves replicates that differ only in Σ_w's scale

    @cached_property
    def holes(self) -> Array | None:
        return holes if (holes := np.isnan(self.Z)).any() else None

    @cached_property
    def filled(self) -> Array:
        """Z, with its column's mean in each hole."""
        return self.Z if self.holes is None else surrogates.mean_filled(self.Z)

    @cached_property
    def cases(self) -> Array | None:
        """Where a two-valued response has its greater value."""
        return self.y == self.y.max() if len(np.unique(self.y)) == 2 else None

    @cached_property
    def sample(self) -> Sample:
        return self._standardised(Sample.standardise, self.filled)

    @cached_property
    def pairwise_sample(self) -> Sample:
        return (
            self.sample if self.holes is None else self._standardised(surrogates.pairwise, self.Z)
        )

    def _standardised(self, standardise: Callable[..., Sample], Z: Array) -> Sample:
        sample = standardise(Z, self.y, self.error_cov, self.covariates, self.error_variances)
        scale = sample.column_scale / self.error_mean
        return replace(sample, column_scale=scale, error_uncertainty=2 / self.error_df)


class Data:
    """One method's view of a replicate. Its arrays are copies, so no other method sees a change.

    `Z`, `y` and `error_cov` are open to all. `Sigma`, `X`, `beta`, `noise_sd` and `repeats` are
    open only to a method that lists them in its `needs`.
    """

    def __init__(
        self,
        replicate: Replicate,
        needs: tuple[str, ...] = (),
        label: str = "",
        takes_missing: bool = True,
    ) -> None:
        self._replicate, self._needs, self._label = replicate, needs, label
        self._takes_missing = takes_missing
        self.borrowed_seconds = 0.0

    @cached_property
    def Z(self) -> Array:
        """Holes are NaN for a method that `takes_missing`, and column means for any other."""
        replicate = self._replicate
        return np.array(replicate.Z if self._takes_missing else replicate.filled, order="C")

    @property
    def holes(self) -> Array | None:
        """Where Z is missing; None if it is complete, or has been filled for this method."""
        holes = self._replicate.holes
        return holes.copy() if holes is not None and self._takes_missing else None

    @property
    def censored(self) -> Array | None:
        """Which of `holes` are values below a detection limit."""
        return None if (holes := self.holes) is None else holes & self._replicate.censored

    @property
    def cases(self) -> Array | None:
        """Where a two-valued response has its greater value; None for any other response."""
        return copy.copy(self._replicate.cases)

    @property
    def error_variances(self) -> Array | None:
        """The error variance of each value of Z, if they differ within a column."""
        return copy.copy(self._replicate.error_variances)

    @property
    def error_mean(self) -> Array:
        """For each column, E[Z | X] / X. It is 1 unless the error is multiplicative."""
        return np.full(self._replicate.Z.shape[1], self._replicate.error_mean)

    @cached_property
    def y(self) -> Array:
        return self._replicate.y.copy()

    @cached_property
    def error_cov(self) -> Array:
        """Σ_w, always p × p."""
        return np.array(as_matrix(self._replicate.error_cov))

    @property
    def sample(self) -> Sample:
        """The standardised data and its Gram matrix: shared, and read-only."""
        return self._replicate.sample

    @property
    def pairwise_sample(self) -> Sample:
        """The same, but where there are holes, with each product averaged over its own rows."""
        return self._replicate.pairwise_sample

    @property
    def fit_nodes(self) -> FitNodes:
        """The node-wise regressions of `bayes_calibrated`, which may be known already."""
        return self._replicate.fit_nodes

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
        if name not in self._needs:
            raise PermissionError(f"to be handed {name}, declare needs = ({name!r},)")
        if name not in self._replicate.truths:
            raise ValueError(f"the method needs {name}, and these data have none")
        return np.array(self._replicate.truths[name]())

    def shared(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute once a replicate. Every method that uses the result is charged its time."""
        work = self._replicate.work
        if key in work:
            self.borrowed_seconds += work[key][1]
        else:
            start = time.perf_counter()
            work[key] = (compute(), time.perf_counter() - start)
        value: T = work[key][0]
        return value

    def per_cell(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute once for all of this method's replicates that have the same Σ and Σ_w."""
        work, key = self._replicate.cell_work, (self._label, key)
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
    """It may declare `needs`, `takes_missing`, the `outcomes` that it supports, and `max_p`."""

    def fit(self, data: Data, rng: np.random.Generator) -> Fit: ...
