"""What the variance of an own z has beyond that of even, independent noise."""

import numpy as np

from simstudy.arrays import Array
from simstudy.model.covariance import Covariance
from simstudy.stats.bayes.model import Model
from simstudy.stats.clusters import sandwich
from simstudy.stats.forward import Residuals
from simstudy.stats.sample import Sample, in_cache


def from_uneven_noise(directions: Array, residual: Array, changes: Array | None = None) -> Array:
    """For each unit direction, the sandwich variance over the plain one, less its SD by chance.

    It is above 1 where the noise is greatest in the rows that count the most. Each direction may
    have its own `changes` to the residual.
    """
    sums = np.empty(len(directions))
    for part in in_cache(directions):
        noise = residual if changes is None else residual + changes[part]
        sums[part] = np.vecdot(np.square(directions[part]), np.square(noise))
    ratios = sums / max(np.square(residual).mean(), 1e-300)
    return np.asarray(ratios - 2 / np.sqrt(len(residual)))


def from_design(
    sample: Sample, directions: Array, residual: Array, modelled: Array, inflation: Array
) -> tuple[Array, Array]:
    """The greater of the `modelled` variance and the whole sandwich; and what it adds to 1/df.

    This is for clusters and surveys. Only the part beyond that of independent rows rests on the few
    clusters.
    """
    found, inverse_dfs = sandwich(
        directions * residual, directions, sample.nuisance, sample.clusters
    )
    variances = np.maximum(np.maximum(found, modelled), 1e-300)
    beyond = 1 - inflation * residual.var() / variances
    return variances, beyond.clip(0) * inverse_dfs


def from_miscalibration(model: Model, parts: Residuals, mean: Array) -> float:
    """The mean square of the bias in u'X̂β/|u|, over the own `parts`.

    u'Zβ − n·d'Σ_wβ estimates the same without bias, whatever the law of X. It is noisier, so it
    only judges X̂, by how far the two differ beyond chance.
    """
    measured, coef = model.calibration.measured, model.on_sample(mean)
    support, values = np.flatnonzero(coef), parts.values
    errors = coef[support] @ measured.columns[support] - (model.sample.y - model.residual(mean))
    gaps = values @ errors - measured.n * parts.directions_times(measured.error @ coef)
    squares = np.square(gaps) / np.maximum(np.vecdot(values, values), 1e-300)
    return max(float(squares.mean() - errors @ errors / model.rows), 0.0)


def from_estimated_error(model: Model, parts: Residuals, mean: Array) -> Array | float:
    """The variance of u'y that comes from estimating Σ_w.

    An error Δ in that adds n·d'Δβ. Under the null, β has the members' effect on the columns that
    mimic them. The noise already allows for the error variances of those in the support.
    """
    sample, measured, targets = model.sample, model.calibration.measured, parts.targets
    if not measured.error_uncertainty:
        return 0.0
    coef = model.on_sample(mean)
    effects = targets @ coef / np.diff(targets.indptr)
    mimics, variances = parts.near - targets, measured.error.variances
    if sample.error.is_diagonal:
        added = measured.error_uncertainty * effects**2 * (mimics.power(4) @ variances**2)
    else:
        # A variance scales its row and column of Σ_w, in which a total's errors can cancel.
        near, mimics = parts.near.toarray(), mimics.toarray()
        slopes = (near * (mimics @ measured.error) + mimics * (near @ measured.error)) / 2
        added = measured.error_uncertainty * effects**2 * np.vecdot(slopes, slopes)
        directions = parts.directions()
        under_null = np.where(targets.toarray(), 0, coef - effects[:, None] * directions)
        own, others = (np.vecdot(v @ sample.error, v) for v in (directions, under_null))
        added += own * others * _correlation_variance(sample.error, 2 / sample.error_uncertainty)
    return np.asarray(sample.n**2 * added)


def _correlation_variance(error: Covariance, df: float) -> float:
    """The posterior variance of a correlation between errors, from estimates that were shrunk.

    Shrunk to a share s, they have a mean square of s²/(1 − s)/df, and that is s/df.
    """
    noisy = np.flatnonzero(variances := error.variances)
    correlations = error.among(noisy).rescaled(variances[noisy] ** -0.5).matrix
    pairs = max(len(noisy) * (len(noisy) - 1), 1)
    size = df * max(np.square(correlations).sum() - len(noisy), 0) / pairs
    return float((np.sqrt(size**2 + 4 * size) - size) / 2 / df)
