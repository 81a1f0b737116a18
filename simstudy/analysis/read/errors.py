"""The ways of stating the measurement error, each read as a form of error."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from simstudy.analysis.checks.suspects import is_two_valued
from simstudy.analysis.frames import as_frame, check_names, from_percent, numbers
from simstudy.analysis.given import Given
from simstudy.analysis.problem import Problem
from simstudy.analysis.read.own_errors import NEVER_CLASSICAL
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
class Context:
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
    warnings: tuple[str, ...] = ()


def with_error(problem: Problem, rows: Rows, given: Given) -> Problem:
    """Some columns may have errors of their own. One of `WAYS` gives that of all the others."""
    own, observed = rows.own_errors, problem.observed
    is_own, sources = problem.names.isin(own.names), own.sources()
    ways = [name for name in WAYS if getattr(given, name) is not None]
    if given.repeat_ids is not None and "repeats" not in ways:
        raise ValueError("`repeat_ids` labels the rows of `repeats`, which was not given")
    if not is_own.all():
        if len(ways) > 1 or (not ways and rows.subjects is None):
            others = f" of {listing(problem.names[~is_own])}" if own.names else ""
            raise ValueError(
                f"state the measurement error{others} by exactly one of `error_sd` (0 if there is "
                "none), `error_cov`, `reliability`, `cv`, `log_error_sd` and `repeats`, or let "
                f"`subject`, `repeated` or `validated` estimate it; got "
                + (" and ".join(ways) or "none")
            )
        rest = replace(problem, observed=replace(observed, keep=None)).without(is_own, "")
        way = (ways or ["repeats"])[0]
        context = Context(rest, rows, given, _shares(given.counts, rows, rest))
        stated = _never_classical(
            WAYS[way](getattr(given, way), context), getattr(given, way), context
        )
        problem, source = _with_stated(problem, stated, is_own)
        sources.append(f"{'for the rest ' if own.names else ''}{source}")
    problem = own.applied_to(problem) if own.names else problem
    return replace(problem, description=problem.description._replace(error="; and ".join(sources)))


def _with_stated(problem: Problem, stated: Stated, is_own: Array) -> tuple[Problem, str]:
    """The columns that have their own error get none, for now."""
    places, repeats = np.maximum(np.cumsum(~is_own) - 1, 0), stated.repeats
    observed = replace(problem.observed, error=stated.error)
    if is_own.any():
        observed = replace(observed, error=stated.error.among(places))
        observed = observed.with_own(np.flatnonzero(is_own), np.zeros((1, 1)))
    problem = replace(problem, observed=observed, warnings=(*problem.warnings, *stated.warnings))
    if repeats is None:
        return problem, f"{stated.source}, taken as exact (infinite degrees of freedom)"
    problem = replace(problem, repeats=None if is_own.any() else repeats.balanced)
    return (
        problem.without((repeats.dfs < LEAST_DF)[places] & ~is_own, "missing from the repeats"),
        f"{stated.source}, with {span(repeats.dfs[repeats.dfs >= LEAST_DF])} degrees of freedom",
    )


def _never_classical(stated: Stated, value: Any, context: Context) -> Stated:
    """One number for all the columns is taken not to be meant for those with two values."""
    problem, error = context.problem, stated.error
    wrong = is_two_valued(context.rows.values[:, problem.used]) & (error.cov.variances > 0)
    if not wrong.any():
        return stated
    names = listing(problem.names[wrong])
    if wrong.all() or not isinstance(value, str | Real):
        raise ValueError(
            f"{names} is given an error, but {NEVER_CLASSICAL}. If it is exact, give it none"
        )
    return replace(
        stated,
        error=replace(error, cov=error.cov.rescaled(1.0 * ~wrong)),
        warnings=(*stated.warnings, f"Took {names} as exact, since {NEVER_CLASSICAL}."),
    )


def _sds(value: Any, context: Context) -> Stated:
    if np.ndim(value) == 2:
        variances = _per_value(value, context.rows, context.problem) * context.shares
        return Stated("an SD for each value", Additive.by_value(variances))
    variances = _per_column(value, "error_sd", context.problem) ** 2
    return Stated("stated SDs", Additive(Diagonal(variances), weights=context.shares))


def _variances(value: Any, context: Context) -> Stated:
    if np.ndim(value) == 2:
        source, cov = "a stated covariance matrix", _matrix(value, context.problem)
    else:
        source, cov = "stated variances", _per_column(value, "error_cov", context.problem)
    return Stated(source, Additive(Covariance.of(cov), weights=context.shares))


def _reliabilities(value: Any, context: Context) -> Stated:
    problem, shares = context.problem, context.shares
    vector = _per_column(value, "reliability", problem)
    if (wrong := (vector == 0) | (vector > 1)).any():
        raise ValueError(f"reliability must be in (0, 1]; see {listing(problem.names[wrong])}")
    # A reliability is the population's, so rows count by their survey weights.
    Z, survey = problem.observed.Z, problem.observed.weights
    weights = ~np.isnan(Z) * (1.0 if survey is None else survey[:, None])
    weights /= weights.sum(axis=0)
    squares = np.square(Z - np.nansum(weights * Z, axis=0))
    variances = np.nansum(weights * squares, axis=0) / (1 - np.square(weights).sum(axis=0))
    # The variance of a mean is the true variance plus its share of one measurement's error.
    single = variances / (vector + (1 - vector) * (weights * shares).sum(axis=0))
    return Stated("stated reliabilities", Additive(Diagonal((1 - vector) * single), weights=shares))


def _cvs(value: Any, context: Context) -> Stated:
    sizes = _per_column(value, "cv", context.problem)
    if (typical := np.median(sizes)) >= 1 and not _has_percent_sign(value):
        if typical < SURELY_PERCENT:
            raise ValueError(f"a CV of {typical:g} is ambiguous; write 1% or 100%, with the sign")
        sizes = sizes / 100
    source = f"stated CVs (median {100 * np.median(sizes):.3g}%)"
    return Stated(source, _relative(np.log1p(sizes**2), context, is_unbiased=True))


def _log_sds(value: Any, context: Context) -> Stated:
    variances = _per_column(value, "log_error_sd", context.problem) ** 2
    return Stated("stated SDs of a log factor", _relative(variances, context, is_unbiased=False))


def _relative(log_variances: Array, context: Context, is_unbiased: bool) -> MeasurementError:
    """An error that multiplies the values as they were measured, and so adds to their logs."""
    cov, scale = Diagonal(log_variances), context.rows.scale
    if scale.transform is None:
        return Multiplicative(cov, weights=context.shares, is_unbiased=is_unbiased)
    return Additive(cov, weights=context.shares * scale.slopes(context.problem.observed.Z) ** 2)


def _estimated(value: Any, context: Context) -> Stated:
    problem, rows = context.problem, context.rows
    if value is None:
        repeats = own_repeats(rows, problem)
    else:
        repeats = read_repeats(value, context.given.repeat_ids, rows, problem)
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
    warnings = repeats.warnings
    if (exact := ~deviations.any(axis=0) & (dfs >= LEAST_DF)).any():
        warning = (
            f"The repeats of {listing(problem.names[exact], 10)} do not differ, so they are taken "
            "to be exact. If such a column was measured once, with error, state the errors instead."
        )
        warnings = (*warnings, warning)
    cov, df = Covariance.of(pooled_covariance(deviations, dfs)), np.median(dfs[dfs >= LEAST_DF])
    return Stated(source, Additive(cov, float(df), context.shares), repeats, warnings)


# By the name of `select`'s argument.
WAYS: dict[str, Callable[[Any, Context], Stated]] = {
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
        entries = np.array([from_percent(entry) for entry in entries.tolist()], object)
    vector = numbers(pd.DataFrame({what: entries}, index=names), what)[:, 0]
    if (negative := vector < 0).any():
        raise ValueError(f"{what} is negative for column(s) {listing(names[negative])}")
    return vector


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
