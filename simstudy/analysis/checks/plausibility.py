"""Whether data could have come from the stated Σ_w.

Errors alone put a floor under the variance of every combination of columns.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import linalg, special

from simstudy.stats.forward import WIDE_P
from simstudy.stats.repeats import least_eigenvalue
from simstudy.stats.sample import Array, Sample, as_matrix, as_variances
from simstudy.wording import listing

FALSE_ALARMS = 0.001
# A stated error is itself an estimate, from perhaps a fifth as many repeats as there are rows.
# Between these shares of it must be impossible before it is refused.
REPEATS_PER_ROW, LEEWAY = 0.2, (0.5, 0.75)


@dataclass(frozen=True)
class Contradiction:
    finding: str
    is_plain: bool  # beyond the chance in both the data and Σ_w


def contradiction(sample: Sample, names: pd.Index, freedom: float) -> Contradiction | None:
    """`freedom` is that of Σ_w, and infinite if it was stated."""
    if not sample.error.any():
        return None
    n, index = sample.effective_n - 1, noisiest(sample, WIDE_P)
    p, columns = len(index), sample.columns[index]
    observed = sample.observed_gram if p == sample.p else columns @ columns.T / sample.n
    error = as_matrix(
        sample.error[index] if sample.error.ndim == 1 else sample.error[np.ix_(index, index)]
    )
    sure_floor = least_eigenvalue(p, n, FALSE_ALARMS)
    usual_floor = max((1 - np.sqrt(p / n)) ** 2 / 2 * (n >= p + 30), sure_floor)
    allowed = sure_share(sample, freedom)

    def finding(pair_share: float, whole_share: float) -> str | None:
        if (pair := _impossible_pair(observed - pair_share * error)) is not None:
            return f"a combination of columns {listing(names[np.sort(index[pair])])}"
        if whole_share and _indefinite(observed - whole_share * error):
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
    return np.sort(np.argsort(-as_variances(sample.error), kind="stable")[:most])


def pair_floor(sample: Sample) -> float:
    """The least share of its error's variance that chance leaves in any pair of columns."""
    n = sample.effective_n - 1
    return float(special.chdtri(n, 1 - FALSE_ALARMS / min(sample.p, WIDE_P) ** 2) / n)


def sure_share(sample: Sample, freedom: float) -> float:
    """The share of Σ_w that is surely there, given that it is an estimate."""
    is_stated = np.isinf(freedom)
    freedom = REPEATS_PER_ROW * (sample.effective_n - 1) if is_stated else freedom
    share = freedom / special.chdtri(freedom, FALSE_ALARMS / min(sample.p, WIDE_P))
    return float(np.clip(share, LEEWAY[0] if is_stated else 0, LEEWAY[1]))


def _impossible_pair(matrix: Array) -> Array | None:
    surplus = matrix**2 - np.outer(np.diag(matrix), np.diag(matrix))
    worst = np.array(np.unravel_index(surplus.argmax(), surplus.shape))
    return worst if surplus.max() > 1e-9 else None


def _indefinite(matrix: Array) -> bool:
    return bool(linalg.lapack.dpotrf(matrix + 1e-9 * np.eye(len(matrix)))[1])
