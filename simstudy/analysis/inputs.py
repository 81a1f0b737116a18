"""Turning a user's arrays and DataFrames into checked numbers with names."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis.holes import blanked, explain
from simstudy.analysis.response import answered, coded
from simstudy.analysis.suspects import check_values
from simstudy.analysis.wording import listing
from simstudy.stats.sample import Array, Sample
from simstudy.stats.surrogates import mean_filled

MIN_ROWS = 10
MAX_COLUMNS = 100_000
MAX_ENTRIES = 50_000_000
LABELLED = (pd.DataFrame, pd.Series)


@dataclass(frozen=True)
class Inputs:
    names: pd.Index  # column numbers, if Z had no names
    Z: Array  # with NaN for a missing value
    filled: Array  # with its column's mean
    y: Array
    covariates: Array | None
    censored: Array | bool  # which holes are below a detection limit
    kept: Array  # which of the user's rows have a response
    guide: Any  # the input whose row labels the others are matched to
    facts: tuple[str, ...]  # what was left out or assumed
    notes: tuple[str, ...]  # what is suspect


def as_frame(values: Any, what: str) -> pd.DataFrame:
    if np.ma.isMaskedArray(values):
        values = np.ma.filled(values.astype(float), np.nan)
    try:
        frame = pd.DataFrame(values, copy=False)
    except (ValueError, TypeError) as error:
        raise ValueError(f"{what} must be a table or an array of numbers: {error}") from None
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()].unique()
        raise ValueError(f"{what} has duplicate column names: {listing(twice)}")
    return frame


def numbers(frame: pd.DataFrame, what: str, may_miss: bool = False) -> Array:
    """Nothing is dropped or filled in: the first entry that is not a finite number is named."""
    odd = [name for name, dtype in frame.dtypes.items() if dtype.kind not in "fiub"]
    converted = frame.copy() if odd else frame
    for name in odd:
        if frame[name].dtype.kind != "O" or frame[name].dtype == "category":
            raise ValueError(f"column {name!r} of {what} is {frame[name].dtype}, not numeric")
        converted[name] = pd.to_numeric(frame[name], errors="coerce")
    array = converted.to_numpy(float, na_value=np.nan)
    if (wrong := ~np.isfinite(array)).any() and may_miss:
        wrong &= frame.notna().to_numpy()
    if wrong.any():
        row, column = np.argwhere(wrong)[0]
        value = frame.iat[row, column]
        problem = "a missing value" if pd.isna(value) else f"a non-numeric value, '{value}',"
        where = f"column {listing([frame.columns[column]])} of " if frame.shape[1] > 1 else ""
        raise ValueError(f"{where}{what} has {problem} in row {listing([frame.index[row]])}")
    return np.asarray(array)


def prepare(
    Z: Any, y: Any, covariates: Any = None, missing: str | None = None, case: Any = None
) -> Inputs:
    frame = as_frame(Z, "Z")
    _check_size(*frame.shape)
    response = aligned(y, "y", len(frame), Z)
    if response.shape[1] != 1:
        raise ValueError(f"y must be one column, not {response.shape[1]}")
    guide = Z if isinstance(Z, LABELLED) else y
    given = None if covariates is None else aligned(covariates, "covariates", len(frame), guide)
    kept, facts = answered(response.iloc[:, 0]), []
    if not kept.all():
        if kept.sum() < MIN_ROWS:
            raise ValueError(f"y has {kept.sum()} value(s), and at least {MIN_ROWS} are needed")
        facts.append(f"{(~kept).sum():,} row(s) without a response were left out.")
        frame, response, given = frame[kept], response[kept], None if given is None else given[kept]

    adjust = None if given is None or given.shape[1] == 0 else numbers(given, "covariates")
    (frame, below), (outcome, said) = blanked(frame), coded(response.iloc[:, 0], case)
    values, outcomes = numbers(frame, "Z", may_miss=True), numbers(outcome.to_frame(), "y")
    censored, assumed, notes = explain(values, below, frame.columns, missing)
    filled = mean_filled(values) if assumed else values
    notes += check_values(filled, frame, "Z") + check_values(outcomes, response, "y")
    if given is not None and adjust is not None:
        notes += check_values(adjust, given, "covariates")
    inputs = Inputs(
        frame.columns,
        values,
        filled,
        outcomes[:, 0],
        adjust,
        censored,
        kept,
        guide,
        (*facts, *said, *assumed),
        tuple(notes),
    )

    if _constant(inputs.y[:, None])[0]:
        raise ValueError("the response is constant")
    if (constant := _constant(inputs.filled)).any():
        raise ValueError(f"constant column(s) in Z: {listing(inputs.names[constant])}")
    if given is not None and adjust is not None:
        _check_covariates(adjust, given.columns)
    _check_distinct(inputs)
    return inputs


def _check_size(n: int, p: int) -> None:
    if p == 0:
        raise ValueError("Z has no columns")
    if n < MIN_ROWS:
        raise ValueError(f"too few rows: Z has {n} sample(s), and at least {MIN_ROWS} are needed")
    if p > MAX_COLUMNS or n * p > MAX_ENTRIES:
        raise ValueError(
            f"Z is {n:,} × {p:,}; the limits are {MAX_COLUMNS:,} columns and {MAX_ENTRIES:,} values"
        )


def aligned(values: Any, what: str, rows: int, guide: Any) -> pd.DataFrame:
    """`values` in the row order of `guide`, by label when both have labels."""
    other = as_frame(values, what)
    if len(other) != rows:
        raise ValueError(f"lengths differ: Z has {rows} rows and {what} has {len(other)}")
    labelled = isinstance(guide, LABELLED) and isinstance(values, LABELLED)
    if not labelled or other.index.equals(guide.index):
        return other
    if guide.index.has_duplicates or not guide.index.isin(other.index).all():
        raise ValueError(f"the row labels (index) of {what} do not match those of the other inputs")
    return other.loc[guide.index]


def _constant(array: Array) -> Array:
    return np.asarray(np.ptp(array, axis=0) <= 1e-14 * np.abs(array).max(axis=0))


def _check_covariates(covariates: Array, names: pd.Index) -> None:
    n, count = covariates.shape
    if n - count < MIN_ROWS:
        raise ValueError(f"too few rows: {count} covariate(s) need {count + MIN_ROWS}, not {n}")
    if (constant := _constant(covariates)).any():
        raise ValueError(
            f"constant covariate(s): {listing(names[constant])}; an intercept is fitted"
        )
    centred = covariates - covariates.mean(axis=0)
    pivots = np.diag(np.linalg.qr(centred / np.linalg.norm(centred, axis=0), mode="r"))
    if (redundant := np.abs(pivots) < 1e-8).any():
        raise ValueError(
            f"covariate(s) {listing(names[redundant])} are collinear with earlier ones"
        )


def _check_distinct(inputs: Inputs) -> None:
    """No column may repeat another or the covariates, even shifted or rescaled."""
    names, p = inputs.names, len(inputs.names)
    sample = Sample.standardise(inputs.filled, inputs.y, np.zeros(p), inputs.covariates)
    if (spent := sample.column_scale < 1e-8 * inputs.filled.std(axis=0)).any():
        raise ValueError(f"column(s) {listing(names[spent])} of Z only repeat the covariates")
    if sample.y_scale < 1e-8 * inputs.y.std():
        raise ValueError("the covariates determine the response exactly")

    # Equal columns have equal projections, so only near ties need comparing.
    keys = np.abs(sample.columns @ np.random.default_rng(0).standard_normal(sample.n))
    order = np.argsort(keys, kind="stable")
    for place in np.flatnonzero(np.diff(keys[order]) < 1e-8):
        pair = np.sort(order[place : place + 2])
        left, right = sample.columns[pair]
        if min(np.abs(left - right).max(), np.abs(left + right).max()) < 1e-9:
            raise ValueError(f"duplicate columns in Z: {listing(names[pair])}; drop one")
