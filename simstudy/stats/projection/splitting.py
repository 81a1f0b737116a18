"""Douglas–Rachford steps towards the PSD matrix K nearest to S in the max norm, and its dual N.

The iterate is DKD − D⁻¹ND⁻¹ for a positive diagonal D. Such a congruence keeps the cone, so D
changes only the number of steps: where a few variables hold most of N, it cuts them severalfold.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from simstudy.arrays import Array
from simstudy.stats.projection.polishing import Candidate
from simstudy.stats.projection.spectrum import Split, mirrored

RELAXATION = 1.7
FIRST_DUAL = 12.0  # N in units of a polished start's pull. It affects only the step count.


@dataclass(frozen=True)
class ScaledSplit:
    split: Split
    scales: Array  # D's diagonal

    def primal_factor(self) -> Array:
        return np.asarray(self.split.factor(positive=True) / self.scales[:, None])

    def dual_factor(self) -> Array:
        return np.asarray(self.split.factor(positive=False) * self.scales[:, None])


class Splitting:
    """After `split`, `excess` is K − S and `dual` is N. `threshold` is the distance it aims at."""

    def __init__(self, S: Array) -> None:
        self._S, self._iterate = S, S.copy()
        self._set_scales(np.ones(len(S), S.dtype))
        self.threshold, self._retune_at, self._rescale_at = 0.0, 0, 0
        self._marker: tuple[Array, Array] | None = None

    def split(self, exactly: bool) -> None:
        if exactly:
            self.last_split = ScaledSplit(Split(self._iterate), self._scales)
            self.dual = self.last_split.split.negative_part()
        else:
            self.dual = self.last_split.split.nearby_negative_part(self._iterate)
        self.excess = self._iterate + self.dual
        self.excess /= self._weights
        self.excess -= self._S
        self.dual *= self._weights

    def restart(self, start: Candidate, target: float) -> None:
        """From a K that could not reach `target`: what holds it back is nearly a multiple of N."""
        dual = FIRST_DUAL * mirrored(start.pull)
        self._iterate = self._S + mirrored(start.excess) - dual
        self._radius, self.threshold = float(np.abs(dual).sum()), target

    def retune(self, step: int) -> None:
        """Resize N and choose D, ever more rarely, or they oscillate. Split exactly next."""
        if step < self._retune_at:
            return
        self._retune_at = step + step // 6
        change = self._balance(*self._marker) if self._marker else 1.0
        self._radius *= change
        self.dual *= change
        self._marker = self.excess, self.dual
        shares = np.maximum(self.dual.diagonal(), 0)
        if step >= self._rescale_at and shares.any():
            self._rescale_at = 2 * step
            self._set_scales(np.maximum((shares / shares.mean()) ** 0.25, 0.4))
        self._iterate = (self._S + self.excess) * self._weights - self.dual / self._weights

    def advance(self, floor: float) -> None:
        """One step, whose target distance is at least `floor`."""
        move = self.dual / self._squared_weights
        move += self.excess
        found = _l1_threshold(np.abs(move), self._squared_weights, self._radius, self.threshold)
        self.threshold = max(found, floor)
        move.clip(-self.threshold, self.threshold, out=move)
        move -= self.excess
        move *= self._weights
        move *= RELAXATION
        self._iterate += move

    def _set_scales(self, scales: Array) -> None:
        self._scales, self._weights = scales, np.outer(scales, scales)
        self._squared_weights = self._weights**2

    def _balance(self, old_excess: Array, old_dual: Array) -> float:
        """A factor for N that brings K and N towards moving equally far."""
        primal_move = float(np.square((self.excess - old_excess) * self._weights).sum())
        dual_move = float(np.square((self.dual - old_dual) / self._weights).sum())
        if not (primal_move and dual_move):
            return 1.0
        return float(np.clip((0.55 * primal_move / dual_move) ** 0.25, 0.3, 2.0))


def _l1_threshold(sizes: Array, weights: Array, radius: float, guess: float) -> float:
    """The t ≥ 0 at which Σ weights·max(sizes − t, 0) = radius, by Newton's method."""
    t, dot = guess, linalg.get_blas_funcs("dot", (sizes,))
    for _ in range(100):
        above = weights * (sizes > t)
        mass = float(above.sum())
        previous = t
        t = max((dot(sizes.ravel(), above.ravel()) - radius) / mass, 0.0) if mass else 0.0
        if abs(t - previous) <= 1e-5 * t:
            break
    return t
