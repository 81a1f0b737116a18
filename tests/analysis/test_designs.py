"""Kept variables, errors that other columns show, clusters and survey weights."""

import numpy as np
import pandas as pd
import pytest
from helpers import posed
from scipy import special

from simstudy import analyse, select, simulate

QUIET = {"progress": False}


def cohort(n=4000, seed=0, slope=0.5):
    """x has that slope, and age, which it correlates with, has 0.03."""
    rng = np.random.default_rng(seed)
    age = rng.normal(50, 10, n)
    x = 0.05 * age + rng.standard_normal(n)
    return rng, x, pd.DataFrame({"age": age, "y": slope * x + 0.03 * age + rng.normal(0, 0.5, n)})


def misread(rng, x, sensitivity=0.75, specificity=0.9):
    return np.where(x, rng.random(len(x)) < sensitivity, rng.random(len(x)) > specificity) * 1.0


def test_a_kept_null_exposure_is_adjusted_for_kept_confounders_however_faint():
    z = []
    for rep in range(20):
        rng = np.random.default_rng(rep)
        X = rng.standard_normal((300, 60))
        X[:, 0] = 0.1 * X[:, 1:31].sum(axis=1) + 0.6 * X[:, 0]
        y = 0.1 * X[:, 1:31].sum(axis=1) + X[:, 40] + rng.normal(0, 0.5, 300)
        result = select(
            X + rng.normal(0, 0.2, X.shape), y, error_sd=0.2, keep=range(31), alpha=0.01
        )
        row = result.table.iloc[0]
        z.append(row.estimate / row.std_error)
        assert result.selected.min() > 30 and 40 in result.selected
    assert abs(np.mean(z)) < 0.6 and np.std(z) < 1.4
    assert result.kept[["probability", "q_value"]].isna().all(axis=None) and len(result.kept) == 31
    assert "of 29 variables" in result.headline()


def test_a_column_that_sums_kept_ones_is_tested_apart_from_them():
    rng, found = np.random.default_rng(0), 0
    for _ in range(10):
        X = rng.standard_normal((200, 60))
        X[:, 59] = X[:, :30].sum(axis=1) / np.sqrt(30) + 0.4 * X[:, 59]
        y = 0.1 * X[:, :30].sum(axis=1) + rng.standard_normal(200)
        found += 59 in select(X, y, error_sd=0, keep=range(30), method="dcocolasso_plus").selected
    assert found <= 1


def test_unbalanced_repeats_side_by_side_give_corrected_least_squares():
    rng, x, table = cohort()
    repeats = x[:, None] + rng.normal(0, 0.8, (4000, 3)) + [0, 2, -1]  # occasions differ
    repeats[:, 1:][rng.random((4000, 2)) < 0.6] = np.nan
    table[["a", "b", "c"]] = repeats
    result = analyse(table, "y", adjust="age", repeated={"x": "a,b,c"}, keep="x", **QUIET)
    row, age = result.table.iloc[0], result.covariates.iloc[0]
    assert list(result.table.variable) == ["x"] and "less a shift" in result.facts[-1]
    assert abs(row.estimate - 0.5) < 2.5 * row.std_error < 0.04 and row.uncorrected < 0.4
    assert age.covariate == "age" and abs(age.estimate - 0.03) < 2.5 * age.std_error < 0.004
    assert (
        f"{(~np.isnan(repeats[:, 1:])).any(axis=1).sum():,} subjects have 2 to 3"
        in result.facts[-1]
    )


def test_side_by_side_and_a_row_for_each_repeat_agree():
    rng, x, table = cohort(300)
    other = x + rng.standard_normal(300)
    shared = rng.normal(0, 0.5, (300, 2))
    a, b = (true[:, None] + shared + rng.normal(0, 0.3, (300, 2)) for true in (x, other))
    wide = table.assign(a1=a[:, 0], b1=b[:, 0], a2=a[:, 1], b2=b[:, 1])
    long = (
        table.loc[np.repeat(table.index, 2)]
        .reset_index(names="id")
        .assign(a=a.ravel(), b=b.ravel())
    )
    options = {"adjust": "age", "keep": ["a", "b"], **QUIET}
    one = analyse(wide, "y", repeated={"a": "a?", "b": "b?"}, **options).table
    two = analyse(long, "y", subject="id", **options).table
    np.testing.assert_allclose(
        one[["estimate", "std_error"]], two[["estimate", "std_error"]], rtol=1e-3
    )


def test_sds_in_a_column_equal_sds_in_a_table_beside_another_way_for_the_rest():
    rng, x, table = cohort(500)
    sds = rng.uniform(0.2, 0.9, 500)
    table = table.assign(score=x + sds * rng.standard_normal(500), other=rng.standard_normal(500))
    own = analyse(table.assign(se=sds), "y", value_sds={"score": "se"}, error_sd=0.3, **QUIET)
    whole = pd.DataFrame({"age": 0.3, "score": sds, "other": 0.3})
    pd.testing.assert_frame_equal(own.table, analyse(table, "y", value_sds=whole, **QUIET).table)


def test_a_validation_subset_undoes_a_slope_and_a_covariates_pull_with_honest_errors():
    z = []
    for seed in range(60):
        rng, x, table = cohort(1500, seed)
        table["reported"] = 3 - 0.6 * x + 0.04 * table.age + rng.normal(0, 0.5, 1500)
        table["true"] = np.where(np.arange(1500) < 80, x, np.nan)
        result = analyse(
            table, "y", adjust="age", validated={"reported": "true"}, keep="reported", **QUIET
        )
        z.append((result.table.estimate[0] - 0.5) / result.table.std_error[0])
    assert abs(np.mean(z)) < 0.35 and 0.75 < np.std(z) < 1.2
    assert result.table.uncorrected[0] < 0 and "80 rows, whose true value" in result.facts[-1]


def test_with_every_row_validated_it_is_the_regression_on_the_true_values():
    rng, x, table = cohort(300)
    table = table.assign(reported=x + rng.standard_normal(300), true=x)
    result = analyse(
        table, "y", adjust="age", validated={"reported": "true"}, keep="reported", **QUIET
    )
    exact = np.linalg.lstsq(np.c_[x, table.age, np.ones(300)], table.y)[0]
    assert [result.table.estimate[0], result.covariates.estimate[0]] == pytest.approx(
        exact[:2], rel=1e-4
    )


def test_a_misclassified_exposure_gives_the_odds_ratio_of_the_matrix_method():
    rng = np.random.default_rng(0)
    x = rng.random(20_000) < 0.25
    y, z = rng.random(20_000) < special.expit(2.5 * x - 2), misread(rng, x)
    shares = (np.array([z[y].mean(), z[~y].mean()]) - 0.1) / 0.65
    row = select(1 + z[:, None], y, misclassified={0: (0.75, 0.9)}, keep=0).table.iloc[0]
    assert row.estimate == pytest.approx(-np.diff(special.logit(shares))[0], rel=2e-3)
    spreads = [z[rows].var() / rows.sum() for rows in (y, ~y)] / (0.65 * shares * (1 - shares)) ** 2
    assert row.std_error == pytest.approx(np.sqrt(spreads.sum()), rel=0.02)


@pytest.mark.parametrize("outcome", ["linear", "cox", "poisson"])
def test_misclassification_is_undone_for_each_outcome_from_a_validation_subset(outcome):
    keys = {"design": "two_valued", "n": 6000, "p": 2, "beta": [0.5, 0], "outcome": outcome}
    data = simulate(keys | {"corruption": "misclassified", "validated": 1000})
    Z = pd.DataFrame(np.c_[data.Z, data.validation], columns=["a", "b", "A", "B"])
    kind = data.typed_outcome().name
    table = select(Z, data.y, event=data.event, outcome=kind, validated={"a": "A", "b": "B"}).table
    assert (abs(table.estimate - data.beta) < 3 * table.std_error).all()
    assert table.std_error.max() < 0.05 and table.uncorrected[0] < 0.42


def test_an_error_file_gives_rates_for_some_variables_and_sds_for_others():
    rng, x, table = cohort(800)
    table = table.assign(x=x + rng.normal(0, 0.4, 800), test=misread(rng, rng.random(800) < 0.4))
    errors = pd.DataFrame({"variable": ["x", "test"], "sd": [0.4, None]})
    errors = errors.assign(Sensitivity=[None, "75%"], specificity=[None, 0.9])
    by_file = analyse(table, "y", adjust="age", error_file=errors, **QUIET).table
    stated = {"error_sd": 0.4, "misclassified": {"test": (0.75, 0.9)}}
    pd.testing.assert_frame_equal(
        by_file, analyse(table, "y", adjust="age", **stated, **QUIET).table
    )


def test_a_column_of_two_values_never_gets_a_classical_error():
    rng, x, table = cohort(300)
    Z = pd.DataFrame({"x": x, "smoker": 1.0 * (rng.random(300) < 0.4)})
    blanket = select(Z, table.y, error_sd=0.3)
    assert "Took 'smoker' as exact" in blanket.warnings[0]
    pd.testing.assert_frame_equal(blanket.table, select(Z, table.y, error_sd=[0.3, 0]).table)
    for columns, stated in ((Z, {"error_sd": [0.3, 0.2]}), (Z[["smoker"]], {"reliability": 0.55})):
        with pytest.raises(ValueError, match=r"'smoker' is given an error.*never classical"):
            select(columns, table.y, **stated)


def test_rows_without_a_covariate_are_left_out_and_named():
    _, x, table = cohort(200)
    table = table.assign(x=x, site=np.resize(["north", "south", "NA"], 200))
    table.loc[:2, "age"] = np.nan
    result = analyse(table, "y", adjust=["age", "site"], error_sd=0.2, **QUIET)
    assert result.facts[0] == "Left out 3 rows without covariate 'age': 1, 2, 3."
    complete = table[table.age.notna() & (table.site != "NA")]
    same = analyse(complete, "y", adjust=["age", "site"], error_sd=0.2, **QUIET)
    pd.testing.assert_frame_equal(result.table, same.table)
    assert list(result.covariates.covariate) == ["age", "site=south"]
    with pytest.raises(ValueError, match="NA might be a level"):
        analyse(table.assign(site=np.resize(["EU", "NA"], 200)), "y", adjust="site", error_sd=0)


def schools(seed):
    """Nothing has an effect. Pupils share their school's exposures and its mean."""
    rng, school = np.random.default_rng(seed), np.repeat(range(21), 30)
    table = pd.DataFrame(rng.standard_normal((21, 10))[school] + rng.normal(0, 0.5, (630, 10)))
    y = 0.5 * rng.standard_normal(21)[school] + rng.standard_normal(630)
    return table.add_prefix("x").assign(y=y, school=[f"s{i}" for i in school])


def test_clusters_make_the_selection_and_the_intervals_hold():
    options = {"error_sd": 0.5, **QUIET}
    results = [analyse(schools(seed), "y", cluster="school", **options) for seed in range(20)]
    assert sum(len(result.selected) > 0 for result in results) <= 3
    for part in ("table", "marginal"):
        rows = pd.concat([getattr(result, part) for result in results])
        assert ((rows.ci_low < 0) & (rows.ci_high > 0)).mean() > 0.9
    blind = (
        analyse(schools(seed), "y", exclude="school", cluster="none", **options)
        for seed in range(6)
    )
    assert sum(len(result.selected) > 0 for result in blind) >= 4


def test_a_slope_that_differs_by_cluster_is_no_effect():
    keys = {"n": 2000, "p": 2, "s0": 0, "clusters": 20, "cluster_share": 0, "cluster_slope_sd": 0.5}
    draws = [simulate(keys | {"cluster_sd": 0}, rep=rep) for rep in range(30)]
    fits = [
        select(d.Z, d.y, error_sd=0.5, cluster=d.cluster, method="dcocolasso_plus") for d in draws
    ]
    assert np.mean([fit.table.z[1] ** 2 for fit in fits]) < 1.5


def test_a_column_that_evidently_groups_the_rows_must_be_explained():
    table, options = schools(0), {"error_sd": 0.5, **QUIET}
    coded = table.assign(school=np.repeat(range(101, 122), 30))
    for data, part in ((table, {"exclude": "school"}), (coded, {"adjust": "school"})):
        with pytest.raises(ValueError, match=r"same 'school'.*as `cluster`"):
            analyse(data, "y", **part, **options)
    assert analyse(table, "y", adjust="school", error_sd=0, **QUIET).rows == 630
    rng, x, other = cohort(3000)  # a trend is no cluster, and nor is a label that groups nothing
    other = other.assign(x=x, age=other.age.round(), batch=rng.integers(30, size=3000))
    assert analyse(other, "y", exclude=["age", "batch"], **options).rows == 3000


@pytest.mark.parametrize("outcome", ["linear", "logistic", "cox"])
def test_survey_weights_undo_an_effect_that_the_sampling_made(outcome):
    keys = {"n": 3000, "p": 4, "beta": [0.5], "oversampling": 1.0, "outcome": outcome}
    data = simulate(keys)
    given = {"event": data.event, "error_sd": 0.5, "alpha": 0.01}
    assert list(select(data.Z, data.y, **given).selected) == [0, 3]
    weighted = select(data.Z, data.y, weights=data.weights, **given)
    assert list(weighted.selected) == [0]
    assert (abs(weighted.table.estimate - data.beta) < 3 * weighted.table.std_error).all()


def test_a_whole_weight_counts_as_that_many_rows_and_its_unit_does_not_matter():
    rng, x, table = cohort()
    weights, Z = rng.integers(0, 4, 4000), x[:, None] + rng.normal(0, 0.4, (4000, 1))
    rows, cases = np.repeat(np.arange(4000), weights), table.y.to_numpy() > table.y.median()
    one = select(Z, cases, error_sd=0.4, weights=1e4 * weights, keep=0)
    many = select(Z[rows], cases[rows], error_sd=0.4, cluster=rows, keep=0)
    columns = ["estimate", "std_error", "uncorrected"]
    np.testing.assert_allclose(one.table[columns], many.table[columns], rtol=0.02)
    assert f"Left out {(weights == 0).sum():,} rows without a weight" in one.facts[0]


def test_the_check_simulates_the_design_and_reports_coverage():
    table, rng = schools(0), np.random.default_rng(1)
    table = table.assign(w=rng.uniform(1, 2, 630), test=misread(rng, rng.random(630) < 0.4))
    table = table.assign(true=(table.x1 + rng.normal(0, 0.5, 630)).where(np.arange(630) % 3 == 0))
    options = {"validated": {"x1": "true"}, "misclassified": {"test": (0.75, 0.9)}, "keep": "x1"}
    options |= {"cluster": "school", "weights": "w", "columns": ["x0", "x1", "x2", "test"]}
    errors = analyse(table, "y", error_sd=0.5, check=15, **options, **QUIET).check.errors
    assert errors.coverage.min() > 0.8 and errors.rate.max() < 0.25


def test_the_report_shows_kept_variables_ratios_covariates_and_estimates_by_scale(cli, tmp_path):
    rng, x, table = cohort(300)
    table = table.assign(y=table.y > table.y.median(), a=x + rng.normal(0, 0.5, 300))
    table.assign(b=x + rng.normal(0, 0.5, 300)).to_csv("d.csv", index=False)
    words = ["--response", "y", "--adjust", "age", "--repeated", "x=a,b", "--keep", "x"]
    out = cli("select", "d.csv", *words, "--out", "r.html", "--out", "t.csv").out
    page, scaled = (tmp_path / "r.html").read_text(), pd.read_csv("t-sensitivity.csv")
    assert all(text in page for text in ("Kept in the model", "Odds ratio (95%)", "Uncorrected"))
    assert "Selected variables" not in page and "The estimates when" in out
    assert scaled.estimate.is_monotonic_increasing and scaled.estimate[0] < scaled.estimate[4]
    assert list(pd.read_csv("t-covariates.csv").covariate) == ["age"]
    cli("select", "d.csv", "--response", "y", "--error-sd", "0", "--out", "r.html")
    assert "If the error is smaller" not in (tmp_path / "r.html").read_text()


def test_with_nothing_selected_the_leading_estimates_are_shown():
    rng = np.random.default_rng(1)
    text = str(select(rng.standard_normal((100, 5)), rng.standard_normal(100), error_sd=0.2))
    assert "selected 0 of 5" in text and "std_error" in text.split("The leading estimates")[1]


RNG, X, TABLE = cohort(100)
FRAME = pd.DataFrame({"a": X + RNG.normal(0, 0.3, 100), "b": X + RNG.normal(0, 0.3, 100)})
FRAME = FRAME.assign(few=FRAME.b.where(FRAME.index < 5), noise=RNG.standard_normal(100))
FRAME = FRAME.assign(flag=1.0 * (X.mean() < X), one=1.0, copy=FRAME.a)


@pytest.mark.parametrize(
    ("columns", "stated", "message"),
    [
        ("a b", {"keep": "c", "error_sd": 0}, "`keep` names 'c'"),
        ("a one", {"keep": "one", "error_sd": 0}, "cannot `keep` 'one'.*constant"),
        ("a b", {"repeated": {"x": ["a"]}}, "two or more columns"),
        ("a b", {"repeated": {"x": ["a", "c"]}}, "no column 'c'"),
        ("a b noise", {"repeated": {"x": ["a", "b"]}}, "state the measurement error of 'noise'"),
        ("a b noise", {"repeated": {"noise": ["a", "b"]}}, "'noise' has two parts"),
        ("a b", {"repeated": {"x": ["a", "b"]}, "validated": {"a": "b"}}, "has two parts"),
        ("a copy", {"repeated": {"x": ["a", "copy"]}}, "exact copies"),
        ("a b", {"repeated": {"x": ["a", "b"]}, "subject": range(100)}, "one row for each subject"),
        ("a few", {"validated": {"a": "few"}}, "cannot correct 'a': 5 rows have both"),
        ("a noise", {"validated": {"a": "noise"}}, "hardly follows"),
        ("a noise", {"value_sds": {"a": "noise"}}, "is negative"),
        ("a few", {"value_sds": {"a": "few"}}, "a missing value"),
        ("a", {"misclassified": {"a": (0.8, 0.9)}}, "a misclassified column has two"),
        ("flag", {"misclassified": {"flag": (80, 90)}}, "at most 1"),
        ("flag", {"misclassified": {"flag": (0.3, 0.95)}}, "cannot give"),
        ("a", {"cluster": np.arange(100) % 4, "error_sd": 0}, "4 clusters are too few"),
        ("a", {"cluster": "school", "error_sd": 0}, "use `analyse`"),
        ("a", {"weights": np.arange(100) - 1, "error_sd": 0}, "cannot be negative"),
    ],
)
def test_bad_input_names_its_cause(columns, stated, message):
    with pytest.raises(ValueError, match=message):
        posed(FRAME[columns.split()], TABLE.y, **stated)


@pytest.mark.parametrize(
    "stated", [{"keep": "a"}, {"cluster": np.arange(100) // 4}, {"weights": X**2}]
)
def test_a_method_that_would_ignore_the_design_is_refused(stated):
    with pytest.raises(ValueError, match=f"dcocolasso cannot allow for `{next(iter(stated))}`"):
        select(FRAME[["a", "noise"]], TABLE.y, error_sd=0.3, method="dcocolasso", **stated)


@pytest.mark.parametrize("by", ["reading", "outcome", "both"])
@pytest.mark.parametrize("two_valued", [False, True])
def test_a_subset_that_was_chosen_by_the_reading_or_the_outcome_is_weighted(by, two_valued):
    rng, n = np.random.default_rng(1), 12_000
    x = 1.0 * (rng.random(n) < 0.25) if two_valued else rng.standard_normal(n)
    z = misread(rng, x) if two_valued else 0.7 * x + rng.normal(0, 0.7, n)
    y = x + 0.5 * rng.standard_normal(n)
    odd = {"reading": abs(z) > 0.9, "outcome": y > 1, "both": (abs(z) > 0.9) | (y > 1)}[by]
    true = np.where(rng.random(n) < np.where(odd, 0.4, 0.1), x, np.nan)
    result = select(pd.DataFrame({"x": z, "true": true}), y, validated={"x": "true"}, keep=["x"])
    assert result.kept.estimate.iloc[0] == pytest.approx(1, abs=0.07)
    assert "weighted because" in " ".join(str(result).split())


def test_a_subset_that_controls_could_not_enter_is_refused():
    rng, x, _ = cohort(1000)
    y = rng.random(1000) < 0.3
    data = pd.DataFrame({"x": x + rng.standard_normal(1000), "true": np.where(y, x, np.nan)})
    with pytest.raises(ValueError, match="had no chance"):
        select(data, y, validated={"x": "true"}, keep=["x"])


def test_holes_in_a_misclassified_column_do_not_undo_its_correction():
    rng, n = np.random.default_rng(0), 20_000
    x = rng.random(n) < 0.35
    Z = pd.DataFrame({"x": np.where(rng.random(n) < 0.25, np.nan, misread(rng, x))})
    y = rng.poisson(np.exp(0.7 * x))
    result = select(Z, y, outcome="count", misclassified={"x": (0.75, 0.9)}, keep=["x"])
    assert result.kept.estimate.iloc[0] == pytest.approx(0.7, abs=0.06)


def times(rng, index):
    ends = rng.exponential(size=(2, len(index))) / [np.exp(index), np.full(len(index), 0.6)]
    return ends.min(axis=0), ends[0] < ends[1]


@pytest.mark.parametrize("seed", range(6))
def test_a_level_with_no_events_changes_no_hazard_ratio(seed):
    rng = np.random.default_rng(seed)
    X, site = rng.standard_normal((400, 2)), pd.Series(rng.integers(10, size=400)).map("s{}".format)
    Z, (y, event) = X + rng.normal(0, 0.4, X.shape), times(rng, X @ [0.6, -0.5])
    event &= (others := (site != "s3").to_numpy())
    whole, rest = (
        select(
            Z[k], y[k], event=event[k], covariates=site[k], error_sd=0.4, keep=[0]
        ).table.estimate
        for k in (np.ones(400, bool), others)
    )
    np.testing.assert_allclose(whole, rest, atol=0.01)


def test_twins_that_share_an_effect_leave_the_other_estimates():
    rng = np.random.default_rng(3)
    X = rng.standard_normal((400, 6))
    X[:, 1] = X[:, 0]
    y, event = times(rng, X[:, 0] + 0.5 * X[:, 2])
    result = select(X + rng.normal(0, 0.45, X.shape), y, event=event, error_sd=0.47, keep=[2])
    assert result.table.probability[:2].min() > 0.5
    assert result.table.estimate[2] == pytest.approx(0.5, abs=2 * result.table.std_error[2])
