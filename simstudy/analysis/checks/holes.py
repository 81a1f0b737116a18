"""Patterns of missing values that no filling can mend. Each gives false discoveries."""

import numpy as np
from scipy import special

from simstudy.analysis.checks.plausibility import independent_rows
from simstudy.analysis.problem import Problem
from simstudy.arrays import Array, single
from simstudy.wording import counted, listing

# Of two columns' correlation, the share that shows once their gaps hold their means.
LEAST_SHOWN = 0.25
MOST_PATTERNS = 200  # that are compared with all the others
FALSE_ALARMS = 1e-4
LEAST_CORRELATION = 0.3  # of a column's gaps with the response
SUSPECTS, PREDICTORS = 10, 5


def check_holes(problem: Problem, is_declared_random: bool) -> None:
    observed = problem.observed
    if (
        observed.missing is not None
        and (holes := observed.missing & ~np.asarray(observed.censored)).any()
    ):
        _check_overlap(problem, holes)
        if not is_declared_random:
            _check_unrelated_to_response(problem, holes)


def _check_overlap(problem: Problem, holes: Array) -> None:
    """Columns that are seldom seen together cannot be adjusted for each other."""
    n, counts = len(holes), (~holes).sum(axis=0)
    if 2 * counts.min() >= (1 + LEAST_SHOWN) * n:
        return
    index = np.unique(np.packbits(holes, axis=0), axis=1, return_index=True)[1]
    index = index[np.argsort(counts[index], kind="stable")]
    seen, sizes = single(~holes[:, index]), counts[index]
    shared, products = seen[:, :MOST_PATTERNS].T @ seen, np.outer(sizes[:MOST_PATTERNS], sizes)
    shown = shared / np.sqrt(products)
    first, second = np.nonzero(shown < LEAST_SHOWN)
    # Among many scarce columns, some pairs miss each other by chance.
    chances = special.pdtr(shared[first, second], products[first, second] / n)
    if (chances < FALSE_ALARMS / shown.size).any():
        pair = first[chances.argmin()], second[chances.argmin()]
        raise ValueError(
            f"columns {listing(problem.names[np.sort(index[list(pair)])])} each have many values, "
            f"but only {counted(int(shared[pair]), 'row')} with both. Neither can be adjusted for "
            "the other, so one would be credited with the other's effect. Analyse each batch of "
            "rows with the columns that it has, or leave out one of those sets of columns"
        )


def _check_unrelated_to_response(problem: Problem, holes: Array) -> None:
    """Gaps may depend on other columns, so the likeliest of those are adjusted for."""
    sample, index = problem.data.sample, np.flatnonzero(holes.any(axis=0))
    df = independent_rows(sample) - PREDICTORS - 1
    t = -special.stdtrit(max(df, 1), FALSE_ALARMS / 2 / len(index))
    least, counts = max(t / np.sqrt(t**2 + df), LEAST_CORRELATION), holes.sum(axis=0)[index]
    sizes = np.abs(single(sample.y) @ holes)[index] / np.sqrt(counts * (sample.n - counts))
    for j in index[np.argsort(-sizes)[: min(SUSPECTS, (sizes > least).sum())]]:
        gaps = sample.residualised(1.0 * holes[:, j])
        terms = sample.columns[np.argsort(-np.abs(sample.columns @ gaps))[:PREDICTORS]].T
        both = np.column_stack([gaps, sample.y])
        left, y = (both - terms @ np.linalg.lstsq(terms, both)[0]).T
        if abs(left @ y) > least * np.linalg.norm(left) * np.linalg.norm(y) + 1e-6:
            raise ValueError(
                f"whether column {listing(problem.names[[j]])} is missing depends on the response, "
                "which biases the estimates and gives false discoveries. If its missing values are "
                "below a detection limit, set `missing` to censored. If a batch lacks them, "
                "`adjust` for the batch. Otherwise leave out such columns, or set `missing` to "
                "random to go on regardless"
            )
