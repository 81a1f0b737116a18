"""A user's arrays and DataFrames as numbers, matched by label where they have labels."""

from typing import Any

import numpy as np
import pandas as pd

from simstudy.arrays import Array
from simstudy.tables.frames import as_pandas
from simstudy.tables.numerals import Unclear, looks_like_number
from simstudy.wording import listing

LABELLED = (pd.DataFrame, pd.Series)


def as_frame(values: Any, what: str) -> pd.DataFrame:
    if np.ma.isMaskedArray(values):
        values = np.ma.filled(values.astype(float), np.nan)
    try:
        frame = as_pandas(values)
    except (ValueError, TypeError) as error:
        raise ValueError(f"{what} must be a table or an array of numbers: {error}") from None
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()].unique()
        raise ValueError(f"{what} has duplicate column names: {listing(twice)}")
    return frame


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


def check_names(available: pd.Index, names: pd.Index, what: str) -> None:
    if len(twice := available[available.duplicated() & available.isin(names)]):
        raise ValueError(f"{what} names {listing(twice.unique())} twice")
    if (absent := ~names.isin(available)).any():
        raise ValueError(f"{what} is matched by name, and lacks column(s) {listing(names[absent])}")


def numbers(frame: pd.DataFrame, what: str, may_miss: bool = False, if_text: str = "") -> Array:
    """Nothing is dropped or filled in: the first entry that is not a finite number is named.

    `if_text` is the remedy for a column that has no numbers at all.
    """
    odd = np.array([dtype.kind not in "fiub" for dtype in frame.dtypes], bool)
    for name, dtype in frame.dtypes[odd].items():
        if dtype.kind != "O" or dtype == "category":
            raise ValueError(f"column {name!r} of {what} is {dtype}, not numeric{if_text}")
    if odd.any():
        array, cells = (
            np.empty(frame.shape),
            frame.loc[:, odd].to_numpy(object, copy=True, na_value=np.nan),
        )
        array[:, ~odd] = frame.loc[:, ~odd].to_numpy(float, na_value=np.nan)
        array[:, odd] = pd.to_numeric(cells.ravel(), errors="coerce").reshape(cells.shape)
    else:
        array = frame.to_numpy(float, na_value=np.nan)
    if (wrong := ~np.isfinite(array)).any() and may_miss:
        wrong &= frame.notna().to_numpy()
    if wrong.any():
        row, column = np.argwhere(wrong)[0]
        value, remedy = frame.iat[row, column], ""
        if isinstance(value, Unclear):
            unclear = place(frame, what, row, column, repr(value.text))
            raise ValueError(f"{unclear}; {value.remedy}")
        if isinstance(value, str) and looks_like_number(value):
            remedy = "; it may have decimals or thousands: rewrite it"
        elif isinstance(value, str):
            all_text = np.isnan(array[:, column]).all()
            remedy = if_text if all_text else "; correct it, or remove it"
        problem = "a missing value" if pd.isna(value) else f"a non-numeric value, '{value}',"
        raise ValueError(f"{place(frame, what, row, column, problem)}{remedy}")
    return np.asarray(array)


def place(frame: pd.DataFrame, what: str, row: int, column: int, content: str) -> str:
    name = frame.columns[column]
    is_named = frame.shape[1] > 1 or name not in (0, what)
    where = f"column {listing([name])} of " if is_named else ""
    return f"{where}{what} has {content} in row {listing([frame.index[row]])}"


def from_percent(entry: Any) -> Any:
    if not (isinstance(entry, str) and entry.endswith("%")):
        return entry
    number = pd.to_numeric(entry[:-1].strip().replace(",", "."), errors="coerce")
    return entry if np.isnan(number) else number / 100
