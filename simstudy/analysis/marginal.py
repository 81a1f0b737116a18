"""Each variable's association with the response on its own, as a usual first look would give it."""

import numpy as np
import pandas as pd
from scipy import special

from simstudy.analysis.problem import Problem
from simstudy.stats.sample import Array

CHUNK_VALUES = 2_000_000
MOST_STEPS = 25
TOLERANCE = 1e-10


def marginal_associations(problem: Problem) -> pd.DataFrame:
    """Given the covariates alone, ignoring the error, in the rows where the variable was seen.

    A two-valued response gets log odds ratios, which are missing where a variable separates it.
    """
    inputs, terms = problem.inputs, problem.replicate.sample.nuisance
    binary, width = problem.replicate.cases is not None, max(CHUNK_VALUES // len(inputs.y), 1)
    chunks = (inputs.Z[:, start : start + width] for start in range(0, len(inputs.used), width))
    slopes, errors, freedoms = np.hstack([_fit(Z.T, inputs.y, terms, binary) for Z in chunks])
    reach = special.stdtrit(freedoms, 0.975) * errors
    columns = {
        "estimate": slopes,
        "ci_low": slopes - reach,
        "ci_high": slopes + reach,
        "p_value": 2 * special.stdtr(freedoms, -np.abs(slopes) / errors),
    }
    table = pd.DataFrame(columns, inputs.used).reindex(pd.RangeIndex(len(inputs.all_names)))
    table.insert(0, "variable", list(inputs.all_names))
    return table


def _fit(columns: Array, y: Array, terms: Array, binary: bool) -> Array:
    """Reweighted least squares for all columns at once; a linear model needs one step."""
    seen, k = ~np.isnan(columns), terms.shape[1]
    columns = np.nan_to_num(columns - np.nanmean(columns, axis=1, keepdims=True))
    index, slopes = np.zeros(columns.shape), np.zeros(len(columns))
    for _ in range(MOST_STEPS if binary else 1):
        chances = special.expit(index).clip(1e-9, 1 - 1e-9)
        variances = chances * (1 - chances) if binary else 1.0
        weights, target = seen * variances, index + (y - chances) / variances if binary else y
        # Orthonormal under the columns' mean weights, so that each is nearly solved already.
        scales, axes = np.linalg.eigh((terms.T * weights.mean(axis=0)) @ terms)
        basis = terms @ axes[:, scales > 1e-13] / np.sqrt(scales[scales > 1e-13])
        x, rest = (_residuals(values, weights, basis) for values in (columns, target))
        information = np.maximum((weights * x**2).sum(axis=1), 1e-300)
        slopes, before = (weights * x * rest).sum(axis=1) / information, slopes
        residuals = rest - slopes[:, None] * x
        index, settled = target - residuals, abs(slopes - before) <= 1e-6 * abs(slopes) + 1e-12
        if settled.all():
            break
    if binary:
        slopes = np.where(
            settled & (abs(index).max(axis=1, where=seen, initial=0) < 100), slopes, np.nan
        )
        return np.array([slopes, information**-0.5, np.full(len(slopes), np.inf)])
    freedoms = np.maximum(seen.sum(axis=1) - k - 1, 1)
    errors = np.sqrt((weights * residuals**2).sum(axis=1) / freedoms / information)
    return np.array([slopes, errors, freedoms])


def _residuals(values: Array, weights: Array, basis: Array) -> Array:
    """Of each variable on `basis`, under its own weights, by conjugate gradients.

    A matrix for each variable would be too large where a covariate has hundreds of levels.
    """
    rest = np.array(np.broadcast_to(values, weights.shape))
    direction = gradient = (weights * rest) @ basis
    size, enough = np.square(gradient).sum(axis=1), TOLERANCE**2 * (weights * rest**2).sum(axis=1)
    for _ in range(2 * basis.shape[1] + MOST_STEPS):
        if not (going := size > enough).any():
            break
        change = direction @ basis.T
        step = np.divide(size, (weights * change**2).sum(axis=1), out=0 * size, where=going)
        rest -= step[:, None] * change
        gradient = (weights * rest) @ basis
        size, before = np.square(gradient).sum(axis=1), size
        kept = np.divide(size, before, out=0 * size, where=going)
        direction = gradient + kept[:, None] * direction
    return rest
