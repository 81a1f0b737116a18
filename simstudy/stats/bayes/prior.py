"""The prior on β, which learns how many signals there are and how large."""

from typing import NamedTuple

import numpy as np

from simstudy.arrays import Array
from simstudy.stats.tuning import TUNING

FORCED = 1e30  # a weight that holds a column in every draw


class Slab(NamedTuple):
    """Normal components, in units of a learned typical size.

    They are of three kinds: sizes that vary down to 0, a few that dwarf the rest, and sizes that
    are alike, of either sign.
    """

    means: Array = np.array([0.0, 0.0, 1.0, -1.0])
    spreads: Array = np.array([1.0, 6.0, 0.15, 0.15])
    kinds: Array = np.array([0, 1, 2, 2])
    within_kind: Array = np.array([1.0, 1.0, 0.5, 0.5])
    kind_counts: Array = np.array([0.5, 0.1, 0.5])  # of the Dirichlet law on the kinds' shares


class Prior(NamedTuple):
    # The tree of strongest correlations is no part of the law. It says which pairs to move.
    parents: Array
    correlations: Array  # with the parents
    least_size: float  # typical size ÷ noise SD is this over |N(0, 1)|
    null_count: float  # the rate of signals is Beta(1, null_count), cut off at ½
    weights: Array  # how many columns each stands for, which multiplies its odds
    unsampled: int  # the further columns that they stand for
    most: int  # members
    slab: Slab = Slab()

    @property
    def stands_for(self) -> Array:
        return np.where(self.weights < FORCED, self.weights, 1.0)


def prior_for(gram: Array, rows: int, weights: Array | None = None) -> Prior:
    """The prior for columns of unit true variance, given their Gram matrix.

    One of weight 0 is always in the model.
    """
    weights = np.ones(len(gram)) if weights is None else weights
    p = round(np.maximum(weights, 1).sum())
    return Prior(
        *_strongest_tree(gram),
        least_size=TUNING.least_size / rows**0.5,
        null_count=max(1.0, p * TUNING.nulls_per_column),
        weights=np.where(weights > 0, weights, FORCED),
        unsampled=p - len(gram),
        most=largest_support(len(gram), rows),
    )


def largest_support(columns: int, rows: int) -> int:
    return min(columns, rows // 2)


def _strongest_tree(gram: Array) -> tuple[Array, Array]:
    """The spanning tree of greatest |correlation|: the parents, and their correlations."""
    from simstudy.stats.kernels.trees import grow_tree

    p, scale = len(gram), 1 / np.sqrt(np.diag(gram))
    parents = np.zeros(p, np.int64)
    grow_tree(np.ascontiguousarray(gram), scale, parents)
    correlations = gram[np.arange(p), parents] * scale * scale[parents]
    correlations[0] = 0.0
    return parents, correlations
