"""Repeats that are not alike but for their errors, though they might pass as merely shifted."""

from collections.abc import Hashable
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special

from simstudy.arrays import Array
from simstudy.wording import listing

FALSE_ALARMS = 1e-4
UNTYPICAL = 0.25  # SDs from the mean; nearer than that, a choice of rows biases next to nothing
UNLIKE = 1.5  # a ratio of spreads; degrees Fahrenheit and Celsius give 1.8
SURELY_UNLIKE = 5.0  # which needs no test, as a few pairs could pass none
FEWEST_PAIRS = 8
CHOSEN = (
    "A reading that was repeated for being high or low falls back towards the mean, which biases "
    "the error and the averages"
)


def check_side_by_side(values: Array, below: Array, columns: list[Hashable]) -> None:
    """`values` has a column for each occasion of one variable."""
    readings = np.where(below, -np.inf, values)
    pairs = list(combinations(range(len(columns)), 2))
    for i, j in pairs:
        both = values[:, [i, j]][~np.isnan(values[:, [i, j]]).any(axis=1)]
        if len(both) < FEWEST_PAIRS:
            continue
        # In either order, since nothing says that the columns are in the order of time.
        for first, later in ((i, j), (j, i)):
            ranks = pd.DataFrame(readings[:, first]).rank(pct=True).to_numpy() - 0.5
            is_repeated = ~np.isnan(readings[:, [later]])
            if _untypical(np.hstack([ranks, abs(ranks)]), is_repeated, len(pairs)).any():
                raise ValueError(
                    f"which rows have {columns[later]!r} depends on their {columns[first]!r}. "
                    f"{CHOSEN}. Analyse {columns[first]!r} alone and state its error: if it alone "
                    f"decided, its `reliability` is the slope of {columns[later]!r} on it"
                )
        sizes = abs(both - np.median(both, axis=0))
        spreads = sizes.mean(axis=0)
        is_plain = _is_above_0(np.diff(sizes[:, spreads.argsort()]), len(pairs))
        if spreads.max() > (UNLIKE if is_plain else SURELY_UNLIKE) * spreads.min():
            low, high = both.std(axis=0, ddof=1)
            raise ValueError(
                f"the repeats {columns[i]!r} and {columns[j]!r} have SDs of {low:.3g} and "
                f"{high:.3g} in the same rows, so they are not one measurement made twice; give "
                "them in the same units"
            )


def check_later_rows(values: Array, subjects: Array, names: pd.Index) -> None:
    """Of many columns, some may differ for other reasons, so each must also fall back."""
    turns = pd.Series(subjects).groupby(subjects).cumcount().to_numpy()
    first, second = np.full((2, subjects.max() + 1, len(names)), np.nan)
    first[subjects[turns == 0]], second[subjects[turns == 1]] = (values[turns == k] for k in (0, 1))
    ranks = pd.DataFrame(first).rank(pct=True).to_numpy() - 0.5
    for j in np.flatnonzero(_untypical(ranks, ~np.isnan(second), len(names))):
        rows = ~np.isnan(first[:, j] + second[:, j])
        falls = (first[rows, j] - second[rows, j]) * np.sign(ranks[rows, j].mean())
        if len(falls) >= FEWEST_PAIRS and _is_above_0(falls, 1):
            raise ValueError(
                f"which subjects have a second row depends on their first {listing([names[j]])}. "
                f"{CHOSEN}. Choose the first rows with `where`, and state their error"
            )


def _untypical(scores: Array, chosen: Array, tests: int) -> Array:
    """For each column, whether the `chosen` rows are plainly no random sample of its scores."""
    frame = pd.DataFrame(scores)
    picked = frame.where(np.broadcast_to(chosen, scores.shape))
    gaps = (picked.mean() - frame.mean()).abs() / frame.std()
    chance = np.sqrt(1 / picked.count() - 1 / frame.count())
    return np.asarray(
        gaps > np.maximum(UNTYPICAL, -special.ndtri(FALSE_ALARMS / tests / 4) * chance)
    )


def _is_above_0(gaps: Array, tests: int) -> bool:
    """By signed ranks, which a long tail does not sway."""
    gaps = gaps.ravel()
    ranks = pd.Series(abs(gaps)).rank().to_numpy()
    needed = -special.ndtri(FALSE_ALARMS / tests) * np.linalg.norm(ranks)
    return bool(np.sign(gaps) @ ranks > needed)
