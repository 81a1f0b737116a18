"""Columns whose error is shown by other columns of the same table, or is a misclassification."""

from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from simstudy.analysis.checks.occasions import check_side_by_side
from simstudy.analysis.checks.suspects import check_outliers, is_two_valued
from simstudy.analysis.frames import as_frame, from_percent, numbers
from simstudy.analysis.given import Given
from simstudy.analysis.problem import Problem
from simstudy.analysis.read.classes import read_classes
from simstudy.analysis.read.missing import blanked
from simstudy.analysis.read.subjects import Subjects
from simstudy.analysis.read.transforms import Scale
from simstudy.arrays import Array
from simstudy.model.covariance import Covariance
from simstudy.model.readings import Misclassified, Reading, validated
from simstudy.stats.repeats import LEAST_DF, pooled_covariance
from simstudy.wording import listing, span

WAYS = ("repeated", "validated", "value_sds", "misclassified")
NEVER_CLASSICAL = (
    "the error of a column with two values is never classical. Give its sensitivity and "
    "specificity, in `error_file` or as `misclassified`, or give `validated`"
)


@dataclass(frozen=True)
class SideBySide:
    """Repeats of some variables, a column for each occasion."""

    means: pd.DataFrame
    below: Array  # which missing means are below a detection limit
    variances: Array  # of each mean
    cov: Covariance  # of one measurement
    df: float
    facts: list[str]

    @classmethod
    def of(
        cls, groups: Mapping[Hashable, list[Hashable]], values: pd.DataFrame, below: Array
    ) -> Self:
        n, occasions = len(values), max(map(len, groups.values()))
        long, cut = (
            np.full((n, occasions, len(groups)), np.nan),
            np.zeros((n, occasions, len(groups)), bool),
        )
        for place, (name, columns) in enumerate(groups.items()):
            long[:, : len(columns), place] = values[columns]
            cut[:, : len(columns), place] = below[:, values.columns.get_indexer(columns)]
            if is_two_valued(long[..., place].reshape(-1, 1))[0]:
                raise ValueError(f"the repeats of {name!r} have two values, and {NEVER_CLASSICAL}")
            check_side_by_side(long[..., place], cut[..., place], columns)
        subjects = Subjects.of(pd.DataFrame(np.repeat(np.arange(n), occasions)))
        stacked = cut.reshape(-1, len(groups))
        deviations, dfs, shifts = subjects.deviations(long.reshape(stacked.shape), stacked, None)
        for name, df, column in zip(groups, dfs, deviations.T, strict=True):
            if df < LEAST_DF:
                raise ValueError(
                    f"too few rows have two of the repeats of {name!r} to show its error"
                )
            if not column.any():
                raise ValueError(f"the repeats of {name!r} are exact copies, so they show no error")
        if shifts:  # or a mean would depend on which occasions it has
            gaps = np.ma.masked_invalid(long - long[:, :1]).mean(axis=0)
            long -= (gaps - gaps.mean(axis=0)).filled(0)
        means, is_below = subjects.measurements(long.reshape(stacked.shape), stacked)
        counts = (~np.isnan(long) | cut).sum(axis=1)
        cov = Covariance.of(pooled_covariance(deviations, dfs))
        less = ", less a shift between them" if shifts else ""
        facts = [
            f"{name} is the mean of {listing(columns)}{less}. "
            f"{(count > 1).sum():,} subjects have {span(count[count > 1])} of those, which give "
            f"an error SD of {sd:.3g} for one, on {df:,} degrees of freedom."
            for (name, columns), count, sd, df in zip(
                groups.items(), counts.T, np.sqrt(cov.variances), dfs, strict=True
            )
        ]
        means = pd.DataFrame(means, values.index, list(groups))
        return cls(
            means, is_below, cov.variances / np.maximum(counts, 1), cov, float(dfs.min()), facts
        )


@dataclass(frozen=True)
class OwnErrors:
    """Each mapping is by the name of the variable."""

    repeated: SideBySide | None
    true: dict[Hashable, Array]
    sds: dict[Hashable, pd.DataFrame]
    rates: dict[Hashable, Any]
    classes: list[Hashable]  # the columns of two classes, which have no scale and no limit
    facts: list[str]

    @property
    def names(self) -> list[Hashable]:
        means = [] if self.repeated is None else list(self.repeated.means)
        return [*means, *self.true, *self.sds, *self.rates]

    def sources(self) -> list[str]:
        ways = self.repeated, self.true, self.sds, self.rates
        words = (
            "repeats side by side",
            "a validation subset",
            "a column of SDs",
            "a stated misclassification",
        )
        return [word for way, word in zip(ways, words, strict=True) if way]

    def applied_to(self, problem: Problem) -> Problem:
        """For those of its variables that are still analysed."""
        observed, places, facts = (
            problem.observed,
            {name: j for j, name in enumerate(problem.names)},
            list(self.facts),
        )
        if self.repeated is not None:
            (among,) = np.nonzero(self.repeated.means.columns.isin(places))
            columns = np.array([places[name] for name in self.repeated.means.columns[among]], int)
            variances, cov = self.repeated.variances[:, among], self.repeated.cov.among(among)
            observed = observed.with_own(columns, variances, cov=cov, df=self.repeated.df)
            facts += self.repeated.facts
        for name in self.sds.keys() & places:
            seen = ~np.isnan(observed.Z[:, [places[name]]])
            spreads = numbers(
                self.sds[name].astype(object).where(seen, 0).infer_objects(), "the SDs"
            )
            if (spreads < 0).any():
                raise ValueError(f"the SD of {name!r} is negative in some rows")
            observed = observed.with_own(np.array([places[name]]), spreads**2)
        readings: dict[int, Reading] = {}
        for name in (name for name in [*self.true, *self.rates] if name in places):
            column = observed.Z[:, places[name]]
            with _about(name):
                if name in self.true:
                    reading = validated(
                        column, self.true[name], observed.covariates, observed.outcome
                    )
                else:
                    reading = Misclassified.stated(column, *_rates(self.rates[name]))
            readings[places[name]] = reading
            facts.append(f"{name} {reading.described()}.")
        return replace(
            problem, observed=observed.with_readings(readings), facts=(*problem.facts, *facts)
        )


def measurements(
    frame: pd.DataFrame, given: Given, scale: Scale, what: str
) -> tuple[pd.DataFrame, Array, OwnErrors, list[str]]:
    """The variables' values; which of the missing are below a limit; their own errors; warnings."""
    stated = {way: _mapping(getattr(given, way), way) for way in WAYS}
    groups = {name: _listed(columns, name) for name, columns in stated["repeated"].items()}
    repeats = [column for columns in groups.values() for column in columns]
    beside = [*repeats, *stated["validated"].values(), *stated["value_sds"].values()]
    described = [name for way in WAYS for name in stated[way]]
    if absent := [
        name for name in [*beside, *described[len(groups) :]] if name not in frame.columns
    ]:
        adjusted = [] if given.covariates is None else as_frame(given.covariates, "covariates")
        if both := [name for name in absent if name in adjusted]:
            raise ValueError(
                f"{listing(both)} is given an error, but `adjust` takes it as exact; to adjust for "
                "it and correct it, make it a variable and `keep` it"
            )
        raise ValueError(f"{what} have no column {listing(absent)} among their variables")
    parts = pd.Index(
        [*described, *(name for name in beside if name not in groups or name not in groups[name])]
    )
    if parts.has_duplicates or any(
        name in frame.columns and name not in repeats for name in groups
    ):
        twice = (
            parts[parts.duplicated()]
            if parts.has_duplicates
            else frame.columns.intersection(groups)
        )
        raise ValueError(f"column {listing(twice)} has two parts in stating the error; give it one")
    if described and (given.subject is not None or given.counts is not None):
        way = next(way for way in WAYS if stated[way])
        raise ValueError(f"`{way}` needs one row for each subject, and no `subject` or `counts`")

    sds = {name: blanked(frame[[column]])[0] for name, column in stated["value_sds"].items()}
    frame = frame.drop(columns=list(stated["value_sds"].values())) if sds else frame
    frame, classes, facts = read_classes(frame, stated["misclassified"], stated["validated"])
    if classes and scale.transform:
        facts.append(f"Took no {scale.transform} of the two classes in {listing(classes)}.")
    array, below = scale.measured(frame, what, classes)
    warnings, values = (
        check_outliers(array, frame, what),
        pd.DataFrame(array, frame.index, frame.columns, copy=False),
    )
    true = {name: values[column].to_numpy() for name, column in stated["validated"].items()}
    repeated = SideBySide.of(groups, values, below) if groups else None
    if beside:
        first = {columns[0]: name for name, columns in groups.items()}
        stays = ~values.columns.isin(beside) | values.columns.isin(list(first))
        values, below = values.loc[:, stays].rename(columns=first), below[:, stays]
    if repeated is not None:
        values[list(groups)] = repeated.means.to_numpy()
        below[:, values.columns.get_indexer(list(groups))] = repeated.below
    own = OwnErrors(repeated, true, sds, stated["misclassified"], classes, facts)
    return values, below, own, warnings


def _mapping(stated: Any, way: str) -> dict[Hashable, Any]:
    if stated is not None and not isinstance(stated, Mapping):
        raise ValueError(f"`{way}` must be a dict by the variable's name, not {stated!r}")
    return dict(stated or {})


def _listed(columns: Any, name: Hashable) -> list[Hashable]:
    if isinstance(columns, str) or np.size(columns) < 2:
        raise ValueError(f"`repeated` needs two or more columns for {name!r}, not {columns!r}")
    return list(columns)


def _rates(pair: Any) -> tuple[float, float]:
    rates = pd.to_numeric(pd.Series(np.ravel(pair)).map(from_percent), errors="coerce")
    if len(rates) != 2 or rates.isna().any():
        raise ValueError(f"give a sensitivity and a specificity, each from 0 to 1, not {pair!r}")
    return float(rates[0]), float(rates[1])


@contextmanager
def _about(name: Hashable) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"cannot correct {name!r}: {error}") from None
