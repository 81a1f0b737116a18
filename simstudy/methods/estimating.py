"""The estimates of our two methods, from a fit's support and own parts."""

from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from simstudy.arrays import Array
from simstudy.methods import engine
from simstudy.methods.protocol import Data, Fit
from simstudy.model.observations import Observations
from simstudy.model.outcomes import Outcome
from simstudy.stats.bayes.missing import FilledCalibration
from simstudy.stats.bayes.model import Calibrated, Model
from simstudy.stats.clusters import Clusters
from simstudy.stats.estimates import estimate
from simstudy.stats.estimates.attenuation import unattenuated
from simstudy.stats.estimates.instruments import for_all_columns, with_other_parts
from simstudy.stats.estimates.intervals import limits
from simstudy.stats.estimates.small_model import SmallModel
from simstudy.stats.forward import Residuals
from simstudy.stats.sample import Sample
from simstudy.stats.tuning import TUNING

MOST_SPLIT = 6  # misclassified columns of a small model, each of which doubles its rows


class Recipe(NamedTuple):
    support: Array  # of the small model
    instruments: sparse.csr_array
    calibration: Calibrated | None = None
    factors: Array | None = None  # n × k, to take as covariates
    has_own_parts: bool = False  # as instruments, which allow for a column outside the support


def with_estimates(
    fit: Fit, data: Data, model: Model, parts: Residuals, chances: Array, rng: np.random.Generator
) -> Fit:
    """`parts` begins with the own parts of the model's columns; `chances` has all the sample's."""
    measured, nodes, count = model.calibration.measured, model.calibration.nodes, len(model.index)
    is_wide = nodes.pools is not None  # among so many columns, a factor is as good as exact
    directions = parts.directions_but(len(nodes.factors.T) if is_wide else 0)[:count]
    plausible = np.flatnonzero(chances > TUNING.plausible)
    own = with_other_parts(measured, for_all_columns(directions, model.index), plausible)
    units = data.sample.column_scale / measured.column_scale
    recipe = Recipe(
        np.flatnonzero(chances > TUNING.supported),
        sparse.csr_array(sparse.diags_array(1 / units) @ own @ sparse.diags_array(units)),
        model.calibration,
        nodes.factors / np.reshape(measured.row_weights, (-1, 1)) if is_wide else None,
        has_own_parts=True,
    )
    values, std_errors = _estimated(data, recipe, rng)
    low, high = limits(values, std_errors, np.asarray(fit.levels()))
    return replace(fit, estimate=values, std_error=std_errors, ci_low=low, ci_high=high)


def refitted(observed: Observations, rng: np.random.Generator) -> Array:
    """Estimates and standard errors, in two rows, of the model that has all of a few columns."""
    data, p, calibration = Data(observed), observed.Z.shape[1], None
    if observed.missing is not None:
        calibration = engine.calibrated(data, rng, whole=True)[1]
    return _estimated(
        data, Recipe(np.arange(p), sparse.eye_array(p, format="csr"), calibration), rng
    )


def _estimated(data: Data, recipe: Recipe, rng: np.random.Generator) -> Array:
    observed, sample = data.observed, data.sample
    if isinstance(recipe.calibration, FilledCalibration):
        sample = _filled(sample, recipe.calibration.measured)
    if recipe.factors is not None:
        sample = replace(
            sample, nuisance=np.linalg.qr(np.hstack([sample.nuisance, recipe.factors]))[0]
        )
    small = _small_model(sample, observed, recipe.support)
    while recipe.has_own_parts and not small.is_sound:
        if (redundant := _redundant(sample, recipe.support)) is None:
            break
        recipe = recipe._replace(support=recipe.support[recipe.support != redundant])
        small = _small_model(sample, observed, recipe.support)
    values, std_errors = estimate(small, recipe.instruments)

    # The delta method, for what a validation subset estimated. Outside the support a column bears
    # on no other, so those are all nudged at once.
    variances, readings = np.square(std_errors), observed.readings
    sets = [[j] for j in readings if j in recipe.support]
    for columns in [*sets, [j for j in readings if j not in recipe.support]]:
        nudges = {j: nudged for j in columns if (nudged := readings[j].nudged())}
        for chosen in zip(*nudges.values(), strict=True):
            other = observed.with_readings(dict(zip(nudges, chosen, strict=True)))
            model = _small_model(_moved(sample, observed, other), other, recipe.support)
            variances += np.square(estimate(model, recipe.instruments)[0] - values)

    factor = 1.0
    if isinstance(recipe.calibration, FilledCalibration) and small.is_sound:
        factor = _for_missing(small, sample, observed.outcome, recipe.calibration, rng)
    variances += np.square(TUNING.attenuation_sd * (1 - 1 / factor) * values)
    return np.asarray(factor * np.array([values + 0 * variances, np.sqrt(variances)]))


def _redundant(sample: Sample, support: Array) -> int | None:
    """A column that differs from the support's others by hardly more than error."""
    columns = sample.columns[support]
    if not (is_free := ~np.isin(support, sample.kept)).any():
        return None
    observed = columns @ columns.T / sample.n + 1e-10 * np.eye(len(support))
    shares, vectors = linalg.eigh(sample.error.among(support).matrix, observed)
    loadings = np.abs(vectors[:, -1])
    if shares[-1] < 1 - TUNING.least_reliability or loadings[is_free].max() < loadings.max() / 2:
        return None
    return int(support[np.argmax(loadings * is_free)])


def _small_model(sample: Sample, observed: Observations, support: Array) -> SmallModel:
    """A curved outcome's equations assume normal errors, which a misclassification is not.

    So each row is split into one for each true value, weighted to make any sum over them unbiased.
    """
    estimated = observed.error.is_estimated & np.isfinite(observed.error.df)
    dfs = np.where(estimated, observed.error.df, np.full(sample.p, np.inf))
    split = [j for j in support if j in observed.readings and observed.readings[j].levels]
    if observed.outcome.is_linear or not (split := split[:MOST_SPLIT]):
        return SmallModel(sample, observed.weighted_outcome, support, dfs)

    corners = np.array(list(product((0, 1), repeat=len(split))))
    rows, true = np.tile(np.arange(sample.n), len(corners)), np.repeat(corners, sample.n, axis=0)
    low, high = np.transpose([observed.readings[j].levels for j in split])
    shares = ((observed.filled[:, split] - low) / (high - low))[rows]
    weights = np.where(true, shares, 1 - shares).prod(axis=1)
    true = np.where(np.isnan(observed.Z[:, split])[rows], shares, true)  # a hole keeps its filling
    columns, noisy = sample.columns[:, rows], ~np.isin(np.arange(sample.p), split)
    columns[split] += ((true - shares) * (high - low) / sample.column_scale[split]).T
    spread = sample.error_spread
    parts = replace(
        sample,
        columns=columns,
        error=sample.error.rescaled(1.0 * noisy),
        error_spread=None if spread is None else (spread * noisy[:, None])[:, rows],
        nuisance=sample.nuisance[rows] / np.sqrt(len(corners)),
        clusters=Clusters(rows if observed.cluster is None else observed.cluster[rows]),
    )
    weights *= 1.0 if observed.weights is None else observed.weights[rows]
    return SmallModel(parts, observed.outcome.rows(rows).weighted(weights), support, dfs)


def _filled(sample: Sample, measured: Sample) -> Sample:
    """With the conditional means of `measured` for missing values, and none of its row weights."""
    weights = np.ones(measured.n) * measured.row_weights
    factors = measured.column_scale / sample.column_scale
    return replace(
        sample,
        columns=measured.columns * factors[:, None] / weights,
        error=measured.error.rescaled(factors / np.sqrt(np.mean(weights**2))),
    )


def _moved(sample: Sample, old: Observations, new: Observations) -> Sample:
    """By the change from `old` to `new`."""
    scale = sample.column_scale[:, None]
    changes = sample.residualised(np.nan_to_num(new.Z - old.Z)).T / scale
    variances = (new.moments.by_value - old.moments.by_value).T / scale**2
    means = variances.mean(axis=1, keepdims=True)
    return replace(
        sample,
        columns=sample.columns + changes,
        error=sample.error.plus(means[:, 0]),
        error_spread=None
        if sample.error_spread is None
        else sample.error_spread + variances - means,
    )


def _for_missing(
    small: SmallModel,
    sample: Sample,
    outcome: Outcome,
    calibration: FilledCalibration,
    rng: np.random.Generator,
) -> float:
    coef, first = np.zeros(sample.p), len(small.exact)
    coef[small.support] = small.coef[first:]
    completed = calibration.sample
    unseen = calibration.unseen(coef * completed.column_scale / sample.column_scale)
    # The true values vary less than the measured ones, by the error.
    index = coef @ sample.columns
    index *= np.sqrt(max(1 - coef @ sample.error @ coef / max(index.var(), 1e-300), 0.05))
    index += small.coef[:first] @ small.exact[:, : sample.n]
    return unattenuated(outcome.fitted_to(index), index, unseen / completed.row_weights, rng)
