"""The ways of stating the measurement error, each reduced to a checked Σ_w."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from simstudy.analysis.inputs import Inputs, aligned, as_frame, numbers
from simstudy.analysis.wording import listing
from simstudy.methods.limits import DENSE_MAX_P
from simstudy.methods.protocol import Replicate
from simstudy.stats.repeats import estimate_error_cov
from simstudy.stats.sample import Array, Sample, as_variances, rescale
from simstudy.stats.surrogates import mean_filled, multiplicative


def with_error(
    inputs: Inputs,
    error_cov: Any = None,
    error_sd: Any = None,
    reliability: Any = None,
    repeats: Any = None,
    repeat_ids: Any = None,
    log_error_sd: Any = None,
    counts: Any = None,
) -> Replicate:
    ways = {"error_cov": error_cov, "error_sd": error_sd, "reliability": reliability}
    ways |= {"repeats": repeats, "log_error_sd": log_error_sd}
    stated = [name for name, value in ways.items() if value is not None]
    if len(stated) != 1:
        raise ValueError(
            "state the measurement error by exactly one of error_sd, error_cov, reliability, "
            f"repeats and log_error_sd (error_sd=0 if there is none); "
            f"got {' and '.join(stated) or 'none'}"
        )
    if repeat_ids is not None and repeats is None:
        raise ValueError("repeat_ids labels the rows of repeats, which was not given")

    freedom, variances, means = np.inf, None, np.ones(len(inputs.names))
    if repeats is not None:
        error, freedom = _from_repeats(repeats, repeat_ids, inputs.names)
    elif log_error_sd is not None:
        spreads = _per_column(log_error_sd, "log_error_sd", inputs.names)
        means, variances = multiplicative(inputs.Z, spreads**2)
    elif np.ndim(error_sd) == 2:
        variances = _per_value(error_sd, inputs) ** 2
    elif error_sd is not None:
        error = _per_column(error_sd, "error_sd", inputs.names) ** 2
    elif reliability is not None:
        shares = _per_column(reliability, "reliability", inputs.names)
        if (wrong := (shares == 0) | (shares > 1)).any():
            raise ValueError(f"reliability must be in (0, 1]; see {listing(inputs.names[wrong])}")
        error = (1 - shares) * np.nanvar(inputs.Z, axis=0, ddof=1)
    elif np.ndim(error_cov) == 2:
        error = _matrix(error_cov, inputs.names)
    else:
        error = _per_column(error_cov, "error_cov", inputs.names)

    if counts is not None:
        if variances is not None or reliability is not None:
            raise ValueError("counts needs one measurement's error: error_sd, error_cov or repeats")
        shares = 1 / _counts(counts, inputs)
        error, variances = error * shares.mean(), np.outer(shares, as_variances(error))
    elif variances is not None:
        error, variances = np.nanmean(variances, axis=0), mean_filled(variances)
    replicate = Replicate(
        inputs.Z,
        inputs.y,
        error,
        freedom,
        inputs.covariates,
        error_variances=variances,
        error_mean=means,
        censored=inputs.censored,
    )
    shares = as_variances(as_seen(replicate).error)
    if (swamped := shares >= 1 - 1e-12).any():
        adjusted = "" if inputs.covariates is None else " given the covariates"
        raise ValueError(
            f"the error variance is at least the observed variance{adjusted} of column(s) "
            f"{listing(inputs.names[swamped])} (up to {shares.max():.3g} times it); check "
            "its units, and whether it is an SD or a variance"
        )
    return replicate


def as_seen(replicate: Replicate) -> Sample:
    """The sample with the error that its filled columns really hold, to check Σ_w against."""
    sample = replicate.sample
    if replicate.holes is None:
        return sample
    seen = 1 - replicate.holes.mean(axis=0)
    # A limit cuts off a tail, and so takes more than its share of the variance.
    return sample.with_error(
        rescale(sample.error, seen ** (2 if np.any(replicate.censored) else 0.5))
    )


def with_error_scaled(replicate: Replicate, scale: float) -> Replicate:
    """`replicate` with each error variance, or that of each log factor, multiplied by `scale`."""
    means, variances = replicate.error_mean, replicate.error_variances
    factors = np.full(replicate.Z.shape[1], scale)
    if np.any(means != 1):
        logs = 2 * np.log(means)
        factors = np.divide(np.expm1(-scale * logs), np.expm1(-logs), out=factors, where=logs > 0)
    return replace(
        replicate,
        error_cov=replicate.error_cov * factors,
        error_variances=None if variances is None else variances * factors,
        error_mean=means**scale,
        work={},
    )


def _per_value(value: Any, inputs: Inputs) -> Array:
    frame = aligned(value, "error_sd", len(inputs.kept), inputs.guide)[inputs.kept]
    if isinstance(value, pd.DataFrame):
        _check_names(frame.columns, inputs.names, "error_sd")
        frame = frame[inputs.names]
    if frame.shape != inputs.Z.shape:
        raise ValueError(f"error_sd has {frame.shape[1]} columns, and Z has {len(inputs.names)}")
    holes = np.isnan(inputs.Z)
    spreads = numbers(frame.astype(object).mask(holes, 0).infer_objects(), "error_sd")
    if (negative := (spreads < 0).any(axis=0)).any():
        raise ValueError(f"error_sd is negative for column(s) {listing(inputs.names[negative])}")
    return np.where(holes, np.nan, spreads)


def _counts(counts: Any, inputs: Inputs) -> Array:
    rows = len(inputs.kept)
    frame = aligned(
        np.full(rows, counts) if np.ndim(counts) == 0 else counts, "counts", rows, inputs.guide
    )
    values = numbers(frame[inputs.kept], "counts")
    if values.shape[1] != 1 or (values < 1).any() or (values % 1).any():
        raise ValueError("counts must be a whole number of at least 1 for each row")
    return values[:, 0]


def _check_names(available: pd.Index, names: pd.Index, what: str) -> None:
    if available.has_duplicates:
        raise ValueError(f"{what} names {listing(available[available.duplicated()])} twice")
    if (absent := ~names.isin(available)).any():
        raise ValueError(f"{what} is matched by name, and lacks column(s) {listing(names[absent])}")


def _per_column(value: Any, what: str, names: pd.Index) -> Array:
    if isinstance(value, Mapping | pd.Series):
        named = pd.Series(dict(value) if isinstance(value, Mapping) else value)
        _check_names(named.index, names, what)
        value = named.loc[names].to_numpy()
    if np.ndim(value) == 0:
        value = np.full(len(names), value)
    if np.shape(value) != (len(names),):
        raise ValueError(
            f"{what} must be one number or {len(names)}, not of shape {np.shape(value)}"
        )
    vector = numbers(pd.DataFrame({what: np.asarray(value)}, index=names), what)[:, 0]
    if (negative := vector < 0).any():
        raise ValueError(f"{what} is negative for column(s) {listing(names[negative])}")
    return vector


def _matrix(value: Any, names: pd.Index) -> Array:
    p, frame = len(names), as_frame(value, "error_cov")
    if p > DENSE_MAX_P:
        raise ValueError(f"beyond {DENSE_MAX_P:,} columns give error variances, not a matrix")
    if isinstance(value, pd.DataFrame):
        for labels in (frame.index, frame.columns):
            _check_names(labels, names, "error_cov")
        frame = frame.loc[names, names]
    if frame.shape != (p, p):
        raise ValueError(f"error_cov has shape {frame.shape}, and Z has {p} columns")
    matrix = numbers(frame, "error_cov")
    variances = _per_column(np.diag(matrix), "error_cov", names)
    if np.count_nonzero(matrix) == np.count_nonzero(variances):
        return variances

    # Judged as correlations, so that columns in small units are held to the same standard.
    sd = np.sqrt(np.where(variances > 0, variances, 1e-100))
    correlation = matrix / np.outer(sd, sd)
    if (asymmetric := np.abs(correlation - correlation.T) > 1e-6).any():
        raise ValueError(
            f"error_cov is not symmetric: see {listing(names[np.argwhere(asymmetric)[0]])}"
        )
    if failed := linalg.lapack.dpotrf(correlation + 1e-6 * np.eye(p))[1]:
        raise ValueError(
            "error_cov is indefinite, not positive semidefinite: the covariances of column "
            f"{listing([names[failed - 1]])} with earlier ones are impossible"
        )
    return (matrix + matrix.T) / 2


def _from_repeats(repeats: Any, ids: Any, names: pd.Index) -> tuple[Array, float]:
    frame = as_frame(repeats, "repeats")
    if isinstance(repeats, pd.DataFrame):
        _check_names(frame.columns, names, "repeats")
        frame = frame[names]
        if isinstance(ids, pd.Series) and not ids.index.equals(frame.index):
            _check_names(ids.index, frame.index, "repeat_ids")
            ids = ids.loc[frame.index]
    if frame.shape[1] != len(names):
        raise ValueError(f"repeats has {frame.shape[1]} columns, and Z has {len(names)}")
    subjects = np.zeros(len(frame), int) if ids is None else pd.factorize(pd.Series(ids))[0]
    if len(subjects) != len(frame) or (subjects < 0).any():
        raise ValueError(f"repeat_ids needs a label, not missing, for each of {len(frame)} repeats")
    return estimate_error_cov(numbers(frame, "repeats"), subjects)
