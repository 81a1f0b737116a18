"""The table of a selection: a row for each of the user's columns, with what the method gives."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from simstudy.analysis.problem import Problem
from simstudy.analysis.procedure import Decision
from simstudy.arrays import Array
from simstudy.methods.estimating import refitted
from simstudy.methods.protocol import Z_95, Data
from simstudy.model.outcomes import Outcome
from simstudy.stats.estimates import estimate
from simstudy.stats.estimates.small_model import SmallModel
from simstudy.stats.sample import Sample
from simstudy.stats.threads import own_threads
from simstudy.stats.thresholds import two_sided
from simstudy.stats.tuning import TUNING


def variables_table(problem: Problem, decision: Decision) -> pd.DataFrame:
    """A column that was set aside keeps its row, with no numbers."""
    fit, keep = decision.fit, problem.observed.keep
    low, high = fit.interval or (None, None)
    columns = {
        "estimate": fit.coef if fit.estimate is None else fit.estimate,
        "std_error": fit.std_error,
        "ci_low": low,
        "ci_high": high,
        "p_value": fit.p_values,
    }
    is_kept = np.isin(np.arange(len(problem.used)), [] if keep is None else keep)
    if fit.estimate is not None and fit.std_error is not None:
        wald = two_sided(fit.estimate / fit.std_error)
        columns["p_value"] = wald if fit.p_values is None else np.where(is_kept, wald, fit.p_values)
        columns["uncorrected"] = _uncorrected(problem, decision)
    if fit.estimate is not None and low is not None and high is not None:
        columns |= _ratios(problem, fit.estimate, low, high)
    for name, values in (
        ("z", fit.z),
        ("probability", fit.probabilities),
        ("q_value", decision.levels),
    ):
        columns[name] = None if values is None else np.where(is_kept, np.nan, values)
    if all(column is None for column in columns.values()):
        columns["score"] = fit.scores
    given = {name: column for name, column in columns.items() if column is not None}
    table = pd.DataFrame(given, problem.used).reindex(pd.RangeIndex(len(problem.all_names)))
    table.insert(0, "variable", list(problem.all_names))
    if keep is not None:
        table["kept"] = table.index.isin(problem.used[is_kept])
    return table.assign(selected=table.index.isin(problem.used[decision.selected & ~is_kept]))


@own_threads()
def covariates_table(problem: Problem, decision: Decision, seed: int) -> pd.DataFrame | None:
    """Their coefficients beside the probable, selected or kept variables."""
    if (covariates := problem.observed.covariates) is None:
        return None
    support, count = _support(problem, decision), covariates.shape[1]
    # The covariates take the places of copies of a column, as columns with no error.
    both = problem.observed.among(np.append(np.zeros(count, int), support))
    readings = {j: one for j, one in both.readings.items() if j >= count}
    both = replace(both, covariates=None, keep=None, readings=readings)
    both = both.with_own(np.arange(count), np.zeros((1, 1)), covariates)
    values, std_errors = refitted(both, np.random.default_rng(seed))[:, :count]
    low, high = values - Z_95 * std_errors, values + Z_95 * std_errors
    columns = {"estimate": values, "std_error": std_errors, "ci_low": low, "ci_high": high}
    columns |= {"p_value": two_sided(values / std_errors), **_ratios(problem, values, low, high)}
    return pd.DataFrame({"covariate": list(problem.terms), **columns})


def _ratios(problem: Problem, *logs: Array) -> dict[str, Array]:
    if (ratio := problem.observed.outcome.ratio) is None:
        return {}
    with np.errstate(over="ignore"):
        return dict(
            zip((ratio.replace(" ", "_"), "ratio_low", "ratio_high"), np.exp(logs), strict=True)
        )


def _support(problem: Problem, decision: Decision) -> Array:
    chances, keep = decision.fit.probabilities, problem.observed.keep
    found = np.flatnonzero(decision.selected if chances is None else chances > TUNING.supported)
    found = found[: problem.data.sample.effective_n // 2]
    return found if keep is None else np.union1d(found, keep)


@own_threads()
def _uncorrected(problem: Problem, decision: Decision) -> Array:
    """Each column's ordinary regression coefficient, as it was read, beside the same variables.

    It uses the rows that have all of those, if most do. Other missing values are column means.
    """
    observed, sample = problem.observed, problem.data.sample
    if observed.readings:
        Z = observed.Z.copy()
        for j, reading in observed.readings.items():
            Z[:, j] = reading.observed
        sample = Data(replace(observed, Z=Z)).sample
    support, outcome = _support(problem, decision), observed.weighted_outcome
    if (
        observed.missing is not None
        and (complete := ~observed.missing[:, support].any(axis=1)).mean() > 0.5
    ):
        outcome = outcome.weighted(np.asarray(complete, float))
    return problem.memo(_ordinary, sample, outcome, support.tolist())


def _ordinary(sample: Sample, outcome: Outcome, support: list[int]) -> Array:
    model = SmallModel(sample.without_error(), outcome, np.array(support, int), firth=False)
    return np.asarray(
        estimate(model, sparse.eye_array(sample.p, format="csr"), with_errors=False)[0]
    )
