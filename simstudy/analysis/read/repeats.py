"""Repeat measurements, the subjects' own or beside the data, and whether they belong."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis.checks.independence import REMEDY
from simstudy.analysis.checks.occasions import check_later_rows
from simstudy.analysis.checks.suspects import check_outliers
from simstudy.analysis.frames import as_frame, check_names
from simstudy.analysis.problem import Problem
from simstudy.analysis.read import covariates as adjusting
from simstudy.analysis.read.rows import Rows
from simstudy.analysis.read.subjects import AS_CLUSTER
from simstudy.arrays import Array
from simstudy.stats.repeats import LEAST_DF, within_subjects
from simstudy.tables.frames import is_frame
from simstudy.tables.table import label
from simstudy.wording import counted, listing

WHAT = "the repeats"
PROBED_COLUMNS = 500
TAILS = (0.01, 0.99)
# In the data's SDs: no sample of the same material lies so far out in most columns. Data near 0
# may have been roughly centred, and are given more room.
FAR, FAR_IF_NEAR_ZERO = 4.0, 10.0
UNLIKE = 30.0  # a ratio of variances that different units would give, and chance would not
LOGS = {"natural": np.log, "base-2": np.log2, "base-10": np.log10}
SAME_SCALE = "give both as they were measured, and let `transform` take the logs of both"


@dataclass(frozen=True)
class Repeats:
    source: str
    deviations: Array  # from what subject and covariates explain
    dfs: Array  # of each column
    warnings: tuple[str, ...] = ()
    balanced: Array | None = None  # subjects × measurements × columns, if they have that form


def own_repeats(rows: Rows, problem: Problem) -> Repeats:
    assert rows.subjects is not None and rows.has_copies is not None
    if varying := rows.response.by_subject(rows.subjects).varying:
        raise ValueError(
            f"the response differs between the rows of subject(s) {listing(varying)}, so "
            "those rows may differ truly, and not by error alone; state the error in another "
            "way, give each subject one response, or choose one visit with `where`. " + AS_CLUSTER
        )
    terms = None if rows.covariates is None else rows.covariates.values
    values, below = rows.values[:, problem.used], rows.below[:, problem.used]
    deviations, dfs, shifts = rows.subjects.deviations(values, below, terms)
    if shifts:
        check_later_rows(
            np.where(below, np.nanmin(values, axis=0), values), rows.subjects.codes, problem.names
        )
    once = rows.has_copies[problem.used] & (dfs < LEAST_DF)  # and then copied, so taken as exact
    deviations[:, once], dfs[once] = 0, LEAST_DF if once.all() else np.median(dfs[~once])
    source = "the subjects' own repeats"
    return Repeats(
        f"{source}, less a shift between occasions" if shifts else source, deviations, dfs
    )


def read_repeats(repeats: Any, ids: Any, rows: Rows, problem: Problem) -> Repeats:
    frame, terms, within = as_frame(repeats, "repeats"), None, ""
    if is_frame(repeats):
        check_names(frame.columns, problem.names, WHAT)
        is_labelled = isinstance(ids, pd.Series) and isinstance(repeats, pd.DataFrame)
        if is_labelled and not ids.index.equals(frame.index):
            check_names(ids.index, frame.index, "repeat_ids")
            ids = ids.loc[frame.index]
        given, frame = frame, frame[problem.names]
    elif frame.shape[1] == len(problem.all_names):
        given, frame = frame.iloc[:, :0], frame.iloc[:, problem.used]
    else:
        raise ValueError(f"repeats has {frame.shape[1]} columns, and Z {len(problem.all_names)}")
    subjects = np.full(len(frame), "one") if ids is None else np.array([label(i) for i in ids])
    values = rows.scale.measured(frame, WHAT)[0]
    seen = ~np.isnan(values).all(axis=1)
    if len(subjects) != len(frame) or (subjects[seen] == "").any():
        raise ValueError(f"`repeat_ids` needs a label for each of the {len(frame)} repeats")
    if not seen.any():
        raise ValueError(f"{WHAT} have no values")
    values, subjects = values[seen], subjects[seen]

    if (adjusted := rows.covariates) is not None:
        names = given.columns.intersection(adjusted.owners).difference(problem.all_names)
        known = adjusting.without_blanks(given.loc[seen, names]).dropna(axis=1, how="all")
        if known.shape[1]:
            terms = adjusting.code(known, adjusted.levels, "real", WHAT).values
            within = f", compared within {', '.join(map(str, known.columns))}"
    if rows.subjects is None:
        _check_not_the_data(values, subjects, rows.labels, problem)
    deviations, dfs = within_subjects(values, subjects, terms)
    count = len(set(subjects))
    warnings = _check_belonging(values, deviations, dfs, problem)
    warnings += check_outliers(values, frame[seen].set_axis(problem.names, axis=1), WHAT)
    samples = "one sample" if count == 1 else f"{count:,} samples"
    source, balanced = f"{counted(len(values), 'repeat')} of {samples}{within}", None
    if not (np.ptp(np.unique(subjects, return_counts=True)[1]) or np.isnan(values).any()):
        balanced = values[np.argsort(subjects, kind="stable")].reshape(count, -1, values.shape[1])
    return Repeats(source, deviations, dfs, tuple(warnings), balanced)


def _check_not_the_data(values: Array, subjects: Array, labels: pd.Index, problem: Problem) -> None:
    """The data may hold one of a subject's repeats, but not several."""
    ours, theirs = (
        pd.Index(pd.util.hash_pandas_object(pd.DataFrame(v[:, :PROBED_COLUMNS]), index=False))
        for v in (problem.observed.Z, values)
    )
    if ours.duplicated().mean() > 0.05:  # among so few possible rows, matches are by chance
        return
    found = pd.Series(subjects)[theirs.isin(ours) & ~theirs.duplicated()]
    if found.duplicated().sum() > len(values) / 4:
        rows = labels[ours.isin(theirs[subjects == found.mode()[0]])]
        raise ValueError(
            f"rows {listing(rows)} of the data are, by {WHAT}, one subject or sample; {REMEDY}; "
            "`repeats` is then not needed. For quality-control rows, use `qc`"
        )


def _check_belonging(values: Array, deviations: Array, dfs: Array, problem: Problem) -> list[str]:
    """A shift alone leaves Σ_w right, so it is refused only if no centring could explain it."""
    usable = np.flatnonzero(dfs > 0)
    if not (probed := usable[:: len(usable) // PROBED_COLUMNS + 1]).size:
        return []
    data, values = problem.observed.Z[:, probed], values[:, probed]
    levels, spreads = np.nanmedian(values, axis=0), np.nanstd(data, axis=0)
    errors = np.square(deviations[:, probed]).sum(axis=0) / dfs[probed]
    share, astray = np.median(errors / spreads**2), _astray(levels, data)
    if astray < 1 / 3:
        return []
    with np.errstate(all="ignore"):
        for name, log in LOGS.items():
            if not (data < 0).any() and _are_logs(levels, log(np.where(data > 0, data, np.nan))):
                raise ValueError(f"{WHAT} look like {name} logs, and the data do not; {SAME_SCALE}")
            if not (values < 0).any() and share > 1 and _are_logs(log(levels), data):
                raise ValueError(f"the data look like {name} logs, and {WHAT} do not; {SAME_SCALE}")
    if astray <= 1 / 2:
        return []
    centres = np.nanmean(data, axis=0)
    centred = (abs(centres) < 0.01 * spreads).all() or np.median(levels**2 - errors) < 0
    room = FAR_IF_NEAR_ZERO if np.median(abs(centres) / spreads) < 1 else FAR
    far = np.median(abs(levels - centres) / spreads) > room and not centred
    j = int(np.argmax(abs(levels - centres) / spreads))
    example = (
        f"in column {listing([problem.names[probed[j]]])} they lie near {levels[j]:.3g}, and the "
        f"data from {np.nanmin(data[:, j]):.3g} to {np.nanmax(data[:, j]):.3g}"
    )
    if far or not UNLIKE**-2 < share < UNLIKE:
        raise ValueError(
            f"{WHAT} do not belong to these data: {example}. Check that they have the same units "
            f"and scale; {SAME_SCALE}"
        )
    return [] if centred else [f"The repeats may have other units or another scale: {example}."]


def _astray(levels: Array, data: Array) -> float:
    """The share of columns in which the repeats lie outside nearly all of the data."""
    low, high = np.nanquantile(data, TAILS, axis=0)
    return float(np.mean(~((low <= levels) & (levels <= high))))


def _are_logs(levels: Array, logs: Array) -> bool:
    return _astray(levels, logs) < 0.15
