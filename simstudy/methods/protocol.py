"""What a method is given and what it returns. Built-in methods and plug-ins both use this."""

import time
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol, TypeVar

import numpy as np

from simstudy.stats.sample import Array, Sample, as_matrix

T = TypeVar("T")
TRUTHS = ("Sigma", "X", "beta")


@dataclass
class Replicate:
    """One data set, and the work that its methods share."""

    Z: Array
    y: Array
    error_cov: Array  # a vector if diagonal
    error_df: float = np.inf  # degrees of freedom, if `error_cov` was estimated
    covariates: Array | None = None
    truths: Mapping[str, Callable[[], Array]] = field(default_factory=dict)
    work: dict[Hashable, tuple[Any, float]] = field(default_factory=dict)
    cell_work: dict[Hashable, Any] = field(default_factory=dict)

    @cached_property
    def sample(self) -> Sample:
        sample = Sample.standardise(self.Z, self.y, self.error_cov, self.covariates)
        return replace(sample, error_uncertainty=2 / self.error_df)


class Data:
    """One method's view of a replicate. Its arrays are copies, so no other method sees a change.

    `Sigma`, `X` and `beta` are open only to a method that lists them in its `needs`.
    """

    def __init__(self, replicate: Replicate, needs: tuple[str, ...] = (), label: str = "") -> None:
        self._replicate, self._needs, self._label = replicate, needs, label
        self.borrowed_seconds = 0.0

    @cached_property
    def Z(self) -> Array:
        return np.array(self._replicate.Z, order="C")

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

    @cached_property
    def Sigma(self) -> Array:
        return self._truth("Sigma")

    @cached_property
    def X(self) -> Array:
        return self._truth("X")

    @cached_property
    def beta(self) -> Array:
        return self._truth("beta")

    def _truth(self, name: str) -> Array:
        if name not in self._needs:
            raise PermissionError(
                f"an analyst has no {name}: declare needs = ({name!r},) to use it"
            )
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
    """A method's result. Give one of `p_values`, `q_values` and `selected`, or `scores` alone.

    The rest is optional. Arrays have an entry for each column of Z, on the scale of Z and y.
    """

    p_values: Array | None = None  # thresholded by the study's rule, at any α
    q_values: Array | None = None  # the smallest α at which each variable is selected
    selected: Array | None = None  # indices or a mask, for a method that has no α
    scores: Array | None = None  # a ranking: larger is stronger
    z: Array | None = None  # statistics that should be N(0, 1) under the null
    estimate: Array | None = None  # with `std_error`, scored by interval coverage
    std_error: Array | None = None
    coef: Array | None = None  # scored by estimation and prediction error
    remainder: Callable[[Array], Array] | None = None  # from β to the estimate's non-normal part
    converged: bool = True
    notes: tuple[str, ...] = ()


class Method(Protocol):
    def fit(self, data: Data, rng: np.random.Generator) -> Fit: ...
