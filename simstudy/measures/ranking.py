"""How good a method's ranking is, apart from where it draws the line."""

import numpy as np

from simstudy.arrays import Array
from simstudy.measures import montecarlo
from simstudy.measures.fits import Fits

CUTS = 300
RESAMPLES = 200


def matched_power(fits: Fits, alphas: list[float]) -> dict[float, tuple[float, float]]:
    """Power when one threshold, common to all replicates, is set so that the realised FDR is α.

    The threshold is on the method's nominal α if it has one, else on its scores. The standard
    error is a bootstrap's, which sets the threshold afresh in each resample.
    """
    evidence, signals = fits.stack("q_values"), fits.stack("is_signal")
    if evidence is None and (strength := fits.stack("strength")) is not None:
        evidence = -strength
    if evidence is None or signals is None or not signals.any(axis=1).all() or len(evidence) < 2:
        return dict.fromkeys(alphas, montecarlo.NOTHING)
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


def _count_up_to(evidence: Array, among: Array, cuts: Array) -> Array:
    rows = zip(evidence, among, strict=True)
    return np.array([np.searchsorted(np.sort(row[mask]), cuts, "right") for row, mask in rows])
