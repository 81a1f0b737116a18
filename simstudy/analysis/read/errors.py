"""The ways of stating the measurement error, each reduced to a checked Σ_w."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import linalg

from simstudy.analysis.frames import as_frame, check_names, numbers
from simstudy.analysis.read.repeats import read_repeats
from simstudy.analysis.read.rows import Inputs
from simstudy.methods.limits import DENSE_MAX_P
from simstudy.methods.protocol import Replicate
from simstudy.stats.repeats import LEAST_FREEDOM, pooled_covariance
from simstudy.stats.sample import Array, as_variances, rescale
from simstudy.stats.surrogates import mean_filled, multiplicative
from simstudy.tables.frames import is_frame
from simstudy.wording import listing

WAYS = ("error_sd", "error_cov", "reliability", "cv", "log_error_sd", "repeats")
SURELY_PERCENT = 2.0  # nobody analyses values whose typical CV is 200%


@dataclass(frozen=True)
class ErrorModel:
    """The error of the analysed columns. Arrays of weights broadcast against Z."""

    source: str
    cov: Array  # of one measurement, or of the log of its factor; a vector if diagonal
    freedoms: Array  # of each column's variance; infinite if it was stated
    weights: Array  # each value's error variance, as a multiple of its column's in `cov`
    multiplies: bool = False
    unbiased: bool = True  # whether a factor has mean 1; if not, its log has mean 0
    doubts: tuple[str, ...] = ()

    @property
    def freedom(self) -> float:
        return float(np.median(self.freedoms))

    def scaled(self, scale: float) -> Self:
        return replace(self, cov=self.cov * scale)

    def without(self, columns: Array) -> Self:
        kept = ~columns
        return replace(
            self,
            cov=self.cov[kept] if self.cov.ndim == 1 else self.cov[np.ix_(kept, kept)],
            freedoms=self.freedoms[kept],
            weights=self.weights[:, kept] if self.weights.shape[1] > 1 else self.weights,
        )

    def applied_to(self, inputs: Inputs) -> Replicate:
        means, variances = np.ones(len(self.cov)), None
        if self.multiplies:
            log_variances = np.log1p(np.expm1(self.cov) * self.weights)
            variances = multiplicative(inputs.Z, log_variances)[1]
            error, variances = np.nanmean(variances, axis=0), mean_filled(variances)
            means = means if self.unbiased else np.exp(self.cov / 2)
        else:
            weights = mean_filled(self.weights) if np.isnan(self.weights).any() else self.weights
            error = rescale(self.cov, np.sqrt(weights.mean(axis=0)))
            if np.ptp(weights, axis=0).any():
                variances = weights * as_variances(self.cov)
        return Replicate(
            inputs.Z,
            inputs.y,
            error,
            self.freedom,
            inputs.covariates,
            error_variances=variances,
            error_mean=means,
            censored=inputs.holes.censored,
        )


def state_error(
    inputs: Inputs, repeat_ids: Any = None, counts: Any = None, **ways: Any
) -> ErrorModel:
    """Each of `WAYS` gives the error of one measurement, which is divided by their count."""
    if strangers := set(ways) - set(WAYS):
        raise TypeError(f"unexpected keyword argument(s) {listing(sorted(strangers))}")
    stated = {name: value for name, value in ways.items() if value is not None}
    if len(stated) > 1 or (not stated and inputs.rows.subjects is None):
        raise ValueError(
            "state the measurement error by exactly one of `error_sd` (0 if there is none), "
            "`error_cov`, `reliability`, `cv`, `log_error_sd` and `repeats`, or let `subject` "
            f"estimate it; got {' and '.join(stated) or 'none'}"
        )
    if repeat_ids is not None and "repeats" not in stated:
        raise ValueError("`repeat_ids` labels the rows of `repeats`, which was not given")
    shares = _shares(counts, inputs)
    if not stated or "repeats" in stated:
        return _estimated(stated.get("repeats"), repeat_ids, shares, inputs)

    ((way, value),) = stated.items()
    known = np.full(len(inputs.used), np.inf)
    if way in ("cv", "log_error_sd"):
        return _relative(way, value, ErrorModel("", known, known, shares), inputs)
    if way == "error_sd" and np.ndim(value) == 2:
        weights = _per_value(value, inputs) * shares
        return ErrorModel("an SD for each value", np.ones(len(known)), known, weights)
    if way == "error_cov" and np.ndim(value) == 2:
        return ErrorModel("a stated covariance matrix", _matrix(value, inputs), known, shares)
    vector = _per_column(value, way, inputs)
    if way == "reliability":
        if (wrong := (vector == 0) | (vector > 1)).any():
            raise ValueError(f"reliability must be in (0, 1]; see {listing(inputs.names[wrong])}")
        # The variance of a mean is the true variance plus its share of one measurement's error.
        single = np.nanvar(inputs.Z, axis=0, ddof=1) / (vector + (1 - vector) * shares.mean(axis=0))
        return ErrorModel("stated reliabilities", (1 - vector) * single, known, shares)
    if way == "error_sd":
        return ErrorModel("stated SDs", vector**2, known, shares)
    return ErrorModel("stated variances", vector, known, shares)


def _estimated(repeats: Any, ids: Any, shares: Array, inputs: Inputs) -> ErrorModel:
    rows, doubts, once = inputs.rows, list[str](), np.zeros(len(inputs.used), bool)
    if repeats is None and rows.subjects is not None:
        if rows.varying:
            raise ValueError(
                f"the response differs between the rows of subject(s) {listing(rows.varying)}, so "
                "those rows may differ truly, and not by error alone; state the error in another "
                "way, give each subject one response, or choose one visit with `where`"
            )
        terms = None if rows.covariates is None else rows.covariates.values
        values, below = rows.values[:, inputs.used], rows.below[:, inputs.used]
        deviations, freedoms, shifts = rows.subjects.deviations(values, below, terms)
        source = "the subjects' own repeats" + ", less a shift between occasions" * shifts
        if rows.has_copies is not None:
            once = rows.has_copies[inputs.used] & (freedoms < LEAST_FREEDOM)
    else:
        deviations, freedoms, source, doubts = read_repeats(repeats, ids, inputs)
    if once.any() and not once.all():
        deviations[:, once], freedoms[once] = 0, np.median(freedoms[~once])
    if np.median(freedoms) < LEAST_FREEDOM and not once.all():
        raise ValueError(
            f"{source} give {np.median(freedoms):g} degrees of freedom and at least "
            f"{LEAST_FREEDOM} are needed: measure a subject or sample more than once, or state "
            "the error in another way"
        )
    if once.all() or not deviations.any():
        raise ValueError(
            f"{source} are exact copies of each other, so they show no error; state it in another "
            "way"
        )
    if (exact := ~deviations.any(axis=0) & (freedoms >= LEAST_FREEDOM)).any():
        doubts.append(
            f"The repeats of {listing(inputs.names[exact], 10)} do not differ, so they are taken "
            "to be exact. If such a column was measured once, with error, state the errors instead."
        )
    cov = pooled_covariance(deviations, freedoms)
    return ErrorModel(source, cov, freedoms, shares, doubts=tuple(doubts))


def _relative(way: str, value: Any, model: ErrorModel, inputs: Inputs) -> ErrorModel:
    """An error that multiplies the values as they were measured, and so adds to their logs."""
    sizes, source = _per_column(value, way, inputs), "stated SDs of a log factor"
    if way == "cv":
        typical = np.median(sizes)
        if 1 <= typical < SURELY_PERCENT and not _has_percent_sign(value):
            raise ValueError(f"a CV of {typical:g} is ambiguous; write 1% or 100%, with the sign")
        in_percent = typical >= SURELY_PERCENT and not _has_percent_sign(value)
        sizes = sizes / 100 if in_percent else sizes
        source = f"stated CVs (median {100 * np.median(sizes):.3g}%)"
    cov = np.log1p(sizes**2) if way == "cv" else sizes**2
    model = replace(model, source=source, cov=cov)
    if inputs.scale.transform is None:
        return replace(model, multiplies=True, unbiased=way == "cv")
    return replace(model, weights=model.weights * inputs.scale.slopes(inputs.Z) ** 2)


def _has_percent_sign(value: Any) -> bool:
    return any(str(entry).endswith("%") for entry in pd.Series(value))


def _shares(counts: Any, inputs: Inputs) -> Array:
    """One over the number of measurements behind each value."""
    rows = inputs.rows
    if rows.subjects is not None:
        if counts is not None:
            raise ValueError("`subject` counts each subject's rows itself, so leave `counts` out")
        return 1 / rows.subjects.counts(np.where(rows.below, 0, rows.values)[:, inputs.used])
    if np.ndim(counts) == 0:
        counts = np.full(len(rows.kept), 1 if counts is None else counts)
    values = numbers(rows.matched(counts, "counts"), "counts")
    if values.shape[1] != 1 or (values < 1).any() or (values % 1).any():
        raise ValueError("`counts` must be a whole number of at least 1, for all rows or for each")
    return 1 / values


def _per_value(value: Any, inputs: Inputs) -> Array:
    """Variances, averaged over a subject's rows."""
    rows = inputs.rows
    frame = _of_columns(rows.matched(value, "error_sd"), value, "error_sd", inputs)
    holes = np.isnan(rows.values[:, inputs.used])
    spreads = numbers(frame.astype(object).mask(holes, 0).infer_objects(), "error_sd")
    if (negative := (spreads < 0).any(axis=0)).any():
        raise ValueError(f"error_sd is negative for column(s) {listing(inputs.names[negative])}")
    variances = np.where(holes, np.nan, spreads**2)
    return variances if rows.subjects is None else rows.subjects.mean(variances)


def _of_columns(frame: pd.DataFrame, given: Any, what: str, inputs: Inputs) -> pd.DataFrame:
    if is_frame(given):
        check_names(frame.columns, inputs.names, what)
        return frame[inputs.names]
    if frame.shape[1] != len(inputs.all_names):
        raise ValueError(f"{what} has {frame.shape[1]} columns, and Z has {len(inputs.all_names)}")
    return frame.iloc[:, inputs.used]


def _per_column(value: Any, what: str, inputs: Inputs) -> Array:
    names, p = inputs.names, len(inputs.all_names)
    if isinstance(value, Mapping | pd.Series):
        named = pd.Series(dict(value) if isinstance(value, Mapping) else value)
        check_names(named.index, names, what)
        entries = named.loc[names].to_numpy()
    elif np.shape(value) in ((), (p,)):
        entries = np.broadcast_to(value, p)[inputs.used]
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


def _matrix(value: Any, inputs: Inputs) -> Array:
    names, frame = inputs.names, as_frame(value, "error_cov")
    if len(names) > DENSE_MAX_P:
        raise ValueError(f"beyond {DENSE_MAX_P:,} columns give error variances, not a matrix")
    if is_frame(value) and not isinstance(value, pd.DataFrame) and len(frame) == frame.shape[1]:
        frame = frame.set_axis(frame.columns)  # only pandas labels its rows
    for _ in ("columns", "rows"):
        frame = _of_columns(frame, value, "error_cov", inputs).T
    matrix = numbers(frame, "error_cov")
    variances = _per_column(pd.Series(np.diag(matrix), names), "error_cov", inputs)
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
