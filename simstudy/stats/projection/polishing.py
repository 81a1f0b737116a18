"""Moving a factor B so that BB', which is PSD whatever B is, comes nearer to S in the max norm.

Douglas–Rachford soon has all but a few entries in place, and is slow to bring in the last. This
does that at two thin products a step, but it proves no lower bound.
"""

import numpy as np
from scipy import linalg

from simstudy.arrays import Array
from simstudy.stats.projection.certificates import max_norm

MOST_STEPS, MOST_CUTS = 60, 5
WINDOW, STALLED = 4, 0.6  # it ends once so many steps leave this share of the loss
DAMPING, FIRST_LENGTH, CUT = 0.3, 0.3, 0.3


class Candidate:
    """`excess` is the upper triangle of BB' − S, and `pull` the slope of `loss` in BB'.

    The loss is half the sum of squares of how far that triangle lies beyond ±`target`.
    """

    def __init__(self, factor: Array, upper: Array, target: float) -> None:
        syrk, dot = linalg.get_blas_funcs(("syrk", "dot"), (upper,))
        self.factor = factor
        self.excess = syrk(1.0, factor, -1.0, upper) if factor.size else -upper
        self.distance = max_norm(self.excess)
        self.pull = self.excess.clip(-target, target)
        entries = np.subtract(self.excess, self.pull, out=self.pull).ravel("K")
        self.loss = dot(entries, entries) / 2
        entries[:: len(upper) + 1] *= 2


def polish(factor: Array, S: Array, target: float, goal: float) -> Candidate:
    """Memoryless BFGS on the entries that are farther than `target`, until all are within `goal`.

    SciPy's optimisers work in double precision, and would cost several times the products.
    """
    symm, dot = linalg.get_blas_funcs(("symm", "dot"), (S,))
    upper = np.tril(S).T
    now = Candidate(np.asfortranarray(factor), upper, target)
    if not factor.size:
        return now
    # The columns are nearly eigenvectors, and each one's curvature grows with its eigenvalue.
    sizes = np.square(factor).sum(axis=0)
    metric = np.repeat(1 / (sizes + DAMPING * sizes.mean()), len(S))
    move = slope = np.zeros_like(metric)
    losses, length = [np.inf] * WINDOW, FIRST_LENGTH
    for _ in range(MOST_STEPS):
        if now.distance <= goal or now.loss > STALLED * losses[-WINDOW]:
            break
        losses.append(now.loss)
        last, slope = slope, symm(1.0, now.pull, now.factor).ravel("F")
        change = slope - last
        if (curvature := dot(move, change)) > 0:
            length, share = curvature / dot(change, change * metric), dot(move, slope) / curvature
            turned = length * metric * (share * change - slope)
            move = turned - (share + dot(change, turned) / curvature) * move
        else:
            move = -length * metric * slope
        for _ in range(MOST_CUTS):
            trial = Candidate(now.factor + move.reshape(factor.shape, order="F"), upper, target)
            if trial.loss < now.loss:
                break
            move *= CUT
        else:
            break
        now = trial
    return now
