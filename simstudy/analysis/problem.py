"""A selection problem: checked inputs with their error, and an account of what was used."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from simstudy.analysis.checks import copies
from simstudy.analysis.checks.independence import check_rows_are_independent
from simstudy.analysis.checks.plausibility import Contradiction, contradiction
from simstudy.analysis.checks.suspects import check_independent
from simstudy.analysis.read.errors import ErrorModel, state_error
from simstudy.analysis.read.rows import DATA, Inputs, prepare
from simstudy.methods.protocol import Replicate
from simstudy.stats.bayes.nodes import NodesMemo
from simstudy.stats.repeats import LEAST_FREEDOM
from simstudy.stats.sample import Array, Sample, as_variances, rescale
from simstudy.stats.threads import own_threads
from simstudy.wording import counted, listing

PREPARING = (
    "covariates",
    "categorical",
    "subject",
    "transform",
    "missing",
    "zeros",
    "case",
    "outcome",
)
NEGLIGIBLE_ERROR = 1e-4  # of a typical column's variance
FEW_DEGREES = 5


@dataclass(frozen=True)
class Problem:
    inputs: Inputs
    error: ErrorModel
    memo: NodesMemo = field(default_factory=NodesMemo)  # shared with its scaled versions

    @cached_property
    def replicate(self) -> Replicate:
        return replace(self.error.applied_to(self.inputs), fit_nodes=self.memo)

    @cached_property
    def as_seen(self) -> Sample:
        """The sample with the error that its filled columns really hold."""
        sample, holes = self.replicate.sample, self.replicate.holes
        if holes is None:
            return sample
        # A limit cuts off a tail, and so takes more than its share of the variance.
        power = 2 if np.any(self.replicate.censored) else 0.5
        return sample.with_error(rescale(sample.error, (1 - holes.mean(axis=0)) ** power))

    @property
    def reliabilities(self) -> Array:
        """The share of each analysed column's variance, given the covariates, that is signal."""
        sample, holes = self.replicate.sample, self.replicate.holes
        seen = 1.0 if holes is None else 1 - holes.mean(axis=0)
        return np.asarray((1 - as_variances(sample.error) * seen).clip(0))

    @cached_property
    def contradiction(self) -> Contradiction | None:
        return contradiction(self.as_seen, self.inputs.names, self.error.freedom)

    def scaled(self, scale: float) -> Self:
        return replace(self, error=self.error.scaled(scale))

    def without(self, columns: Array, reason: str) -> Self:
        if not columns.any():
            return self
        inputs = self.inputs.without(columns, reason)
        return replace(self, inputs=inputs, error=self.error.without(columns))

    def without_near_copies(self) -> Self:
        missing = np.isnan(self.inputs.Z).sum(axis=0)
        if not (found := copies.near_copies(self.as_seen, self.error.freedom, missing)):
            return self
        inputs = self.inputs.without_copies(found, "a near copy")
        error = self.error.without(~np.isin(self.inputs.used, inputs.used))
        return replace(self, inputs=inputs, error=error)

    def screened(self) -> Self:
        """Without the columns that are all error. If most are, the error is at fault."""
        shares = as_variances(self.as_seen.error)
        if (swamped := shares >= 1 - 1e-12).mean() > 0.5:
            adjusted = "" if self.inputs.covariates is None else " given the covariates"
            advice = (
                "check its units, and whether it is an SD or a variance"
                if np.isinf(self.error.freedom)
                else "check the repeats' units, and if they are of several subjects name those "
                "with `repeat_ids`"
            )
            raise ValueError(
                f"the error variance is at least the observed variance{adjusted} of most columns, "
                f"{listing(self.inputs.names[swamped])} (up to {shares.max():.3g} times it); "
                + advice
            )
        return self.without(swamped, "all error")

    def used(self) -> list[str]:
        """Subjects, columns and error, a sentence each."""
        inputs, rows, freedoms = self.inputs, self.inputs.rows, self.error.freedoms
        subjects = counted(len(inputs.y), "subject")
        if rows.subjects is not None:
            each = _span(np.bincount(rows.subjects.codes))
            subjects += f" (means of {each} rows each, {len(rows.values):,} in all)"
        columns = counted(len(inputs.all_names), "column")
        columns = f"{len(inputs.used):,} of " * bool(inputs.set_aside) + columns
        columns += f", after {inputs.scale.transform}" * (inputs.scale.transform is not None)
        response = f" The response is {inputs.response}." * isinstance(inputs.response, str)
        adjusted = f" Adjusted for {rows.covariates.described()}." if rows.covariates else ""
        freedom = (
            "taken as exact (infinite degrees of freedom)"
            if np.isinf(self.error.freedom)
            else f"with {_span(freedoms)} degrees of freedom"
        )
        low, middle, high = np.quantile(self.reliabilities, [0, 0.5, 1])
        return [
            f"Used {subjects} and {columns}.{response}{adjusted}",
            f"The error is from {self.error.source}, {freedom}. Reliabilities run from {low:.2f} "
            f"to {high:.2f}, with median {middle:.2f}.",
        ]

    def facts(self) -> list[str]:
        """What was left out or assumed."""
        is_averaged = self.inputs.rows.subjects is not None  # and its holes were counted before
        return [*self.inputs.facts, *self.asides(), *self.inputs.holes.facts * (not is_averaged)]

    def asides(self) -> list[str]:
        aside: dict[str, list[Hashable]] = {}
        for name, reason in self.inputs.set_aside.items():
            if name not in self.inputs.copies:  # those have a warning of their own
                aside.setdefault(reason, []).append(name)
        return [
            f"Set aside {counted(len(names), 'column')} as {reason}: {listing(names, 10)}."
            for reason, names in aside.items()
        ]

    def doubts(self) -> list[str]:
        """What undermines any result."""
        doubts = [*self.inputs.doubts, *self.inputs.holes.doubts, *self.error.doubts]
        if self.inputs.copies:
            strengths = dict(zip(self.inputs.names, abs(self.replicate.sample.rho), strict=True))
            doubts.append(copies.finding(self.inputs.copies, strengths))
        if self.contradiction is not None:
            doubts.append(
                f"The stated Σ_w is implausible: {self.contradiction.finding}. The errors may be "
                "overstated, or correlated; see how selections change with `sensitivity`."
            )
        if 0 < 1 - np.median(self.reliabilities) < NEGLIGIBLE_ERROR:
            doubts.append(
                "The error is too small to correct anything. Check that it is in the units of the "
                "data as analysed, after any logs."
            )
        if self.error.freedom < FEW_DEGREES:
            doubts.append("So few repeats estimate the error only roughly.")
        return doubts


@own_threads()
def pose(
    Z: Any, y: Any, *, ids: pd.DataFrame | None = None, infers: bool = True, **stated: Any
) -> Problem:
    """`stated` has `select`'s arguments about data and error. `ids` may name subjects.

    A problem that `infers` nothing, as in prediction, need not have independent rows, and
    is only warned of an error that the data contradict.
    """
    inputs = prepare(Z, y, **{name: stated.pop(name) for name in PREPARING if name in stated})
    problem = Problem(inputs, state_error(inputs, **stated))
    if infers and inputs.rows.subjects is None:
        labels = pd.DataFrame({"row label": inputs.rows.labels.to_flat_index()})
        check_rows_are_independent(inputs, labels if ids is None else ids[inputs.rows.kept])
    problem = problem.without(problem.error.freedoms < LEAST_FREEDOM, "missing from the repeats")
    problem = problem.screened()
    if not infers:
        return problem
    problem = problem.without_near_copies()
    check_independent(problem.replicate.sample, problem.inputs.filled, problem.inputs.names)
    if (found := problem.contradiction) is not None and found.is_plain:
        raise ValueError(
            f"{DATA} contradict the stated error, beyond chance: {found.finding}. {_cause(problem)}"
        )
    return problem


def _cause(problem: Problem) -> str:
    if problem.error.cov.ndim == 1 and np.isinf(problem.error.freedom):
        return (
            "The errors are probably correlated between columns. Estimate their covariances from "
            "repeat measurements, with `subject`, `qc` or `repeats`, or give the whole matrix. If "
            "they are independent, they are overstated"
        )
    remedy = (
        "If each row is a mean of several measurements, say so with `counts`"
        if problem.inputs.rows.subjects is None
        else "If a subject's rows differ by design, as visits or batches can, `adjust` for that"
    )
    return f"The error is probably overstated, or its correlations understated. {remedy}"


def _span(values: Array) -> str:
    low, high = values.min(), values.max()
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"
