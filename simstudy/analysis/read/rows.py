"""A user's rows as checked numbers, and from those a row for each subject."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from simstudy.analysis.checks.suspects import is_constant
from simstudy.analysis.frames import LABELLED, aligned, as_frame
from simstudy.analysis.given import Given
from simstudy.analysis.problem import Description, Problem
from simstudy.analysis.read import covariates as adjusting
from simstudy.analysis.read.choosing import as_list
from simstudy.analysis.read.missing import explain, scarce
from simstudy.analysis.read.own_errors import OwnErrors, measurements
from simstudy.analysis.read.response import Response
from simstudy.analysis.read.sampling import Sampling
from simstudy.analysis.read.subjects import Subjects
from simstudy.analysis.read.transforms import Scale
from simstudy.arrays import Array
from simstudy.model.covariance import Diagonal
from simstudy.model.errors import Additive
from simstudy.model.observations import Observations
from simstudy.wording import counted, listing, span

MIN_ROWS = 10
MOST_KEPT = 200
MAX_COLUMNS = 500_000
MAX_ENTRIES = 100_000_000
DATA = "the data"


@dataclass(frozen=True)
class Rows:
    """Those that have a response and covariates, before any are averaged."""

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
    own_errors: OwnErrors
    sampling: Sampling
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

        subjects, sampling = None, Sampling.of(given, frame.index, guide)
        if given.subject is not None:
            subjects = Subjects.of(aligned(given.subject, "subject", len(frame), guide))
            response = replace(response, parts=subjects.shared(response.parts))
            covariates, sampling = (
                subjects.shared(covariates),
                Sampling(subjects.shared(sampling.parts)),
            )
        kept, facts = _complete(frame.index, response.parts, sampling.parts, covariates)
        if not kept.all():
            frame, covariates, sampling = (
                frame[kept],
                covariates[kept],
                Sampling(sampling.parts[kept]),
            )
            response = replace(response, parts=response.parts[kept])
            subjects = subjects and subjects.among(kept)

        coded = (
            adjusting.code(covariates, categorical, given.zeros) if covariates.shape[1] else None
        )
        values, below, own_errors, warnings = measurements(frame, given, scale, DATA)
        rows = cls(
            guide=guide,
            kept=kept,
            labels=frame.index,
            names=values.columns,
            values=values.to_numpy(),
            below=below,
            response=response.checked(),
            covariates=coded,
            subjects=subjects,
            scale=scale,
            facts=(*given.facts, *facts),
            warnings=(*given.warnings, *warnings, *(coded.warnings if coded else ())),
            own_errors=own_errors,
            sampling=sampling,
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

    def problem(self, keep: Any) -> Problem:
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
        covariates, terms = self._terms()
        none = Additive(Diagonal(np.zeros(p)))
        problem = Problem(
            Observations(values, outcome, none, covariates, below, self._places(keep)),
            self.names,
            np.arange(p),
            description,
            (*self.facts, *facts),
            (*self.warnings, *warnings),
            terms=terms,
        )
        return self.sampling.applied_to(problem, self.subjects, MIN_ROWS)

    def _places(self, keep: Any) -> Array | None:
        if not (names := as_list(keep)):
            return None
        if strangers := [name for name in names if name not in self.names]:
            raise ValueError(f"`keep` names {listing(strangers)}, which is not among the variables")
        if len(places := np.unique(self.names.get_indexer(names))) > min(
            MOST_KEPT, len(self.values) / 4
        ):
            raise ValueError(f"`keep` takes at most {MOST_KEPT} columns, and one for every 4 rows")
        return places

    def _terms(self) -> tuple[Array | None, tuple[Hashable, ...]]:
        """The covariates of each subject. One that all share, as a recall's days, drops out."""
        if (coded := self.covariates) is None:
            return None, ()
        values, used = coded.values, np.arange(len(coded.owners))
        if self.subjects is not None:
            values = self.subjects.mean(coded.values)
            used = used[~is_constant(values) | is_constant(coded.values)]
        if not used.size:
            return None, ()
        used = used[adjusting.independent(values[:, used], coded.owners[used])]
        return values[:, used], tuple(coded.terms[used])


def _complete(
    labels: pd.Index, response: pd.DataFrame, sampling: pd.DataFrame, covariates: pd.DataFrame
) -> tuple[Array, list[str]]:
    """The rows that lack nothing but variables, and a sentence on each kind of other row."""
    kept, facts = np.ones(len(labels), bool), []
    needs = [
        (f"{'an' if role[0] in 'eo' else 'a'} {role}", column)
        for part in (response, sampling)
        for role, column in part.items()
    ]
    for need, column in [*needs, *((f"covariate {name!r}", c) for name, c in covariates.items())]:
        if (lacking := kept & column.isna().to_numpy()).any():
            kept &= ~lacking
            if kept.sum() < MIN_ROWS:
                raise ValueError(
                    f"only {kept.sum()} row(s) are left with {need}, and {MIN_ROWS} are needed"
                )
            count = counted(lacking.sum(), "row")
            facts.append(f"Left out {count} without {need}: {listing(labels[lacking])}.")
    return kept, facts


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
