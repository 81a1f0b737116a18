"""The positive semidefinite matrix nearest to a symmetric one in the entrywise max norm."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from simstudy.stats.certificates import dual_bound, max_norm, pair_bound, primal_bound
from simstudy.stats.sample import Array, frozen
from simstudy.stats.spectrum import Split, outer

RELAXATION = 1.7
CORE_SIZE = 40
# Relative to the largest entry: gaps below these are lost in each precision's rounding.
RESOLUTION: dict[type, float] = {np.float32: 5e-6, np.float64: 0.0}
ZERO_DISTANCE = 1e-11


@dataclass(frozen=True)
class Projection:
    """`matrix` is PSD, and the least possible distance lies in [`lower_bound`, `distance`]."""

    matrix: Array
    distance: float
    lower_bound: float
    steps: int
    converged: bool


def nearest_psd(S: ArrayLike, gap: float = 0.01, max_steps: int = 3000) -> Projection:
    """Minimise max|K − S| over positive semidefinite K, to within a factor of 1 + `gap`.

    Douglas–Rachford splitting. Each step splits an iterate into K − N with both parts PSD, so
    max|K − S| bounds the optimum from above and, by weak duality, −⟨N, S⟩/‖N‖₁ from below.
    Warns, and sets `converged` to False, if the bounds are still apart after `max_steps`.
    """
    matrix = _symmetric(S)
    if not (gap > 0 and max_steps >= 1):
        raise ValueError("gap and max_steps must be positive")
    if linalg.lapack.dpotrf(matrix)[1] == 0 or not matrix.any():
        return Projection(frozen(matrix), 0.0, 0.0, 0, True)
    if len(matrix) == 1:
        return Projection(frozen(np.zeros((1, 1))), -matrix.item(), -matrix.item(), 0, True)

    scale, lower, steps = max_norm(matrix), pair_bound(matrix), 0
    for precision in RESOLUTION:
        factor, bound, taken = _search(
            matrix / scale, precision, lower / scale, gap, max_steps - steps
        )
        # Rebuilt from its factor, the matrix is PSD in double precision.
        nearest = outer(factor.astype(float)) * scale
        distance, lower, steps = max_norm(nearest - matrix), bound * scale, steps + taken
        converged = distance <= (1 + gap) * lower + ZERO_DISTANCE * scale
        if converged or steps == max_steps:
            break
    if not converged:
        warnings.warn(
            f"the projection stopped after {steps} steps at distance {distance:.4g}, with the "
            f"optimum at least {lower:.4g}; raise max_steps or gap",
            RuntimeWarning,
            stacklevel=2,
        )
    return Projection(frozen(nearest), distance, min(lower, distance), steps, converged)


def _symmetric(S: ArrayLike) -> Array:
    matrix = np.asarray(S, dtype=float)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise ValueError(f"S must be a square matrix, not of shape {matrix.shape}")
    if not np.isfinite(matrix).all():
        raise ValueError("S has missing or infinite entries")
    if max_norm(matrix - matrix.T) > 1e-8 * max_norm(matrix):
        raise ValueError("S must be symmetric")
    return (matrix + matrix.T) / 2


def _search(
    exact: Array, precision: type, proved: float, gap: float, max_steps: int
) -> tuple[Array, float, int]:
    """A factor of the best K, a lower bound checked in double precision, and the step count.

    Gives up at once if `precision` is too coarse for the gap.
    """
    S: Array = exact.astype(precision)
    resolution, lower = RESOLUTION[precision], proved
    iterate = S.copy()
    upper, dual_best, threshold = np.inf, -np.inf, 0.0
    rebalance_at, core_at = 5, 30
    marker: tuple[Array, Array] | None = None
    for step in range(1, max_steps + 1):
        split = Split(iterate)
        dual = split.negative_part(iterate)
        excess = iterate + dual
        excess -= S  # K − S
        bound, dual_norm = dual_bound(dual, S)
        if bound > dual_best:
            dual_best, dual_split, lower = bound, split, max(lower, bound)
        distance, shrink = primal_bound(excess, S, lower * (1 + 0.9 * gap))
        if distance < upper:
            upper, primal_split, primal_shrink = distance, split, shrink
        certified = upper + resolution <= (1 + gap) * lower + ZERO_DISTANCE / 2
        if certified or gap * lower < 4 * resolution:
            break

        if step == 1:
            radius = dual_norm * _first_radius(bound, S)
        elif step == rebalance_at:
            rebalance_at += max(5, step // 6)  # ever rarer, or the radius oscillates
            change = _rebalance(excess, dual, *marker) if marker else 1.0
            radius *= change
            iterate += (1 - change) * dual
            dual *= change
            marker = excess, dual
            if step >= core_at:
                core_at, proved = 2 * step, max(proved, _core_bound(exact, dual, gap))
                lower = max(lower, proved)
        move = excess + dual
        # Any distance this near the lower bound will do, so there is no need to push below it.
        threshold = max(_l1_threshold(np.abs(move), radius, threshold), lower * (1 + gap / 4))
        move.clip(-threshold, threshold, out=move)
        move -= excess
        move *= RELAXATION
        iterate += move
    proved = max(
        proved, dual_bound(outer(dual_split.factor(positive=False).astype(float)), exact)[0]
    )
    return primal_split.factor(positive=True) * primal_shrink[:, None], proved, step


def _core_bound(S: Array, dual: Array, gap: float) -> float:
    """A principal submatrix is no farther from the cone, and about as far if it holds most of N."""
    core = np.argsort(dual.diagonal())[-CORE_SIZE:]
    if len(S) < 2 * CORE_SIZE or dual.diagonal()[core].sum() < 0.5 * np.trace(dual):
        return 0.0
    block = S[np.ix_(core, core)]
    return _search(block, np.float64, pair_bound(block), gap / 3, 300)[1]


def _first_radius(lower: float, S: Array) -> float:
    """The farther S is from the cone, the sparser the optimal N, and the smaller its best size.

    The constants are fitted to corrected Gram matrices. They affect only the step count.
    """
    hardness = lower / max(float(np.abs(S.diagonal()).mean()), 1e-3)
    return float(np.clip((0.013 / max(hardness, 1e-3)) ** 1.6, 0.003, 1.0))


def _rebalance(excess: Array, dual: Array, old_excess: Array, old_dual: Array) -> float:
    """A factor for N that brings K and N towards moving equally far."""
    primal_move = float(np.square(excess - old_excess).sum())
    dual_move = float(np.square(dual - old_dual).sum())
    if not (primal_move and dual_move):
        return 1.0
    return float(np.clip((0.55 * primal_move / dual_move) ** 0.25, 0.3, 2.0))


def _l1_threshold(sizes: Array, radius: float, guess: float) -> float:
    """The t ≥ 0 at which Σ max(sizes − t, 0) = radius, by Newton's method."""
    t = guess
    for _ in range(100):
        above = sizes > t
        count = int(np.count_nonzero(above))
        previous, t = t, max((float((sizes * above).sum()) - radius) / count, 0.0) if count else 0.0
        if abs(t - previous) <= 1e-5 * t:
            break
    return t
