"""`select`: the study's methods, on a user's data."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from simstudy.analysis.error_model import with_error
from simstudy.analysis.inputs import Inputs, listing, prepare
from simstudy.analysis.plausibility import implausibility
from simstudy.analysis.result import Selection
from simstudy.methods.limits import check_choice, check_width
from simstudy.methods.protocol import Data, Replicate
from simstudy.methods.registry import built_in
from simstudy.methods.validation import validate
from simstudy.stats.sample import Sample
from simstudy.stats.thresholds import RULES, q_values

METHODS = ("dcocolasso_plus", "dcocolasso", "dcocolasso_cv", "dlasso")
TWO_VALUES = "the response has only two values, and this is a linear model, not a classifier"
FEWEST_CHECKED_ROWS = 30


def select(
    Z: Any,
    y: Any,
    error_cov: Any = None,
    alpha: float = 0.1,
    method: str = "dcocolasso_plus",
    *,
    error_sd: Any = None,
    reliability: Any = None,
    repeats: Any = None,
    repeat_ids: Any = None,
    covariates: Any = None,
    rule: str = "bh",
    delta: float = 0.1,
    seed: int = 0,
) -> Selection:
    """Select the columns of Z whose true values affect y, with a false discovery rate of `alpha`.

    State the error in exactly one way. Series, dicts and DataFrames are matched to Z by name.

    error_sd     One SD, or one a column.
    error_cov    One variance, one a column, or a covariance matrix.
    reliability  The share of observed variance that is signal: one, or one a column.
    repeats      Repeat measurements, a row each: of one quality-control sample, or of the
                 subjects that `repeat_ids` names. Rows of Z must be single measurements too.

    covariates   Error-free columns to adjust for; they are not tested.
    rule         "bh" or "by" for the FDR, "holm" for any false selection, or "lr" for
                 P(FDP > alpha) ≤ `delta`.
    seed         Only `dcocolasso_cv` draws random numbers.
    """
    inputs = prepare_continuous(Z, y, covariates)
    replicate = with_error(inputs, error_cov, error_sd, reliability, repeats, repeat_ids)
    return select_checked(replicate, inputs.names, alpha, method, rule, delta, seed)


def prepare_continuous(Z: Any, y: Any, covariates: Any) -> Inputs:
    inputs = prepare(Z, y, covariates)
    if len(np.unique(inputs.y)) == 2:
        raise ValueError(TWO_VALUES)
    correlations = Sample.standardise(inputs.Z, inputs.y, np.zeros(len(inputs.names))).rho
    if (copies := np.abs(correlations) > 1 - 1e-13).any():
        raise ValueError(f"column {listing(inputs.names[copies])} of Z duplicates the response")
    return inputs


def select_checked(
    replicate: Replicate,
    names: pd.Index,
    alpha: float,
    method: str,
    rule: str,
    delta: float = 0.1,
    seed: int = 0,
) -> Selection:
    check_choice("method", method, *METHODS)
    check_choice("rule", rule, *RULES)
    for name, value in (("alpha", alpha), ("delta", delta)):
        if not (isinstance(value, Real) and 0 < value < 1):
            raise ValueError(f"{name} must be strictly between 0 and 1, not {value!r}")
    chosen = built_in(method)
    check_width(chosen, method, len(names))

    fit = validate(chosen.fit(Data(replicate), np.random.default_rng(seed)), len(names))
    assert fit.p_values is not None and fit.estimate is not None and fit.std_error is not None
    levels, reach = q_values(fit.p_values, rule, delta), ndtri(0.975) * fit.std_error
    table = pd.DataFrame(
        {
            "variable": list(names),
            "estimate": fit.estimate,
            "ci_low": fit.estimate - reach,
            "ci_high": fit.estimate + reach,
            "z": fit.z,
            "p_value": fit.p_values,
            "q_value": levels,
            "selected": levels <= alpha,
        }
    )
    notes = [*implausibility(replicate.sample, names), *fit.notes]
    if not fit.converged:
        notes.append("The projection did not reach its certified gap.")
    if replicate.sample.effective_n < FEWEST_CHECKED_ROWS:
        notes.append(f"Error rates were not checked with fewer than {FEWEST_CHECKED_ROWS} rows.")
    return Selection(table, method, alpha, rule, delta, len(replicate.y), tuple(notes))
