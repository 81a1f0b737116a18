"""A user's measurements, response and covariates as checked numbers, a row for each subject."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from simstudy.analysis.checks.copies import exact_copies
from simstudy.analysis.checks.suspects import check_codes, check_outliers, check_zeros, is_constant
from simstudy.analysis.frames import LABELLED, aligned, as_frame, numbers
from simstudy.analysis.read import covariates as adjusting
from simstudy.analysis.read.missing import Explanation, explain, scarce
from simstudy.analysis.read.response import answered, as_outcome, check_kind, trimmed
from simstudy.analysis.read.subjects import Subjects
from simstudy.analysis.read.transforms import Scale
from simstudy.stats.sample import Array, Sample
from simstudy.stats.surrogates import mean_filled
from simstudy.wording import counted, listing

MIN_ROWS = 10
MAX_COLUMNS = 500_000
MAX_ENTRIES = 100_000_000
DATA, RESPONSE = "the data", "the response"


@dataclass(frozen=True)
class Rows:
    """The user's rows, before any were left out or averaged."""

    guide: Any  # the input whose row labels the others are matched to
    kept: Array  # which have a response
    labels: pd.Index  # of those, as are the rest
    values: Array  # for all columns
    below: Array  # which holes are below a detection limit
    covariates: adjusting.Covariates | None
    subjects: Subjects | None
    varying: Sequence[str] = ()  # the subjects whose response differs between their rows
    has_copies: Array | None = None  # the columns in which values were copied between those rows

    def matched(self, values: Any, what: str) -> pd.DataFrame:
        return aligned(values, what, len(self.kept), self.guide)[self.kept]


@dataclass(frozen=True)
class Inputs:
    all_names: pd.Index  # column numbers, if Z had no names
    used: Array  # the places of those that are analysed, which the arrays have
    Z: Array  # with NaN for a missing value
    below: Array  # which holes are marked as below a detection limit
    y: Array
    covariates: Array | None
    rows: Rows
    scale: Scale
    missing: str | None
    response: Hashable
    facts: tuple[str, ...]  # what was left out or assumed
    doubts: tuple[str, ...]  # what is suspect
    set_aside: dict[Hashable, str] = field(default_factory=dict)  # with the reason
    copies: dict[Hashable, Hashable] = field(default_factory=dict)  # with the column that is kept

    @property
    def names(self) -> pd.Index:
        return self.all_names[self.used]

    @cached_property
    def holes(self) -> Explanation:
        return explain(self.Z, self.below, self.names, self.missing)

    @cached_property
    def filled(self) -> Array:
        return mean_filled(self.Z) if self.holes.facts else self.Z

    def without(self, columns: Array, reason: str) -> Self:
        if not columns.any():
            return self
        if columns.all():
            raise ValueError(f"no column is left to analyse: {listing(self.names)} are {reason}")
        return replace(
            self,
            used=self.used[~columns],
            Z=self.Z[:, ~columns],
            below=self.below[:, ~columns],
            set_aside=self.set_aside | dict.fromkeys(self.names[columns], reason),
        )

    def without_copies(self, found: dict[int, int], kind: str) -> Self:
        """`found` has the place of each copy among the analysed columns, and of the one kept."""
        names = list(self.names)
        new = {names[copy]: names[kept] for copy, kept in sorted(found.items())}
        # A column that stood for others may itself be a near copy.
        moved = {copy: new[kept] for copy, kept in self.copies.items() if kept in new} | new
        rest = self.without(np.isin(np.arange(len(names)), list(found)), kind)
        reasons = {copy: f"{kind} of {listing([kept])}" for copy, kept in moved.items()}
        return replace(rest, set_aside=rest.set_aside | reasons, copies=self.copies | moved)


def prepare(
    Z: Any,
    y: Any,
    *,
    covariates: Any = None,
    categorical: Collection[Hashable] = (),
    subject: Any = None,
    transform: str | None = None,
    missing: str | None = None,
    zeros: str | None = None,
    case: Any = None,
    outcome: str | None = None,
) -> Inputs:
    frame, scale = as_frame(Z, "Z"), Scale(transform, missing == "censored", zeros)
    _check_size(*frame.shape)
    response = aligned(y, "y", len(frame), Z)
    if response.shape[1] != 1:
        raise ValueError(f"y must be one column, not {response.shape[1]}")
    guide = Z if isinstance(Z, LABELLED) else y
    given = aligned(
        frame.iloc[:, :0] if covariates is None else covariates, "covariates", len(frame), guide
    )
    given = adjusting.without_blanks(given)
    categorical = [categorical] if isinstance(categorical, str) else list(categorical)
    if strangers := [name for name in categorical if name not in given.columns]:
        raise ValueError(f"`categorical` names {listing(strangers)}, which is not adjusted for")

    response, subjects = response.mask(~answered(response.iloc[:, 0])[:, None]), None
    if subject is not None:
        subjects = Subjects.of(aligned(subject, "subject", len(frame), guide))
        response, given = subjects.shared(response), subjects.shared(given)
    kept, facts = response.iloc[:, 0].notna().to_numpy(), []
    if not kept.all():
        if kept.sum() < MIN_ROWS:
            raise ValueError(f"{RESPONSE} has {kept.sum()} value(s), and {MIN_ROWS} are needed")
        facts.append(
            f"Left out {counted((~kept).sum(), 'row')} without a response: "
            f"{listing(frame.index[~kept])}."
        )
        frame, response, given = frame[kept], response[kept], given[kept]
        subjects = subjects and subjects.among(kept)

    adjusted = adjusting.code(given, categorical, zeros) if given.shape[1] else None
    values, below = scale.measured(frame, DATA)
    labels = trimmed(response.iloc[:, 0])
    check_kind(labels, outcome)
    rows = Rows(guide, kept, frame.index, values, below, adjusted, subjects)
    doubts = [*check_outliers(values, frame, DATA), *(adjusted.doubts if adjusted else ())]
    if subjects is not None:
        rows, single = _with_holes_explained(rows, frame.columns, missing)
        labels, varying = subjects.responses(labels)
        rows, noted = _counted_once(replace(rows, varying=varying), subjects, frame.columns)
        values, below = subjects.measurements(rows.values, rows.below)
        facts += noted
        facts += [f"Before averaging, t{fact[1:]}" for fact in single.facts]
        facts += [f"The response is averaged for {counted(len(varying), 'subject')}."] * bool(
            varying
        )
        doubts += single.doubts
        _check_size(*values.shape)
    outcomes, said = _outcomes(labels, case, zeros)
    terms = _between_subjects(rows)
    inputs = Inputs(
        frame.columns,
        np.arange(frame.shape[1]),
        values,
        below,
        outcomes,
        terms,
        rows,
        scale,
        missing,
        response.columns[0],
        (*facts, *said),
        (*doubts, *check_outliers(outcomes[:, None], labels.to_frame(), RESPONSE)),
    )
    inputs = inputs.without(scarce(inputs.Z), "nearly all missing")
    inputs = inputs.without(is_constant(inputs.Z), "constant")
    sample = Sample.standardise(inputs.filled, inputs.y, np.zeros(len(inputs.used)), terms)
    _check_beyond_covariates(inputs, sample)
    copies = exact_copies(sample)
    return inputs.without_copies(copies, "a copy") if copies else inputs


def _counted_once(rows: Rows, subjects: Subjects, names: pd.Index) -> tuple[Rows, list[str]]:
    """A value that was copied to a subject's other rows is no repeat of the measurement."""
    copied = subjects.copied(np.where(rows.below, -np.inf, rows.values))
    if not (columns := np.asarray(copied.any(axis=0))).any():
        return rows, []
    values, below = np.where(copied, np.nan, rows.values), rows.below & ~copied
    fact = (
        f"In {counted(columns.sum(), 'column')}, values are copied between a subject's rows, and "
        f"count as one measurement: {listing(names[columns], 10)}."
    )
    return replace(rows, values=values, below=below, has_copies=columns), [fact]


def _with_holes_explained(
    rows: Rows, names: pd.Index, missing: str | None
) -> tuple[Rows, Explanation]:
    """Averaging hides holes, and must know which are below a limit."""
    usable, below = ~scarce(rows.values), rows.below.copy()
    found = explain(rows.values[:, usable], below[:, usable], names[usable], missing)
    below[:, usable] = np.isnan(rows.values[:, usable]) & found.censored
    return replace(rows, below=below), found


def _between_subjects(rows: Rows) -> Array | None:
    """The covariates of each subject. One that all share, as the days of a recall, drops out."""
    if rows.covariates is None:
        return None
    terms, owners = rows.covariates.values, rows.covariates.owners
    if rows.subjects is not None:
        means = rows.subjects.mean(terms)
        differs = ~is_constant(means) | is_constant(terms)
        terms, owners = means[:, differs], owners[differs]
    return adjusting.independent(terms, owners) if len(owners) else None


def _outcomes(labels: pd.Series, case: Any, zeros: str | None) -> tuple[Array, list[str]]:
    outcome, said = as_outcome(labels, case)
    values = numbers(outcome.to_frame(), RESPONSE)
    check_codes(values, outcome.to_frame(), RESPONSE)
    check_zeros(values, outcome.to_frame(), RESPONSE, zeros)
    if is_constant(values)[0]:
        raise ValueError(f"{RESPONSE} is constant")
    return values[:, 0], said


def _check_size(n: int, p: int) -> None:
    if p == 0:
        raise ValueError("there are no columns to select from")
    if n < MIN_ROWS:
        raise ValueError(f"too few rows: {DATA} have {n} sample(s), and {MIN_ROWS} are needed")
    if p > MAX_COLUMNS or n * p > MAX_ENTRIES:
        raise ValueError(
            f"{DATA} are {n:,} × {p:,}; the limits are {MAX_COLUMNS:,} columns and "
            f"{MAX_ENTRIES:,} values"
        )


def _check_beyond_covariates(inputs: Inputs, sample: Sample) -> None:
    names = inputs.names
    spreads = 0.0 if inputs.covariates is None else inputs.filled.std(axis=0)
    if (spent := sample.column_scale < 1e-8 * spreads).any():
        raise ValueError(f"column(s) {listing(names[spent])} of {DATA} only repeat the covariates")
    if sample.y_scale < 1e-8 * inputs.y.std():
        raise ValueError("the covariates determine the response exactly")
