"""Our two methods end to end, on data that once broke the default."""

import numpy as np
import pytest
from helpers import handed, noisy_data
from scipy import linalg, stats

from simstudy.methods.bayes import BayesCalibrated
from simstudy.methods.plus import DCoCoLassoPlus
from simstudy.methods.validation import validate


def fit(Z, y, error, method=None, seed=0):
    data, rng = handed(Z, y, error), np.random.default_rng(seed)
    return validate((method or BayesCalibrated()).fit(data, rng), Z.shape[1])


def test_units_shifts_and_order_change_nothing():
    Z, y, variances, _ = noisy_data(0, n=60, p=70)
    rng = np.random.default_rng(0)
    scale, order = 10 ** rng.uniform(-4, 4, 70) * rng.choice([-1, 1], 70), rng.permutation(70)
    moved = ((Z + rng.normal(0, 50, 70)) * scale)[:, order]
    before, after = fit(Z, y, variances), fit(moved, 7 * y + 100, (variances * scale**2)[order])
    np.testing.assert_allclose(after.probabilities, before.probabilities[order], atol=1e-5)
    limits = np.sort(np.array(after.interval) * scale[order] / 7, axis=0)
    np.testing.assert_allclose(limits, np.array(before.interval)[:, order], atol=1e-5)


def test_it_finds_correlated_signals_holds_its_fdr_and_covers():
    fdp, power, covered = [], [], []
    for seed in range(40):
        Z, y, variances, beta = noisy_data(seed, 400, 40, signals=6, error_sd=0.7, rho=0.7)
        result = fit(Z, y, variances)
        found = result.levels() <= 0.1
        fdp.append(np.mean(beta[found] == 0))
        power.append(found[beta != 0].mean())
        covered.extend(((result.ci_low <= beta) & (beta <= result.ci_high))[found & (beta != 0)])
    assert np.mean(fdp) < 0.1 and np.mean(power) > 0.85 and np.mean(covered) > 0.9


def test_nulls_between_faint_signals_are_not_taken_for_them():
    rng, beta, fdp = np.random.default_rng(0), np.pad([0.5, 0] * 10, (0, 20)), []
    root = linalg.cholesky(linalg.toeplitz(0.9 ** np.arange(40)))
    for _ in range(60):
        X = rng.standard_normal((200, 40)) @ root
        Z, y = X + rng.normal(0, 0.3, X.shape), X @ beta + rng.standard_normal(200)
        found = fit(Z, y, np.full(40, 0.09)).levels() <= 0.2
        fdp.append((beta[found] == 0).sum() / max(found.sum(), 1))
    assert 0 < np.mean(fdp) <= 0.2 + 2 * stats.sem(fdp)


def without_signal(case, rng):
    if case == "rare":
        X, y = rng.binomial(2, 0.02, (300, 30)), rng.exponential(size=300) * (rng.random(300) < 0.2)
        return X + rng.normal(0, 0.02, X.shape), y, np.full(30, 0.02**2)
    scales = rng.lognormal(0, 1, 100) if case == "row scale" else np.r_[10, np.ones(99)]
    X, y = rng.standard_normal((100, 30)) * scales[:, None], rng.standard_normal(100) * scales
    return X + rng.normal(0, 0.3, X.shape), y, np.full(30, 0.09)


@pytest.mark.parametrize("method", [BayesCalibrated(), DCoCoLassoPlus()], ids=["bayes", "plus"])
@pytest.mark.parametrize("case", ["rare", "row scale", "outlier"])
def test_uneven_data_without_signal_seldom_give_a_discovery(method, case):
    rng = np.random.default_rng(0)
    errors = sum(fit(*without_signal(case, rng), method).levels().min() <= 0.1 for _ in range(60))
    assert stats.binomtest(errors, 60, 0.1, "greater").pvalue > 0.025


def test_an_improbable_column_keeps_the_interval_that_the_data_allow():
    Z, y, variances, beta = noisy_data(0, n=400, error_sd=0, rho=0)
    result = fit(Z, y, variances)
    np.testing.assert_allclose((result.ci_high - result.ci_low)[beta == 0], 4 / 20, rtol=0.25)


@pytest.mark.parametrize(
    ("data", "method", "note"),
    [
        (
            noisy_data(0, n=40, signals=15, rho=0.8),
            BayesCalibrated(1e-4, 500),
            "before it converged",
        ),
        (noisy_data(0, n=20, signals=25, error_sd=0, rho=0), None, "more signals than half"),
        ((*noisy_data(0, error_sd=0)[:2], np.full(30, 0.8)), None, "less error was assumed"),
    ],
    ids=["short", "dense", "overstated"],
)
def test_a_doubtful_fit_says_so(data, method, note):
    assert note in " ".join(fit(*data[:3], method).notes)


@pytest.mark.parametrize(("n", "p", "noise_sd"), [(50, 1, 1), (10, 200, 1), (60, 20, 0)])
def test_extreme_sizes_and_an_exact_fit(n, p, noise_sd):
    Z, y, variances, beta = noisy_data(0, n, p, signals=1, error_sd=0.3 * noise_sd)
    result = fit(Z, y if noise_sd else Z @ beta, variances)
    assert (beta[result.levels() <= 0.1] != 0).all()
    assert result.coef == pytest.approx(beta, abs=1 if noise_sd else 1e-3)
    assert np.mean((result.ci_low > beta + 1e-3) | (result.ci_high < beta - 1e-3)) <= 0.05


def test_very_many_columns_do_not_trap_a_chain_in_an_exact_fit():
    sizes = []
    for seed in range(6):
        Z, y, variances, beta = noisy_data(seed, n=100, p=3000, signals=2, error_sd=0.3)
        probabilities = fit(Z, y, variances, BayesCalibrated(most_sweeps=500)).probabilities
        assert (probabilities[beta != 0] > 0.9).all()
        sizes.append(probabilities.sum())
    assert np.mean(sizes) < 5
