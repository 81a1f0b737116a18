"""An offset that is not the natural log of the exposure, as the counts show."""

from dataclasses import replace

import numpy as np

from simstudy.analysis.problem import Problem
from simstudy.arrays import Array
from simstudy.methods.estimating import refitted
from simstudy.model.outcomes import outcome_of

MOST_CONFOUNDERS, ROWS_FOR_EACH = 20, 10
PLAINLY_NOT, AGREES = 4.0, 3.0  # standard errors
LEEWAY = 0.25  # of a slope, since real counts are only roughly in proportion to their exposure


def check_offset(problem: Problem) -> None:
    """The log of a count's mean has a slope of 1 on the right offset.

    Another slope proves no slip, as the exposure may go with the risk. So an offset is refused
    only if, given the variables, its slope is plainly not 1 and that of a mended one is.
    """
    outcome = problem.observed.outcome
    offset = outcome.beside_y.get("offset")
    if outcome.name != "count" or offset is None or not np.ptp(offset):
        return
    slope, error = _slope(problem, offset)
    if not abs(slope - 1) > max(PLAINLY_NOT * error, LEEWAY):
        return
    mended = {}
    if offset.min() >= 0 and not outcome.y[offset == 0].any():  # with no exposure, no events
        least = offset[offset > 0].min() / 2
        mended["was not logged"] = _slope(problem, np.log(offset.clip(least)))
    mended["is a base-10 log"] = np.array([slope, error]) / np.log(10)
    for slip, (other, its_error) in mended.items():
        if abs(other - 1) < max(AGREES * its_error, LEEWAY):
            raise ValueError(
                f"the counts show that `offset` {slip}: their log has a slope of {slope:.2g} on it "
                f"(standard error {error:.2g}), where a right one gives 1, and of {other:.2f} once "
                "that is mended. Give the natural log of the exposure"
            )


def _slope(problem: Problem, offset: Array) -> Array:
    """With its standard error, given the covariates and the true values of the nearest columns."""
    sample = problem.data.sample
    rest = sample.residualised(offset)
    likeness = abs(sample.columns @ rest) / sample.n
    if min(rest.std() / offset.std(), 1 - likeness.max() / max(rest.std(), 1e-300)) < 1e-6:
        return np.full(2, np.nan)  # other terms take its place
    count = min(MOST_CONFOUNDERS, sample.effective_n // ROWS_FOR_EACH)
    # The offset takes the place of a copy of a column, as a column with no error.
    both = problem.observed.among(np.append(0, np.argsort(-likeness)[:count]))
    readings = {j: one for j, one in both.readings.items() if j}
    counts = outcome_of(both.outcome.y, "count")
    both = replace(both, outcome=counts, keep=None, readings=readings)
    both = both.with_own(np.zeros(1, int), np.zeros((1, 1)), offset[:, None])
    return np.asarray(refitted(both, np.random.default_rng(0))[:, 0])
