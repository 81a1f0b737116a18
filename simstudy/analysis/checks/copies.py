"""Columns that repeat others. No data can tell them apart, so one is tested for all of them."""

from collections.abc import Hashable

import numpy as np

from simstudy.analysis.checks.plausibility import noisiest, pair_floor, sure_share
from simstudy.analysis.problem import Problem
from simstudy.stats.sample import Sample
from simstudy.wording import counted, listing

# Correlations. From the first, a pair is a near copy if it is closer than its errors allow; from
# the second it is one whatever the error, as a column in other units is after rounding.
NEAR, ROUNDED = 0.95, 0.9999
MOST_COMPARED = 5000  # columns; the cost grows with the square
MOST_LISTED = 10


def exact_copies(sample: Sample) -> dict[int, int]:
    """For each column that is an earlier one shifted or rescaled, the first such column.

    Columns that are always in the model count as the earliest.
    """
    # Equal columns have equal projections, so only near ties need comparing.
    keys = np.abs(sample.columns @ np.random.default_rng(0).standard_normal(sample.n))
    order, copies = np.argsort(keys, kind="stable"), dict[int, int]()
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1, append=np.inf) >= 1e-8)
    for tie in np.flatnonzero(np.diff(starts) > 1):
        tied = np.sort(order[starts[tie] : starts[tie + 1]])
        tied = tied[np.argsort(~np.isin(tied, sample.kept), kind="stable")]
        while len(tied) > 1:
            first, rest = sample.columns[tied[0]], sample.columns[tied[1:]]
            same = np.minimum(abs(rest - first).max(axis=1), abs(rest + first).max(axis=1)) < 1e-9
            copies |= dict.fromkeys(tied[1:][same].tolist(), int(tied[0]))
            tied = tied[1:][~same]
    return copies


def near_copies(problem: Problem) -> dict[int, int]:
    """For each near copy, the column that stands for it: one in `keep`, the fullest, the first.

    Two columns that differ by less than their errors would make them are one measurement. The
    response has no say in which is kept, which would bias the selection.
    """
    sample, df = problem.as_seen, problem.observed.error.df
    missing = np.isnan(problem.observed.Z).sum(axis=0)
    index = noisiest(sample, MOST_COMPARED)
    index = index[np.lexsort((missing[index], ~np.isin(index, sample.kept)))]
    copies: dict[int, int] = {}
    share = pair_floor(sample) * (1 if np.isinf(df) else sure_share(sample, df))
    variances = 1 - share * sample.error.variances[index]
    for block, correlations in sample.correlations(index):
        for row in np.flatnonzero(abs(correlations).max(axis=1) >= NEAR):
            if (kept := int(index[block.start + row])) in copies:
                continue
            close = np.flatnonzero(abs(correlations[row]) >= NEAR)
            observed, others = correlations[row, close], block.start + close
            errors = sample.error.among(np.append(kept, index[others])).matrix[0, 1:]
            room = variances[block.start + row] * variances[others]
            is_copy = ((observed - share * errors) ** 2 > room) | (abs(observed) >= ROUNDED)
            for copy in index[others[is_copy]].tolist():
                copies.setdefault(copy, kept)
    # If most columns are copies, it is the stated error that is at fault.
    return copies if len(copies) <= len(index) / 2 else {}


def finding(problem: Problem) -> str:
    """The sets most associated with the response come first, as those may be selected."""
    copies, strengths = (
        problem.copies,
        dict(zip(problem.names, abs(problem.data.sample.rho), strict=True)),
    )
    sets: dict[Hashable, list[Hashable]] = {}
    for copy, kept in copies.items():
        sets.setdefault(kept, []).append(copy)
    leading = sorted(sets, key=lambda kept: -strengths.get(kept, 0))[:MOST_LISTED]
    shown = "; ".join(f"{listing([kept])} stands for {listing(sets[kept])}" for kept in leading)
    if len(sets) > len(leading):
        shown += f"; and {counted(len(sets) - len(leading), 'more set')}"
    return (
        f"Set aside {counted(len(copies), 'column')} as copies or near copies of others: {shown}. "
        "Each set is tested as one variable. Selecting it says that some column of the set "
        "matters, not which, and its estimate is their joint effect for a unit of the one kept."
    )
