import numpy as np
import pytest
from helpers import noisy_data, reference
from sklearn.linear_model import Lasso, LassoCV, lasso_path

from simstudy import nearest_psd
from simstudy.stats import lasso
from simstudy.stats.crossval import cross_validate
from simstudy.stats.sample import Sample


@pytest.mark.parametrize(("column", "penalty"), [(0, 0.8), (1, 0.5), (2, 0.3)])
def test_reference_minimisers(column, penalty):
    gram, rho, y = reference("b_sigma_projected"), reference("b_rho"), reference("b_y")
    coef = lasso.solve(gram, rho, penalty, y.var())
    np.testing.assert_allclose(coef, reference("b_coef_exact")[:, column], atol=1e-7)


def test_an_unbounded_objective_is_never_a_result():
    values, vectors = np.linalg.eigh(reference("b_sigma_projected"))
    gram = (vectors * np.where(values < 2e-4, 0, values)) @ vectors.T
    rho, variance, unbounded_below = reference("b_rho"), reference("b_y").var(), 0.039
    with pytest.raises(lasso.DivergenceError):
        lasso.solve(gram, rho, 0.9 * unbounded_below, variance)
    penalties = lasso.penalty_grid(rho)
    reached = len(lasso.Path(gram, rho, penalties, variance).fits())
    assert unbounded_below < penalties[reached - 1] < 0.3


def test_scaled_fit_is_a_fixed_point_of_scikit_learns_lasso():
    Z, y, variances, _ = noisy_data(0)
    sample = Sample.standardise(Z, y, 0 * variances)
    coef, raised = lasso.scaled(sample, sample.observed_gram, 0.2)
    rival = Lasso(0.2 * sample.residual(coef).std(), tol=1e-12).fit(sample.columns.T, sample.y)
    assert not raised
    np.testing.assert_allclose(coef, rival.coef_, atol=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_cross_validation_agrees_with_scikit_learn(seed):
    Z, y, variances, _ = noisy_data(seed, n=30, p=15)
    sample = Sample.standardise(Z, y, 0 * variances)
    tuned = cross_validate(sample, sample.observed_gram, np.random.default_rng(0))
    tests = np.array_split(np.random.default_rng(0).permutation(30), 5)
    folds = [(np.setdiff1d(np.arange(30), test), test) for test in tests]
    rival = LassoCV(alphas=lasso.penalty_grid(sample.rho), cv=folds, tol=1e-10)
    rival.fit(sample.columns.T, sample.y)
    assert tuned.penalty == pytest.approx(rival.alpha_)
    np.testing.assert_allclose(tuned.coef, rival.coef_, atol=1e-4)


def test_corrected_cross_validation_undoes_the_attenuation():
    Z, y, variances, beta = noisy_data(0, n=3000, p=10, signals=2, error_sd=0.8)
    sample = Sample.standardise(Z, y, variances)
    tuned = cross_validate(sample, nearest_psd(sample.gram).matrix, np.random.default_rng(0))
    np.testing.assert_allclose(tuned.coef * sample.units, beta, atol=0.2)


def test_the_fit_on_a_working_set_meets_its_optimality_conditions():
    Z, y, variances, _ = noisy_data(2, n=100, p=300)
    sample = Sample.standardise(Z, y, variances)
    coef = lasso.scaled_uncorrected(sample, 0.15)
    assert not {"gram", "observed_gram"} & vars(sample).keys()
    slope, penalty = sample.rho - sample.observed_gram @ coef, 0.15 * sample.residual(coef).std()
    assert np.abs(slope).max() <= penalty * 1.001
    np.testing.assert_allclose(slope[coef != 0], penalty * np.sign(coef[coef != 0]), rtol=1e-3)


def test_a_path_taken_in_pieces_is_scikit_learns():
    Z, y, variances, _ = noisy_data(1, n=60, p=90)
    sample = Sample.standardise(Z, y, 0 * variances)
    penalties = lasso.penalty_grid(sample.rho, 30, 0.05)
    path = lasso.Path(sample.observed_gram, sample.rho, penalties, tolerance=1e-9)
    assert [len(path.fits(count)) for count in (1, 2, 11, 12)] == [1, 2, 11, 12]
    rival = lasso_path(sample.columns.T, sample.y, alphas=penalties, tol=1e-12, max_iter=10**5)[1]
    np.testing.assert_allclose(path.fits(), rival.T, atol=1e-6)


def test_the_fit_to_some_rows_is_scikit_learns_even_if_a_column_is_constant_there():
    Z, y, variances, _ = noisy_data(1, n=81, p=120)
    rows = np.arange(0, 81, 2)
    Z[rows, 0] = 1
    sample = Sample.standardise(Z, y, 0 * variances)
    rival = Lasso(0.08, tol=1e-12, max_iter=10**5).fit(sample.columns.T[rows], sample.y[rows])
    np.testing.assert_allclose(lasso.on_rows(sample, rows, 0.08), rival.coef_, atol=5e-4)
