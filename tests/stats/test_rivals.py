"""The rivals' estimators, against other programs' outputs and independent solvers."""

import numpy as np
import pytest
from helpers import REFERENCE, noisy_data
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize
from sklearn.linear_model import Lasso, LinearRegression

from simstudy.model.outcomes import outcome_of
from simstudy.stats.likelihood_lasso import cross_validate_likelihood
from simstudy.stats.rivals import constrained, glmnet, mirrors, ranking, stability, uncertainty
from simstudy.stats.rivals.subsamples import rows_of
from simstudy.stats.sample import Sample


def table(name):
    return np.loadtxt(REFERENCE / f"{name}.csv", delimiter=",", skiprows=1)


Y, Z = table("g_data")[:, 0], table("g_data")[:, 1:]
CENTRED = Z - Z.mean(axis=0)


def test_the_constrained_lasso_equals_hdme():
    gram, rho = CENTRED.T @ CENTRED / 100 - 0.25 * np.eye(40), CENTRED.T @ Y / 100
    coefs, converged = zip(*constrained.path(gram, rho, np.arange(1.0, 7), 1e-9), strict=True)
    assert all(converged)
    np.testing.assert_allclose(np.transpose(coefs), table("g_corrected_lasso"), atol=1e-6)


@given(seed=st.integers(0, 10**6), n=st.sampled_from([15, 200]), error_sd=st.floats(0, 2))
def test_the_constrained_lasso_ends_where_no_feasible_direction_descends(seed, n, error_sd):
    sample = Sample.standardise(*noisy_data(seed, n, 25, error_sd=error_sd)[:3])
    radii = np.linspace(0, 5, 8)  # with many rows and little error, the last do not bind
    for radius, (coef, converged) in zip(
        radii, constrained.path(sample.gram, sample.rho, radii), strict=True
    ):
        slope = sample.rho - sample.gram @ coef
        assert converged and np.abs(coef).sum() <= radius + 1e-9
        assert radius * np.abs(slope).max() - slope @ coef <= radius * constrained.TOLERANCE


@pytest.mark.parametrize("as_matrix", [False, True])
def test_the_corrected_loss_is_that_of_the_true_covariates(as_matrix):
    Z, y, variances, beta = noisy_data(0, 40_000, 5, 2, error_sd=0.8)
    sample = Sample.standardise(Z, y, np.diag(variances) if as_matrix else variances)
    loss = constrained.corrected_loss(sample, (beta / sample.units)[None])
    assert loss * sample.y_scale**2 / sample.n == pytest.approx(1, abs=0.05)


def test_a_subsample_has_the_error_of_its_own_rows():
    variances = np.outer(np.repeat([0.1, 0.5], 50), np.ones(40))
    sample = Sample.standardise(Z, Y, variances.mean(axis=0), variances=variances)
    error = rows_of(sample, np.arange(50)).error.variances * sample.column_scale**2
    np.testing.assert_allclose(error, 0.1 * 49 / 50)


@pytest.mark.parametrize("trained_on", [None, np.arange(4, 10)])
def test_centring_changes_the_error_of_a_subsample_as_stated(trained_on):
    noise = np.random.default_rng(0).standard_normal((10, 20_000))
    sample = Sample.standardise(noise, Y[:10], np.ones(20_000))
    part, variances = rows_of(sample, np.arange(4), trained_on), sample.column_scale**2
    assert part.error.variances @ variances == pytest.approx(
        np.mean(part.columns**2, 1) @ variances, rel=0.02
    )


def test_the_mu_selector_equals_hdme():
    sd = Z.std(axis=0, ddof=1)
    W = CENTRED / sd
    path = uncertainty.dantzig_path(W.T @ W / 100, W.T @ Y / 100, 0.2)
    for delta, theirs in zip((0, 0.02, 0.05, 0.1), table("g_mu_selector").T, strict=True):
        # hdme counts its intercept in the norm that δ multiplies.
        ours = path.selector(0.2 + delta * abs(theirs[0]), delta)
        np.testing.assert_allclose(ours / sd, theirs[1:], atol=1e-6)


@given(
    seed=st.integers(0, 10**6),
    delta=st.sampled_from([0, 0.01, 0.2]),
    kind=st.sampled_from(["plain", "duplicated", "binary"]),
)
def test_the_mu_selector_solves_its_linear_programme(seed, delta, kind):
    Z, y, variances, _ = noisy_data(seed, 20, 30)
    if kind == "duplicated":
        Z[:, 1::2] = -Z[:, ::2]
    if kind == "binary":
        Z, y = (np.quantile(Z, 0.85, axis=0) < Z) * 1.0, y.round()
    sample = Sample.standardise(Z, y, variances)
    G, rho, penalty = sample.observed_gram, sample.rho, 0.01
    path = uncertainty.dantzig_path(G, rho, penalty)
    coef = path.selector(penalty, delta)
    best = optimize.linprog(
        np.ones(60), np.block([[G, -G], [-G, G]]) - delta, penalty + np.append(rho, -rho)
    )
    assert path.converged and np.abs(coef).sum() == pytest.approx(best.fun, abs=1e-6)
    assert np.abs(rho - G @ coef).max() <= penalty + delta * np.abs(coef).sum() + 1e-8


def test_the_elbow_is_where_the_fall_slows():
    assert uncertainty.elbow(np.array([40, 22, 9, 8, 7, 6, 5])) == 2


@pytest.mark.parametrize(("n", "noise", "column"), [(30, 0.1, 0), (100, 0.003, 1)])
def test_the_path_ends_where_glmnet_ends_it(n, noise, column):
    sample = Sample.standardise(Z[:n], Z[:n, 0] - Z[:n, 4] + noise * Y[:n], np.zeros(40))
    end = glmnet.path_end(sample, 0.0) * sample.units
    np.testing.assert_allclose(end, table("h_glmnet_ends")[:, column], atol=5e-4)
    assert glmnet.path_end(sample, 0.2) is None


def test_the_stability_bound_equals_that_of_stabs():
    for rows in np.split(table("h_stability_bounds"), 4):
        ours = stability.false_selection_bounds(rows[0, 1], 50)[rows[:, 0].astype(int)]
        # stabs's search for the worst law stops a little short of it.
        assert (ours > 0.9999 * rows[:, 2]).all() and (ours < 1.03 * rows[:, 2]).all()


def test_stability_levels_are_the_bound_over_the_selections():
    counts = np.array([90, 90, 60, 50] + [10] * 21 + [0] * 75)  # a share of 0.05
    bounds = {count: 100 * bound for count, _, bound in table("h_stability_bounds")[4:8]}
    expected = [bounds[90] / 2] * 2 + [bounds[60] / 3] + [1] * 97
    np.testing.assert_allclose(stability.stability_q_values(counts, 50), expected, rtol=0.02)
    for extreme in (0, 100):
        assert (stability.stability_q_values(np.full(9, extreme), 50) == 1).all()


def test_mirror_statistics_equal_those_from_scikit_learn():
    sample = Sample.standardise(Z, Y, np.zeros(40))
    X, y = sample.columns.T, sample.y
    first, second = np.split(np.random.default_rng(3).permutation(100), 2)
    one = Lasso(0.08, tol=1e-12).fit(X[first], y[first]).coef_
    two = np.zeros(40)
    two[one != 0] = LinearRegression().fit(X[second][:, one != 0], y[second]).coef_
    expected = np.sign(one * two) * (np.abs(one) + np.abs(two))
    ours = mirrors.mirror_statistics(sample, 0.08, np.random.default_rng(3))
    assert (expected < 0).any()
    np.testing.assert_allclose(ours, expected, atol=1e-4)


def test_disattenuation_undoes_the_bias_of_least_squares():
    Sigma, error, beta = np.array([[1, 0.5], [0.5, 1]]), np.diag([0.3, 0.1]), np.array([2.0, 0])
    biased = np.linalg.solve(Sigma + error, Sigma @ beta)
    np.testing.assert_allclose(mirrors.disattenuated(biased, Sigma + error, error), beta, atol=1e-9)


def test_many_splits_drop_the_rarest_selections_up_to_a_share_of_alpha():
    # With no offset each split selects its positive columns: the rates are 11, 11, 3, 11 in 36.
    splits = np.array([[3.0, 2, 0, 4], [3, 2, 1, 4], [3, 2, 0, 4]])
    assert mirrors.select(splits, 0.08, 0).tolist() == [True] * 4
    assert mirrors.select(splits, 0.1, 0).tolist() == [True, True, False, True]
    assert mirrors.select(splits, 0.4, 0).tolist() == [True, False, False, True]
    assert not mirrors.select(splits, 0.1, 1).any()
    assert mirrors.select(splits[1:2], 0.4, 0).all()


@given(st.lists(st.tuples(st.integers(-3, 3), st.integers(-99, 99)), min_size=1, unique=True))
def test_untying_orders_by_the_score_and_then_by_the_finer_one(pairs):
    order = np.argsort(ranking.untied(*np.array(pairs, float).T / 7))
    assert [pairs[i] for i in order] == sorted(pairs)


def test_logistic_slopes_equal_the_penalty_on_the_support():
    cases = outcome_of(1.0 * (Y > 0.5))
    sample = Sample.standardise(Z, cases.y, np.zeros(40))
    tuned = cross_validate_likelihood(sample, cases, np.random.default_rng(0))
    slopes = sample.y_scale * ranking.blind_slopes(sample, cases, tuned.coef / sample.y_scale)
    on = tuned.coef != 0
    np.testing.assert_allclose(slopes[on], tuned.penalty * np.sign(tuned.coef[on]), rtol=0.01)
