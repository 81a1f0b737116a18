import numpy as np
import pytest
from helpers import handed, noisy_data
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import toeplitz

from simstudy.methods.debiased import DCoCoLasso, DLasso
from simstudy.methods.knockoff import Knockoff
from simstudy.methods.lassos import CoCoLassoSupport, shared_projection
from simstudy.methods.plus import DCoCoLassoPlus
from simstudy.methods.protocol import Viewer
from simstudy.methods.validation import validate
from simstudy.stats.thresholds import q_values


def fit(method, Z, y, error, seed=0, **truths):
    replicate = handed(Z, y, error, truths={k: lambda v=v: v for k, v in truths.items()})
    result = method.fit(
        replicate.seen_by(Viewer(needs=tuple(truths))), np.random.default_rng([seed, 1])
    )
    return validate(result, Z.shape[1])


@pytest.mark.parametrize("method", [DCoCoLassoPlus(), DCoCoLasso(), DLasso()])
@settings(max_examples=8)
@given(seed=st.integers(0, 10**6))
def test_invariance_to_scale_shift_and_order(method, seed):
    Z, y, variances, _ = noisy_data(seed, n=60, p=70)
    rng = np.random.default_rng(seed)
    scale, order = 10 ** rng.uniform(-4, 4, 70) * rng.choice([-1, 1], 70), rng.permutation(70)
    moved = ((Z + rng.normal(0, 50, 70)) * scale)[:, order]
    before = fit(method, Z, y, variances)
    after = fit(method, moved, 7 * y + 100, (variances * scale**2)[order])
    np.testing.assert_allclose(after.z, (before.z * np.sign(scale))[order], atol=2e-3)
    np.testing.assert_allclose(after.estimate * scale[order] / 7, before.estimate[order], atol=2e-3)
    assert np.array_equal(q_values(after.p_values) <= 0.1, q_values(before.p_values)[order] <= 0.1)


def test_dcocolasso_without_error_is_dlasso():
    Z, y, variances, _ = noisy_data(0, n=50, p=80)
    naive = fit(DLasso(), Z, y, variances)
    np.testing.assert_allclose(fit(DCoCoLasso(), Z, y, 0 * variances).z, naive.z, atol=1e-5)


def test_a_diagonal_matrix_equals_its_variances():
    Z, y, variances, _ = noisy_data(0)
    vector, matrix = (fit(DCoCoLassoPlus(), Z, y, e) for e in (variances, np.diag(variances)))
    np.testing.assert_allclose(vector.z, matrix.z, atol=1e-6)
    np.testing.assert_allclose(vector.std_error, matrix.std_error, atol=1e-8)


def test_correcting_for_the_error_restores_the_fdr_that_ignoring_it_loses():
    Sigma = toeplitz(0.5 ** np.arange(60))
    methods = {
        "naive": [DLasso(), Knockoff()],
        "corrected": [DCoCoLasso(), DCoCoLassoPlus(), Knockoff(calibrated=True)],
    }
    for kind, group in methods.items():
        for method in group:
            fdp, power = [], []
            for seed in range(50):
                Z, y, variances, beta = noisy_data(seed, 1500, 60, signals=12, error_sd=0.75)
                result = fit(method, Z, y, variances, seed, Sigma=Sigma)
                levels = result.q_values if result.p_values is None else q_values(result.p_values)
                found = beta[levels <= 0.1] != 0
                fdp.append((~found).sum() / max(len(found), 1))
                power.append(found.sum() / 12)
            holds = np.mean(fdp) <= 0.1 + 2 * np.std(fdp) / np.sqrt(50)
            assert holds == (kind == "corrected"), method
            assert np.mean(power) > 0.9


def test_plus_intervals_cover():
    covered = []
    for seed in range(100):
        Z, y, variances, beta = noisy_data(seed, 200, 60, signals=6, error_sd=0.5)
        result = fit(DCoCoLassoPlus(), Z, y, variances)
        covered.append((np.abs(result.estimate - beta) <= 1.96 * result.std_error)[beta != 0])
    assert 0.92 <= np.mean(covered) <= 0.985


def test_plus_does_not_credit_nulls_with_the_faint_signals_beside_them():
    root = np.linalg.cholesky(toeplitz(0.7 ** np.arange(40)))
    between = []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((150, 40)) @ root.T
        y = 0.3 * X[:, 0:24:2].sum(axis=1) + rng.standard_normal(150)
        Z = X + 0.7 * rng.standard_normal(X.shape)
        between.append(fit(DCoCoLassoPlus(), Z, y, np.full(40, 0.49)).z[1:23:2])
    assert abs(np.mean(between)) < 0.15
    assert np.mean(np.abs(between) > 1.96) < 0.065


def test_plus_never_has_an_interval_that_contradicts_its_z():
    for seed in range(10):
        result = fit(DCoCoLassoPlus(), *noisy_data(seed, 80, 60, 8, error_sd=0.5, rho=0.8)[:3])
        assert not (
            (result.z > 0) & (result.ci_high < 0) | (result.z < 0) & (result.ci_low > 0)
        ).any()
        assert np.isfinite(result.estimate).mean() > 0.3


def awkward(case, seed):
    sizes = {"one column": (50, 1, 1), "few rows": (30, 200, 3), "noisy few rows": (30, 60, 3)}
    error_sd = 2.0 if "noisy" in case else 0.0 if case == "exact fit" else 0.4
    Z, y, variances, beta = noisy_data(seed, *sizes.get(case, (100, 40, 4)), error_sd=error_sd)
    if case == "near duplicates":
        Z[:, 1::2] = Z[:, ::2] + 1e-6 * np.random.default_rng(seed).standard_normal((100, 20))
    return Z, Z @ beta if case == "exact fit" else y, variances


@pytest.mark.parametrize("method", [DCoCoLassoPlus(), DCoCoLasso()])
@pytest.mark.parametrize(
    "case", ["near duplicates", "noisy", "noisy few rows", "one column", "few rows", "exact fit"]
)
def test_awkward_data_gives_finite_results(method, case):
    for seed in range(6):
        result = fit(
            method, *awkward(case, seed)
        )  # validate() refuses infinity, and NaN but in estimates
        assert np.abs(result.coef).max() < 50
        if isinstance(method, DCoCoLassoPlus):
            assert not (np.abs(result.estimate) > 50 + 2 * result.std_error).any()


def test_the_projection_is_computed_once_and_charged_to_each_user():
    replicate = handed(*noisy_data(0, n=40, p=50)[:3])
    first, second = replicate.seen_by(Viewer()), replicate.seen_by(Viewer())
    DCoCoLasso().fit(first, np.random.default_rng(0))
    projection, seconds = replicate._work[shared_projection]
    CoCoLassoSupport().fit(second, np.random.default_rng(0))
    assert replicate._work[shared_projection][0] is projection
    assert (first.borrowed_seconds, second.borrowed_seconds) == (0, seconds)


def test_the_truth_is_closed_unless_declared():
    with pytest.raises(PermissionError, match="declare needs"):
        _ = handed(*noisy_data(0)[:3], truths={"beta": lambda: 1}).beta
