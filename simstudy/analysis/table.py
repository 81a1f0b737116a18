"""The table of a selection: a row for each of the user's columns, with what the method gives."""

import numpy as np
import pandas as pd
from scipy import sparse

from simstudy.analysis.problem import Problem
from simstudy.analysis.procedure import Decision
from simstudy.arrays import Array
from simstudy.stats.estimates import estimate
from simstudy.stats.estimates.small_model import SmallModel
from simstudy.stats.threads import own_threads
from simstudy.stats.thresholds import two_sided
from simstudy.stats.tuning import TUNING


def variables_table(problem: Problem, decision: Decision) -> pd.DataFrame:
    """A column that was set aside keeps its row, with no numbers."""
    fit, ratio = decision.fit, problem.observed.outcome.ratio
    low, high = fit.interval or (None, None)
    columns = {
        "estimate": fit.coef if fit.estimate is None else fit.estimate,
        "std_error": fit.std_error,
        "ci_low": low,
        "ci_high": high,
        "p_value": fit.p_values,
    }
    if fit.estimate is not None and fit.std_error is not None:
        if fit.p_values is None:
            columns["p_value"] = two_sided(fit.estimate / fit.std_error)
        columns["uncorrected"] = _uncorrected(problem, decision)
    if ratio and fit.estimate is not None and low is not None and high is not None:
        names = ratio.replace(" ", "_"), "ratio_low", "ratio_high"
        with np.errstate(over="ignore"):
            columns |= dict(zip(names, np.exp([fit.estimate, low, high]), strict=True))
    columns |= {"z": fit.z, "probability": fit.probabilities, "q_value": decision.levels}
    if all(column is None for column in columns.values()):
        columns["score"] = fit.scores
    given = {name: column for name, column in columns.items() if column is not None}
    table = pd.DataFrame(given, problem.used).reindex(pd.RangeIndex(len(problem.all_names)))
    table.insert(0, "variable", list(problem.all_names))
    return table.assign(selected=table.index.isin(problem.used[decision.selected]))


@own_threads()
def _uncorrected(problem: Problem, decision: Decision) -> Array:
    """Each column's ordinary regression coefficient, beside the probable or selected columns."""
    sample, chances = problem.data.sample.without_error(), decision.fit.probabilities
    support = np.flatnonzero(decision.selected if chances is None else chances > TUNING.supported)
    model = SmallModel(sample, problem.observed.outcome, support[: sample.effective_n // 2], False)
    return np.asarray(estimate(model, sparse.eye_array(sample.p, format="csr"))[0])
