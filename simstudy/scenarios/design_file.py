"""Reading a design matrix from the user's file."""

import numpy as np

from simstudy.arrays import Array


def read_design(path: str) -> Array:
    """A table with a header and only numbers, as columns with mean 0 and variance 1."""
    import pandas as pd

    from simstudy.tables.numerals import Unclear
    from simstudy.tables.reading import Reader

    try:
        table = Reader().read(path, "the design").frame
    except OSError as error:
        raise ValueError(f"cannot read the design file {path}: {error}") from None
    if len(table) < 2:
        raise ValueError(f"{path} needs one header row that names every column, then the data")
    if pd.to_numeric(table.columns, errors="coerce").notna().all():
        raise ValueError(f"the first row of {path} is numbers; it must name the columns")
    if table.columns[0] == "" and table[""].is_unique:  # row labels, as pandas and R write them
        table = table.iloc[:, 1:]
    if len(levels := table.select_dtypes(exclude=["number", "bool", "object", "string"]).columns):
        raise ValueError(f"column {levels[0]!r} of {path} holds labels or dates, not numbers")
    X = table.apply(pd.to_numeric, errors="coerce").to_numpy(float)
    for name, column in zip(table.columns, X.T, strict=True):
        if name == "":
            raise ValueError(f"{path} has a column with no name; name it, or remove it")
        if not np.isfinite(column).all():
            row = np.flatnonzero(~np.isfinite(column))[0]
            value = table[name].iloc[row]
            remedy = value.remedy if isinstance(value, Unclear) else "a design holds only numbers"
            raise ValueError(
                f"column {name!r} of {path} has {'no value' if pd.isna(value) else repr(value)} "
                f"in data row {row + 1}; {remedy}"
            )
        if np.ptp(column) == 0:
            raise ValueError(f"column {name!r} of {path} is constant")
    return np.asarray((X - X.mean(axis=0)) / X.std(axis=0))
