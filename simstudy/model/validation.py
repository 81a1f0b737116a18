"""How a validation subset was chosen: at random, or by the reading or the outcome."""

import numpy as np
from scipy import special

from simstudy.arrays import Array
from simstudy.model.outcomes import Outcome, outcome_of

LEVEL = 0.01  # of the test that it was at random, given the covariates
LEAST_REPRESENTED = 2 / 3  # of the rows


def subset_weights(observed: Array, true: Array, terms: Array, outcome: Outcome) -> Array | None:
    """For each row, a weight that makes the subset random given the `terms`; None if it is.

    The chance of being validated is a logistic regression on the reading and the outcome's score.
    """
    seen = ~np.isnan(observed)
    chosen, start = ~np.isnan(true[seen]), np.zeros(seen.sum())
    if chosen.all() or not chosen.any():
        return None
    score = outcome.derivatives(outcome.adjusted(np.zeros(len(seen)), terms))[0]
    z, s = ((v - v.mean()) / (v.std() or 1) for v in (observed[seen], score[seen]))
    narrow = terms[seen]
    wide = np.column_stack([narrow, z, z**2, s, s**2, z * s])
    axes, sizes, _ = np.linalg.svd(wide, full_matrices=False)
    wide = axes[:, sizes > 1e-8 * sizes[0]]
    choice = outcome_of(1.0 * chosen)
    by_chance, fitted = (choice.adjusted(start, design) for design in (narrow, wide))
    gain = choice.deviance(by_chance) - choice.deviance(fitted)
    if not special.chdtrc(wide.shape[1] - narrow.shape[1], gain) < LEVEL:
        return None
    weights = np.ones(len(seen))
    weights[seen] = np.where(chosen, special.expit(by_chance) / special.expit(fitted.clip(-30)), 1)
    if weights[seen][chosen].mean() < LEAST_REPRESENTED:
        raise ValueError(
            "rows were validated according to their reading or outcome, and many had no chance of "
            "it, so the subset does not show their error"
        )
    return weights
