"""Missing values in a user's data: how they are spelled, and why they seem to be missing."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from simstudy.arrays import Array, mean_filled
from simstudy.wording import counted, listing

NO_LABEL = r"|na|n/a|n\.a\.|#n/a|<na>|nan|null|missing|\.|\?"
UNKNOWN = rf"{NO_LABEL}|none|-|--|#(div/0|value|num|ref)!"
BELOW_LIMIT = r"<\s*(lod|loq|lloq|dl|\d[\d.,e+-]*)|nd|n\.d\.|blq|bql|bdl|blod"
REASONS = ("random", "censored")
FEWEST_VALUES, LEAST_SEEN = 10, 0.2
PROBED_COLUMNS = 300
PLAIN_EVIDENCE = 4.0  # standard errors
ENOUGH_PULL = (
    0.4  # of the drop that a detection limit would bring in a missing value's best predictor
)


class Explanation(NamedTuple):
    censored: Array | bool  # which missing values lie below a detection limit
    facts: list[str]
    warnings: list[str]


def spelled(frame: pd.DataFrame, pattern: str) -> Array:
    """Where a cell's text is one of the spellings in `pattern`."""
    found, texts = np.zeros(frame.shape, bool), [dtype.kind == "O" for dtype in frame.dtypes]
    if any(texts):
        cells = frame.loc[:, texts].to_numpy(object)
        words = {cell for cell in cells.ravel() if isinstance(cell, str)}
        words = {word for word in words if re.fullmatch(pattern, word.strip().lower())}
        found[:, texts] = (
            pd.Series(cells.ravel(), dtype=object).isin(words).to_numpy().reshape(cells.shape)
        )
    return found


def blanked(frame: pd.DataFrame) -> tuple[pd.DataFrame, Array]:
    """`frame` with NaN for each spelling of a missing value, and where that was such as `<LOD`."""
    lacking = spelled(frame, f"{UNKNOWN}|{BELOW_LIMIT}")
    return (frame.mask(lacking), spelled(frame, BELOW_LIMIT)) if lacking.any() else (frame, lacking)


def scarce(Z: Array) -> Array:
    """The columns with too few values to model."""
    return np.asarray((~np.isnan(Z)).sum(axis=0) < max(FEWEST_VALUES, LEAST_SEEN * len(Z)))


def explain(
    Z: Array, below: Array, names: pd.Index, reason: Any, is_class: Array | None = None
) -> Explanation:
    """A column that `is_class` has no detection limit, whatever the reason for the others."""
    if is_class is not None and (holed := is_class & np.isnan(Z).any(axis=0)).any():
        others = explain(Z[:, ~holed], below[:, ~holed], names[~holed], reason)
        censored = np.zeros(Z.shape, bool)
        censored[:, ~holed] = np.isnan(Z[:, ~holed]) & others.censored
        if censored.any():
            apart = (
                f"{listing(names[holed])} has classes, so its missing values are taken as random."
            )
            return Explanation(censored, [*others.facts, apart], others.warnings)
        return explain(Z, below, names, "random")._replace(warnings=others.warnings)
    if reason is not None and reason not in REASONS:
        raise ValueError(f"missing must be {' or '.join(REASONS)}, not {reason!r}")
    lacking = np.isnan(Z)
    if not lacking.any():
        return Explanation(False, [], [])
    counts = lacking.sum(axis=0)
    amount = (
        f"The data lack {counted(lacking.sum(), 'value')} ({_percent(lacking.mean(), 1)}), in "
        f"{counted(np.count_nonzero(counts), 'column')}; column "
        f"{listing([names[counts.argmax()]])} lacks the most, {_percent(counts.max() / len(Z), 0)}."
    )
    limit, chance = (
        "below a detection limit, at each column's least value",
        "missing at random, given the other columns",
    )
    if reason is None and below.any():
        rest = f", and the others as {chance}" if (lacking & ~below).any() else ""
        return Explanation(
            below,
            [f"{amount} The {below.sum():,} that are marked so are taken as {limit}{rest}."],
            [],
        )
    if reason is not None:
        return Explanation(
            reason == "censored",
            [f"{amount} They are taken as {limit if reason == 'censored' else chance}."],
            [],
        )

    edge, drop = _cut_off(Z), _low_neighbours(Z)
    if drop and edge > 0:
        warning = (
            "Values are missing where similar columns are low, and the columns end abruptly, so "
            "this looks like a detection limit. If it is none, set `missing` to random."
        )
        return Explanation(True, [f"{amount} They are taken as {limit}."], [warning])
    warnings = []
    if drop or edge > PLAIN_EVIDENCE:
        sign = (
            "values are missing where similar columns are low"
            if drop
            else "the columns end abruptly at their low end"
        )
        warnings = [f"There may be a detection limit: {sign}. If so, set `missing` to censored."]
    return Explanation(False, [f"{amount} They are taken as {chance}."], warnings)


def _percent(share: float, decimals: int) -> str:
    """With more decimals where it would round to 0."""
    return f"{share:.{max(decimals, -int(np.floor(np.log10(100 * share))))}%}"


def _probed(Z: Array) -> Array:
    counts = np.isnan(Z).sum(axis=0)
    return np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), PROBED_COLUMNS)]


def _low_neighbours(Z: Array) -> bool:
    """Whether each incomplete column's best predictor is as low there as a limit would make it."""
    filled, index = mean_filled(Z), _probed(Z)
    standard = (filled - filled.mean(axis=0)) / np.maximum(filled.std(axis=0), 1e-300)
    correlations = standard[:, index].T @ standard / len(Z)
    correlations[np.arange(len(index)), index] = 0
    best = np.abs(correlations).argmax(axis=1)
    slopes, lacking = correlations[np.arange(len(index)), best], np.isnan(Z[:, index])
    # The closer two columns are, the more often a limit hides both.
    counts, shares = (lacking & ~np.isnan(Z[:, best])).sum(axis=0), lacking.mean(axis=0)
    found = (slopes * standard[:, best] * lacking).sum()
    drops = np.exp(-(special.ndtri(shares) ** 2) / 2) / np.sqrt(2 * np.pi) / shares
    expected, spread = -(slopes**2) @ (counts * drops), np.sqrt(slopes**2 @ counts)
    return bool(found < min(-PLAIN_EVIDENCE * spread, ENOUGH_PULL * expected))


def _cut_off(Z: Array) -> float:
    """In rough standard errors, how much better values fit the top of a normal law than all of it.

    Skewed values also end abruptly, so positive ones may do either on the log scale.
    """
    gains = []
    for column in Z[:, _probed(Z)].T:
        values = np.sort(column[~np.isnan(column)])
        ranks, lost = np.arange(len(values)) + 0.5, len(column) - len(values)
        scores = special.ndtri([ranks / len(values), (lost + ranks) / len(column)])
        scales = [values, np.log(values)] if values[0] > 0 else [values]
        if values[0] < values[-1]:
            misfits = 1 - np.corrcoef(scores, scales)[:2, 2:].max(axis=1) ** 2
            gains.append(np.log(misfits[0] + 1e-12) - np.log(misfits[1] + 1e-12))
    return float(np.sum(gains) / np.sqrt(max(len(gains), 1)) / max(np.std(gains or [0]), 0.3))
