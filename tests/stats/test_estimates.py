"""The corrected estimating equations: against closed forms, and where intervals are apt to fail."""

import numpy as np
import pytest
from helpers import handed, noisy_data
from scipy import sparse, stats

from simstudy import select, simulate
from simstudy.methods.bayes import BayesCalibrated
from simstudy.model.covariance import Diagonal
from simstudy.model.errors import Additive
from simstudy.stats.estimates import estimate
from simstudy.stats.estimates.intervals import limits
from simstudy.stats.estimates.small_model import SmallModel


def refitted(data, support):
    dfs = np.full(data.sample.p, data.observed.error.df)
    model = SmallModel(data.sample, data.outcome, np.array(support, int), dfs)
    return estimate(model, sparse.eye_array(data.sample.p, format="csr"))


def fitted(data, **stated):
    given = handed(
        data.Z,
        data.y,
        np.diag(data.error_cov),
        kind=data.outcome and type(data.outcome),
        event=data.event,
        **stated,
    )
    return BayesCalibrated().fit(given, np.random.default_rng(0))


@pytest.mark.parametrize("error_rho", [0, 0.4])
def test_each_column_is_corrected_least_squares_beside_the_support(error_rho):
    Z, y, *_ = noisy_data(0, n=2000, p=5, signals=3)
    error, Z, y = 0.16 * (error_rho + (1 - error_rho) * np.eye(5)), Z - Z.mean(axis=0), y - y.mean()
    values, std_errors = refitted(handed(Z, y, error), [1, 3])
    for j in range(5):
        B = [j, *({1, 3} - {j})]
        own, S = Z[:, B], error[np.ix_(B, B)] * 1999 / 2000 * (1 - 2 / 2000)
        inverse = np.linalg.inv(own.T @ own - 2000 * S)
        coef = inverse @ own.T @ y
        influence = (own * (y - own @ coef)[:, None] + S @ coef) @ inverse[0]
        assert values[j] == pytest.approx(coef[0], abs=1e-5)
        assert std_errors[j] == pytest.approx(np.linalg.norm(influence), rel=0.04)


def test_a_skewed_response_keeps_its_slope():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1.7, 1.7, (20_000, 3))
    y = (5 + 2 * X[:, 0]) * rng.exponential(size=20_000)
    row = select(X + rng.normal(0, 0.5, X.shape), y, error_sd=0.5).table.iloc[0]
    assert row.ci_low < 2 < row.ci_high < row.ci_low + 0.25
    assert row.uncorrected == pytest.approx(2 * X.var() / (X.var() + 0.25), abs=0.1)


@pytest.mark.parametrize("outcome", ["logistic", "cox", "negative_binomial"])
@pytest.mark.parametrize(
    "keys",
    [
        {"design": "lognormal", "log_sd": 0.5, "error_sd": 0.6},
        {"design": "identity", "missing": 0.3, "error_sd": 0.3},
    ],
)
def test_log_ratios_are_right_with_skewed_columns_or_missing_values(outcome, keys):
    data = simulate({"n": 12_000, "p": 4, "beta": [0.8, 0, -0.8, 0.8], "outcome": outcome} | keys)
    fit = fitted(data)
    assert (abs(fit.estimate - data.beta) < 3 * fit.std_error).all() and fit.std_error.max() < 0.08
    assert np.mean(fit.estimate[[0, 2, 3]] / data.beta[[0, 2, 3]]) == pytest.approx(1, abs=0.06)


def test_the_parts_of_a_total_are_covered_though_the_total_seems_to_have_their_effect():
    keys = {"design": "totals", "signal": "parts", "total_of": 6, "n": 150, "p": 300, "s0": 0}
    covered = []
    for rep in range(25):
        data = simulate(keys | {"error_sd": 0.3}, rep=rep)
        fit = fitted(data)
        covered.append(((fit.ci_low <= data.beta) & (data.beta <= fit.ci_high))[:7])
    assert np.mean(covered, axis=0)[0] > 0.85 and np.mean(covered) > 0.88


@pytest.mark.parametrize("kind", ["estimated", "by_value"])
def test_standard_errors_match_the_spread_when_the_error_is_estimated_or_uneven(kind):
    rng, z = np.random.default_rng(0), []
    for _ in range(300):
        X = rng.standard_normal((1000, 1))
        variances = 2.0 * (rng.random(X.shape) < 0.2) if kind == "by_value" else 0.4
        Z, y = (
            X + np.sqrt(variances) * rng.choice([-1, 1], X.shape),
            X[:, 0] + rng.normal(0, 0.1, 1000),
        )
        error = Additive(Diagonal(0.4 * rng.chisquare(100, 1) / 100), 100)
        error = Additive.by_value(variances) if kind == "by_value" else error
        value, std_error = refitted(handed(Z, y, error), [0])[:, 0]
        z.append((value - 1) / std_error)
    assert (0.85 if kind == "estimated" else 0.6) < np.std(z) < 1.1 and abs(np.mean(z)) < 0.25


def test_a_rare_column_whose_few_rows_show_no_noise_by_luck():
    rng, covered = np.random.default_rng(0), []
    for _ in range(300):
        y = rng.exponential(size=300) * (rng.random(300) < 0.2)
        value, std_error = refitted(handed(1.0 * (np.arange(300) < 6)[:, None], y, np.zeros(1)), [])
        covered.append(abs(value) < 1.96 * std_error)
    assert np.mean(covered) > 0.93


def test_separated_classes_and_a_swamped_column_get_no_number():
    data = simulate({"outcome": "logistic", "n": 80, "p": 3, "beta": [50.0], "error_sd": 0.01})
    result = select(data.Z, data.y, error_sd=0.01)
    assert list(result.selected) == [0] and np.isnan(result.table.estimate[0])
    assert "no estimate for 0" in result.warnings[0]
    Z, y, *_ = noisy_data(0, n=500, p=2, signals=1, rho=0)
    values = refitted(handed(Z, y, Z.var(axis=0) * [1.05, 0.1]), [])[0]
    assert np.isnan(values[0]) and np.isfinite(values[1])


def test_limits_cover_the_faint_effects_that_luck_selects_and_spare_the_rest():
    means = np.r_[np.full(2000, 1.0), np.zeros(98_000), 12]
    z = means + np.random.default_rng(0).standard_normal(len(means))
    q_values = stats.false_discovery_control(2 * stats.norm.sf(abs(z))).clip(1e-300)
    q_values[np.argsort(-abs(z))[:100]] *= 0.1
    low, high = limits(z, np.ones(len(z)), q_values)
    lucky = (q_values <= 0.1) & (means == 1)
    assert np.mean(abs(z - 1)[lucky] < 1.96) < 0.1 and np.mean((low <= 1)[lucky]) > 0.9
    usual = (q_values > 0.2) | (means == 12)
    np.testing.assert_allclose((high - low)[usual], 2 * stats.norm.ppf(0.975), atol=1e-3)
    assert limits(np.array([-2.5]), np.ones(1), np.array([0.01]))[1] == pytest.approx(
        -0.54, abs=0.01
    )
