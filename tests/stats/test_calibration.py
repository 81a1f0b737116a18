"""E[X | Z] and the treatment of noise, against closed forms and direct computation."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import noisy_data
from scipy import linalg, sparse, stats

from simstudy.stats import noise
from simstudy.stats.bayes.calibration import Calibration
from simstudy.stats.bayes.nodes import Nodes
from simstudy.stats.sample import Sample

P = 12
ERRORS = {
    "independent": np.diag(np.linspace(0, 0.6, P)),
    "correlated": linalg.block_diag(0.4 * linalg.toeplitz((-0.6) ** np.arange(P - 2)), 0, 0.3),
    "singular": np.full((P, P), 0.5),
}


def expectation_error(Sigma, error, n, told=None, freedom=np.inf):
    """The calibration's squared error, as a share of that of leaving Z as it is."""
    rng, origin = np.random.default_rng(0), np.zeros(len(Sigma))
    Z = rng.multivariate_normal(origin, Sigma + error, n)
    Z -= Z.mean(axis=0)
    sample = Sample.standardise(Z, rng.standard_normal(n), error if told is None else told)
    calibration = Calibration(replace(sample, error_uncertainty=2 / freedom))
    found = calibration.basis @ calibration.columns.T * calibration.scale * sample.column_scale
    exact = Z @ np.linalg.solve(Sigma + error, Sigma)
    return np.square(found - exact).sum() / np.square(Z - exact).sum()


@pytest.mark.parametrize("kind", ERRORS)
def test_calibration_tends_to_the_conditional_expectation(kind):
    assert expectation_error(linalg.toeplitz(0.7 ** np.arange(P)), ERRORS[kind], 20_000) < 0.003


def test_common_factors_are_found_among_more_columns_than_rows():
    loadings = np.random.default_rng(1).normal(0, 0.5, (3, 150))
    Sigma, error = loadings.T @ loadings + 0.3 * np.eye(150), 0.25 * np.eye(150)
    assert expectation_error(Sigma, error, 120) < 0.07


def test_few_repeats_borrow_strength_across_columns():
    told = 0.5 * np.random.default_rng(2).chisquare(5, 80) / 5
    errors = [expectation_error(np.eye(80), np.eye(80) / 2, 2000, told, df) for df in (np.inf, 5)]
    assert errors[1] < errors[0] / 3


@pytest.mark.parametrize("n", [25, 200])
def test_each_node_equals_a_separate_ridge_regression(n):
    Z, y, variances, _ = noisy_data(0, n=n, p=30)
    sample = Sample.standardise(Z, y, variances)
    nodes, Z = Nodes(sample), sample.columns.T
    assert nodes._factors == 0 and np.isfinite(nodes._ridges).any()
    starts, neighbours, variances = nodes._graph[3:]
    for j, widths in enumerate(
        sparse.csr_array((variances, neighbours, starts), (30, 30)).toarray()
    ):
        prior = np.where(np.arange(30) == j, 0, widths + 1 / nodes._ridges[j])
        residual = np.linalg.solve(np.eye(n) + (Z * prior) @ Z.T, Z[:, j])
        assert nodes.precisions[j] == pytest.approx((n - 1) / (residual @ Z[:, j]))
        assert nodes.basis @ nodes.scores[j] == pytest.approx(residual * nodes.precisions[j])
        if np.isinf(nodes._ridges[j]):
            hat = np.eye(n) - np.linalg.inv(np.eye(n) + (Z * prior) @ Z.T)
            found = nodes.basis @ nodes.uncertainty(np.eye(30)[j]) @ nodes.basis.T
            np.testing.assert_allclose(found, hat * nodes.precisions[j], atol=1e-9)


def test_weighting_rows_is_weighted_least_squares():
    rng = np.random.default_rng(0)
    Z, y, variances, _ = noisy_data(0, n=50, p=4)
    covariates, weights = rng.normal(3, 1, (50, 2)), rng.uniform(0.2, 3, 50)
    sample = Sample.standardise(Z, y, variances, covariates).weighted(weights)
    exact = np.linalg.lstsq(np.c_[Z, covariates, np.ones(50)] * weights[:, None], y * weights)[0]
    assert np.linalg.lstsq(sample.columns.T, sample.y)[0] * sample.units == pytest.approx(exact[:4])


def test_rows_are_weighted_only_if_they_are_uneven():
    Z, y, variances, _ = noisy_data(0, n=400)
    plain = Sample.standardise(Z, y, variances)
    assert noise.even_rows(plain) is plain
    scales = np.random.default_rng(1).lognormal(0, 1, 400)
    even = noise.even_rows(Sample.standardise(Z * scales[:, None], y * scales, 0 * variances))
    assert abs(stats.spearmanr(scales, np.abs(noise.pilot_residual(even))).statistic) < 0.15


def test_the_working_response_keeps_a_small_effect_and_sheds_heavy_tails():
    rng = np.random.default_rng(0)
    x, errors = rng.standard_normal(100_000), rng.standard_t(2, 100_000)
    working = noise.working_response(0.2 * x + errors, np.zeros(100_000))
    assert np.polyfit(x, working, 1)[0] == pytest.approx(0.2, abs=0.015)
    assert working.std() < errors.std() / 2 and stats.kurtosis(working) < 1


def test_row_weights_do_not_order_tied_responses():
    rng = np.random.default_rng(0)
    y, weights = rng.exponential(size=200) * (np.arange(200) < 12), rng.uniform(0.7, 1.3, 200)
    sample = Sample.standardise(rng.standard_normal((200, 5)), y, np.zeros(5)).weighted(weights)
    working = noise.normal_noise(sample)
    # Among the ties, all that may remain is the intercept and a constant score.
    _, left, *_ = np.linalg.lstsq(np.c_[weights, np.ones(200)][12:], working.y[12:])
    assert left < 1e-12


def test_tail_inflation_bounds_a_skewed_sum_and_spares_a_normal_one():
    skewed, direction = 1.0 * (np.arange(2000) < 100), np.full((1, 6), 6**-0.5)
    cut = 4 * skewed.std() * np.sqrt(6 * np.array([1, noise.tail_inflation(direction, skewed)[0]]))
    plain, guarded = stats.binom.sf(6 * 0.05 + cut, 6, 0.05)
    assert guarded < stats.norm.sf(4) < plain / 10
    normal = stats.norm.ppf((np.arange(2000) + 0.5) / 2000)
    assert noise.tail_inflation(direction, normal) == pytest.approx(1, abs=0.01)
