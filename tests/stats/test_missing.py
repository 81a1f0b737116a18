"""The calibration with missing values."""

import numpy as np
import pytest
from helpers import handed
from scipy import sparse, special, stats

from simstudy import select, simulate
from simstudy.methods import engine
from simstudy.model.covariance import Covariance
from simstudy.stats.noise import even_rows
from simstudy.stats.tuning import TUNING


def calibration_of(replicate, whole=True):
    replicate.shared(even_rows, lambda: replicate.sample)  # no row is weighted
    return engine.calibrated(replicate, np.random.default_rng(0), whole)


def calibrated(replicate):
    sample, calibration = calibration_of(replicate)
    return (calibration.columns @ calibration.basis.T).T * calibration.scale * sample.column_scale


@pytest.mark.parametrize("has_gram", [False, True])
def test_a_column_is_regressed_on_its_neighbours_and_on_a_factor_without_itself(has_gram):
    from simstudy.stats.kernels.filling import Regressions, refit

    columns, loadings = np.random.default_rng(0).standard_normal((4, 30)), np.array([3, 1, 2, 1.0])
    values, widths = np.vstack([columns, loadings @ columns]), np.array([2, 0.1, 0.5])
    fits = Regressions(
        np.array([0, 3]), np.array([4, 1, 3]), np.zeros(3), np.array([3.0, 0, 0]), np.array([0.7])
    )
    refit(values, values @ values.T if has_gram else np.empty((0, 0)), widths, 29, fits)
    terms = np.vstack([loadings[1:] @ columns[1:], columns[[1, 3]]])
    coefs = np.linalg.solve(terms @ terms.T + np.diag(0.7 / widths), terms @ columns[0])
    np.testing.assert_allclose(fits.coefs, coefs)
    assert fits.variances[0] == pytest.approx((columns[0] - coefs @ terms) @ columns[0] / 29)


@pytest.mark.parametrize("is_wide", [False, True])
@pytest.mark.parametrize("in_blocks", [False, True])
def test_filled_columns_have_the_stated_covariances_with_the_true_ones(
    monkeypatch, is_wide, in_blocks
):
    """That is what keeps an own part clear of the other columns' effects."""
    if is_wide:
        monkeypatch.setitem(vars(TUNING), "places", 8)
        monkeypatch.setitem(vars(TUNING), "wide_p", 8)
    data, rng = simulate({"n": 20_000, "p": 60, "rho": 0.7, "s0": 2}), np.random.default_rng(0)
    holes = np.repeat(rng.random((20_000, 60)) < 0.25, 1 + 2 * in_blocks, axis=1)[:, :60]
    replicate = handed(np.where(holes, np.nan, data.Z), data.y, np.diag(data.error_cov))
    calibration = calibration_of(replicate, whole=False)[1]
    measured, index = calibration.measured, calibration.index
    assert len(index) == (8 if is_wide else 60)
    errors = measured.columns - (data.X - data.X.mean(axis=0)).T / measured.column_scale[:, None]
    for j in index:
        near = np.r_[max(j - 1, 0) : min(j + 2, 60)]
        found = measured.columns[near] @ errors[near].T / measured.n
        np.testing.assert_allclose(found, measured.error.among(near).matrix, atol=0.016)


def test_a_sparse_error_matrix_acts_as_a_full_one():
    rng = np.random.default_rng(0)
    values, factors = rng.random((6, 6)) * (rng.random((6, 6)) < 0.5), rng.random(6)
    full, sparse_ = (
        Covariance.of(v).rescaled(factors).plus(0.1) * 2 for v in (values, sparse.csr_array(values))
    )
    index = np.array([4, 0, 5])
    np.testing.assert_allclose(sparse_.among(index).matrix, full.among(index).matrix)
    np.testing.assert_allclose(sparse_.variances, full.variances)
    np.testing.assert_allclose(
        [sparse_ @ factors, factors @ sparse_], [full @ factors, factors @ full]
    )


def test_missing_values_among_very_many_columns_cost_few_signals(monkeypatch):
    data = simulate({"n": 200, "p": 400, "s0": 5, "rho": 0.6, "missing": 0.15})
    whole = select(data.Z, data.y, error_sd=0.5).table
    monkeypatch.setitem(vars(TUNING), "places", 60)
    monkeypatch.setitem(vars(TUNING), "wide_p", 60)
    short, signals = select(data.Z, data.y, error_sd=0.5).table, data.beta != 0
    assert short.selected[signals].all() and short.selected.sum() <= 6
    assert (abs(short.estimate - whole.estimate) < whole.std_error)[signals].all()
    assert ((short.ci_low < 0) & (short.ci_high > 0))[~signals].mean() > 0.93


@pytest.mark.parametrize("error_rho", [0, 0.5])
def test_with_many_rows_the_calibration_is_the_conditional_mean(error_rho):
    data = simulate(
        {
            "n": 4000,
            "p": 5,
            "s0": 1,
            "rho": 0.7,
            "missing": 0.25,
            "error": "correlated",
            "error_rho": error_rho,
        }
    )
    exact = np.zeros_like(data.Z)
    for row, z in zip(exact, data.Z, strict=True):
        seen = ~np.isnan(z)
        row[:] = data.Sigma[:, seen] @ np.linalg.solve(
            (data.Sigma + data.error_cov)[np.ix_(seen, seen)], z[seen]
        )
    error = data.error_cov if error_rho else np.diag(data.error_cov)
    assert np.std(calibrated(handed(data.Z, data.y, error)) - (exact - exact.mean(axis=0))) < 0.04


def test_a_censored_value_gets_the_mean_of_the_tail():
    keys = {
        "n": 20_000,
        "p": 2,
        "s0": 1,
        "design": "identity",
        "missing": 0.2,
        "missingness": "censored",
    }
    data = simulate(keys)
    found = calibrated(handed(data.Z, data.y, np.full(2, 0.25), censored=True))
    tail = stats.truncnorm(-np.inf, special.ndtri(0.2)).mean() / np.sqrt(1.25)
    np.testing.assert_allclose(found[np.isnan(data.Z)], tail, atol=0.06)
