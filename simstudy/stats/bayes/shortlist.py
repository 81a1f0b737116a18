"""Which of very many columns to calibrate and sample.

Most places go to those with the best claim to enter the model. The others cannot just be left out:
together they hold a few faint members, from which the prior learns. So an even sample of them gets
the remaining places, and each stands in for those that it was drawn from.
"""

from dataclasses import dataclass

import numpy as np

from simstudy.arrays import Array
from simstudy.stats import noise
from simstudy.stats.sample import Sample
from simstudy.stats.tuning import TUNING


@dataclass(frozen=True)
class Shortlist:
    index: Array  # increasing
    weights: Array  # how many columns each stands for, itself included


def is_needed(sample: Sample) -> bool:
    return sample.p > TUNING.wide_p


def shortlist(sample: Sample, factors: Array, kept: tuple[int, ...]) -> Shortlist:
    """Columns take turns by their correlation with y and with a Lasso's residual.

    Both count again without the orthonormal `factors`, which would drown a signal's own part.
    """
    if not is_needed(sample):
        return Shortlist(np.arange(sample.p), np.ones(sample.p))
    targets = [sample.y, noise.pilot_residual(sample)]
    if factors.size:
        targets += [target - factors @ (target @ factors) for target in targets]
    ranks = np.argsort(np.argsort(-np.abs(np.array(targets) @ sample.columns.T)), axis=1)
    ranks[:, list(kept)] = -1
    order = np.lexsort((ranks[0], ranks.min(axis=0)))

    stand_ins = int(TUNING.stand_ins * TUNING.places)
    best = TUNING.places - stand_ins
    stride, weights = (sample.p - best) / stand_ins, np.zeros(sample.p)
    weights[order[:best]] = 1.0
    weights[order[best + ((np.arange(stand_ins) + 0.5) * stride).astype(int)]] = stride
    return Shortlist(np.flatnonzero(weights), weights[weights > 0])
