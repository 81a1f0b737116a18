"""Estimates and sandwich standard errors from corrected estimating equations.

Those of a small model are solved first. Each column then gets one equation of its own, with its own
part as the instrument, so that what the small model leaves out does not bias it. Nothing is assumed
of the law of X. docs/estimates.md has the formulas.
"""

import numpy as np
from scipy import sparse

from simstudy.arrays import Array
from simstudy.stats.estimates.own_equations import OwnEquations
from simstudy.stats.estimates.small_model import SmallModel
from simstudy.stats.threads import pieces, spread

PIECE, PIECE_VALUES = 128, 2**18  # columns worked on at once; and their values, at most


def estimate(model: SmallModel, instruments: sparse.csr_array, with_errors: bool = True) -> Array:
    """Two rows on the user's scale: estimates and standard errors, NaN with no sound root.

    Row j of `instruments` combines the sample's columns, with 1 for column j.
    """
    sample, index = model.sample, np.arange(model.sample.p)
    if not model.reached:  # the data allow none of the stated error, or no fit at all
        return np.full((2, sample.p), np.nan)
    parts = pieces(sample.p, max(min(PIECE, PIECE_VALUES // sample.n), 1))
    found = spread(
        lambda part: OwnEquations(model, index[part], instruments[part]).solve(with_errors), parts
    )
    return np.asarray(np.hstack(found) / sample.column_scale)
