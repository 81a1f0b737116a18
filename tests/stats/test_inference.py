import numpy as np
import pandas as pd
import pytest
from helpers import REFERENCE, noisy_data, reference
from scipy.linalg import toeplitz

from simstudy.model.covariance import Covariance, Diagonal
from simstudy.stats import lasso
from simstudy.stats.debias import Directions, debias, remainder
from simstudy.stats.repeats import estimate_error_cov
from simstudy.stats.sample import Sample


def test_debiasing_matches_hidimstat():
    X, y = reference("c_X"), reference("c_y")
    expected = pd.read_csv(REFERENCE / "c_desparsified.csv")
    sample = Sample(
        (X - X.mean(0)).T.copy(),
        y - y.mean(),
        Diagonal(np.zeros(60)),
        np.ones(60),
        1.0,
        np.ones((len(y), 1)),
    )
    coef = lasso.solve(sample.gram, sample.rho, 0.15, y.var())
    directions = Directions.from_nodewise(sample, lasso.nodewise(sample.gram, 0.1)[0])
    np.testing.assert_allclose(coef, expected.beta_lasso, atol=1e-7)
    estimate = debias(sample, coef, directions).estimate
    np.testing.assert_allclose(estimate, expected.beta_debiased, atol=1e-6)


def test_variance_matches_its_gaussian_closed_form():
    n, p = 400_000, 4
    Z, y, variances, beta = noisy_data(0, n, p, signals=2, error_sd=0.7)
    Sigma, error = toeplitz(0.5 ** np.arange(p)), np.diag(variances)
    gamma = (1 + beta @ error @ beta) * (Sigma + error) + np.outer(error @ beta, error @ beta)
    precision, sample = np.linalg.inv(Sigma), Sample.standardise(Z, y, variances)
    result = debias(sample, beta / sample.units, Directions.from_precision(sample, precision))
    variance = n * (result.std_error * sample.units) ** 2
    np.testing.assert_allclose(variance, np.diag(precision @ gamma @ precision), rtol=0.02)
    assert np.abs(result.estimate - beta / sample.units).max() < 4 * result.std_error.max()


@pytest.fixture(params=["diagonal", "correlated"])
def fitted(request):
    Z, y, variances, beta = noisy_data(5)
    error = variances if request.param == "diagonal" else 0.16 * toeplitz(0.3 ** np.arange(30))
    sample = Sample.standardise(Z, y, error)
    coef, gamma = lasso.solve(sample.gram, sample.rho, 0.08), lasso.nodewise(sample.gram, 0.15)[0]
    return sample, coef, gamma, beta / sample.units


def test_remainder_is_the_papers_delta(fitted):
    sample, coef, gamma, beta = fitted
    directions = Directions.from_nodewise(sample, gamma)
    theta = np.eye(30) - gamma
    Theta = theta / np.diag(theta @ sample.gram)[:, None]
    found = remainder(sample, debias(sample, coef, directions).estimate, directions, beta)
    np.testing.assert_allclose(
        found, (np.eye(30) - Theta @ sample.gram) @ (coef - beta), atol=1e-12
    )


def test_repeats_recover_the_error_covariance():
    rng, truth = np.random.default_rng(0), 0.5 * toeplitz(0.6 ** np.arange(5))
    subjects = np.repeat(np.arange(4000), 3)
    errors = rng.multivariate_normal(np.zeros(5), truth, len(subjects))
    estimate, freedom = estimate_error_cov(rng.normal(0, 9, (4000, 5))[subjects] + errors, subjects)
    assert freedom == 8000
    np.testing.assert_allclose(estimate, truth, atol=0.025)


def test_few_repeats_of_independent_errors_leave_no_spurious_correlation():
    repeats = np.random.default_rng(0).standard_normal((8, 200))
    estimate = Covariance.of(estimate_error_cov(repeats, np.zeros(8))[0]).matrix
    np.testing.assert_allclose(np.diag(estimate), repeats.var(axis=0, ddof=1))
    assert np.abs(estimate - np.diag(np.diag(estimate))).max() < 0.1
