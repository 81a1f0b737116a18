"""The prior on β, which learns how many signals there are, how large, and whether they cluster.

Each column lies in a *region*. In a sparse one it is a signal at a learned rate, with a
coefficient from a learned mixture of three kinds. In a dense one it is a signal half of the time,
nearly always with the region's sign. Regions spread along the tree of strongest correlations.
"""

from typing import NamedTuple

import numpy as np

from simstudy.stats.sample import Array

# The share of a dense region's odds that counts for the column being judged. Clustering should
# explain a column's association by its neighbours more readily than it vouches for the column.
OWN_ODDS = 1 / 3
REACH = 0.25  # a column shares its parent's region with chance |correlation| to this power
LEAST_SIZE = 4.0  # in standard errors; signals that are typically smaller could not be told from 0
NULLS_PER_COLUMN = 0.1  # prior counts against the rates, which so expect about ten signals


class Slab(NamedTuple):
    """Normal components, in units of a learned typical size, and how regions mix them.

    Sparse regions mix three kinds: sizes that vary down to 0, a few that dwarf the rest, and sizes
    that are alike, of either sign. The last two components serve only dense regions.
    """

    means: Array = np.array([0.0, 0.0, 1.0, -1.0, 1.0, -1.0])
    spreads: Array = np.array([1.0, 6.0, 0.15, 0.15, 0.3, 0.3])
    kinds: Array = np.array([0, 1, 2, 2, 2, 2])
    within_kind: Array = np.array([1.0, 1.0, 0.5, 0.5, 0.0, 0.0])
    kind_counts: Array = np.array([0.5, 0.1, 0.5])  # of the Dirichlet law on the kinds' shares
    dense: Array = np.array([[0.09, 0.01, 0, 0, 0.9, 0], [0.09, 0.01, 0, 0, 0, 0.9]])


class Prior(NamedTuple):
    order: Array  # of the columns, parents first
    parents: Array
    links: Array  # the chance of sharing the parent's region, with the correlation's sign
    least_size: float  # typical size ÷ noise SD is this over |N(0, 1)|
    null_count: float  # the sparse rate is Beta(1, null_count), cut off at ½
    weights: Array  # how many columns each stands for, which multiplies its odds in a sparse region
    unsampled: int  # the further columns that they stand for
    borders: Array  # the likelihood that a dense region loses by reaching unsampled neighbours
    fresh_unsampled: float  # how many more regions they would start
    most: int  # members
    dense_count: float = 0.3  # the share of dense regions is Beta(dense_count, null_count)
    slab: Slab = Slab()


def prior_for(gram: Array, rows: int, weights: Array | None = None) -> Prior:
    """The prior for columns of unit true variance, given their Gram matrix."""
    order, parents, correlations = _strongest_tree(gram)
    weights = np.ones(len(gram)) if weights is None else weights
    p = round(weights.sum())
    links = np.sign(correlations) * np.minimum(np.abs(correlations) ** REACH, 0.99)
    borders, fresh = _unsampled_regions(parents, links, p)
    return Prior(
        order,
        parents,
        links,
        least_size=LEAST_SIZE / rows**0.5,
        null_count=max(1.0, p * NULLS_PER_COLUMN),
        weights=weights,
        unsampled=p - len(gram),
        borders=borders,
        fresh_unsampled=fresh,
        most=min(len(gram), rows // 2),
    )


def _unsampled_regions(parents: Array, links: Array, p: int) -> tuple[Array, float]:
    """What a forest on some of p columns lacks of the tree on all, were that a chain like it.

    A column's missing links lead to runs of columns that are out, each with chance ½ if dense.
    """
    count, linked = len(links), links != 0
    if count == p:
        return np.ones(p), 0.0
    stay = np.abs(links).sum() / max(linked.sum(), 1)
    missing = np.maximum(2 - linked - np.bincount(parents[linked], minlength=count), 0)
    fresh = (1 - stay) * (p - count) - stay * (count - linked.sum())
    return ((1 - stay) / (1 - stay / 2)) ** missing, float(fresh)


def _strongest_tree(gram: Array) -> tuple[Array, Array, Array]:
    """The spanning tree of greatest |correlation|: an order, parents, and their correlations."""
    from simstudy.stats.kernels.trees import grow_tree

    p, scale = len(gram), 1 / np.sqrt(np.diag(gram))
    order, parents = np.zeros((2, p), np.int64)
    grow_tree(np.ascontiguousarray(gram), scale, order, parents)
    correlations = gram[np.arange(p), parents] * scale * scale[parents]
    correlations[0] = 0.0
    return order, parents, correlations
