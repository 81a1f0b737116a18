import numpy as np
import pandas as pd
from helpers import REFERENCE, handed, noisy_data
from scipy import special
from sklearn.linear_model import LogisticRegression

from simstudy.model.covariance import Diagonal
from simstudy.model.errors import Additive, Multiplicative
from simstudy.model.outcomes import outcome_of
from simstudy.stats import surrogates
from simstudy.stats.debias import Directions, debias
from simstudy.stats.likelihood_lasso import likelihood_path


def on_the_users_scale(sample):
    scale = sample.column_scale
    return sample.gram * np.outer(scale, scale), sample.rho * scale * sample.y_scale


def test_the_pairwise_surrogates_match_bdcocolasso():
    data = pd.read_csv(REFERENCE / "f_data_missing.csv")
    Z, y = data.filter(regex=r"^x\d"), data.y
    sample = surrogates.pairwise(
        (Z / Z.std()).to_numpy(), (y / y.std()).to_numpy(), Diagonal(np.zeros(40)), None, None
    )
    for ours, name in zip(on_the_users_scale(sample), ("matrix", "vector"), strict=True):
        theirs = pd.read_csv(REFERENCE / f"f_surrogate_{name}.csv").select_dtypes("number")
        np.testing.assert_allclose(ours, theirs.to_numpy().squeeze(), atol=1e-7)


def test_the_multiplicative_surrogates_are_datta_and_zous():
    Z, y, *_ = noisy_data(0, n=2000, p=4)
    Z, y, logs = Z - Z.mean(axis=0), y - y.mean(), np.array([0.1, 0.3, 0.5, 0])
    gram, rho = on_the_users_scale(handed(Z, y, Multiplicative(Diagonal(logs))).sample)
    products = np.exp(np.add.outer(logs, logs) / 2 + np.diag(logs))  # E[mm']
    np.testing.assert_allclose(gram, Z.T @ Z / 2000 / products, rtol=1e-3)
    np.testing.assert_allclose(rho, Z.T @ y / 2000 / np.exp(logs / 2))


def test_standard_errors_allow_for_an_error_that_differs_by_value():
    rng, beta, z = np.random.default_rng(0), np.array([2.0, 0]), []
    for _ in range(400):
        X, variances = rng.standard_normal((400, 2)), 6.0 * (rng.random((400, 2)) < 0.2)
        Z = X + np.sqrt(variances) * rng.choice([-1, 1], X.shape)  # so W² is known exactly
        y = X @ beta + 0.1 * rng.standard_normal(400)
        sample = handed(Z, y, Additive.by_value(variances)).sample
        result = debias(sample, beta / sample.units, Directions.from_precision(sample, np.eye(2)))
        z.append((result.estimate - beta / sample.units) / result.std_error)
    np.testing.assert_allclose(np.std(z, axis=0), 1, atol=0.08)


def test_weighting_rows_weights_their_errors():
    Z, y, *_ = noisy_data(0, n=4000, p=4)
    weights, variances = np.tile([1, 0.1], 2000), np.tile([[0.1], [1.0]], (2000, 4))
    sample = handed(Z, y, Additive.by_value(variances)).sample
    even = sample.weighted(weights)
    np.testing.assert_allclose(even.error.variances * even.column_scale**2, 0.055, rtol=0.01)


def test_the_logistic_lasso_matches_scikit_learn():
    Z, y, *_ = noisy_data(0, n=150, p=20)
    cases = (np.random.default_rng(0).random(150) < special.expit(y - 1)).astype(float)
    penalties = np.array([0.1, 0.05, 0.02])
    for penalty, (intercept, coef) in zip(
        penalties,
        likelihood_path(Z.T, outcome_of(cases), np.ones((150, 1)), penalties),
        strict=True,
    ):
        options = {"penalty": "l1"} if LogisticRegression().penalty == "l2" else {"l1_ratio": 1}
        theirs = LogisticRegression(
            C=1 / 150 / penalty, solver="saga", tol=1e-9, max_iter=10**5, random_state=0, **options
        )
        theirs.fit(Z, cases)
        np.testing.assert_allclose(
            [*intercept, *coef], [*theirs.intercept_, *theirs.coef_[0]], atol=1e-4
        )
