"""The own parts, as instruments for the estimates."""

import numpy as np
from scipy import sparse

from simstudy.arrays import Array
from simstudy.stats.sample import Sample
from simstudy.stats.tuning import TUNING


def for_all_columns(directions: sparse.csr_array, index: Array) -> sparse.csr_array:
    """From those of the columns in `index`, with 1 for their own. Any other column is its own."""
    count, p = directions.shape
    unit = sparse.diags_array(1 / directions[np.arange(count), index]) @ directions
    places = count + np.arange(p)
    places[index] = np.arange(count)
    return sparse.csr_array(sparse.vstack([unit, sparse.eye_array(p)], "csr")[places])


def with_other_parts(
    sample: Sample, instruments: sparse.csr_array, totals: Array
) -> sparse.csr_array:
    """Made blind to the other parts of any of `totals` that a column is part of.

    Given a total, its parts correlate too faintly for a regression to find them one by one. But the
    total's own regression has found them, and their sum is a single term to test.
    """
    columns = np.unique(instruments[totals].indices)
    own = instruments[columns]
    local = np.union1d(columns, own.indices)
    own, places = own[:, local].toarray(), np.searchsorted(local, columns)
    values, n = sample.columns[local], sample.n
    observed = values @ values.T / n
    true = observed - sample.error.among(local).matrix

    def products(left: Array, right: Array) -> Array:
        return np.asarray(left @ true @ right.T)

    heads = 1.0 * (local == totals[:, None])
    sums = heads - own[np.searchsorted(columns, totals)]
    with_self = np.vecdot(own, true.T[places])
    left_over = products(own, sums) - with_self[:, None] * sums[:, places].T
    chance = np.sqrt(np.outer(*(np.vecdot(v @ observed, v).clip(0) for v in (own, sums))) / n)
    is_open = (np.abs(left_over) > TUNING.open_path_z * chance) & (sums[:, places].T != 0)
    changes = np.zeros(own.shape)
    for j in np.flatnonzero(is_open.any(axis=1)):
        column = 1.0 * (local == columns[j])[None]
        terms = np.vstack([own[j], heads[is_open[j]], sums[is_open[j]]]) * (1 - column)
        coef = np.linalg.lstsq(products(terms, terms), products(terms, column), 1e-8)[0]
        changes[j] = column - coef.T @ terms - own[j]
    rows, at = np.nonzero(changes)
    entries = changes[rows, at], (columns[rows], local[at])
    return sparse.csr_array(instruments + sparse.csr_array(entries, instruments.shape))
