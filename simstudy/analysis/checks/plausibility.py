"""Whether data could have come from the stated Σ_w.

Errors alone put a floor under the variance of every combination of columns.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, special

from simstudy.analysis.problem import Problem
from simstudy.arrays import Array, single
from simstudy.model.covariance import Covariance
from simstudy.stats.repeats import least_eigenvalue
from simstudy.stats.sample import Sample
from simstudy.stats.tuning import TUNING
from simstudy.wording import listing

FALSE_ALARMS = 0.001
ROUNDING = 1e-5  # of a squared correlation
# A stated error is itself an estimate, from perhaps a fifth as many repeats as there are rows.
# Between these shares of it must be impossible before it is refused.
REPEATS_PER_ROW, LEEWAY = 0.2, (0.5, 0.75)


@dataclass(frozen=True)
class Contradiction:
    finding: str
    is_plain: bool  # beyond the chance in both the data and Σ_w


def screened(problem: Problem) -> Problem:
    """Without the columns that are all error. If most are, the error is at fault."""
    shares, observed = problem.as_seen.error.variances, problem.observed
    if (swamped := shares >= 1 - 1e-12).mean() > 0.5:
        adjusted = "" if observed.covariates is None else " given the covariates"
        advice = (
            "check its units, and whether it is an SD or a variance"
            if np.isinf(observed.error.df)
            else "check the repeats' units, and if they are of several subjects name those "
            "with `repeat_ids`"
        )
        raise ValueError(
            f"the error variance is at least the observed variance{adjusted} of most columns, "
            f"{listing(problem.names[swamped])} (up to {shares.max():.3g} times it); {advice}"
        )
    return problem.without(swamped, "all error")


def contradiction(problem: Problem) -> Contradiction | None:
    sample, names, df = problem.as_seen, problem.names, problem.observed.error.df
    if not sample.error.any():
        return None
    n, index = independent_rows(sample), noisiest(sample, TUNING.wide_p)
    p, error = len(index), sample.error.among(index)
    sure_floor = least_eigenvalue(p, n, FALSE_ALARMS)
    usual_floor = max((1 - np.sqrt(p / n)) ** 2 / 2 * (n >= p + 30), sure_floor)
    allowed = sure_share(sample, df)

    def finding(pair_share: float, whole_share: float) -> str | None:
        if (pair := _impossible_pair(sample, index, error * pair_share)) is not None:
            return f"a combination of columns {listing(names[np.sort(index[pair])])}"
        if whole_share and _indefinite(sample, index, error * whole_share):
            return "a combination of columns"
        return None

    if (culprit := finding(pair_floor(sample), usual_floor)) is None:
        return None
    plain = finding(allowed * pair_floor(sample), allowed * sure_floor)
    return Contradiction(
        f"{plain or culprit} varies less than its error alone would", plain is not None
    )


def noisiest(sample: Sample, most: int) -> Array:
    """These columns show a contradiction first, and pairs of all the rest would be too many."""
    return np.sort(np.argsort(-sample.error.variances, kind="stable")[:most])


def pair_floor(sample: Sample) -> float:
    """The least share of its error's variance that chance leaves in any pair of columns."""
    n = independent_rows(sample)
    return float(special.chdtri(n, 1 - FALSE_ALARMS / min(sample.p, TUNING.wide_p) ** 2) / n)


def independent_rows(sample: Sample) -> int:
    """The rows of a cluster may share their errors too."""
    rows = sample.effective_n if sample.clusters is None else sample.clusters.members.shape[0]
    return int(min(rows, sample.effective_n) - 1)


def sure_share(sample: Sample, df: float) -> float:
    """The share of Σ_w that is surely there, given that it is an estimate."""
    is_stated = np.isinf(df)
    df = REPEATS_PER_ROW * (sample.effective_n - 1) if is_stated else df
    share = df / special.chdtri(df, FALSE_ALARMS / min(sample.p, TUNING.wide_p))
    return float(np.clip(share, LEEWAY[0] if is_stated else 0, LEEWAY[1]))


def _impossible_pair(sample: Sample, index: Array, error: Covariance) -> Array | None:
    variances, greatest, worst = single(1 - error.variances), ROUNDING, None
    for part, surplus in sample.correlations(index):
        if not error.is_diagonal:
            surplus -= np.triu(error.matrix[part, part.start :], 1)
        surplus = surplus**2 - variances[part, None] * variances[part.start :]
        if surplus.flat[place := surplus.argmax()] > greatest:
            greatest = surplus.flat[place]
            worst = part.start + np.array(np.unravel_index(place, surplus.shape))
    return worst


def _indefinite(sample: Sample, index: Array, error: Covariance) -> bool:
    is_whole, columns = len(index) == sample.p, sample.columns[index]
    observed = sample.observed_gram if is_whole else columns @ columns.T / sample.n
    return bool(linalg.lapack.dpotrf(observed - error.plus(-1e-9).matrix)[1])
