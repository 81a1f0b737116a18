"""How far a curved outcome's slopes fall when part of its index is never seen."""

import numpy as np

from simstudy.arrays import Array
from simstudy.model.outcomes import Outcome

NEGLIGIBLE = 0.03  # a variance, which would cost a log odds ratio half a percent
ROWS, ROUNDS = 20_000, 3  # simulated


def unattenuated(outcome: Outcome, index: Array, unseen: Array, rng: np.random.Generator) -> float:
    """The factor k for which outcomes drawn from k·(`index` + `unseen`) are fitted by `index`.

    The same draws from `index` alone cancel most of the luck.
    """
    if outcome.is_linear or unseen.var() < NEGLIGIBLE:
        return 1.0
    rows, seed = np.resize(np.arange(len(index)), max(ROWS, len(index))), rng.integers(2**63)
    outcome, index, factor = outcome.rows(rows), index[rows] - index.mean(), 1.0
    noise = unseen[rows] * rng.choice([-1, 1], len(rows))

    def slope(truth: Array) -> float:
        drawn = outcome.redrawn(truth, np.random.default_rng(seed))
        return float(drawn.adjusted(index, np.column_stack([index, np.ones(len(rows))])) @ index)

    plain = slope(index)
    for _ in range(ROUNDS):
        factor *= plain / slope(factor * (index + noise))
    return factor
