"""Bounds on the max-norm distance from a symmetric S to the positive semidefinite cone."""

import numpy as np

from simstudy.arrays import Array


def max_norm(matrix: Array) -> float:
    return float(max(matrix.max(), -matrix.min()))


def dual_bound(dual: Array, S: Array) -> float:
    """−⟨N, S⟩/‖N‖₁, a lower bound for any PSD N by weak duality."""
    norm = float(np.abs(dual).sum())
    return max(-float((dual * S).sum()) / norm, 0.0) if norm else 0.0


def pair_bound(S: Array) -> float:
    """The least t with (S_jj + t)(S_kk + t) ≥ (|S_jk| − t)² for all pairs: often tight if n ≪ p."""
    lift = max(-float(S.diagonal().min()), 0.0)
    diagonal, off = S.diagonal() + lift, np.abs(S) - lift
    j, k = np.nonzero(off > np.outer(np.sqrt(diagonal), np.sqrt(diagonal)))
    first, second, between = diagonal[j], diagonal[k], off[j, k]
    further = (between**2 - first * second) / (first + second + 2 * between)
    return lift + float(further.max(initial=0.0))
