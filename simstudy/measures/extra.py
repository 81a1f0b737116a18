"""Measures that a study can ask for by name. They are written as a user's would be."""

import numpy as np

from simstudy.arrays import Array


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


def selected_coverage(selected: Array, beta: Array, ci_low: Array, ci_high: Array) -> float:
    """The share of the selected signals whose interval holds their coefficient."""
    found = selected[beta[selected] != 0]
    return float(((ci_low <= beta) & (beta <= ci_high))[found].mean()) if found.size else np.nan
