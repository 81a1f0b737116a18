"""From what a user gave to a problem that has passed every check."""

from dataclasses import replace

import numpy as np
import pandas as pd

from simstudy.analysis.checks import copies
from simstudy.analysis.checks.clusters import check_no_clusters
from simstudy.analysis.checks.holes import check_holes
from simstudy.analysis.checks.independence import check_rows_are_independent
from simstudy.analysis.checks.offsets import check_offset
from simstudy.analysis.checks.plausibility import contradiction, screened
from simstudy.analysis.checks.suspects import check_independent, is_constant
from simstudy.analysis.given import Given
from simstudy.analysis.problem import Problem
from simstudy.analysis.read.errors import with_error
from simstudy.analysis.read.missing import explain, scarce
from simstudy.analysis.read.rows import DATA, Rows
from simstudy.stats.threads import own_threads
from simstudy.wording import listing

NEGLIGIBLE_ERROR = 1e-4  # of a typical column's variance
FEW_DEGREES = 5


@own_threads()
def pose(given: Given, infers: bool = True) -> Problem:
    """A problem that `infers` nothing, as in prediction, need not have independent rows, and is
    only warned of an error that the data contradict.
    """
    rows = Rows.of(given)
    problem = rows.problem(given.keep)
    problem = problem.without(scarce(problem.observed.Z), "nearly all missing")
    problem = problem.without(is_constant(problem.observed.Z), "constant")
    _check_beyond_covariates(problem)
    problem = problem.without_copies(copies.exact_copies(problem.data.sample), "a copy")
    problem = with_error(_explained(problem, rows, given), rows, given)
    if infers and given.cluster is None:
        _check_rows(problem, rows, given)
    problem = screened(problem)
    if infers:
        problem = problem.without_copies(copies.near_copies(problem), "a near copy")
        check_independent(problem.data.sample, problem.observed.filled, problem.names)
        _check_beside_response(problem)
        check_holes(problem, given.missing == "random")

    warnings = [*problem.warnings, *([copies.finding(problem)] if problem.copies else [])]
    if (found := contradiction(problem)) is not None:
        if infers and found.is_plain:
            raise ValueError(
                f"{DATA} contradict the stated error, beyond chance: {found.finding}. "
                + _cause(problem, rows)
            )
        warnings.append(
            f"The stated Σ_w is implausible: {found.finding}. The errors may be overstated, or "
            "correlated; see how selections change with `sensitivity`."
        )
    check_offset(problem)
    if 0 < 1 - np.median(problem.reliabilities) < NEGLIGIBLE_ERROR:
        warnings.append(
            "The error is too small to correct anything. Check that it is in the units of the "
            "data as analysed, after any logs."
        )
    if problem.observed.error_df < FEW_DEGREES:
        warnings.append("So few repeats estimate the error only roughly.")
    return problem.warned(warnings)


def _check_rows(problem: Problem, rows: Rows, given: Given) -> None:
    ids = pd.DataFrame({"row label": rows.labels.to_flat_index()})
    if given.unused is not None:
        ids = given.unused[rows.kept].reset_index(drop=True)
    if rows.subjects is None:
        check_rows_are_independent(problem.observed, rows.labels, ids)
    else:
        ids = ids.groupby(rows.subjects.codes).first()
    if (covariates := problem.observed.covariates) is not None:  # a code may pass for a quantity
        ids = pd.concat([ids, pd.DataFrame(covariates, columns=list(problem.terms))], axis=1)
    check_no_clusters(problem.data.sample, ids)


def _explained(problem: Problem, rows: Rows, given: Given) -> Problem:
    """With the reason why its values are missing."""
    observed = problem.observed
    is_class = problem.names.isin(rows.own_errors.classes)
    found = explain(
        observed.Z, np.asarray(observed.censored), problem.names, given.missing, is_class
    )
    facts = found.facts if given.subject is None else []  # or they were counted before averaging
    return replace(
        problem,
        observed=replace(observed, censored=found.censored),
        facts=(*problem.facts, *facts),
        warnings=(*problem.warnings, *found.warnings),
    )


def _check_beyond_covariates(problem: Problem) -> None:
    observed, sample = problem.observed, problem.data.sample
    spreads = 0.0 if observed.covariates is None else observed.filled.std(axis=0)
    if (spent := sample.column_scale < 1e-8 * spreads).any():
        names = listing(problem.names[spent])
        raise ValueError(f"column(s) {names} of {DATA} only repeat the covariates")
    if sample.y_scale < 1e-8 * (observed.outcome.y.std() if observed.outcome.is_linear else 100):
        raise ValueError("the covariates determine the response exactly")


def _check_beside_response(problem: Problem) -> None:
    sample, outcome = problem.data.sample, problem.observed.outcome
    for name, values in ({"the response": outcome.y} | outcome.beside_y).items():
        rest = sample.residualised(values)
        if rest.std() < 1e-8 * values.std() or not np.ptp(values):
            continue
        if (same := abs(sample.columns @ rest) > (1 - 1e-13) * sample.n * rest.std()).any():
            raise ValueError(
                f"column {listing(problem.names[same])} of the data duplicates {name}; `exclude` it"
            )


def _cause(problem: Problem, rows: Rows) -> str:
    error = problem.observed.error
    if error.cov.is_diagonal and np.isinf(error.df):
        return (
            "The errors are probably correlated between columns. Estimate their covariances from "
            "repeat measurements, with `subject`, `qc` or `repeats`, or give the whole matrix. If "
            "they are independent, they are overstated"
        )
    remedy = (
        "If each row is a mean of several measurements, say so with `counts`"
        if rows.subjects is None
        else "If a subject's rows differ by design, as visits or batches can, `adjust` for that"
    )
    return f"The error is probably overstated, or its correlations understated. {remedy}"
