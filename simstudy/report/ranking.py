"""How good a method's ranking is, apart from where it draws the line."""

import numpy as np

from simstudy.report import montecarlo
from simstudy.report.series import Series
from simstudy.stats.sample import Array

CUTS = 300
RESAMPLES = 200
RECALLS = np.linspace(0.1, 1, 10)


def matched_power(series: Series, alphas: list[float]) -> dict[float, tuple[float, float]]:
    """Power when one threshold, common to all replicates, is set so that the realised FDR is α.

    The threshold is on the method's nominal α if it has one, else on its scores. The standard
    error is a bootstrap's, which sets the threshold afresh in each resample.
    """
    evidence = series.levels("bh") if series.has_levels else _negated(series.strength)
    if evidence is None or not series.signals.any(axis=1).all() or len(evidence) < 2:
        return dict.fromkeys(alphas, montecarlo.NOTHING)
    signals = series.signals
    depth = int(signals.sum(axis=1).max() / (1 - max(alphas))) + 10
    leading = np.sort(evidence, axis=1)[:, :depth]
    cuts = np.unique(np.quantile(leading, np.linspace(0, 1, CUTS), method="lower"))
    true, false = (_count_up_to(evidence, among, cuts) for among in (signals, ~signals))
    fdp, power = false / np.maximum(true + false, 1), true / signals.sum(axis=1, keepdims=True)

    count, rng = len(evidence), np.random.default_rng(0)
    resamples = rng.multinomial(count, np.full(count, 1 / count), RESAMPLES)
    weights = np.vstack([np.ones(count), resamples]) / count
    fdr, mean_power = weights @ fdp, weights @ power
    best = {alpha: np.where(fdr <= alpha + 1e-12, mean_power, 0).max(axis=1) for alpha in alphas}
    return {alpha: (float(b[0]), float(b[1:].std(ddof=1))) for alpha, b in best.items()}


def separated(series: Series) -> Array:
    """For each replicate with signals and nulls: does every signal outrank every null?"""
    if series.strength is None:
        return np.empty(0, bool)
    signals = series.signals
    weakest = np.where(signals, series.strength, np.inf).min(axis=1)
    rival = np.where(signals, -np.inf, series.strength).max(axis=1)
    return np.asarray((weakest > rival)[signals.any(axis=1) & ~signals.all(axis=1)])


def fdp_along_ranking(series: Series) -> Array | None:
    """The FDP on first reaching each of RECALLS, a row a replicate. Ties count against it."""
    if series.strength is None or not series.signals.any(axis=1).all():
        return None
    rows = []
    for strength, signals in zip(series.strength, series.signals, strict=True):
        ranked = np.sort(strength[signals])[::-1]
        cuts = ranked[np.ceil(RECALLS * len(ranked) - 1e-9).astype(int) - 1]
        taken = strength >= cuts[:, None]
        rows.append((taken & ~signals).sum(axis=1) / taken.sum(axis=1))
    return np.array(rows)


def _negated(strength: Array | None) -> Array | None:
    return None if strength is None else -strength


def _count_up_to(evidence: Array, among: Array, cuts: Array) -> Array:
    rows = zip(evidence, among, strict=True)
    return np.array([np.searchsorted(np.sort(row[mask]), cuts, "right") for row, mask in rows])
