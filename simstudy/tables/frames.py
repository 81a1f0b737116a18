"""Any library's data frame as a pandas one, with the column types that the rest expects."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd


def is_frame(values: Any) -> bool:
    """Whether it is a table with named columns, such as pandas', polars' or Arrow's."""
    return isinstance(values, pd.DataFrame) or isinstance(
        nw.from_native(values, pass_through=True), nw.DataFrame | nw.LazyFrame
    )


def as_pandas(values: Any) -> pd.DataFrame:
    """Its columns are NumPy's, or categories; a missing value is NaN."""
    if not isinstance(values, pd.DataFrame | pd.Series):
        values = _by_columns(values)
    frame = pd.DataFrame(values, copy=False)
    dtypes = frame.dtypes.to_numpy()
    foreign = {d for d in set(dtypes) if not isinstance(d, np.dtype | pd.CategoricalDtype)}
    if not foreign:
        return frame
    columns = {
        j: _with_numpy_type(column) if column.dtype in foreign else column.array
        for j, (_, column) in enumerate(frame.items())
    }
    return pd.DataFrame(columns, frame.index).set_axis(frame.columns, axis=1)


def _by_columns(values: Any) -> Any:
    """narwhals' own `to_pandas` would need pyarrow."""
    other = nw.from_native(values, pass_through=True, allow_series=True)
    if isinstance(other, nw.LazyFrame):
        other = other.collect()
    if isinstance(other, nw.Series):
        other = other.to_frame()
    if not isinstance(other, nw.DataFrame):
        return values
    return {
        column.name: column.to_numpy() if column.dtype.is_float() else column.to_list()
        for column in other.iter_columns()
    }


def _with_numpy_type(column: pd.Series) -> Any:
    if column.dtype.kind in "mM":
        return column.array
    if column.dtype.kind in "iub" and not column.hasnans:
        return column.to_numpy(column.dtype.numpy_dtype)
    if column.dtype.kind == "f":
        return column.to_numpy(float, na_value=np.nan)
    cells = pd.Series(column.astype(object).to_numpy(na_value=np.nan), dtype=object)
    return cells.infer_objects().array
