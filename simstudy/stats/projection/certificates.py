"""Bounds on the max-norm distance from a symmetric S to the positive semidefinite cone."""

import numpy as np

from simstudy.arrays import Array


def max_norm(matrix: Array) -> float:
    return float(max(matrix.max(), -matrix.min()))


def primal_bound(excess: Array, S: Array, goal: float) -> tuple[float, Array]:
    """The distance of DKD from S, and D's diagonal.

    K's diagonal is often the last part to come within `goal`, and shrinking it keeps K PSD.
    """
    distance, diagonal = max_norm(excess), excess.diagonal() + S.diagonal()
    if distance < 1.1 * goal and (diagonal > 0).all():
        shrink = np.sqrt(np.clip((S.diagonal() + goal) / diagonal, 0, 1))
        if (shrunk := max_norm((excess + S) * shrink * shrink[:, None] - S)) < distance:
            return shrunk, shrink
    return distance, np.ones(len(S))


def dual_bound(dual: Array, S: Array) -> tuple[float, float]:
    """−⟨N, S⟩/‖N‖₁, a lower bound for any PSD N by weak duality; and ‖N‖₁."""
    norm = float(np.abs(dual).sum())
    return (max(-float((dual * S).sum()) / norm, 0.0) if norm else 0.0), norm


def pair_bound(S: Array) -> float:
    """The least t with (S_jj + t)(S_kk + t) ≥ (|S_jk| − t)² for all pairs: often tight if n ≪ p."""
    lift = max(-float(S.diagonal().min()), 0.0)
    diagonal, off = S.diagonal() + lift, np.abs(S) - lift
    surplus = off**2 - np.outer(diagonal, diagonal)
    j, k = np.nonzero((off > 0) & (surplus > 0))
    further = surplus[j, k] / (diagonal[j] + diagonal[k] + 2 * off[j, k])
    return lift + float(further.max(initial=0.0))
