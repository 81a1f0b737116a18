"""A user's rows as checked numbers, and from those a row for each subject."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from simstudy.analysis.checks.suspects import check_outliers, is_constant
from simstudy.analysis.frames import LABELLED, aligned, as_frame
from simstudy.analysis.given import Given
from simstudy.analysis.problem import Description, Problem
from simstudy.analysis.read import covariates as adjusting
from simstudy.analysis.read.missing import explain, scarce
from simstudy.analysis.read.response import RESPONSE, Response
from simstudy.analysis.read.subjects import Subjects
from simstudy.analysis.read.transforms import Scale
from simstudy.arrays import Array
from simstudy.model.covariance import Diagonal
from simstudy.model.errors import Additive
from simstudy.model.observations import Observations
from simstudy.wording import counted, listing, span

MIN_ROWS = 10
MAX_COLUMNS = 500_000
MAX_ENTRIES = 100_000_000
DATA = "the data"


@dataclass(frozen=True)
class Rows:
    """Those that have a response, before any are averaged."""

    guide: Any  # the input whose row labels the others are matched to
    kept: Array  # which of the user's rows these are
    labels: pd.Index
    names: pd.Index  # of the columns
    values: Array  # with NaN for a missing value
    below: Array  # which of those are below a detection limit
    response: Response
    covariates: adjusting.Covariates | None
    subjects: Subjects | None
    scale: Scale
    facts: tuple[str, ...]
    warnings: tuple[str, ...]
    has_copies: Array | None = None  # the columns in which values were copied between repeats

    @classmethod
    def of(cls, given: Given) -> Self:
        frame = as_frame(given.Z, "Z")
        scale = Scale(given.transform, given.missing == "censored", given.zeros)
        _check_size(*frame.shape)
        guide = given.Z if isinstance(given.Z, LABELLED) else given.y
        response, covariates = Response.of(given, len(frame), guide), frame.iloc[:, :0]
        if given.covariates is not None:
            covariates = aligned(given.covariates, "covariates", len(frame), guide)
            covariates = adjusting.without_blanks(covariates)
        categorical = (
            [given.categorical] if isinstance(given.categorical, str) else given.categorical
        )
        if strangers := [name for name in categorical if name not in covariates.columns]:
            raise ValueError(f"`categorical` names {listing(strangers)}, which is not adjusted for")

        subjects, facts = None, list(given.facts)
        if given.subject is not None:
            subjects = Subjects.of(aligned(given.subject, "subject", len(frame), guide))
            response = replace(response, parts=subjects.shared(response.parts))
            covariates = subjects.shared(covariates)
        if not (kept := response.parts.notna().all(axis=1).to_numpy()).all():
            if kept.sum() < MIN_ROWS:
                raise ValueError(f"{RESPONSE} has {kept.sum()} value(s), and {MIN_ROWS} are needed")
            lacking = " or ".join(response.parts.columns[response.parts.isna().any()])
            count, article = counted((~kept).sum(), "row"), "an" if lacking[0] in "eo" else "a"
            facts.append(
                f"Left out {count} without {article} {lacking}: {listing(frame.index[~kept])}."
            )
            frame, covariates = frame[kept], covariates[kept]
            response, subjects = (
                replace(response, parts=response.parts[kept]),
                subjects and subjects.among(kept),
            )

        coded = (
            adjusting.code(covariates, categorical, given.zeros) if covariates.shape[1] else None
        )
        values, below = scale.measured(frame, DATA)
        warnings = [*given.warnings, *check_outliers(values, frame, DATA)]
        rows = cls(
            guide,
            kept,
            frame.index,
            frame.columns,
            values,
            below,
            response.checked(),
            coded,
            subjects,
            scale,
            tuple(facts),
            (*warnings, *(coded.warnings if coded else ())),
        )
        return rows if subjects is None else rows._ready_to_average(subjects, given.missing)

    def matched(self, values: Any, what: str) -> pd.DataFrame:
        return aligned(values, what, len(self.kept), self.guide)[self.kept]

    def _ready_to_average(self, subjects: Subjects, missing: str | None) -> Self:
        """Averaging hides missing values, and must know which are below a limit. And a value that
        was copied to a subject's other rows is no repeat of the measurement.
        """
        usable, below = ~scarce(self.values), self.below.copy()
        found = explain(self.values[:, usable], below[:, usable], self.names[usable], missing)
        below[:, usable] = np.isnan(self.values[:, usable]) & found.censored
        copied, facts = subjects.copied(np.where(below, -np.inf, self.values)), list(self.facts)
        if (columns := np.asarray(copied.any(axis=0))).any():
            facts.append(
                f"In {counted(columns.sum(), 'column')}, values are copied between a subject's "
                f"rows, and count as one measurement: {listing(self.names[columns], 10)}."
            )
        return replace(
            self,
            values=np.where(copied, np.nan, self.values),
            below=below & ~copied,
            facts=(*facts, *(f"Before averaging, t{fact[1:]}" for fact in found.facts)),
            warnings=(*self.warnings, *found.warnings),
            has_copies=columns,
        )

    def problem(self) -> Problem:
        """With every column, and as yet no error."""
        values, below, response, p = self.values, self.below, self.response, len(self.names)
        subjects = counted(len(values), "subject")
        if self.subjects is not None:
            response = response.by_subject(self.subjects)
            values, below = self.subjects.measurements(values, below)
            _check_size(*values.shape)
            subjects = f"{counted(len(values), 'subject')} ({_averaged(self.subjects)})"
        outcome, facts, warnings = response.outcome()
        description = Description(
            subjects,
            f", after {self.scale.transform}" if self.scale.transform else "",
            f"The response is {response.name}." if isinstance(response.name, str) else "",
            f"Adjusted for {self.covariates.described()}." if self.covariates else "",
        )
        return Problem(
            Observations(values, outcome, Additive(Diagonal(np.zeros(p))), self._terms(), below),
            self.names,
            np.arange(p),
            description,
            (*self.facts, *facts),
            (*self.warnings, *warnings),
        )

    def _terms(self) -> Array | None:
        """The covariates of each subject. One that all share, as a recall's days, drops out."""
        if self.covariates is None:
            return None
        terms, owners = self.covariates.values, self.covariates.owners
        if self.subjects is not None:
            means = self.subjects.mean(terms)
            differs = ~is_constant(means) | is_constant(terms)
            terms, owners = means[:, differs], owners[differs]
        return adjusting.independent(terms, owners) if len(owners) else None


def _averaged(subjects: Subjects) -> str:
    sizes = np.bincount(subjects.codes)
    if sizes.min() == 1 < sizes.max():
        return f"{(sizes > 1).sum():,} of them means of {span(sizes[sizes > 1])} rows"
    return f"means of {span(sizes)} rows each, {sizes.sum():,} in all"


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
