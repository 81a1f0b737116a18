"""Writing replicates.csv, which can have millions of lines."""

import io
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simstudy.arrays import Array
from simstudy.measures.replicates import Replicates
from simstudy.tables.writing import write_csv

DIGITS = "%.12g"
END = "\r\n\0"  # of a line; unlike a line break, it is in no field
LINES_AT_ONCE = 50_000


def write_replicates(replicates: Replicates, path: Path) -> None:
    """Each distinct piece of a line is formatted once, since most recur at every α and rule."""
    shared = (replicates.names, replicates.keys)
    before, *after = ((_lines(part), replicates.rows) for part in shared if len(part.columns))
    parts = [before, _distinct(replicates.fits), _distinct(replicates.scores), *after]
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(",".join(lines[0] for lines, _ in parts) + os.linesep)
        for start in range(0, len(replicates.rows), LINES_AT_ONCE):
            pieces = (lines[1:][at[start : start + LINES_AT_ONCE]] for lines, at in parts)
            file.write(os.linesep.join(map(",".join, zip(*pieces, strict=True))) + os.linesep)


def _distinct(table: pd.DataFrame) -> tuple[Array, Array]:
    places = table.groupby(list(table), sort=False, dropna=False).ngroup().to_numpy()
    return _lines(table.take(np.unique(places, return_index=True)[1])), places


def _lines(table: pd.DataFrame) -> Array:
    """The heading first."""
    text: Any = io.StringIO()
    write_csv(table, text, float_format=DIGITS, lineterminator=END)
    # An empty field is quoted if it is alone on its line.
    return np.array(["" if line == '""' else line for line in text.getvalue().split(END)], object)
