"""The measures of every summary. Each function takes all replicates at once, a row each."""

from functools import partial

import numpy as np
from scipy import special

from simstudy.arrays import Array
from simstudy.measures.measure import Measure
from simstudy.measures.montecarlo import median, proportion, quantile

THRESHOLDS = np.linspace(2, 4, 9)  # on |z|, at which the FDP's estimate is judged


def selected(is_selected: Array) -> Array:
    return is_selected.sum(axis=1)


def true_selected(is_selected: Array, is_signal: Array) -> Array:
    return (is_selected & is_signal).sum(axis=1)


def false_selected(is_selected: Array, is_signal: Array) -> Array:
    return (is_selected & ~is_signal).sum(axis=1)


def fdp(is_selected: Array, is_signal: Array) -> Array:
    return false_selected(is_selected, is_signal) / np.maximum(selected(is_selected), 1)


def power(is_selected: Array, is_signal: Array, keep: int = 0) -> Array:
    """The columns that a cell keeps cannot be selected, and do not count."""
    return _share(is_selected[:, keep:], is_signal[:, keep:])


def fdp_exceeds(is_selected: Array, is_signal: Array, alpha: Array) -> Array:
    return fdp(is_selected, is_signal) > alpha


def separated(strength: Array, is_signal: Array) -> Array:
    """Does every signal outrank every null?"""
    weakest = np.where(is_signal, strength, np.inf).min(axis=1)
    rival = np.where(is_signal, -np.inf, strength).max(axis=1)
    return np.where(np.isfinite(weakest - rival), weakest > rival, np.nan)


def null_rejection(p_values: Array, is_signal: Array) -> Array:
    return _share(p_values < 0.05, ~is_signal)


def fdp_by_threshold(p_values: Array, is_signal: Array) -> tuple[Array, Array]:
    """The estimate 2pΦ(−k)/max(R(k), 1), capped at 1, and the true FDP, at each of THRESHOLDS."""
    tails = 2 * special.ndtr(-THRESHOLDS)
    counts = np.array([selected(p_values < tail) for tail in tails]).T.clip(1)
    true = np.array([fdp(p_values < tail, is_signal) for tail in tails]).T
    return np.minimum(p_values.shape[1] * tails / counts, 1), true


def fdp_error(p_values: Array, is_signal: Array) -> Array:
    return np.abs(np.subtract(*fdp_by_threshold(p_values, is_signal))).mean(axis=1)


def signal_coverage(ci_low: Array, ci_high: Array, beta: Array) -> Array:
    return _share((ci_low <= beta) & (beta <= ci_high), (beta != 0) & ~np.isnan(ci_low))


def null_coverage(ci_low: Array, ci_high: Array, is_signal: Array) -> Array:
    return _share((ci_low <= 0) & (ci_high >= 0), ~is_signal & ~np.isnan(ci_low))


def interval_width(ci_low: Array, ci_high: Array) -> Array:
    return np.asarray(np.ma.median(np.ma.masked_invalid(ci_high - ci_low), axis=1).filled(np.nan))


def squared_error(coef: Array, beta: Array) -> Array:
    return np.square(coef - beta).sum(axis=1)


def group_fdp(groups: list[Array], is_signal: Array) -> float:
    """This and the next two take one replicate. A group is false if it holds no signal."""
    return sum(not is_signal[group].any() for group in groups) / max(len(groups), 1)


def group_power(groups: list[Array], is_signal: Array) -> float:
    return float(sum(is_signal[group].sum() for group in groups) / (is_signal.sum() or np.nan))


def adjusted_power(groups: list[Array], is_signal: Array) -> float:
    found = sum(1 / len(group) for group in groups if is_signal[group].any())
    return float(found / (is_signal.sum() or np.nan))


def _share(events: Array, among: Array) -> Array:
    return (events & among).sum(axis=1) / among.sum(axis=1)


_measure = partial(Measure, batched=True)
_MEASURES = (
    _measure("fdr", "FDR", fdp),
    _measure("power", "Power", power, is_share=True),
    _measure("fdp_exceed", "P(FDP > α)", fdp_exceeds, proportion, is_share=True),
    _measure("fdp_median", "Median FDP", fdp, median),
    _measure("fdp_q75", "Upper quartile of the FDP", fdp, partial(quantile, level=0.75)),
    _measure("fdp_q90", "90th percentile of the FDP", fdp, partial(quantile, level=0.9)),
    _measure("selected", "Selected", selected, digits=1),
    _measure("true_selected_median", "Median true selections", true_selected, median, digits=1),
    _measure("false_selected_median", "Median false selections", false_selected, median, digits=1),
    _measure("separation", "P(perfect separation)", separated, proportion, is_share=True),
    _measure("null_rejection", "Null p-values below 0.05", null_rejection, target=0.05, stretch=0),
    _measure("fdp_error", "Error of the FDP estimate", fdp_error),
    _measure("signal_coverage", "Coverage of signals", signal_coverage, target=0.95, stretch=1),
    _measure("null_coverage", "Coverage of nulls", null_coverage, target=0.95, stretch=1),
    _measure("interval_width", "Width of intervals", interval_width),
    _measure("remainder", "Largest remainder, in SEs", lambda remainder: remainder, stretch=0),
    _measure(
        "prediction_error_median",
        "Median prediction error",
        lambda prediction_error: prediction_error,
        median,
    ),
    _measure("squared_error_median", "Median squared error", squared_error, median),
    Measure("group_fdr", "Group FDR", group_fdp),
    Measure("group_power", "Signals in a group", group_power, is_share=True),
    Measure("adjusted_power", "Size-adjusted power", adjusted_power, is_share=True),
    _measure("seconds", "Seconds", lambda seconds: seconds, stretch=0),
)
STANDARD = {measure.name: measure for measure in _MEASURES}
# The columns of replicates.csv, and the measure whose values each one holds.
BY_REPLICATE = {
    "selected": "selected",
    "true_selected": "true_selected_median",
    "false_selected": "false_selected_median",
    "fdp": "fdr",
    "power": "power",
}
# For a method without groups, each of these is a measure of its single columns.
OF_GROUPS = {"group_fdr": "fdr", "group_power": "power", "adjusted_power": "power"}
PAIRED = ("power", "fdp", "delivered_power")
