"""Simulation on the user's own data, and the marginal associations."""

import numpy as np
import pandas as pd
import pytest
from helpers import noisy_data, posed
from scipy import stats
from scipy.linalg import toeplitz
from sklearn.linear_model import LogisticRegression

from simstudy import analyse
from simstudy.analysis.marginal import marginal_associations
from simstudy.analysis.rehearsal import Rehearsal, Variation


def table(Z, y):
    return pd.DataFrame(Z).add_prefix("x").assign(y=y)


def test_a_rehearsal_has_the_users_design_error_holes_and_effects():
    Z, y, *_ = noisy_data(0, n=20_000, p=6, error_sd=1, rho=0.8)
    rng, nothing = np.random.default_rng([0, 1]), np.zeros(6, bool)
    rehearsal, Sigma = Rehearsal(posed(Z, y, error_sd=1), nothing), toeplitz(0.8 ** np.arange(6))
    for repeats in (1, 2):
        drawn = rehearsal.draw(Variation("", subjects=2, repeats=repeats), rng).data
        assert len(drawn.y) == 40_000
        np.testing.assert_allclose(2 * np.cov(drawn.Z.T), Sigma + np.eye(6) / repeats, atol=0.06)
        np.testing.assert_allclose(2 * np.diag(drawn.error_cov), 1 / repeats, atol=0.03)
    holed = np.where(Z < -2, np.nan, Z)[:500]
    problem = posed(holed, y[:500] > 2, error_sd=1, missing="censored")
    drawn = Rehearsal(problem, nothing).draw(Variation(""), rng).data
    assert (drawn.observed.missing.sum(axis=0) == np.isnan(holed).sum(axis=0)).all()
    assert drawn.y.mean() == pytest.approx(np.mean(y[:500] > 2), abs=0.05)


def test_power_is_that_of_a_z_test_where_that_is_the_method():
    rng = np.random.default_rng(0)
    data = table(rng.standard_normal((400, 1)), 3 * rng.standard_normal(400))
    check = analyse(
        data, "y", error_sd=0, method="dlasso", alpha=0.01, check=120, progress=False
    ).check
    for study, n in (("As it is", 400), ("Twice the subjects", 800)):
        rows = check.power[check.power.study == study]
        exact = stats.norm.cdf(rows.effect / data.y.std() * np.sqrt(n) - stats.norm.isf(0.005))
        assert (abs(rows.power - exact) < 3 * np.sqrt(exact * (1 - exact) / 20) + 0.01).all()


def test_the_check_catches_a_method_that_ignores_the_error():
    data = table(*noisy_data(0, n=600, p=12, error_sd=0.8, rho=0.8)[:2])
    blind, right = (
        analyse(data, "y", error_sd=0.8, method=method, check=60, progress=False)
        for method in ("dlasso", "bayes_calibrated")
    )
    assert "above its target of 0.1" in blind.warnings[1] and not right.warnings
    assert (
        "missed its target of 0.1 in 'As it is' and 'Twice the subjects'"
        in blind.check.findings()[0]
    )
    power = right.check.power.groupby("study").power.mean()
    assert power["As it is"] < min(power["Twice the subjects"], power["Half the error variance"])


def test_marginal_associations_are_those_of_one_regression_for_each_column():
    Z, y, *_ = noisy_data(0, p=4)
    Z[:20, 1], age = np.nan, np.random.default_rng(1).standard_normal(120)
    linear = marginal_associations(posed(Z, y, error_sd=0.4))
    logistic = marginal_associations(posed(Z, y > 0, error_sd=0.4, covariates=age))
    for j, rows in enumerate(~np.isnan(Z.T)):
        line = stats.linregress(Z[rows, j], y[rows])
        assert [linear.estimate[j], linear.p_value[j]] == pytest.approx([line.slope, line.pvalue])
        terms = np.column_stack([Z[:, j], age])[rows]
        model = LogisticRegression(C=1e12, tol=1e-10).fit(terms, y[rows] > 0)
        assert logistic.estimate[j] == pytest.approx(model.coef_[0, 0], rel=1e-4)
