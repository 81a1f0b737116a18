import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import noisy_data, posed
from matplotlib import pyplot as plt
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from simstudy import CoCoLasso, FDPSelector, analyse, select, sensitivity
from simstudy.analysis.marginal import marginal_associations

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


@pytest.mark.parametrize("method", ["bayes_calibrated", "dcocolasso_plus"])
def test_without_error_and_with_many_rows_it_is_least_squares(method):
    X, y, *_ = noisy_data(1, n=20_000, p=3, signals=3, error_sd=0)
    table = select(X, y, error_sd=0, method=method).table
    errors = np.sqrt(np.diag(np.linalg.inv(X.T @ X)))
    # Ranking the residuals, and sampling, each move an estimate by a fraction of its error.
    assert (abs(table.estimate - LinearRegression().fit(X, y).coef_) < 0.25 * errors).all()
    np.testing.assert_allclose(table.ci_high - table.ci_low, 2 * 1.96 * errors, rtol=0.08)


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
    plus = {"error_sd": 0.3, "method": "dcocolasso_plus"}
    z = [select(d[:, :40], d[:, 40], covariates=d[:, 41:], **plus).table.z for d in draws]
    assert 0.85 < np.std(z) < 1.08


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"error_sd": None}, "exactly one of"),
        ({"reliability": 0.9}, "got error_sd and reliability"),
        ({"covariates": Y.where(Y.index < 7)}, r"only 7 row\(s\) are left with covariate"),
        ({"Z": Z.assign(c="high")}, "column 'c' of the data has a non-numeric value, 'high'"),
        ({"Z": Z.assign(c=pd.Categorical([1, 2, 3] * 100))}, "'c' of the data is category"),
        ({"Z": Z * 0}, "no column is left.*constant"),
        ({"Z": Z.assign(c=Y)}, "'c' of the data duplicates the response"),
        ({"Z": Z.rename(columns={"c": "a"})}, "duplicate column names: 'a'"),
        ({"Z": Z[:5], "y": Y[:5]}, "too few rows"),
        ({"Z": np.broadcast_to(0.0, (10**4, 10**4 + 1))}, "the limits are"),
        ({"y": Y[1:]}, "300 rows and y has 299"),
        ({"y": Y.set_axis(Y.index + 1)}, "row labels"),
        ({"y": Y.mask(Y.index == 3, np.inf)}, "response has a non-numeric value"),
        ({"y": Y > 0, "method": "dlasso"}, "dlasso does not support a binary outcome"),
        ({"error_sd": -1}, "negative"),
        ({"error_sd": SD[1:]}, "lacks column.*'a'"),
        ({"Z": ARRAY, "error_sd": SD}, "matched by name"),
        ({"error_sd": [0.1, 0.2]}, "one number or 12"),
        ({"error_sd": SD.mask(SD.index > "c", 2)}, "observed variance of most columns, 'd'.*units"),
        ({"error_sd": None, "error_cov": COV + np.eye(12, k=1) / 99}, "not symmetric"),
        ({"error_sd": None, "error_cov": COV + 0.2 - 0.2 * np.eye(12)}, "indefinite"),
        ({"error_sd": None, "reliability": 80}, "reliability must be"),
        ({"error_sd": None, "repeats": Z[:1]}, "degrees of freedom"),
        ({"covariates": Z[["a"]]}, "'a' of the data only repeat the covariates"),
        (
            {"Z": Z.mul(np.where(Z.index == 7, 1000, 1), axis=0)},
            "column '.' of the data .* in row 7, and",
        ),
        (
            {"Z": Z.assign(c=Z.c.mask(Z.index % 99 == 5, -999))},
            "'c' of the data has -999 in row 5, which",
        ),
        ({"Z": Z.assign(c=Z.c.mask(Z.index == 5, -99).mask(Z.index == 6, -88))}, "-99 in row 5"),
        ({"y": (130 + 6 * Y).mask(Y.index % 40 == 3, -9)}, "response has -9 in row 3"),
        ({"Z": Z.assign(c=Z.c.mask(Z.index % 10 == 4, -9))}, "'c' of the data has -9 in row 4"),
        ({"Z": Z.assign(c=Z.c.round().mask(Z.index < 2, -9))}, "'c' of the data has -9 in row 0"),
        ({"y": (Y / Y.std()).mask(Y.index < 5, -9)}, "response has -9 in row 0"),
        ({"y": Y.mask(Y.index == 3, 9999)}, "response has 9999 in row 3"),
        ({"covariates": Y.abs().mask(Y.index == 3, -99)}, "covariates has -99 in row 3"),
        (
            {"Z": Z.assign(k=Z.a - 2 * Z.d + 1)},
            "columns 'a', 'd', 'k' of the data are linearly dependent",
        ),
        (
            {"covariates": Z.a + Z.b + Z.c},
            "'b', 'c' of the data are .* dependent, given the covariates",
        ),
        ({"y": np.digitize(Y, [-1, 1])}, "only the values 0, 1, 2.*'y!=CODE'.*`outcome`"),
        ({"y": np.digitize(Y, [-1, 0, 1]) - 1}, "only the values -1, 0, 1, 2"),
        ({"y": np.digitize(Y, [-1, 1]), "outcome": "binary"}, "only the values 0, 1, 2"),
        ({"y": np.digitize(Y, [-1, 1]), "subject": Z.index // 3}, "only the values 0, 1, 2"),
        ({"outcome": "binary"}, "300 values, and a binary `outcome` two"),
        ({"y": Y > 0, "outcome": "continuous"}, "its `outcome` is binary"),
        ({"outcome": "ordinal"}, "`outcome` must be"),
        ({"Z": (Z + 9).mask(Z > 2, 0)}, "'a' of the data has 0 in row .*`zeros` to missing"),
        ({"Z": (Z - 20).mask(np.eye(300, 12, 2) == 1, 0)}, "'c' of the data has 0 in row 0"),
        ({"Z": np.exp(Z + 9).mask(Z > 2, 0), "transform": "log1p"}, "has 0 in row .* code"),
        ({"y": (Y + 30).mask(Y.index < 9, 0)}, "response has 0 in row 0.*`zeros` to real"),
        ({"covariates": (Y + 30).mask(Y.index < 9, 0)}, "covariates has 0 in row 0"),
        ({"alpha": 5}, "alpha must be"),
        ({"method": "ridge"}, "unknown method"),
    ],
)
def test_bad_input_names_its_cause(changes, message):
    with pytest.raises(ValueError, match=message):
        select(**{"Z": Z, "y": Y, "error_sd": 0.4} | changes)


@pytest.mark.parametrize("places", [(40, 41, 42), (0, 100, 199)])
def test_every_level_of_a_factor_is_refused_among_more_columns_than_rows(places):
    X, y, *_ = noisy_data(0, n=60, p=200)
    X[:, places] = np.eye(3)[np.arange(60) % 3]
    with pytest.raises(
        ValueError, match="columns {}, {}, {} of the data are linearly".format(*places)
    ):
        select(X, y, error_sd=0)


def test_a_lone_outlier_is_named_but_rare_counts_and_a_real_999_are_not():
    (note,) = select(Z.assign(c=Z.c.mask(Z.index == 7, 250)), Y, error_sd=0.4).notes
    assert "column 'c' of the data has 250 in row 7" in note
    usual = Z.assign(c=np.arange(300) == 5, d=np.random.default_rng(0).permutation(300) + 700)
    assert not select(usual, Y, error_sd=0).notes


@pytest.mark.parametrize(
    "column", [np.maximum(8 * Z.c, -9), np.minimum(900 + 90 * Z.c, 999), Z.index % 4 * 6 - 9]
)
def test_a_cap_or_an_evenly_spaced_level_is_no_code(column):
    assert not select(Z.assign(c=column), Y, error_sd=0).notes


def test_zeros_are_missing_or_real_as_stated_and_amounts_from_zero_need_no_word():
    holed, quick = (Z + 20).mask(np.eye(300, 12) == 1), {"error_sd": 0.4, "method": "dcocolasso"}
    pd.testing.assert_frame_equal(
        select(holed.fillna(0), Y, zeros="missing", **quick).table, select(holed, Y, **quick).table
    )
    assert posed(holed.fillna(0), Y, zeros="real", error_sd=0.4).observed.Z[0, 0] == 0
    model = CoCoLasso(error_sd=0.4, zeros="missing", penalty=0.01).fit(holed.fillna(0), Y)
    np.testing.assert_allclose(model.predict(holed.fillna(0)), model.predict(holed))
    doses = np.resize([0, 50, 55, 60], 300)
    posed(Z.assign(a=Z.a.clip(0), b=Z.b - Z.b.min(), c=np.exp(Z.c).round(), d=doses), Y, error_sd=0)


def test_a_response_of_three_values_is_a_quantity_once_that_is_said():
    y, quick = np.digitize(Y, [-1, 1]), {"error_sd": 0.4, "method": "dcocolasso"}
    jittered = select(Z, y + 1e-9 * Y, **quick).table
    stated = quick | {"outcome": "continuous"}
    for table in (
        FDPSelector(**stated).fit(Z, y).selection_.table,
        sensitivity(Z, y, scales=[1], **stated).table,
    ):
        np.testing.assert_allclose(table.estimate, jittered.estimate, atol=1e-5)
    with pytest.raises(ValueError, match="only the values 0, 1, 2"):
        FDPSelector(**quick).fit(Z, y)


@pytest.mark.parametrize("error", [{"error_sd": 0.4}, {"reliability": 0.95}])
def test_copies_are_one_finding_and_leave_the_result_as_it_is_without_them(error):
    near = Z.b + np.random.default_rng(0).normal(0, 0.06, 300)
    copied = Z.assign(m=5 - 2 * Z.a, n=near, o=3 * near, p=Z.a, q=(1.8 * Z.c).round(3))
    result, alone = (select(data, Y, method="dcocolasso", **error) for data in (copied, Z))
    pd.testing.assert_frame_equal(result.table[:12], alone.table)
    assert result.set_aside == dict.fromkeys("mp", "a copy of 'a'") | {
        "n": "a near copy of 'b'",
        "o": "a near copy of 'b'",
        "q": "a near copy of 'c'",
    }
    (note,) = result.notes
    assert "'a' stands for 'm', 'p'" in note and "not which" in note


def test_similar_columns_stay_apart_where_their_errors_allow_it():
    near = Z.assign(m=Z.b + np.random.default_rng(0).normal(0, 0.06, 300))
    assert not posed(near, Y, error_sd=0.03).set_aside
    shared = np.diag(np.full(13, 0.16))
    shared[1, 12] = shared[12, 1] = 0.159
    assert not posed(near, Y, error_cov=shared).set_aside
    holed = near.assign(b=Z.b.mask(Z.index == 3))
    assert posed(holed, Y, error_sd=0.4).copies == {"b": "m"}
    with pytest.raises(ValueError, match="contradict"):  # all alike: the error is overstated
        posed(0.05 * Z.add(20 * Z.a, axis=0), Y, error_sd=0.4)


def test_arrow_columns_and_tables_keep_their_names_and_values():
    sex, quick = np.resize(["f", "m"], 300), {"method": "dcocolasso"}
    repeats = pd.DataFrame(np.random.default_rng(0).normal(0, SD, (20, 12)), columns=Z.columns)
    data = Z.assign(y=Y, sex=sex, a=Z.a.mask(Z.index == 2))
    expected = analyse(data, "y", adjust="sex", repeats=repeats, **quick).table
    for convert in (pa.table, lambda frame: frame.convert_dtypes(dtype_backend="pyarrow")):
        theirs = convert(repeats.iloc[:, ::-1])
        for result in (
            analyse(convert(data), "y", adjust="sex", repeats=theirs, **quick),
            select(
                convert(data[Z.columns]),
                convert(data)["y"],
                covariates=convert(data[["sex"]]),
                repeats=theirs,
                **quick,
            ),
        ):
            pd.testing.assert_frame_equal(result.table, expected)
    backwards = pa.Table.from_pandas(COV.iloc[::-1, ::-1], preserve_index=False)
    np.testing.assert_allclose(posed(Z, Y, error_cov=backwards).observed.error.cov.values, SD**2)


@pytest.mark.parametrize("binary", [False, True])
def test_marginal_associations_are_each_columns_own_regression(binary):
    levels, y = pd.Series(np.arange(300) % 9), Y > 0 if binary else Y
    holed = Z.mask(np.random.default_rng(0).random(Z.shape) < 0.2)
    holed = holed.assign(a=Z.a.mask(levels == 4))
    problem = posed(holed, y, covariates=levels.map("L{}".format), error_sd=0.4)
    found = marginal_associations(problem).estimate
    for j, name in enumerate("abc"):
        X = pd.get_dummies(levels).add_prefix("L").assign(x=holed[name]).dropna()
        model = LinearRegression(fit_intercept=False)
        if binary:
            model = LogisticRegression(C=1e12, fit_intercept=False, tol=1e-10, max_iter=1000)
        assert found[j] == pytest.approx(model.fit(X, y[X.index]).coef_.ravel()[-1], abs=1e-5)


def test_a_covariate_of_many_levels_needs_little_memory():
    X, y, *_ = noisy_data(0, n=600, p=4)
    problem = posed(
        X, y, covariates=pd.Series(np.arange(600) % 150).map("L{}".format), error_sd=0.4
    )
    tracemalloc.start()
    marginal_associations(problem)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * problem.observed.covariates.nbytes


def test_the_table_and_its_meaning_follow_the_method():
    bayes, plus = (select(Z, Y, error_sd=0.4, **m) for m in ({}, {"method": "dcocolasso_plus"}))
    assert set(bayes.table) - set(plus.table) == {"probability"}
    assert set(plus.table) - set(bayes.table) == {"z"}
    assert "p-values" not in str(bayes) and "p-values" in str(plus)
    assert np.array_equal(
        FDPSelector(error_sd=0.4).fit(Z, Y).probabilities_, bayes.table.probability
    )
    with pytest.raises(AttributeError, match="set method='bayes_calibrated'"):
        _ = FDPSelector(error_sd=0.4, method="dcocolasso_plus").fit(Z, Y).probabilities_


def test_seeds_agree_and_threads_change_nothing():
    X, y, *_ = noisy_data(0, n=80, p=60, signals=6, error_sd=0.6, rho=0.7)
    tables = []
    for seed, threads in ((0, 1), (0, 2), (1, 1)):
        with threadpool_limits(threads):
            tables.append(select(X, y, error_sd=0.6, seed=seed).table)
    pd.testing.assert_frame_equal(tables[0], tables[1], check_exact=True)
    assert tables[0].probability.between(0.2, 0.8).any()
    assert 0 < abs(tables[0].probability - tables[2].probability).max() < 0.05


@pytest.mark.filterwarnings("ignore:No features were selected")
@pytest.mark.parametrize("output", ["default", "pandas"])
def test_a_pipeline_that_selects_nothing_predicts_the_mean(output):
    y = np.random.default_rng(0).normal(5, 1, 300)
    pipeline = make_pipeline(FDPSelector(error_sd=0.4), CoCoLasso(error_sd=0.4))
    pipeline.set_output(transform=output).fit(Z, y)
    assert pipeline[-1].coef_.size == 0
    np.testing.assert_allclose(pipeline.predict(Z[:7]), np.full(7, y.mean()))


def test_sensitivity_runs_from_the_naive_analysis_to_beyond_the_stated_one():
    result = sensitivity(Z, Y, error_sd=0.4, scales=[0, 1, 100])
    for scale, rows in result.table.groupby("scale"):
        alone = select(Z, Y, error_cov=0.16 * scale).table
        np.testing.assert_allclose(rows.estimate, alone.estimate)
    assert list(result.q_values.columns) == [0, 1]
    assert "Skipped scale(s) 100" in result.notes[0]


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


@pytest.mark.parametrize("output", ["default", "pandas"])
@pytest.mark.parametrize(
    ("X", "error"),
    [(Z, {"error_sd": SD[::-1]}), (Z, {"error_sd": list(SD)}), (ARRAY, {"error_cov": COV.values})],
    ids=["by name", "by position", "matrix"],
)
def test_a_pipeline_takes_an_error_for_each_column(X, error, output):
    steps = FDPSelector(method="dcocolasso", **error), CoCoLasso(penalty=0.01, **error)
    pipeline = make_pipeline(*steps).set_output(transform=output).fit(X, Y)
    kept = pipeline[0].get_support()
    alone = CoCoLasso(error_sd=SD, penalty=0.01).fit(Z.loc[:, kept], Y)
    assert 0 < kept.sum() < 12
    np.testing.assert_allclose(pipeline.predict(X), alone.predict(Z.loc[:, kept]))
