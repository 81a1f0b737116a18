"""`select`: the study's methods, on a user's data."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from simstudy.analysis.error_model import as_seen, with_error
from simstudy.analysis.inputs import Inputs, prepare
from simstudy.analysis.plausibility import implausibility
from simstudy.analysis.result import Selection
from simstudy.analysis.suspects import check_independent
from simstudy.analysis.wording import listing
from simstudy.methods.bayes import BayesCalibrated
from simstudy.methods.limits import BINARY, check_choice, check_outcome, check_width
from simstudy.methods.protocol import Data, Fit, Replicate
from simstudy.methods.registry import built_in
from simstudy.methods.validation import validate
from simstudy.stats.sample import Sample
from simstudy.stats.thresholds import RULES, check_posterior_rule

DEFAULT_METHOD = "bayes_calibrated"
METHODS = (DEFAULT_METHOD, "dcocolasso_plus", "dcocolasso", "dcocolasso_cv", "dlasso")
FEWEST_CHECKED_ROWS = 30
# One analysis can afford more sampling than a study's thousands. At this standard error, 0.05 is
# three and a half standard errors of the difference between two seeds.
TOLERANCE = 0.01
MOST_SWEEPS = 300_000


def select(
    Z: Any,
    y: Any,
    error_cov: Any = None,
    alpha: float = 0.1,
    method: str = DEFAULT_METHOD,
    *,
    error_sd: Any = None,
    reliability: Any = None,
    repeats: Any = None,
    repeat_ids: Any = None,
    log_error_sd: Any = None,
    counts: Any = None,
    covariates: Any = None,
    missing: str | None = None,
    case: Any = None,
    groups: bool = False,
    rule: str = "bh",
    delta: float = 0.1,
    seed: int = 0,
) -> Selection:
    """Select the columns of Z whose true values affect y, with a false discovery rate of `alpha`.

    State the error in exactly one way. Series, dicts and DataFrames are matched to Z by name.

    error_sd     One SD, one a column, or a table with one for each value.
    error_cov    One variance, one a column, or a covariance matrix.
    reliability  The share of observed variance that is signal: one, or one a column.
    repeats      Repeat measurements, a row each: of one quality-control sample, or of the
                 subjects that `repeat_ids` names.
    log_error_sd For an error that multiplies: the SD of its log, whose mean is 0. One, or one a
                 column.

    counts       How many measurements each row of Z is the mean of, if the error is stated for one.

    method       "bayes_calibrated" gives inclusion probabilities. "dcocolasso_plus", the paper's
                 "dcocolasso" and "dcocolasso_cv", and the uncorrected "dlasso" give p-values.
    covariates   Error-free columns to adjust for; they are not tested.
    missing      Why values of Z are missing: "random", or "censored" by a detection limit. By
                 default their pattern decides, and the result says how.
    case         Which value of a two-valued y is the case; by default the later, or the one that
                 does not read as "control". Rows without a y are left out.
    groups       Also report small groups of columns that hold a signal, as `.groups`.
    rule         "bh" for the FDR, "holm" for any false selection, or "lr" for
                 P(FDP > alpha) ≤ `delta`. With p-values, also "by" for the FDR.
    seed         For the sampler of `bayes_calibrated`, and the folds of `dcocolasso_cv`.
    """
    inputs = prepare_for(method, Z, y, covariates, missing, case)
    replicate = with_error(
        inputs, error_cov, error_sd, reliability, repeats, repeat_ids, log_error_sd, counts
    )
    return select_checked(replicate, inputs, alpha, method, rule, delta, seed, groups)


def prepare_for(
    method: str, Z: Any, y: Any, covariates: Any, missing: str | None, case: Any
) -> Inputs:
    check_choice("method", method, *METHODS)
    inputs = prepare(Z, y, covariates, missing, case)
    if len(np.unique(inputs.y)) == 2:
        check_outcome(built_in(method), method, BINARY)
    correlations = Sample.standardise(inputs.filled, inputs.y, np.zeros(len(inputs.names))).rho
    if (copies := np.abs(correlations) > 1 - 1e-13).any():
        raise ValueError(f"column {listing(inputs.names[copies])} of Z duplicates the response")
    return inputs


def select_checked(
    replicate: Replicate,
    inputs: Inputs,
    alpha: float,
    method: str,
    rule: str,
    delta: float = 0.1,
    seed: int = 0,
    groups: bool = False,
) -> Selection:
    """`select`, once `inputs` have been read and their error stated in `replicate`."""
    check_choice("method", method, *METHODS)
    check_choice("rule", rule, *RULES)
    for name, value in (("alpha", alpha), ("delta", delta)):
        if not (isinstance(value, Real) and 0 < value < 1):
            raise ValueError(f"{name} must be strictly between 0 and 1, not {value!r}")
    names, sample = inputs.names, replicate.sample
    chosen, threads = built_in(method), None
    check_width(chosen, method, len(names))
    check_holes(chosen, method, replicate)
    check_independent(sample, inputs.filled, names)
    if groups and not (isinstance(chosen, BayesCalibrated) and rule == "bh"):
        raise ValueError(f"groups need the method {DEFAULT_METHOD} and the rule bh")
    if isinstance(chosen, BayesCalibrated):
        check_posterior_rule(rule)
        # Rounding varies with the number of threads, and could send a chain another way.
        chosen, threads = (
            replace(chosen, tolerance=TOLERANCE, most_sweeps=MOST_SWEEPS, groups=rule == "bh"),
            1,
        )
    with threadpool_limits(threads):
        fit = validate(chosen.fit(Data(replicate), np.random.default_rng(seed)), len(names))

    levels, interval = fit.levels(rule, delta), fit.interval
    assert levels is not None and interval is not None
    columns = {
        "variable": list(names),
        "estimate": fit.estimate,
        "ci_low": interval[0],
        "ci_high": interval[1],
        "probability": fit.probabilities,
        "z": fit.z,
        "p_value": fit.p_values,
        "q_value": levels,
        "selected": levels <= alpha,
    }
    table = pd.DataFrame({name: column for name, column in columns.items() if column is not None})
    notes = [*inputs.facts, *inputs.notes, *implausibility(as_seen(replicate), names), *fit.notes]
    if not fit.converged and fit.probabilities is None:  # a sampler writes its own note
        notes.append("The projection did not reach its certified gap.")
    if sample.effective_n < FEWEST_CHECKED_ROWS:
        notes.append(f"Error rates were not checked with fewer than {FEWEST_CHECKED_ROWS} rows.")
    found = _groups(fit, alpha, names)
    new = [
        members
        for members in found.variables
        if not table.selected[table.variable.isin(members)].any()
    ]
    gain = sum(len(members) > 1 for members in new) if len(found) > table.selected.sum() else 0
    rows = len(replicate.y)
    return Selection(
        table, method, alpha, rule, delta, rows, tuple(notes), found if groups else None, gain
    )


def check_holes(method: object, name: str, replicate: Replicate) -> None:
    if replicate.holes is not None and not getattr(method, "takes_missing", False):
        raise ValueError(f"{name} cannot take missing values; {DEFAULT_METHOD} and dcocolasso can")
    if np.any(replicate.censored) and not isinstance(method, BayesCalibrated):
        raise ValueError(
            f"{name} takes values to be missing at random, and these seem or are said to be below "
            f"a detection limit; use {DEFAULT_METHOD}, or set missing to 'random'"
        )


def _groups(fit: Fit, alpha: float, names: pd.Index) -> pd.DataFrame:
    """The smallest first, and among those the most probable."""
    chances: Any = [] if fit.group_probabilities is None else fit.group_probabilities
    rows = [
        (list(names[fit.groups[i]]), len(fit.groups[i]), chances[i])
        for i in fit.groups_at(alpha) or []
    ]
    table = pd.DataFrame(rows, columns=["variables", "size", "probability"])
    return table.sort_values(["size", "probability"], ascending=[True, False], ignore_index=True)
