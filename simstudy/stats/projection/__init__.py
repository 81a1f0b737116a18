"""The positive semidefinite matrix nearest to a symmetric one in the entrywise max norm."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from simstudy.arrays import Array, frozen
from simstudy.stats.projection.certificates import dual_bound, max_norm, pair_bound
from simstudy.stats.projection.polishing import polish
from simstudy.stats.projection.spectrum import outer
from simstudy.stats.projection.splitting import Splitting

ROUND = 6  # steps for each eigendecomposition
CORE_SIZE = 40
# Polishing aims this share of the way from the likely optimum to the distance that will do. It is
# tried once the worst entry is beyond that distance by at most REACH times the room between them.
AIM, REACH = 0.75, 12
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

    Douglas–Rachford splitting. An eigendecomposition gives a PSD pair K and N, so max|K − S|
    bounds the optimum from above and, by weak duality, −⟨N, S⟩/‖N‖₁ from below. Descent on a
    factor of K gives the splitting its start, and finishes for it.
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
    state = Splitting(S)
    upper, dual_best = np.inf, -np.inf
    core_at, polish_at, promising = 3 * ROUND, 0, False
    for step in range(1, max_steps + 1):
        # Only a true split proves anything. Those in between merely say when one is worth trying.
        true_split = promising or step == 2 or step % ROUND == 1 or step == max_steps
        state.split(exactly=true_split)
        bound, distance = dual_bound(state.dual, S), max_norm(state.excess)
        goal = (1 + gap) * max(lower, bound) + ZERO_DISTANCE / 2 - resolution
        room = goal - (state.threshold if step > 1 else max(lower, bound))
        ripe = step >= polish_at and distance - goal < REACH * room
        if true_split:
            if bound > dual_best:
                dual_best, best_dual, lower = bound, state.last_split, max(lower, bound)
            factor, too_coarse = state.last_split.primal_factor(), gap * lower < 4 * resolution
            if distance > goal and (ripe or step == 1) and not too_coarse:
                target, polish_at = goal - (1 - AIM) * room, step + step // 3
                polished = polish(factor, S, target, goal)
                factor, distance = polished.factor, polished.distance
            if distance < upper:
                upper, best_factor = distance, factor
            if upper <= goal or too_coarse:
                break
        promising = not true_split and (ripe or min(distance, upper) <= goal)

        if step == 1:
            state.restart(polished, target)
            continue
        if step % ROUND == 0:
            if step >= core_at:
                core_at, proved = 2 * step, max(proved, _core_bound(exact, state.dual, gap))
                lower = max(lower, proved)
            state.retune(step)
        # Any distance this near the lower bound will do, so there is no need to push below it.
        state.advance(floor=lower * (1 + gap / 4))
    proved = max(proved, dual_bound(outer(best_dual.dual_factor().astype(float)), exact))
    return best_factor, proved, step


def _core_bound(S: Array, dual: Array, gap: float) -> float:
    """A principal submatrix is no farther from the cone, and about as far if it holds most of N."""
    core = np.argsort(dual.diagonal())[-CORE_SIZE:]
    if len(S) < 2 * CORE_SIZE or dual.diagonal()[core].sum() < 0.5 * np.trace(dual):
        return 0.0
    block = S[np.ix_(core, core)]
    return _search(block, np.float64, pair_bound(block), gap / 3, 300)[1]
