"""Prim's spanning tree."""

import numba
import numpy as np

from simstudy.arrays import Array
from simstudy.stats.kernels import MATRIX, VECTOR, kernel


@kernel(MATRIX, VECTOR, numba.int64[::1])
def grow_tree(gram: Array, scale: Array, parents: Array) -> None:
    """Of greatest |gram| × both `scale`s, from column 0. `parents` starts as zeros."""
    pull, best = np.zeros(len(gram)), 0  # of the tree on each column outside it, and −1 inside
    for _ in range(1, len(gram)):
        newest = best
        pull[newest] = -1.0
        for j in range(len(gram)):
            strength = abs(gram[newest, j]) * scale[j] * scale[newest]
            if strength > pull[j] >= 0:
                pull[j], parents[j] = strength, newest
            if pull[j] > pull[best]:
                best = j
