"""Each variable's association with the response on its own, as a usual first look would give it."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import special

from simstudy.analysis.problem import Problem
from simstudy.arrays import Array
from simstudy.model.outcomes import LONGEST_STEP, Outcome
from simstudy.stats.clusters import Clusters, sandwich

CHUNK_VALUES = 2_000_000
MOST_STEPS = 25
TOLERANCE = 1e-10


def marginal_associations(problem: Problem) -> pd.DataFrame:
    """Given the covariates alone, ignoring the error, in the rows where the variable was seen.

    A ratio is missing where a variable separates the outcomes.
    """
    Z, terms = problem.observed.Z, problem.data.sample.nuisance
    outcome, clusters = problem.observed.weighted_outcome, problem.data.sample.clusters
    if clusters is None and problem.observed.weights is not None:
        clusters = Clusters(np.arange(len(Z)))
    start, width = outcome.adjusted(np.zeros(len(Z)), terms), max(CHUNK_VALUES // len(Z), 1)
    chunks = (Z[:, first : first + width].T for first in range(0, Z.shape[1], width))
    fits = [_fit(columns, outcome.fitted_to(start), start, terms, clusters) for columns in chunks]
    slopes, errors, dfs = np.hstack(fits)
    reach = special.stdtrit(dfs, 0.975) * errors
    columns = {
        "estimate": slopes,
        "ci_low": slopes - reach,
        "ci_high": slopes + reach,
        "p_value": 2 * special.stdtr(dfs, -np.abs(slopes) / errors),
    }
    table = pd.DataFrame(columns, problem.used).reindex(pd.RangeIndex(len(problem.all_names)))
    table.insert(0, "variable", list(problem.all_names))
    return table


def _fit(
    columns: Array, outcome: Outcome, start: Array, terms: Array, clusters: Clusters | None
) -> Array:
    """Newton's method for all columns at once. With `clusters`, the variance is their sandwich."""
    seen, slopes = ~np.isnan(columns), np.zeros(len(columns))
    columns = np.nan_to_num(columns - np.nanmean(columns, axis=1, keepdims=True))
    index, outcome = np.tile(start, (len(columns), 1)), outcome.weighted(seen)
    for _ in range(1 if outcome.is_linear else MOST_STEPS):
        score, curvature = outcome.derivatives(index)
        times = outcome.information(index)
        # Orthonormal under the columns' mean weights, so that each is nearly solved already.
        scales, axes = np.linalg.eigh((terms.T * curvature.mean(axis=0)) @ terms)
        basis = terms @ axes[:, scales > 1e-13] / np.sqrt(scales[scales > 1e-13])
        x = columns - _matching(times(columns), times, basis)
        information = np.maximum(np.vecdot(x, times(x)), 1e-300)
        steps = np.vecdot(x, score) / information
        change = _matching(score, times, basis) + steps[:, None] * x
        reach = np.abs(change).max(axis=1, where=seen, initial=0)
        shares = 1 if outcome.is_linear else 1 / np.maximum(reach / LONGEST_STEP, 1)
        slopes, index = slopes + shares * steps, index + (shares * change.T).T
        if (settled := reach < 1e-6).all():
            break
    score, none = outcome.derivatives(index)[0], np.zeros(1)
    slopes = np.where(settled | outcome.is_linear, slopes, np.nan)
    if clusters is not None:
        rows = x * score + outcome.shared_terms(x, index, none)
        variances, inverse_dfs = sandwich(rows, x * np.sqrt(curvature), terms, clusters)
        return np.array([slopes, np.sqrt(variances) / information, 1 / inverse_dfs])
    if not outcome.is_linear:
        return np.array([slopes, information**-0.5, np.full(len(slopes), np.inf)])
    dfs = np.maximum(seen.sum(axis=1) - terms.shape[1] - 1, 1)
    return np.array([slopes, np.sqrt(np.vecdot(score, score) / dfs / information), dfs])


def _matching(scores: Array, times: Callable[[Array], Array], basis: Array) -> Array:
    """The combination of `basis` that takes up each row of `scores`, by conjugate gradients.

    A matrix for each variable would be too large where a covariate has hundreds of levels.
    """
    found = np.zeros(scores.shape)
    direction = gradient = scores @ basis
    size, enough = (
        np.vecdot(gradient, gradient),
        TOLERANCE**2 * np.vecdot(scores, scores) * np.square(basis).sum(),
    )
    for _ in range(2 * basis.shape[1] + MOST_STEPS):
        if not (going := size > enough).any():
            break
        change = direction @ basis.T
        fall = times(change)
        step = np.divide(size, np.vecdot(change, fall), out=0 * size, where=going)
        found += step[:, None] * change
        gradient = gradient - step[:, None] * (fall @ basis)
        size, before = np.vecdot(gradient, gradient), size
        kept = np.divide(size, before, out=0 * size, where=going)
        direction = gradient + kept[:, None] * direction
    return found
