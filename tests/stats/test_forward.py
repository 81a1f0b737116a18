"""Corrected forward regressions, against the rows of Σ⁻¹."""

import numpy as np
import pytest
from helpers import noisy_data
from scipy import linalg, sparse

from simstudy import simulate
from simstudy.stats import forward
from simstudy.stats.sample import Sample
from simstudy.stats.tuning import TUNING


def directions(sample, targets):
    """On the scale of the data, with the target's entries as given."""
    found = forward.regress(sample, sparse.csr_array(targets)).directions()
    return found / sample.column_scale * sample.column_scale[targets.argmax(axis=1), None]


@pytest.mark.parametrize("error", ["equal", "correlated"])
@pytest.mark.parametrize("design", [{"design": "toeplitz"}, {"design": "totals", "rho": 0.3}])
def test_with_many_rows_a_direction_is_a_row_of_the_precision_matrix(design, error):
    keys = {"n": 200_000, "p": 8, "s0": 1, "error_sd": 0.4}
    data = simulate(keys | design | ({"error": error} if error == "correlated" else {}))
    precision = np.linalg.inv(data.Sigma)
    found = directions(Sample.standardise(data.Z, data.y, data.error_cov), np.eye(8))
    # A total's parts are nearly collinear with it, so their entries are the least exact.
    np.testing.assert_allclose(found, precision / np.diag(precision)[:, None], atol=0.1, rtol=0.1)


def test_a_sum_is_regressed_on_the_columns_outside_it():
    Z, y, variances, _ = noisy_data(0, n=100_000, p=6, rho=0.7)
    Sigma, outside = linalg.toeplitz(0.7 ** np.arange(6)), [0, 1, 4, 5]
    exact = np.array([0, 0, 1.0, 1, 0, 0])
    found = directions(Sample.standardise(Z, y, variances), exact[None])[0]
    exact[outside] = -np.linalg.solve(Sigma[np.ix_(outside, outside)], Sigma[outside] @ exact)
    np.testing.assert_allclose(found, exact, atol=0.02)


def test_an_overstated_error_leaves_the_direction_bounded():
    Z, y, *_ = noisy_data(0, n=400, p=10, rho=0.95, error_sd=0.1)
    assert np.abs(directions(Sample.standardise(Z, y, np.full(10, 0.3)), np.eye(10))).max() < 5


def test_wide_fits_are_nearly_the_dense_ones_and_form_no_square_matrix(monkeypatch):
    Z, y, variances, _ = noisy_data(4, n=200, p=600, rho=0.6)
    dense = forward.regress_nodes(Sample.standardise(Z, y, variances), np.arange(600))[0]
    monkeypatch.setitem(vars(TUNING), "wide_p", 10)
    sample = Sample.standardise(Z, y, variances)
    wide = forward.regress_nodes(sample, np.arange(600))[0]
    assert dense.near.nnz > 1500 and not {"gram", "observed_gram"} & vars(sample).keys()
    assert np.isclose(wide.values, dense.values, atol=1e-6).all(axis=1).mean() > 0.9
