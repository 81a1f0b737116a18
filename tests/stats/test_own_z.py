"""Each guard of the own z, on data whose null z would be too large without it."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import noisy_data
from scipy import linalg, sparse, special, stats

from simstudy.model.outcomes import outcome_of
from simstudy.stats.bayes.calibration import Calibration
from simstudy.stats.bayes.inference import sample_posterior
from simstudy.stats.bayes.model import Model
from simstudy.stats.bayes.own_z import OwnTester, own_parts, single_columns
from simstudy.stats.bayes.posterior import Stopping
from simstudy.stats.repeats import estimate_error_cov
from simstudy.stats.sample import Sample


def modelled(Z, y, error, freedom=np.inf):
    sample = replace(Sample.standardise(Z, y, error), error_uncertainty=2 / freedom)
    return Model(sample, Calibration(sample), np.arange(sample.p))


def own_z(model, support=()):
    """Given one draw: least squares on `support`."""
    coef, support = np.zeros((1, model.sample.p)), list(support)
    coef[0, support] = np.linalg.lstsq(model.columns[support].T, model.y)[0]
    parts = own_parts(model, single_columns(model))
    return OwnTester(model, parts, sparse.csr_array(coef)).tests(parts).z


def test_a_null_is_standard_normal_though_the_support_misses_what_it_mimics():
    rng, z = np.random.default_rng(0), []
    for _ in range(150):
        parts = rng.standard_normal((400, 4))
        X = np.c_[parts.sum(axis=1) / 2 + 0.3 * rng.standard_normal(400), parts]
        y = 0.25 * parts.sum(axis=1) + rng.standard_normal(400)
        model = modelled(X + rng.normal(0, 0.3, X.shape), y, np.full(5, 0.09))
        z.append(own_z(model, [0])[0])
    assert abs(np.mean(z)) < 0.25 and 0.7 < np.std(z) < 1.1


def test_noise_that_grows_with_a_null_column():
    rng, z = np.random.default_rng(0), []
    for _ in range(150):
        X = rng.uniform(-1, 1, (1000, 2))
        z.append(own_z(modelled(X, X[:, 0] ** 2 * rng.choice([-1, 1], 1000), np.zeros(2)))[0])
    assert np.mean(np.square(z)) < 1.35  # the plain variance would give 15/7


def test_rare_carriers_and_rare_cases():
    rng, n = np.random.default_rng(0), 400
    X, cases = rng.normal(0, 0.01, (n, 3)), np.arange(n) < 20
    X[[0, 1, 50, 51], 0] = 1
    logits = np.full(n, special.logit(0.05))
    z = own_z(modelled(X, 1.0 * cases, np.zeros(3)).linearised(outcome_of(1.0 * cases), logits))
    assert stats.norm.sf(abs(z[0])) > stats.hypergeom.sf(1, n, 20, 4) / 3  # Fisher's exact test


@pytest.mark.parametrize("carriers, hazard_ratio, end", [(2, 100, 99), (3, 300, 0.1), (4, 30, 0.1)])
def test_a_few_carriers_whose_events_come_early(carriers, hazard_ratio, end):
    """Under the null their total time is gamma. The log-rank z would be over 7."""
    n = 3000
    X = np.c_[np.arange(n) < carriers, np.random.default_rng(0).standard_normal(n)]
    times = np.concatenate(
        [
            stats.expon.ppf((np.arange(count) + 0.5) / count) / hazard
            for count, hazard in ((carriers, hazard_ratio), (n - carriers, 1))
        ]
    )
    slope, outcome = (
        np.log(hazard_ratio),
        outcome_of(times.clip(max=end), event=1.0 * (times < end)),
    )
    model = modelled(X, -times, np.zeros(2)).linearised(outcome, slope * X[:, 0])
    coef = sparse.csr_array([[slope * X[:, 0].std() / model.sample.y_scale, 0]])
    parts = own_parts(model, single_columns(model))
    z = OwnTester(model, parts, coef).tests(parts).z[0]
    exact = stats.norm.isf(stats.gamma.cdf(times[:carriers].sum(), carriers))
    assert abs(z) == pytest.approx(exact, abs=0.25)


def test_a_binary_score_is_the_score_test_whatever_the_fits_own_estimate():
    rng, n, found = np.random.default_rng(0), 1000, []
    X = np.c_[rng.random(n) < 0.02, rng.standard_normal(n)]
    cases = rng.random(n) < special.expit(2 * X[:, 0])
    for slope in (0, 2, 8):
        model = modelled(X, 1.0 * cases, np.zeros(2)).linearised(
            outcome_of(1.0 * cases), slope * X[:, 0]
        )
        coef = np.array([[slope * X[:, 0].std() / model.sample.y_scale, 0]])
        parts = own_parts(model, single_columns(model))
        found.append(abs(OwnTester(model, parts, sparse.csr_array(coef)).tests(parts).z[0]))
    score = abs(np.corrcoef(X[:, 0], cases)[0, 1]) * n**0.5
    assert found == pytest.approx([score] * 3, rel=0.05)


def test_columns_that_vary_just_where_a_binary_response_is_in_doubt():
    rng, n = np.random.default_rng(0), 2000
    x = rng.standard_normal(n)
    cases, logits = rng.random(n) < special.expit(1.5 * x - 3), 1.5 * x - 3
    X = np.c_[x, rng.standard_normal((n, 200)) * (x[:, None] > 1.3)]
    z = own_z(
        modelled(X, 1.0 * cases, np.zeros(201)).linearised(outcome_of(1.0 * cases), logits), [0]
    )
    assert abs(z[0]) > 8 and np.mean(np.square(z[1:])) == pytest.approx(1, abs=0.3)


def test_few_rows_give_thicker_tails_than_students():
    rng = np.random.default_rng(0)
    x, noise = rng.choice([-1.0, 1], (2, 30))
    z = own_z(modelled(x[:, None], x + noise, np.zeros(1)))[0]
    line = stats.linregress(x, x + noise)
    thick = stats.t.sf(line.slope / line.stderr, 0.4 * 28)
    assert stats.norm.sf(abs(z)) == pytest.approx(thick, rel=0.1) and thick > line.pvalue


def test_a_total_whose_parts_have_estimated_errors():
    rng, n, z = np.random.default_rng(0), 20_000, []
    for _ in range(40):
        parts = rng.standard_normal((n, 4))
        X = np.c_[parts.sum(axis=1) / 2 + rng.standard_normal(n), parts]
        Z, y = X + rng.normal(0, 0.5, X.shape), parts.sum(axis=1) / 4 + rng.standard_normal(n)
        z.append(own_z(modelled(Z, y, 0.25 * rng.chisquare(30, 5) / 30, 30), [0])[0])
    assert np.mean(np.square(z)) < 1.5


def test_errors_that_cancel_in_a_total_cost_no_power():
    """As energy's error in a dietary recall is the sum of the nutrients'."""
    rng, n, mixing = np.random.default_rng(0), 4000, np.c_[[0.2, 1, 1], np.eye(3)]
    X = rng.standard_normal((n, 3)) @ mixing + [0.1, 0, 0, 0] * rng.standard_normal((n, 4))
    error = 0.5 * mixing.T @ mixing + np.diag([0.001, 0, 0, 0])
    Z = X + rng.multivariate_normal(np.zeros(4), error, n)
    y = 0.3 * X[:, 1] + rng.standard_normal(n)
    known, estimated = (own_z(modelled(Z, y, error, df), [1])[1] for df in (np.inf, n))
    assert known > 3 and estimated > 0.7 * known


@pytest.mark.parametrize("error_rho", [0, 0.6])
def test_an_error_estimated_from_few_repeats_among_many_subjects(error_rho):
    rng, n, p, z = np.random.default_rng(0), 6000, 12, []
    beta, nulls = np.tile([1.0, 0, -1, 0], 3) * (error_rho > 0), np.arange(1, p, 2)
    beta += (error_rho == 0) * np.tile([1.0, 0], 6)
    Sigma = linalg.toeplitz((0.0 if error_rho else 0.7) ** np.arange(p))
    error = 0.4 * linalg.toeplitz(error_rho ** np.arange(p))
    for _ in range(25):
        X, W = (rng.multivariate_normal(np.zeros(p), S, n + 30) for S in (Sigma, error))
        stated, freedom = estimate_error_cov(W[n:], np.zeros(30))
        model = modelled((X + W)[:n], X[:n] @ beta + rng.standard_normal(n), stated, freedom)
        z.extend(own_z(model, np.flatnonzero(beta))[nulls])
    assert np.mean(np.square(z)) < 1.3


def test_a_calibration_that_is_plainly_wrong():
    Z, y, variances, beta = noisy_data(0, n=5000, p=60, signals=15, error_sd=0.7, rho=0.6)
    model = modelled(Z, y, variances)
    model.columns = (
        model.sample.columns @ model.calibration.basis / model.calibration.scale[:, None]
    )
    assert np.mean(np.square(own_z(model, np.flatnonzero(beta))[beta == 0])) < 1.5


def test_what_is_uncertain_in_the_calibration_is_no_evidence():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 10))
    model = modelled(X, 0.5 * X[:, 0] + rng.standard_normal(200), np.zeros(10))
    assert (
        sample_posterior(model, outcome_of(model.sample.y), rng, Stopping(0.1, 500))[
            1
        ].probabilities[0]
        > 0.99
    )
    assert abs(own_z(model, [0])[0]) > 5
    model.calibration.uncertainty = lambda draws: np.outer(model.columns[0], model.columns[0])
    assert (
        sample_posterior(model, outcome_of(model.sample.y), rng, Stopping(0.1, 500))[
            1
        ].probabilities[0]
        < 0.6
    )
    assert abs(own_z(model, [0])[0]) < 1
