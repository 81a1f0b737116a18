"""Measures that a study can ask for by name. They are written as a user's would be."""

import numpy as np

from simstudy.arrays import Array
from simstudy.measures.measure import Measure
from simstudy.measures.standard import signal_coverage


def mcc(is_selected: Array, is_signal: Array) -> float:
    """Matthews' correlation of selection with truth; 0 if either is the same for every column."""
    p, chosen, signals = len(is_signal), int(is_selected.sum()), int(is_signal.sum())
    spread = chosen * (p - chosen) * signals * (p - signals)
    return (p * int((is_selected & is_signal).sum()) - chosen * signals) / (spread**0.5 or 1)


def sign_errors(
    selected: Array,
    beta: Array,
    estimate: Array | None = None,
    coef: Array | None = None,
    z: Array | None = None,
) -> float:
    """How many selected signals have an estimate of the opposite sign."""
    signed = next((values for values in (estimate, coef, z) if values is not None), None)
    return np.nan if signed is None else int(((signed * beta)[selected] < 0).sum())


def modified_fdr(selected: Array, is_signal: Array, alpha: float) -> float:
    """False selections over (selections + 1/α), whose mean Barber and Candès' knockoffs control."""
    return np.count_nonzero(~is_signal[selected]) / (len(selected) + 1 / alpha)


def _selected_coverage(is_selected: Array, beta: Array, ci_low: Array, ci_high: Array) -> Array:
    return signal_coverage(np.where(is_selected, ci_low, np.nan), ci_high, beta)


# It is taken at every α and under every rule, so of all replicates at once.
selected_coverage = Measure("selected_coverage", "", _selected_coverage, batched=True)


def total_coverage(
    beta: Array, ci_low: Array, ci_high: Array, totals: int = 0, total_of: int = 0
) -> float:
    """The share of the totals, in the design of that name, whose interval holds their β."""
    columns = np.arange(totals) * (total_of + 1)
    columns = columns[~np.isnan(ci_low[columns])]
    return float(((ci_low <= beta) & (beta <= ci_high))[columns].mean()) if columns.size else np.nan


def signal_width(is_signal: Array, ci_low: Array, ci_high: Array) -> float:
    widths = (ci_high - ci_low)[is_signal & ~np.isnan(ci_low)]
    return float(np.median(widths)) if widths.size else np.nan


def no_interval(is_signal: Array, ci_low: Array) -> float:
    """The share of the signals that have none, which coverage leaves out."""
    return float(np.isnan(ci_low[is_signal]).mean()) if is_signal.any() else np.nan
