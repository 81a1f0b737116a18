"""Repeats, subjects and stated errors: what they mean, and which are refused."""

import numpy as np
import pandas as pd
import pytest
from helpers import noisy_data, posed

from simstudy import CoCoLasso, FDPSelector, analyse, select
from simstudy.analysis.checks.plausibility import contradiction
from simstudy.stats.repeats import estimate_error_cov, within_subjects

QUICK = {"method": "dcocolasso"}


def long_data(seed=0, n=80, p=20, k=3, error_sd=0.6):
    """Each subject's rows together; their ids; and a response for each row."""
    X, y, *_ = noisy_data(seed, n=n, p=p, error_sd=0)
    ids = np.repeat(np.arange(n), k)
    return X[ids] + np.random.default_rng(seed + 99).normal(0, error_sd, (n * k, p)), ids, y[ids]


def assert_same(left, right):
    pd.testing.assert_frame_equal(left.table, right.table, rtol=1e-6)


def test_subjects_are_averaged_and_their_error_divided_by_their_count():
    Z, ids, y = long_data()
    kept = np.random.default_rng(0).permutation(len(Z))[:190]
    Z, ids, y = Z[kept], ids[kept], y[kept]
    groups = pd.DataFrame(Z).assign(y=y).groupby(ids, sort=False)
    means, counts = groups.mean().to_numpy(), groups.size().to_numpy()
    by_hand = select(means[:, :-1], means[:, -1], repeats=Z, repeat_ids=ids, counts=counts, **QUICK)
    once = np.where(pd.Series(ids).duplicated(), np.nan, y)  # the response on one row alone
    assert_same(select(Z, once, subject=ids, **QUICK), by_hand)
    error = posed(Z, y, subject=ids).data
    assert np.diag(error.error_cov).mean() == pytest.approx(0.36 * np.mean(1 / counts), rel=0.05)
    assert error.observed.error.df == 190 - len(counts)


def test_means_of_k_repeats_have_a_kth_of_the_error():
    Z, y, *_ = noisy_data(0, p=6)
    assert_same(select(Z, y, error_sd=0.8, counts=4, **QUICK), select(Z, y, error_sd=0.4, **QUICK))
    # Spearman and Brown: four measurements of reliability 0.5 give 0.8.
    assert_same(
        select(Z, y, reliability=0.5, counts=4, **QUICK), select(Z, y, reliability=0.8, **QUICK)
    )


@pytest.mark.parametrize("order", ["together", "by visit", "shuffled"])
@pytest.mark.parametrize("response", ["continuous", "whole", "binary"])
def test_repeats_are_never_counted_as_subjects(order, response):
    Z, _, y = long_data()
    y = {"continuous": y, "whole": y.round(), "binary": y > 0}[response]
    rows = np.arange(len(Z))
    rows = {
        "together": rows,
        "by visit": rows.reshape(-1, 3).T.ravel(),
        "shuffled": np.random.default_rng(0).permutation(rows),
    }[order]
    with pytest.raises(ValueError, match=r"repeats of one subject.*`subject`"):
        select(Z[rows], y[rows], error_sd=0.6)


def test_ids_give_away_repeats_that_the_values_alone_do_not():
    Z, ids, y = long_data(n=300, p=4, k=2, error_sd=1)
    table = pd.DataFrame(Z).assign(who=ids, y=y > 0).sample(frac=1, random_state=0)
    sheet = table[["who", "y"]].drop_duplicates()
    for options, cause in (
        ({"data": table, "exclude": "who", "error_sd": 1}, "Give 'who' as `subject`"),
        ({"data": table.drop(columns="y"), "samples": sheet, "error_sd": 1}, "'who' as `subject`"),
        ({"data": table, "exclude": "who", "repeats": table, "repeat_id": "who"}, "by the repeats"),
    ):
        with pytest.raises(ValueError, match=cause):
            analyse(response="y", **options)
    with pytest.raises(ValueError, match="response differs between the rows of subject"):
        select(Z, Z[:, 0] + y, subject=ids)


@pytest.mark.parametrize("seed", range(4))
def test_independent_rows_pass_whatever_their_ties_clusters_and_drift(seed):
    rng = np.random.default_rng(seed)
    Z, y, *_ = noisy_data(seed, n=400, p=(5, 30)[seed % 2])
    batches = np.repeat(rng.normal(0, 2, (8, Z.shape[1])), 50, axis=0)
    drift = np.cumsum(rng.normal(0, 0.4, Z.shape), axis=0)
    for values in (Z, Z + batches, Z + drift, np.exp(2 * Z), (Z > 0.5) * 1.0):
        for response in (y.round(1), y.round(), y > 0, np.maximum(y, 0), Z[:, 0].round()):
            assert len(posed(values, response, error_sd=0).observed.outcome.y) == 400


def test_a_rare_class_and_a_two_valued_column_do_not_pass_for_repeats():
    rng = np.random.default_rng(0)
    x, age = rng.random(4000) < 0.11, rng.gamma(2, 20, 4000)
    index = 3 * x + age / 50 + rng.logistic(size=4000)
    for y in (index > 3.5, index.round()):
        assert len(posed(x * 1.0, y, covariates=age.round(), error_sd=0).observed.outcome.y) == 4000
    study = np.arange(4000) < 2000  # the file is in its order
    assert len(posed(np.c_[x, study] * 1.0, index > 3.5, error_sd=0).observed.outcome.y) == 4000


def test_a_value_copied_to_a_subjects_rows_is_one_measurement():
    Z, ids, y = long_data(p=6, k=4)
    Z[:, 0], Z[1::2, 1] = np.repeat(Z[::4, 0], 4), Z[::2, 1]  # measured once, and twice
    Z[:, 2] = Z[:, 2].round()  # whose ties are by chance
    problem = posed(Z, y, subject=ids, error_sd=0.6)
    np.testing.assert_allclose(
        problem.observed.moments.cov.values, 0.36 / np.array([1, 2, 4, 4, 4, 4])
    )
    assert "count as one measurement: 0, 1." in problem.facts[0]
    estimated = posed(Z, y, subject=ids)
    variances = np.diag(estimated.observed.error.cov.matrix)
    assert variances[0] == 0 and variances[1] == pytest.approx(0.36, rel=0.3)
    assert "repeats of 0 do not differ, so they are taken to be exact" in estimated.warnings[0]
    with pytest.raises(ValueError, match="exact copies of each other"):
        posed(Z[:, :1], y, subject=ids)


def correlated_errors(n, p, seed=0):
    X, y, *_ = noisy_data(seed, n=n, p=p, error_sd=0, rho=0.9)
    cov = 0.8 * (0.9 + 0.1 * np.eye(p))
    return X + np.random.default_rng(seed + 99).multivariate_normal(np.zeros(p), cov, n), y, cov


@pytest.mark.parametrize(("n", "p"), [(500, 12), (150, 300)])
def test_variances_that_the_data_contradict_are_refused_and_the_whole_matrix_is_not(n, p):
    Z, y, cov = correlated_errors(n, p)
    for fit in (
        lambda **error: select(Z, y, **error),
        lambda **error: FDPSelector(**error).fit(Z, y),
    ):
        with pytest.raises(ValueError, match=r"contradict.*probably correlated.*`repeats`"):
            fit(error_cov=np.diag(cov))
    assert contradiction(posed(Z, y, error_cov=cov)) is None


@pytest.mark.parametrize(("n", "p"), [(30, 200), (120, 110), (200, 100), (3000, 10)])
def test_sampling_noise_contradicts_nothing_even_when_the_true_columns_are_nearly_one(n, p):
    for seed in range(5):
        Z, y, *_ = noisy_data(seed, n=n, p=p, rho=0.999)
        assert contradiction(posed(Z, y, error_sd=0.4)) is None
        found = contradiction(
            posed(Z, y, repeats=np.random.default_rng(seed).normal(0, 0.4, (10, p)))
        )
        assert found is None or not found.is_plain


@pytest.mark.parametrize(
    ("of_data", "of_repeats", "cause"),
    [
        (np.exp, lambda logs: logs, "repeats look like natural logs"),
        (np.exp, lambda logs: logs / np.log(2), "repeats look like base-2 logs|do not belong"),
        (lambda logs: logs, np.exp, "data look like natural logs"),
        (lambda logs: logs, lambda logs: logs / np.log(10), "do not belong"),
        (np.exp, lambda logs: np.exp(logs) / 1000, "do not belong"),
        (lambda logs: logs, lambda logs: logs + 40, "do not belong"),
    ],
)
def test_repeats_on_another_scale_are_refused(of_data, of_repeats, cause):
    Z, y, *_ = noisy_data(0)
    repeats = np.random.default_rng(0).normal(9, 0.4, (12, 30))
    with pytest.raises(ValueError, match=cause):
        select(of_data(Z + 9), y, repeats=of_repeats(repeats))
    assert not posed(Z - Z.mean(axis=0), y, repeats=repeats + 40).warnings  # only centred


@pytest.mark.parametrize("transform", [None, "log10", "log1p"])
def test_a_cv_gives_the_error_that_it_causes(transform):
    rng = np.random.default_rng(0)
    X = np.exp(rng.normal(1, 0.5, (20_000, 3)))
    Z = X * (1 + 0.15 * rng.standard_normal(X.shape))
    f = getattr(np, transform or "asarray")
    for cv in (0.15, "15%", 15):
        stated = posed(Z, rng.standard_normal(len(Z)), cv=cv, transform=transform).observed.moments
        np.testing.assert_allclose(stated.cov.variances, np.var(f(Z) - f(X), axis=0), rtol=0.1)
        assert (stated.means == 1).all()


def test_useless_columns_are_set_aside_and_the_rest_keep_their_places():
    Z, y, *_ = noisy_data(0, p=8)
    sd, kept = np.full(8, 0.4), [1, 2, 4, 5, 7]
    Z[:, 0], Z[12:, 3], sd[6] = 2, np.nan, 5
    result = select(Z, y, error_sd=sd, **QUICK)
    assert result.set_aside == {3: "nearly all missing", 0: "constant", 6: "all error"}
    alone = select(Z[:, kept], y, error_sd=0.4, **QUICK)
    np.testing.assert_allclose(result.table.estimate[kept], alone.table.estimate)
    assert result.selected.tolist() == [kept[j] for j in alone.selected] != []
    with pytest.warns(UserWarning, match="Set aside"):
        coef = CoCoLasso(error_sd=sd, penalty=0.05).fit(Z, y).coef_
    assert not coef[[0, 3, 6]].any()
    np.testing.assert_allclose(
        coef[kept], CoCoLasso(error_sd=0.4, penalty=0.05).fit(Z[:, kept], y).coef_
    )


def test_holed_repeats_give_each_column_its_own_least_squares_residuals():
    rng = np.random.default_rng(0)
    ids, drift = np.arange(30) % 5, rng.standard_normal((30, 2))
    repeats = np.where(rng.random((30, 4)) < 0.3, np.nan, rng.standard_normal((30, 4)))
    deviations, freedoms = within_subjects(repeats, ids, drift)
    for j, rows in enumerate(~np.isnan(repeats.T)):
        terms = np.column_stack([np.eye(5)[ids], drift])[rows]
        coef, _, rank, _ = np.linalg.lstsq(terms, repeats[rows, j])
        np.testing.assert_allclose(deviations[rows, j], repeats[rows, j] - terms @ coef, atol=1e-9)
        assert freedoms[j] == rows.sum() - rank


def test_one_strong_correlation_of_errors_is_not_shrunk_away_by_many_absent_ones():
    repeats = np.random.default_rng(0).standard_normal((100, 60))
    repeats[:, 1] = 0.9 * repeats[:, 0] + 0.19**0.5 * repeats[:, 1]
    cov = estimate_error_cov(repeats, np.zeros(100))[0]
    assert cov[0, 1] / np.sqrt(cov[0, 0] * cov[1, 1]) == pytest.approx(0.9, abs=0.05)
    assert np.abs(np.triu(cov, 1)[2:]).max() < 0.05 and np.linalg.eigvalsh(cov)[0] > 0


def test_a_column_that_is_nearly_the_sum_of_others_keeps_its_small_error():
    Z, ids, y = long_data(n=500, p=6, k=2)
    Z[:, 0] = Z[:, 1:].sum(axis=1) + np.random.default_rng(0).normal(0, 0.01, 1000)
    surplus = np.array([1, -1, -1, -1, -1, -1])
    assert surplus @ posed(Z, y, subject=ids).observed.error.cov @ surplus == pytest.approx(
        1e-4, rel=0.2
    )


def test_values_below_a_limit_bias_neither_a_subjects_mean_nor_the_error():
    Z, ids, y = long_data(n=3000, p=4)
    problem = posed(pd.DataFrame(Z).astype(object).mask(Z < -0.5, "<LOD"), y, subject=ids)
    whole, means = Z.reshape(-1, 3, 4).mean(axis=1), problem.observed.Z
    partly = (Z < -0.5).reshape(-1, 3, 4).any(axis=1) & ~np.isnan(means)
    assert abs((means - whole)[partly].mean()) < 0.03
    assert problem.observed.censored.mean() == pytest.approx(np.mean(whole < -0.5), abs=0.015)
    np.testing.assert_allclose(np.diag(problem.data.error_cov), 0.12, rtol=0.12)
    assert f"{(Z < -0.5).sum():,} values" in problem.facts[0]


def test_a_shift_between_visits_is_not_error_whether_or_not_it_is_adjusted_for():
    Z, ids, y = long_data(n=300, p=6)
    day = np.tile(["first", "second", "third"], 300)
    for covariates in (None, pd.Series(day)):
        problem = posed(Z + 2.0 * (day == "second")[:, None], y, subject=ids, covariates=covariates)
        assert problem.observed.error.df == 598
        np.testing.assert_allclose(problem.observed.error.cov.matrix, 0.36 * np.eye(6), atol=0.06)


def test_visits_with_their_own_responses_are_refused_as_rows_and_averaged_as_subjects():
    Z, ids, y = long_data(n=60, p=8, k=6)
    y = y + np.random.default_rng(0).normal(0, 5, len(y))
    with pytest.raises(ValueError, match="Give 'who' as `subject`"):
        analyse(pd.DataFrame(Z).assign(y=y, who=ids), "y", exclude="who", error_sd=0.6)
    means = Z.reshape(60, 6, 8).mean(axis=1), y.reshape(60, 6).mean(axis=1)
    assert_same(
        select(Z, y, subject=ids, error_sd=0.6, **QUICK),
        select(*means, error_sd=0.6, counts=6, **QUICK),
    )


def test_an_outlier_among_the_repeats_is_named():
    Z, y, *_ = noisy_data(0, p=6)
    repeats = np.random.default_rng(0).normal(0, 0.4, (12, 6))
    repeats[4, 2] = 30
    assert "column 2 of the repeats has 30 in row 4" in posed(Z, y, repeats=repeats).warnings[0]
