"""The ways of stating the measurement error, each read as a form of error."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from simstudy.analysis.frames import as_frame, check_names, numbers
from simstudy.analysis.given import Given
from simstudy.analysis.problem import Problem
from simstudy.analysis.read.repeats import Repeats, own_repeats, read_repeats
from simstudy.analysis.read.rows import Rows
from simstudy.arrays import Array
from simstudy.methods.limits import DENSE_MAX_P
from simstudy.model.covariance import Covariance, Diagonal
from simstudy.model.errors import Additive, MeasurementError, Multiplicative
from simstudy.stats.repeats import LEAST_DF, pooled_covariance
from simstudy.tables.frames import is_frame
from simstudy.wording import listing, span

SURELY_PERCENT = 2.0  # nobody analyses values whose typical CV is 200%


@dataclass(frozen=True)
class Reading:
    """What a way of stating the error may consult."""

    problem: Problem
    rows: Rows
    given: Given
    shares: Array  # one over the number of measurements behind each value


@dataclass(frozen=True)
class Stated:
    source: str
    error: MeasurementError
    repeats: Repeats | None = None  # that it was estimated from


def with_error(problem: Problem, rows: Rows, given: Given) -> Problem:
    """Each of `WAYS` gives the error of one measurement, which is divided by their count."""
    ways = [name for name in WAYS if getattr(given, name) is not None]
    if len(ways) > 1 or (not ways and rows.subjects is None):
        raise ValueError(
            "state the measurement error by exactly one of `error_sd` (0 if there is none), "
            "`error_cov`, `reliability`, `cv`, `log_error_sd` and `repeats`, or let `subject` "
            f"estimate it; got {' and '.join(ways) or 'none'}"
        )
    if given.repeat_ids is not None and ways != ["repeats"]:
        raise ValueError("`repeat_ids` labels the rows of `repeats`, which was not given")
    way, shares = (ways or ["repeats"])[0], _shares(given.counts, rows, problem)
    stated = WAYS[way](getattr(given, way), Reading(problem, rows, given, shares))
    df = "taken as exact (infinite degrees of freedom)"
    if (repeats := stated.repeats) is not None:
        df = f"with {span(repeats.dfs[repeats.dfs >= LEAST_DF])} degrees of freedom"
        problem = replace(
            problem, warnings=(*problem.warnings, *repeats.warnings), repeats=repeats.balanced
        )
    problem = replace(
        problem,
        observed=replace(problem.observed, error=stated.error),
        description=problem.description._replace(error=stated.source, error_df=df),
    )
    return (
        problem.without(repeats.dfs < LEAST_DF, "missing from the repeats") if repeats else problem
    )


def _sds(value: Any, reading: Reading) -> Stated:
    if np.ndim(value) == 2:
        variances = _per_value(value, reading.rows, reading.problem) * reading.shares
        return Stated("an SD for each value", Additive.by_value(variances))
    variances = _per_column(value, "error_sd", reading.problem) ** 2
    return Stated("stated SDs", Additive(Diagonal(variances), weights=reading.shares))


def _variances(value: Any, reading: Reading) -> Stated:
    if np.ndim(value) == 2:
        source, cov = "a stated covariance matrix", _matrix(value, reading.problem)
    else:
        source, cov = "stated variances", _per_column(value, "error_cov", reading.problem)
    return Stated(source, Additive(Covariance.of(cov), weights=reading.shares))


def _reliabilities(value: Any, reading: Reading) -> Stated:
    problem, shares = reading.problem, reading.shares
    vector = _per_column(value, "reliability", problem)
    if (wrong := (vector == 0) | (vector > 1)).any():
        raise ValueError(f"reliability must be in (0, 1]; see {listing(problem.names[wrong])}")
    # The variance of a mean is the true variance plus its share of one measurement's error.
    single = np.nanvar(problem.observed.Z, axis=0, ddof=1) / (
        vector + (1 - vector) * shares.mean(axis=0)
    )
    return Stated("stated reliabilities", Additive(Diagonal((1 - vector) * single), weights=shares))


def _cvs(value: Any, reading: Reading) -> Stated:
    sizes = _per_column(value, "cv", reading.problem)
    if (typical := np.median(sizes)) >= 1 and not _has_percent_sign(value):
        if typical < SURELY_PERCENT:
            raise ValueError(f"a CV of {typical:g} is ambiguous; write 1% or 100%, with the sign")
        sizes = sizes / 100
    source = f"stated CVs (median {100 * np.median(sizes):.3g}%)"
    return Stated(source, _relative(np.log1p(sizes**2), reading, is_unbiased=True))


def _log_sds(value: Any, reading: Reading) -> Stated:
    variances = _per_column(value, "log_error_sd", reading.problem) ** 2
    return Stated("stated SDs of a log factor", _relative(variances, reading, is_unbiased=False))


def _relative(log_variances: Array, reading: Reading, is_unbiased: bool) -> MeasurementError:
    """An error that multiplies the values as they were measured, and so adds to their logs."""
    cov, scale = Diagonal(log_variances), reading.rows.scale
    if scale.transform is None:
        return Multiplicative(cov, weights=reading.shares, is_unbiased=is_unbiased)
    return Additive(cov, weights=reading.shares * scale.slopes(reading.problem.observed.Z) ** 2)


def _estimated(value: Any, reading: Reading) -> Stated:
    problem, rows = reading.problem, reading.rows
    if value is None:
        repeats = own_repeats(rows, problem)
    else:
        repeats = read_repeats(value, reading.given.repeat_ids, rows, problem)
    source, deviations, dfs = repeats.source, repeats.deviations, repeats.dfs
    if np.median(dfs) < LEAST_DF:
        raise ValueError(
            f"{source} give {np.median(dfs):g} degrees of freedom and at least {LEAST_DF} are "
            "needed: measure a subject or sample more than once, or state the error in another way"
        )
    if not deviations.any():
        raise ValueError(
            f"{source} are exact copies of each other, so they show no error; state it in another "
            "way"
        )
    if (exact := ~deviations.any(axis=0) & (dfs >= LEAST_DF)).any():
        warning = (
            f"The repeats of {listing(problem.names[exact], 10)} do not differ, so they are taken "
            "to be exact. If such a column was measured once, with error, state the errors instead."
        )
        repeats = replace(repeats, warnings=(*repeats.warnings, warning))
    cov, df = Covariance.of(pooled_covariance(deviations, dfs)), np.median(dfs[dfs >= LEAST_DF])
    return Stated(source, Additive(cov, float(df), reading.shares), repeats)


# By the name of `select`'s argument.
WAYS: dict[str, Callable[[Any, Reading], Stated]] = {
    "error_sd": _sds,
    "error_cov": _variances,
    "reliability": _reliabilities,
    "cv": _cvs,
    "log_error_sd": _log_sds,
    "repeats": _estimated,
}


def _has_percent_sign(value: Any) -> bool:
    return any(str(entry).endswith("%") for entry in pd.Series(value))


def _shares(counts: Any, rows: Rows, problem: Problem) -> Array:
    """One over the number of measurements behind each value."""
    if rows.subjects is not None:
        if counts is not None:
            raise ValueError("`subject` counts each subject's rows itself, so leave `counts` out")
        return 1 / rows.subjects.counts(np.where(rows.below, 0, rows.values)[:, problem.used])
    if np.ndim(counts) == 0:
        counts = np.full(len(rows.kept), 1 if counts is None else counts)
    values = numbers(rows.matched(counts, "counts"), "counts")
    if values.shape[1] != 1 or (values < 1).any() or (values % 1).any():
        raise ValueError("`counts` must be a whole number of at least 1, for all rows or for each")
    return 1 / values


def _per_value(value: Any, rows: Rows, problem: Problem) -> Array:
    """Variances, averaged over a subject's rows."""
    frame = _of_columns(rows.matched(value, "error_sd"), value, "error_sd", problem)
    lacking = np.isnan(rows.values[:, problem.used])
    spreads = numbers(frame.astype(object).mask(lacking, 0).infer_objects(), "error_sd")
    if (negative := (spreads < 0).any(axis=0)).any():
        raise ValueError(f"error_sd is negative for column(s) {listing(problem.names[negative])}")
    variances = np.where(lacking, np.nan, spreads**2)
    return variances if rows.subjects is None else rows.subjects.mean(variances)


def _of_columns(frame: pd.DataFrame, given: Any, what: str, problem: Problem) -> pd.DataFrame:
    if is_frame(given):
        check_names(frame.columns, problem.names, what)
        return frame[problem.names]
    if frame.shape[1] != len(problem.all_names):
        raise ValueError(f"{what} has {frame.shape[1]} columns, and Z has {len(problem.all_names)}")
    return frame.iloc[:, problem.used]


def _per_column(value: Any, what: str, problem: Problem) -> Array:
    names, p = problem.names, len(problem.all_names)
    if isinstance(value, Mapping | pd.Series):
        named = pd.Series(dict(value) if isinstance(value, Mapping) else value)
        check_names(named.index, names, what)
        entries = named.loc[names].to_numpy()
    elif np.shape(value) in ((), (p,)):
        entries = np.broadcast_to(value, p)[problem.used]
    else:
        raise ValueError(f"{what} must be one number or {p}, not of shape {np.shape(value)}")
    if entries.dtype.kind in "OU":
        entries = np.array([_from_percent(entry) for entry in entries.tolist()], object)
    vector = numbers(pd.DataFrame({what: entries}, index=names), what)[:, 0]
    if (negative := vector < 0).any():
        raise ValueError(f"{what} is negative for column(s) {listing(names[negative])}")
    return vector


def _from_percent(entry: Any) -> Any:
    if not (isinstance(entry, str) and entry.endswith("%")):
        return entry
    number = pd.to_numeric(entry[:-1].strip().replace(",", "."), errors="coerce")
    return entry if np.isnan(number) else number / 100


def _matrix(value: Any, problem: Problem) -> Array:
    names, frame = problem.names, as_frame(value, "error_cov")
    if len(names) > DENSE_MAX_P:
        raise ValueError(f"beyond {DENSE_MAX_P:,} columns give error variances, not a matrix")
    if is_frame(value) and not isinstance(value, pd.DataFrame) and len(frame) == frame.shape[1]:
        frame = frame.set_axis(frame.columns)  # only pandas labels its rows
    for _ in ("columns", "rows"):
        frame = _of_columns(frame, value, "error_cov", problem).T
    matrix = numbers(frame, "error_cov")
    variances = _per_column(pd.Series(np.diag(matrix), names), "error_cov", problem)
    if np.count_nonzero(matrix) == np.count_nonzero(variances):
        return variances

    # Judged as correlations, so that columns in small units are held to the same standard.
    sd = np.sqrt(np.where(variances > 0, variances, 1e-100))
    correlation = matrix / np.outer(sd, sd)
    if (asymmetric := np.abs(correlation - correlation.T) > 1e-6).any():
        raise ValueError(
            f"error_cov is not symmetric: see {listing(names[np.argwhere(asymmetric)[0]])}"
        )
    if failed := linalg.lapack.dpotrf(correlation + 1e-6 * np.eye(len(names)))[1]:
        raise ValueError(
            "error_cov is indefinite, not positive semidefinite: the covariances of column "
            f"{listing([names[failed - 1]])} with earlier ones are impossible"
        )
    return (matrix + matrix.T) / 2
