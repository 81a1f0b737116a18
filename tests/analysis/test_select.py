import numpy as np
import pandas as pd
import pytest
from helpers import noisy_data
from matplotlib import pyplot as plt
from sklearn.linear_model import Lasso, LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from simstudy import CoCoLasso, FDPSelector, select, sensitivity

ARRAY, RESPONSE, _, BETA = noisy_data(0, n=300, p=12)
Z, Y = pd.DataFrame(ARRAY, columns=list("abcdefghijkl")), pd.Series(RESPONSE)
SD = pd.Series(np.linspace(0.3, 0.5, 12), Z.columns)
COV = pd.DataFrame(np.diag(SD**2), Z.columns, Z.columns)


@pytest.mark.parametrize(
    "error",
    [
        {"error_sd": SD[::-1]},
        {"error_sd": dict(SD[::-1]) | {"unused": 9}},
        {"error_cov": SD.to_numpy() ** 2},
        {"error_cov": COV.iloc[::-1, np.roll(range(12), 3)]},
        {"reliability": (1 - SD**2 / Z.var())[::-1]},
    ],
)
def test_every_way_of_stating_the_error_agrees_and_aligns_by_name(error):
    expected = select(ARRAY, RESPONSE, error_sd=SD.to_numpy())
    result = select(Z, Y[::-1], **error)
    assert result.table.variable.tolist() == list(Z.columns)
    assert set(np.flatnonzero(BETA)) <= set(result.selected)
    pd.testing.assert_frame_equal(result.table.iloc[:, 1:], expected.table.iloc[:, 1:])


def test_without_error_and_with_many_rows_it_is_least_squares():
    X, y, *_ = noisy_data(1, n=20_000, p=3, signals=3, error_sd=0)
    table = select(X, y, error_sd=0).table
    errors = np.sqrt(np.diag(np.linalg.inv(X.T @ X)))
    np.testing.assert_allclose(table.estimate, LinearRegression().fit(X, y).coef_, rtol=1e-7)
    np.testing.assert_allclose(table.ci_high - table.estimate, 1.96 * errors, rtol=0.03)


def test_many_repeats_approach_the_known_error_and_few_widen_the_intervals():
    rng, known = np.random.default_rng(1), select(Z, Y, error_sd=0.4).table
    subjects = np.repeat(np.arange(5000), 2)
    repeats = rng.normal(0, 3, (5000, 12))[subjects] + rng.normal(0, 0.4, (10_000, 12))
    named = pd.DataFrame(repeats, columns=Z.columns).iloc[:, ::-1]
    many = select(Z, Y, repeats=named, repeat_ids=subjects).table
    np.testing.assert_allclose(many.estimate, known.estimate, atol=0.03)
    few = select(Z, Y, repeats=rng.normal(7, 0.4, (8, 12))).table
    widths = [(t.ci_high - t.ci_low)[BETA != 0].mean() for t in (known, few)]
    assert widths[1] > 1.1 * widths[0]


def test_covariates_remove_confounding_exactly():
    age = np.random.default_rng(1).standard_normal(300)
    confounded = (
        Z.assign(**{name: Z[name] + 2 * age for name in Z.columns[BETA == 0][:1]}),
        Y + 3 * age,
    )
    adjusted = select(*confounded, error_sd=0.4, covariates=age)
    pd.testing.assert_frame_equal(adjusted.table, select(Z, Y, error_sd=0.4, covariates=age).table)
    assert np.flatnonzero(BETA == 0)[0] in select(*confounded, error_sd=0.4).selected


def test_covariates_align_with_the_response_when_z_has_no_labels():
    age = pd.Series(np.random.default_rng(1).standard_normal(300))
    tables = [select(ARRAY, Y + age, error_sd=0.4, covariates=c).table for c in (age, age[::-1])]
    pd.testing.assert_frame_equal(*tables)


def test_many_covariates_leave_the_null_calibrated():
    rng = np.random.default_rng(0)
    draws = [rng.standard_normal((100, 91)) for _ in range(30)]
    z = [select(d[:, :40], d[:, 40], error_sd=0.3, covariates=d[:, 41:]).table.z for d in draws]
    assert 0.85 < np.std(z) < 1.08


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"error_sd": None}, "exactly one of"),
        ({"reliability": 0.9}, "got error_sd and reliability"),
        ({"Z": Z.assign(c=Z.c.mask(Z.index == 7))}, "column 'c' of Z has a missing value in row 7"),
        ({"Z": Z.assign(c="high")}, "column 'c' of Z has a non-numeric value, 'high'"),
        ({"Z": Z.assign(c=pd.Categorical([1, 2, 3] * 100))}, "'c' of Z is category"),
        ({"Z": Z.assign(c=0.1)}, "constant column.*'c'"),
        ({"Z": Z.assign(c=5 - 2 * Z.a)}, "duplicate columns in Z: 'a', 'c'"),
        ({"Z": Z.assign(c=Y)}, "'c' of Z duplicates the response"),
        ({"Z": Z.rename(columns={"c": "a"})}, "duplicate column names: 'a'"),
        ({"Z": Z[:5], "y": Y[:5]}, "too few rows"),
        ({"Z": np.broadcast_to(0.0, (10**4, 10**4))}, "the limits are"),
        ({"y": Y[1:]}, "300 rows and y has 299"),
        ({"y": Y.set_axis(Y.index + 1)}, "row labels"),
        ({"y": Y.mask(Y.index == 3, np.inf)}, "y has a non-numeric value"),
        ({"y": Y > 0}, "only two values"),
        ({"error_sd": -1}, "negative"),
        ({"error_sd": SD[1:]}, "lacks column.*'a'"),
        ({"Z": ARRAY, "error_sd": SD}, "matched by name"),
        ({"error_sd": [0.1, 0.2]}, "one number or 12"),
        ({"error_sd": SD.mask(SD.index == "d", 2)}, "at least the observed variance.*'d'"),
        ({"error_sd": None, "error_cov": COV + np.eye(12, k=1) / 99}, "not symmetric"),
        ({"error_sd": None, "error_cov": COV + 0.2 - 0.2 * np.eye(12)}, "indefinite"),
        ({"error_sd": None, "reliability": 80}, "reliability must be"),
        ({"error_sd": None, "repeats": Z[:1]}, "degrees of freedom"),
        ({"covariates": Z[["a"]]}, "'a' of Z only repeat the covariates"),
        ({"alpha": 5}, "alpha must be"),
        ({"method": "lasso"}, "method must be"),
    ],
)
def test_bad_input_names_its_cause(changes, message):
    with pytest.raises(ValueError, match=message):
        select(**{"Z": Z, "y": Y, "error_sd": 0.4} | changes)


def test_an_implausible_error_is_flagged_and_a_true_one_is_not():
    X, y, *_ = noisy_data(0, n=300, p=12, error_sd=0.1, rho=0.95)
    result = select(X, y, error_sd=0.8)
    assert "implausible" in str(result)
    assert np.isfinite(result.table.iloc[:, 1:].to_numpy(float)).all()
    assert not select(X, y, error_sd=0.1).notes


def test_sensitivity_runs_from_the_naive_analysis_to_beyond_the_stated_one():
    result = sensitivity(Z, Y, error_sd=0.4, scales=[0, 1, 100])
    for scale, rows in result.table.groupby("scale"):
        np.testing.assert_allclose(rows.z, select(Z, Y, error_cov=0.16 * scale).table.z)
    assert list(result.q_values.columns) == [0, 1]
    assert "Skipped scale(s) 100" in str(result)


def test_names_stay_text_in_a_notebook_and_a_figure():
    named = Z.add_prefix(r"<b>$\x$")
    for result in (select(named, Y, error_sd=0.4), sensitivity(named, Y, error_sd=0.4)):
        assert "&lt;b&gt;" in result._repr_html_() and "<b>" not in result._repr_html_()
        figure = result.plot()
        figure.canvas.draw()
        plt.close(figure)


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks([CoCoLasso(error_sd=0.05), FDPSelector(reliability=0.9)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_cocolasso_without_error_is_the_lasso():
    X, y = StandardScaler().fit_transform(Z), Y / Y.std(ddof=0)
    ours, theirs = CoCoLasso(error_sd=0, penalty=0.05).fit(X, y), Lasso(0.05, tol=1e-12).fit(X, y)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-8)


def test_a_pipeline_selects_what_select_does():
    steps = StandardScaler(), FDPSelector(reliability=0.85), CoCoLasso(reliability=0.85)
    pipeline = make_pipeline(*steps).set_output(transform="pandas").fit(Z, Y)
    assert list(pipeline[-1].feature_names_in_) == select(Z, Y, reliability=0.85).selected_names
    assert pipeline.score(Z, Y) > 0.5
