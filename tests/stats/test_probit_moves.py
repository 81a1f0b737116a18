"""The probit kernel's early rejection, against Metropolis' rule on the whole likelihood."""

import numpy as np
from scipy import special

from simstudy.stats.kernels.probit import _Rows, _set_tangents, _shifts


def test_stopping_early_decides_as_the_whole_likelihood_would():
    rng, n, decisions = np.random.default_rng(0), 100, []
    for seed in range(300):
        before, column = rng.standard_normal((2, n))
        signs = np.sign(before + 0.2 * column + rng.standard_normal(n))
        weight, gain = rng.normal(0.2, 0.3), rng.standard_normal()
        after = before + weight * column
        rise = (special.log_ndtr(signs * after) - special.log_ndtr(signs * before)).sum()
        margin = rise + gain + np.random.default_rng(seed).standard_exponential()

        rows = _Rows(before.copy(), *np.empty((3, n)))
        _set_tangents(signs, rows)
        accepted = _shifts(signs, rows, weight, column, gain, np.random.default_rng(seed))
        assert accepted == (margin > 0) or abs(margin) < 1e-3  # log Φ comes from a table
        np.testing.assert_allclose(rows.means, after if accepted else before)
        decisions.append(accepted)
    assert 0.2 < np.mean(decisions) < 0.8
