"""A selection problem: checked numbers, with their names and an account of where they came from."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from simstudy.arrays import Array
from simstudy.methods.protocol import Data
from simstudy.model.observations import Observations
from simstudy.stats.memo import Memo
from simstudy.stats.sample import Sample
from simstudy.wording import counted, listing


class Description(NamedTuple):
    """Phrases, each empty if there is nothing to say."""

    subjects: str
    transform: str
    response: str
    covariates: str
    error: str = ""


@dataclass(frozen=True)
class Problem:
    observed: Observations  # a row for each subject, and the columns that are analysed
    all_names: pd.Index  # column numbers, if Z had no names
    used: Array  # the places of those that are analysed
    description: Description
    facts: tuple[str, ...]  # what was left out or assumed
    warnings: tuple[str, ...]  # what is suspect
    set_aside: dict[Hashable, str] = field(default_factory=dict)  # with the reason
    copies: dict[Hashable, Hashable] = field(default_factory=dict)  # with the column that is kept
    terms: tuple[Hashable, ...] = ()  # the names of the covariates' columns
    repeats: Array | None = None  # subjects × measurements × columns, for a method that needs them
    memo: Memo = field(default_factory=Memo)  # shared with its scaled versions

    @property
    def names(self) -> pd.Index:
        return self.all_names[self.used]

    @cached_property
    def data(self) -> Data:
        return Data(self.observed, {"repeats": lambda: self.repeats}, memo=self.memo)

    @cached_property
    def as_seen(self) -> Sample:
        """The sample with the error that its filled columns really hold."""
        sample, missing = self.data.sample, self.observed.missing
        if missing is None:
            return sample
        # A limit cuts off a tail, and so takes more than its share of the variance.
        power = 2 if np.any(self.observed.censored) else 0.5
        return sample.with_error(sample.error.rescaled((1 - missing.mean(axis=0)) ** power))

    @property
    def reliabilities(self) -> Array:
        """The share of each analysed column's variance, given the covariates, that is signal."""
        return self.reliabilities_under(self.observed.weights)

    def reliabilities_under(self, weights: Array | None) -> Array:
        """In the population that `weights` stand for; with none, in these rows."""
        missing, sample = self.observed.missing, self.data.sample
        seen = 1.0 if missing is None else 1 - np.average(missing, axis=0, weights=weights)
        sample = sample if weights is None else sample.weighted(np.sqrt(weights))
        return np.asarray((1 - sample.error.variances * seen).clip(0))

    def warned(self, warnings: Iterable[str]) -> Self:
        """With these for its warnings, and the samples that it has made already."""
        other = replace(self, warnings=tuple(warnings))
        vars(other)["data"] = self.data
        return other

    def scaled(self, scale: float) -> Self:
        return replace(self, observed=self.observed.scaled(scale))

    def without(self, columns: Array, reason: str) -> Self:
        if not columns.any():
            return self
        keep = np.empty(0, int) if self.observed.keep is None else self.observed.keep
        if len(lost := self.names[keep][columns[keep]]):
            raise ValueError(f"cannot `keep` {listing(lost)}, which would be set aside as {reason}")
        if columns.all():
            raise ValueError(f"no column is left to analyse: {listing(self.names)} are {reason}")
        return replace(
            self,
            observed=self.observed.among(~columns),
            used=self.used[~columns],
            set_aside=self.set_aside | dict.fromkeys(self.names[columns], reason),
            repeats=None if self.repeats is None else self.repeats[..., ~columns],
        )

    def without_copies(self, found: dict[int, int], kind: str) -> Self:
        """`found` has the place of each copy among the analysed columns, and of the one kept."""
        if not found:
            return self
        names = list(self.names)
        new = {names[copy]: names[kept] for copy, kept in sorted(found.items())}
        # A column that stood for others may itself be a near copy.
        moved = {copy: new[kept] for copy, kept in self.copies.items() if kept in new} | new
        rest = self.without(np.isin(np.arange(len(names)), list(found)), kind)
        reasons = {copy: f"{kind} of {listing([kept])}" for copy, kept in moved.items()}
        return replace(rest, set_aside=rest.set_aside | reasons, copies=self.copies | moved)

    def opening(self) -> tuple[str, ...]:
        """Subjects, columns, outcome and error."""
        told, columns = self.description, counted(len(self.all_names), "column")
        if self.set_aside:
            columns = f"{len(self.used):,} of {columns}"
        used = f"Used {told.subjects} and {columns}{told.transform}."
        low, middle, high = np.quantile(self.reliabilities, [0, 0.5, 1])
        reliabilities = f"Reliabilities run from {low:.2f} to {high:.2f}, with median {middle:.2f}."
        if len(self.used) == 1:
            reliabilities = f"The reliability is {middle:.2f}."
        return (
            " ".join(filter(None, [used, told.response, told.covariates])),
            self.observed.outcome.described(),
            f"The error is from {told.error}. {reliabilities}",
        )

    def asides(self) -> tuple[str, ...]:
        aside: dict[str, list[Hashable]] = {}
        for name, reason in self.set_aside.items():
            if name not in self.copies:  # those have a warning of their own
                aside.setdefault(reason, []).append(name)
        return tuple(
            f"Set aside {counted(len(names), 'column')} as {reason}: {listing(names, 10)}."
            for reason, names in aside.items()
        )
