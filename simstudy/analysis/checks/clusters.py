"""Rows that evidently come in clusters, such as schools or families, though nobody said so."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from scipy import special

from simstudy.arrays import Array
from simstudy.stats.clusters import Clusters
from simstudy.stats.sample import Sample
from simstudy.wording import listing

FEWEST_GROUPS = 8  # fewer are as likely to be classes, or stages of a disease
PROBED_COLUMNS = 300
FALSE_ALARMS = 1e-4
HARMFUL = 1.5  # a factor on some column's variance, which turns a level of 0.01 into 0.035
TREND = 3  # the degree of a polynomial in a number, such as an age, that is no clustering


def check_no_clusters(sample: Sample, candidates: pd.DataFrame) -> None:
    """Refuse a column whose groups share both their response and some variable."""
    probed = np.vstack([sample.y, sample.columns[:: -(-sample.p // PROBED_COLUMNS)]])
    alike = []
    for name, column in finest_first(candidates).items():
        codes, labels = pd.factorize(column)
        rows = codes >= 0
        if not FEWEST_GROUPS <= len(labels) <= 0.8 * rows.sum():
            continue
        values = _detrended(probed[:, rows], column[rows])
        clusters, n, count = Clusters(codes[rows]), rows.sum(), len(labels)
        sums, sizes = clusters.sums(values), np.bincount(codes[rows])
        between = float(np.square(sums[0]) @ (1 / sizes)) / (count - 1)
        within = max(n - between * (count - 1), 1e-9) / (n - count)
        common = max(between - within, 0) * (count - 1) / (n - sizes @ sizes / n)
        inflation = 1 + common * (np.square(sums[1:]).sum(axis=1).max() / n - 1)
        if (
            inflation > HARMFUL
            and special.fdtrc(count - 1, n - count, between / within) < FALSE_ALARMS
        ):
            alike.append(name)
    if alike:
        raise ValueError(
            f"rows with the same {alike[0]!r} resemble each other, in the response and in the "
            f"variables; counted as independent, they give false discoveries. Give {alike[0]!r} as "
            "`cluster`, or `adjust` for it as `categorical`. If the rows were sampled "
            f"independently, set `cluster` to none{others_too(alike)}"
        )


def finest_first(candidates: pd.DataFrame) -> pd.DataFrame:
    """Any trait of a subject groups their rows too, but less finely than their id."""
    return candidates.iloc[:, np.argsort(-candidates.nunique().to_numpy(), kind="stable")]


def others_too(names: list[Hashable]) -> str:
    return f". The rows are also grouped by {listing(names[1:])}" if names[1:] else ""


def _detrended(values: Array, column: pd.Series) -> Array:
    """With mean 0 and variance 1."""
    numbers = pd.to_numeric(column, errors="coerce")
    places = numbers.rank(pct=True).to_numpy() - 0.5
    terms = np.vander(np.nan_to_num(places), 1 + TREND * int(numbers.notna().all()))
    basis = np.linalg.qr(terms)[0]
    rest = values - values @ basis @ basis.T
    return np.asarray(rest / np.maximum(rest.std(axis=1, keepdims=True), 1e-9))
