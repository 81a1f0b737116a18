"""`select`: the study's methods, on a user's data."""

from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis.given import Given
from simstudy.analysis.lookalikes import lookalikes
from simstudy.analysis.posing import pose
from simstudy.analysis.present.selection import Selection
from simstudy.analysis.problem import Problem
from simstudy.analysis.procedure import DEFAULT_METHOD, Decision, Procedure
from simstudy.analysis.table import covariates_table, variables_table
from simstudy.methods.protocol import Fit
from simstudy.wording import listing

FEWEST_CHECKED_ROWS = 30


def select(
    Z: Any,
    y: Any,
    error_cov: Any = None,
    alpha: float = 0.1,
    method: Any = DEFAULT_METHOD,
    *,
    error_sd: Any = None,
    reliability: Any = None,
    cv: Any = None,
    log_error_sd: Any = None,
    repeats: Any = None,
    repeat_ids: Any = None,
    repeated: Any = None,
    validated: Any = None,
    value_sds: Any = None,
    misclassified: Any = None,
    subject: Any = None,
    counts: Any = None,
    covariates: Any = None,
    categorical: Collection[Hashable] = (),
    keep: Any = None,
    cluster: Any = None,
    weights: Any = None,
    transform: str | None = None,
    missing: str | None = None,
    zeros: str | None = None,
    case: Any = None,
    outcome: Any = None,
    event: Any = None,
    offset: Any = None,
    groups: bool = False,
    rule: str = "bh",
    delta: float = 0.1,
    seed: int = 0,
    effort: float = 1.0,
) -> Selection:
    """Select the columns of Z whose true values affect y, with a false discovery rate of `alpha`.

    State the error of one measurement in one way. Series, dicts and DataFrames are matched to Z
    by name. `analyse` takes files or whole tables instead.

    error_sd     One SD, one a column, or a table with one for each value.
    error_cov    One variance, one a column, or a covariance matrix.
    reliability  The share of observed variance that is signal: one, or one a column.
    cv           The error's SD relative to the value, such as 0.15 or "15%": one, or one a column.
    log_error_sd For an error that multiplies: the SD of its log, whose mean is 0.
    repeats      Repeat measurements, a row each: of one quality-control sample, or of the
                 subjects that `repeat_ids` names.

    Single columns may have errors of their own. Each of these is a dict by the variable's name, and
    the columns that it names are in Z. One of the ways above is then for any other columns.

    repeated     Its repeats side by side, which are averaged: {"sbp": ["sbp1", "sbp2"]}.
    validated    The column with its true value in some rows: {"reported": "true"}.
    value_sds    The column with the SD of each value: {"score": "score_se"}.
    misclassified  For two values, the sensitivity to the greater and the specificity.

    keep         Noisy columns that are always in the model. They are estimated and tested, but not
                 selected among.
    cluster      A label for each row, where the rows of one are not independent. False declares
                 that they are.
    weights      A survey weight for each row.
    subject      Whose each row is. A subject's rows are averaged, and they estimate the error
                 unless that is stated.
    counts       How many measurements the rows are means of: one number, or one a row.
    transform    "log", "log2", "log10" or "log1p", of Z and `repeats` alike. `error_sd`,
                 `error_cov` and `reliability` are then those of the logs.
    covariates   Error-free columns to adjust for; they are not tested. Text is coded as levels,
                 and so are the columns named in `categorical`.
    missing      Why values of Z are missing: "random", or "censored" by a detection limit. By
                 default their pattern decides, and the result says how.
    zeros        "missing" if a 0 in Z or `repeats` stands for no value, or "real". It is needed
                 where 0 stands apart from a column's other values.
    outcome      "continuous", "binary", "count" or "survival", or an `Outcome` class. By default
                 two values are binary and more are continuous; three or four must be declared.
    event        Makes y a survival time: 1 or True where it ended in the event, and 0 or False
                 where it was censored.
    offset       Makes y a count: the log of each row's exposure.
    case         Which value of a two-valued y is the case; by default the later, or the one that
                 does not read as "control". Rows without a y are left out.

    method       Any that runs in a study without being told the truth: a name, such as
                 "dcocolasso_plus" or "my_file.my_method"; or a function, class or selector.
    groups       Also report small groups of columns that hold a signal, as `.groups`.
    rule         "bh" for the FDR, "holm" for any false selection, or "lr" for
                 P(FDP > alpha) ≤ `delta`. "by" is the FDR under any dependence.
    seed         For a method that draws random numbers, as our sampler does.
    effort       Multiplies the most work that our sampler may do. At 10, doubtful variables get
                 more precise probabilities.
    """
    arguments = dict(locals())
    procedure = Procedure.taken_from(arguments)
    return selection(pose(Given(**arguments)), procedure)


def selection(problem: Problem, procedure: Procedure, with_groups: bool = True) -> Selection:
    procedure.check(problem)
    decision, outcome = procedure.decide(problem, with_groups), problem.observed.outcome
    fit, table = decision.fit, variables_table(problem, decision)
    finds_groups = fit.groups is not None and procedure.rule == "bh"
    # A method that has `for_analysis` is asked for groups, so that the result can point to them.
    lists_groups = (
        procedure.groups or procedure.declares("groups") or not procedure.declares("for_analysis")
    )
    return Selection(
        used=problem.opening(),
        facts=(*problem.facts, *problem.asides()),
        warnings=(*problem.warnings, *_warnings(problem, procedure, decision, table)),
        table=table,
        covariates=covariates_table(problem, decision, procedure.seed)
        if procedure.declares("takes_keep")
        else None,
        method=procedure.name,
        alpha=procedure.alpha,
        rule=procedure.rule,
        delta=procedure.delta,
        proviso=_proviso(procedure, decision),
        rows=len(outcome.y),
        outcome=outcome.name,
        events=outcome.events,
        set_aside=dict(problem.set_aside),
        found_groups=_groups(fit, procedure.alpha, problem.names) if finds_groups else None,
        lists_groups=lists_groups,
        lookalikes=lookalikes(fit, procedure.alpha, problem.data.sample, problem.names),
        sds=_sds(problem),
    )


def _sds(problem: Problem) -> pd.Series:
    """A misclassified column is analysed with values beyond its two, so its own SD is taken."""
    sds = np.nanstd(problem.observed.Z, axis=0)
    for j, reading in problem.observed.readings.items():
        if reading.levels:
            sds[j] = np.nanstd(reading.observed)
    return pd.Series(sds, problem.used)


def _proviso(procedure: Procedure, decision: Decision) -> str | None:
    if decision.fit.expected_false is not None:
        return ""
    if decision.fit.p_values is not None:
        return ", if the p-values are valid"
    has_alpha = decision.levels is not None or procedure.adapter.per_alpha
    return ", if the method is valid for these data" if has_alpha else None


def _warnings(
    problem: Problem, procedure: Procedure, decision: Decision, table: pd.DataFrame
) -> list[str]:
    warnings = list(decision.fit.notes)
    if not (decision.fit.converged or warnings):
        warnings.append(f"{procedure.name} did not converge.")
    if procedure.declares("ignores_error") and problem.observed.error.cov.any():
        warnings.append(f"{procedure.name} ignores the measurement error.")
    if (
        "std_error" in table
        and (rootless := (table.selected | table.get("kept", False)) & table.std_error.isna()).any()
    ):
        warnings.append(
            f"There is no estimate for {listing(table.variable[rootless])}: the corrected "
            "equations have no sound root, as when the error is large for so few rows, or the "
            "variables all but separate the outcomes. The selection does not rest on them."
        )
    if problem.data.sample.effective_n < FEWEST_CHECKED_ROWS:
        warnings.append(f"Error rates were not checked with fewer than {FEWEST_CHECKED_ROWS} rows.")
    return warnings


def _groups(fit: Fit, alpha: float, names: pd.Index) -> pd.DataFrame:
    """The smallest first, and among those the most probable."""
    chances = fit.group_probabilities
    rows = [
        (list(names[fit.groups[i]]), len(fit.groups[i]), None if chances is None else chances[i])
        for i in fit.groups_at(alpha) or []
    ]
    table = pd.DataFrame(rows, columns=["variables", "size", "probability"])
    return table.sort_values(["size", "probability"], ascending=[True, False], ignore_index=True)
