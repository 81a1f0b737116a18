"""Values and columns that would pass for data, and give a wrong answer that looks right."""

from collections.abc import Iterator
from numbers import Real

import numpy as np
import pandas as pd
from scipy import linalg

from simstudy.analysis.frames import place
from simstudy.arrays import Array
from simstudy.stats.sample import Sample, in_cache
from simstudy.stats.threads import spread
from simstudy.wording import listing

# Surveys end theirs in 8 for "don't know" and in 7 for "refused".
MISSING_CODES: tuple[int, ...] = (
    -99999,
    -9999,
    -999,
    -998,
    -997,
    -888,
    -777,
    -99,
    -98,
    -97,
    -88,
    -77,
    -9,
)
MISSING_CODES += (777, 888, 997, 998, 999, 7777, 8888, 9998, 9999, 77777, 99999)
# Distances, in ranges of the column's other values. Skewed data can reach the second, so that
# earns only a note.
CODE_GAP, FAR_GAP = 3.0, 5.0
NEGATIVE_CODE_GAP = 0.5  # where no other value is negative
REPEATED_CODE_GAP = 3.0  # in widest steps between the other values, which a real cap lies within
ZERO_GAP, LONE_ZERO_GAP = 1 / 3, 1.0
FEWEST_LEVELS = 10  # with fewer other values, as doses have, 0 is one more
ROW_DISTANCE = 20.0  # from the median, in ranges of the middle 80%; ten times too large is below 10
PROBED_COLUMNS = 200
SPARE_ROWS = 5  # with fewer beyond the columns, these could be nearly dependent by chance
DEPENDENT = 1e-9  # the share of a column's variance that the others leave


def is_constant(values: Array) -> Array:
    """For each column, whose missing values are passed over."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    return np.asarray(high - low <= 1e-14 * np.maximum(abs(low), abs(high)))


def is_two_valued(values: Array) -> Array:
    """For each column. Its first rows settle that for most."""
    found = np.ones(values.shape[1], bool)
    for part in (values[:20], values):
        part = part[:, found]
        low, high = np.fmin.reduce(part), np.fmax.reduce(part)
        found[found] = ~((low < part) & (part < high)).any(axis=0)
    found[found] = ~is_constant(values[:, found])
    return found


def check_codes(values: Array, labels: pd.DataFrame, what: str) -> None:
    """Refuse a value such as −999 that stands for a missing one."""
    ends = np.array(
        [np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)]
    )
    for j in np.flatnonzero(np.isin(ends, MISSING_CODES).any(axis=0)):
        column = values[:, j]
        is_code = np.isin(column, MISSING_CODES)
        rest = column[~is_code & ~np.isnan(column)]
        if not rest.size or not (span := np.ptp(rest)):
            continue
        gaps = np.where(is_code, np.maximum(rest.min() - column, column - rest.max()) / span, 0)
        needed = np.where((column < 0) & (rest.min() >= 0), NEGATIVE_CODE_GAP, CODE_GAP)
        _, which, counts = np.unique(column, return_inverse=True, return_counts=True)
        apart = REPEATED_CODE_GAP * np.diff(np.sort(rest)).max() / span
        needed = np.where(counts[which] > 1, np.minimum(needed, apart), needed)
        if (far := np.flatnonzero(gaps > needed)).size:
            raise ValueError(
                f"{_place(labels, what, int(far[0]), int(j))}, which looks "
                "like a code for a missing value; blank it, or remove the row"
            )


def check_zeros(
    values: Array, labels: pd.DataFrame, what: str, zeros: str | None, remedy: str = ""
) -> None:
    """Refuse a 0 that stands apart from a column's other values, unless `zeros` are real."""
    if zeros == "real" or not values.size:
        return
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    ending = np.flatnonzero((low == 0) != (high == 0))
    for part in in_cache(values.T):
        if not (index := ending[part]).size:
            return
        sizes = np.sort(np.nan_to_num(np.abs(values[:, index].T), nan=0.0), axis=1)
        steps = np.diff(sizes, axis=1)
        first = np.arange(len(index)), (steps > 0).argmax(axis=1)
        gaps, steps[first] = steps[first], 0
        is_lone = (values[:, index] == 0).sum(axis=0) == 1
        needed = np.where(is_lone, LONE_ZERO_GAP, ZERO_GAP) * (sizes[:, -1] - gaps)
        needed = np.maximum(needed, REPEATED_CODE_GAP * steps.max(axis=1))
        if (apart := (gaps > needed) & ((steps > 0).sum(axis=1) + 1 >= FEWEST_LEVELS)).any():
            column = int(index[apart.argmax()])
            remedy = remedy or "blank it, or leave such rows out with `where`"
            raise ValueError(
                f"{_place(labels, what, int((values[:, column] == 0).argmax()), column)}, far from "
                f"its other values, which looks like a code for a missing value; {remedy}. If 0 is "
                "an amount, set `zeros` to real"
            )


def check_outliers(values: Array, labels: pd.DataFrame, what: str) -> list[str]:
    """Refuse a row on another scale; return a note on other outliers."""
    if (stray := _stray_row(values)) is not None:
        raise ValueError(
            f"{_place(labels, what, *stray)}, and most of that row is as far from the "
            "other rows; check its units, or remove it"
        )
    rows, gaps = _extremes(values)
    if not (far := int((gaps > FAR_GAP).any(axis=0).sum())):
        return []
    side, column = np.unravel_index(gaps.argmax(), gaps.shape)
    others = f" {far - 1} other column(s) have such a value." if far > 1 else ""
    return [
        f"Check an outlier: {_place(labels, what, rows[side, column], int(column))}, far "
        f"from all its other values.{others} If skewed data are not yet logs, take them."
    ]


def _place(labels: pd.DataFrame, what: str, row: int, column: int) -> str:
    """With the value as it was given, before any transform."""
    value = labels.iat[row, column]
    return place(labels, what, row, column, f"{value:g}" if isinstance(value, Real) else str(value))


def _stray_row(values: Array) -> tuple[int, int] | None:
    """A row that is far out in most columns, and the column in which it is farthest."""
    step = -(-values.shape[1] // PROBED_COLUMNS)
    probed = values[:, ::step]
    places = np.rint(np.outer([0.1, 0.5, 0.9], (~np.isnan(probed)).sum(axis=0) - 1)).astype(int)
    low, middle, high = np.take_along_axis(np.sort(probed, axis=0), places, axis=0)
    if (varied := high > low).sum() < 3:
        return None
    distances = np.nan_to_num(np.abs(probed - middle)) / np.where(varied, high - low, np.inf)
    counts = (distances > ROW_DISTANCE).sum(axis=1)
    row = int(counts.argmax())
    return (row, step * int(distances[row].argmax())) if 2 * counts[row] > varied.sum() else None


def _extremes(values: Array) -> tuple[Array, Array]:
    """The rows of each column's least and greatest value, and how far those are from the rest."""
    least, most = np.fmin.reduce(values), np.fmax.reduce(values)
    rows = np.array([(values == least).argmax(axis=0), (values == most).argmax(axis=0)])
    next_least = values.min(axis=0, where=values > least, initial=np.inf)
    next_most = values.max(axis=0, where=values < most, initial=-np.inf)
    gaps = np.array([next_least - least, most - next_most])
    ranges = np.array([most - next_least, next_most - least])
    return rows, np.divide(gaps, ranges, out=np.zeros_like(gaps), where=ranges > 0)


def check_independent(sample: Sample, Z: Array, names: pd.Index) -> None:
    """Refuse columns of which one is a combination of the others: no data can tell them apart."""

    def check(index: Array) -> None:
        columns = sample.columns[index]
        gram = columns @ columns.T / sample.n
        factor, order, rank, _ = linalg.lapack.dpstrf(gram, tol=DEPENDENT)
        if rank < len(index):
            weights = linalg.solve_triangular(factor[:rank, :rank], factor[:rank, rank])
            involved = np.append(order[:rank][np.abs(weights) > 1e-4], order[rank]) - 1
            adjusted = ", given the covariates" if sample.effective_n < sample.n else ""
            raise ValueError(
                f"columns {listing(names[np.sort(index[involved])])} of the data are linearly "
                f"dependent{adjusted}, so their effects are not identified; drop one, such as a "
                "factor's reference level"
            )

    spread(check, _testable_sets(sample, Z))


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
