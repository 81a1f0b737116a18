"""Whether data could have come from the stated Σ_w."""

import numpy as np
import pandas as pd
from scipy import linalg, special

from simstudy.analysis.wording import listing
from simstudy.stats.sample import Array, Sample, as_matrix, as_variances
from simstudy.stats.unprojected import WIDE_P

ADVICE = (
    "The errors may be overstated, or correlated; see how selections change with `sensitivity`."
)


def implausibility(sample: Sample, names: pd.Index) -> list[str]:
    """Errors alone put a floor under the variance of every combination of columns."""
    if not sample.error.any():
        return []
    n = sample.effective_n - 1
    # The noisiest columns show it first, and pairs of all the rest would be too many.
    index = np.argsort(-as_variances(sample.error), kind="stable")[:WIDE_P]
    p, columns = len(index), sample.columns[index]
    observed = columns @ columns.T / sample.n
    error = as_matrix(
        sample.error[index] if sample.error.ndim == 1 else sample.error[index][:, index]
    )

    by_chance = special.chdtri(n, 1 - 0.001 / p**2) / n
    if (pair := _impossible_pair(observed - by_chance * error)) is not None:
        culprit = f"a combination of columns {listing(names[np.sort(index[pair])])}"
    elif n >= p + 30 and _indefinite(observed - 0.5 * (1 - np.sqrt(p / n)) ** 2 * error):
        culprit = "a combination of columns"
    else:
        return []
    return [
        f"The stated Σ_w is implausible: {culprit} varies less than its error alone would. {ADVICE}"
    ]


def _impossible_pair(matrix: Array) -> Array | None:
    surplus = matrix**2 - np.outer(np.diag(matrix), np.diag(matrix))
    worst = np.array(np.unravel_index(surplus.argmax(), surplus.shape))
    return worst if surplus.max() > 1e-9 else None


def _indefinite(matrix: Array) -> bool:
    return bool(linalg.lapack.dpotrf(matrix + 1e-9 * np.eye(len(matrix)))[1])
