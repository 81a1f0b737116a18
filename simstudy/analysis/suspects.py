"""Values and columns that would pass for data, and give a wrong answer that looks right."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import linalg

from simstudy.analysis.wording import listing
from simstudy.stats.sample import Array, Sample

MISSING_CODES = (-99999, -9999, -999, -99, -9, 999, 9999, 99999)
# Distances, in ranges of the column's other values. Skewed data can reach the second, so that
# earns only a note.
CODE_GAP, FAR_GAP = 3.0, 5.0
ROW_DISTANCE = 20.0  # from the median, in ranges of the middle 80%; ten times too large is below 10
PROBED_COLUMNS = 200
SPARE_ROWS = 5  # with fewer beyond the columns, these could be nearly dependent by chance
DEPENDENT = 1e-9  # the share of a column's variance that the others leave


def check_values(values: Array, labels: pd.DataFrame, what: str) -> list[str]:
    """Refuse a row on another scale or a missing-value code; return a note on other outliers."""

    def place(row: int, column: int) -> str:
        where = f"column {listing([labels.columns[column]])} of " if values.shape[1] > 1 else ""
        return f"{where}{what} has {values[row, column]:g} in row {listing([labels.index[row]])}"

    if (stray := _stray_row(values)) is not None:
        raise ValueError(
            f"{place(*stray)}, and most of that row is as far from the other rows; check its "
            "units, or remove it"
        )
    rows, gaps = _extremes(values)
    extremes = np.take_along_axis(values, rows, axis=0)
    for side, column in np.argwhere(np.isin(extremes, MISSING_CODES) & (gaps > CODE_GAP)):
        raise ValueError(
            f"{place(rows[side, column], column)}, which looks like a code for a missing value; "
            "correct it, or remove the row"
        )
    if not (far := int((gaps > FAR_GAP).any(axis=0).sum())):
        return []
    side, column = np.unravel_index(gaps.argmax(), gaps.shape)
    others = f" {far - 1} other column(s) have such a value." if far > 1 else ""
    return [
        f"Check an outlier: {place(rows[side, column], int(column))}, far from all its other "
        f"values.{others} If the data are skewed, take logs."
    ]


def _stray_row(values: Array) -> tuple[int, int] | None:
    """A row that is far out in most columns, and the column in which it is farthest."""
    step = -(-values.shape[1] // PROBED_COLUMNS)
    probed = values[:, ::step]
    low, middle, high = np.quantile(probed, [0.1, 0.5, 0.9], axis=0, method="nearest")
    if (varied := high > low).sum() < 3:
        return None
    distances = np.abs(probed - middle) / np.where(varied, high - low, np.inf)
    counts = (distances > ROW_DISTANCE).sum(axis=1)
    row = int(counts.argmax())
    return (row, step * int(distances[row].argmax())) if 2 * counts[row] > varied.sum() else None


def _extremes(values: Array) -> tuple[Array, Array]:
    """The rows of each column's least and greatest value, and how far those are from the rest."""
    rows = np.array([values.argmin(axis=0), values.argmax(axis=0)])
    least, most = np.take_along_axis(values, rows, axis=0)
    next_least = values.min(axis=0, where=values > least, initial=np.inf)
    next_most = values.max(axis=0, where=values < most, initial=-np.inf)
    gaps = np.array([next_least - least, most - next_most])
    ranges = np.array([most - next_least, next_most - least])
    return rows, np.divide(gaps, ranges, out=np.zeros_like(gaps), where=ranges > 0)


def check_independent(sample: Sample, Z: Array, names: pd.Index) -> None:
    """Refuse columns of which one is a combination of the others: no data can tell them apart."""
    for index in _testable_sets(sample, Z):
        gram = sample.columns[index] @ sample.columns[index].T / sample.n
        factor, order, rank, _ = linalg.lapack.dpstrf(gram, tol=DEPENDENT)
        if rank < len(index):
            weights = linalg.solve_triangular(factor[:rank, :rank], factor[:rank, rank])
            involved = np.append(order[:rank][np.abs(weights) > 1e-4], order[rank]) - 1
            adjusted = ", given the covariates" if sample.effective_n < sample.n else ""
            raise ValueError(
                f"columns {listing(names[np.sort(index[involved])])} of Z are linearly dependent"
                f"{adjusted}, so their effects are not identified; drop one, such as a factor's "
                "reference level"
            )


def _testable_sets(sample: Sample, Z: Array) -> Iterator[Array]:
    """All columns. Too many are always dependent, so then runs of neighbours, and of indicators."""
    room = sample.effective_n - 1 - SPARE_ROWS
    if sample.p <= room:
        yield np.arange(sample.p)
        return
    indicators = np.flatnonzero(((Z.min(axis=0) == Z) | (Z.max(axis=0) == Z)).all(axis=0))
    if 1 < len(indicators) <= room // 2:
        yield indicators
    stride = max(room // 4, 1)
    for start in range(0, sample.p - stride, stride):
        yield np.arange(start, min(start + 2 * stride, sample.p))
