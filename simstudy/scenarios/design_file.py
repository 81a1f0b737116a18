"""Reading a design matrix from the user's file."""

from pathlib import Path

import numpy as np

from simstudy.arrays import Array


def read_design(path: str) -> Array:
    """A CSV or TSV with a header and only numbers, as columns with mean 0 and variance 1."""
    import pandas as pd

    try:
        table = pd.read_csv(path, sep="\t" if Path(path).suffix.lower() == ".tsv" else ",")
    except (OSError, ValueError) as error:
        raise ValueError(f"cannot read the design file {path}: {error}") from None
    if len(table) < 2 or not isinstance(table.index, pd.RangeIndex):
        raise ValueError(f"{path} needs one header row that names every column, then the data")
    if pd.to_numeric(table.columns, errors="coerce").notna().all():
        raise ValueError(f"the first row of {path} is numbers; it must name the columns")
    X = table.apply(pd.to_numeric, errors="coerce").to_numpy(float)
    for name, column in zip(table.columns, X.T, strict=True):
        if name.startswith("Unnamed: "):
            raise ValueError(f"{path} has a column with no name; remove row labels or name it")
        if not np.isfinite(column).all():
            row = np.flatnonzero(~np.isfinite(column))[0]
            raise ValueError(
                f"column {name!r} of {path} has {table[name].iloc[row]!r} in data row {row + 1}; "
                "a design file is comma-separated (or .tsv) and holds only numbers"
            )
        if np.ptp(column) == 0:
            raise ValueError(f"column {name!r} of {path} is constant")
    return np.asarray((X - X.mean(axis=0)) / X.std(axis=0))
