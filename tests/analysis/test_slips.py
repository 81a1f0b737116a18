"""Slips that are easy to make, each of which must give the right answer or name its cause."""

import numpy as np
import pandas as pd
import pytest
from helpers import posed

from simstudy import analyse, select
from simstudy.analysis.checks.occasions import check_side_by_side

N = 600
RNG = np.random.default_rng(0)
X, U = RNG.standard_normal((2, N))
Y, DEAD = 0.5 * X + RNG.standard_normal(N), 1 * (RNG.random(N) < 0.6)
TABLE = pd.DataFrame({"y": Y, "x": X + RNG.normal(0, 0.4, N), "u": U + RNG.normal(0, 0.4, N)})
TIMES = TABLE.assign(y=RNG.exponential(np.exp(-0.5 * X)))
TRUE = 1.0 * (RNG.random(N) < 0.4)
TEST = 1.0 * np.where(TRUE, RNG.random(N) < 0.8, RNG.random(N) < 0.1)
FIRST, SECOND = X + RNG.normal(0, 0.7, (2, N))
RATES = {"misclassified": {"b": (0.8, 0.9)}}
SIDE_BY_SIDE = {"repeated": {"x": ["x1", "x2"]}}


def run(table, **options):
    return analyse(table, "y", progress=False, **options)


def test_a_reliability_is_the_populations():
    rng = np.random.default_rng(0)
    x = rng.standard_normal(20_000)
    z, y = x + rng.normal(0, 0.7, len(x)), 0.5 * x + rng.standard_normal(len(x))
    chances = np.where(abs(z) > 1.2, 0.6, 0.15)
    table = pd.DataFrame({"y": y, "x": z, "w": 1 / chances})[rng.random(len(x)) < chances]
    for error in ({"reliability": 1 / 1.49}, {"error_sd": 0.7}):
        result = run(table, weights="w", keep="x", **error)
        assert abs(result.table.estimate[0] - 0.5) < 3 * result.table.std_error[0] < 0.08
        assert result.reliability.x == pytest.approx(1 / 1.49, abs=0.02)


def test_weights_that_leave_too_few_rows_are_refused():
    with pytest.raises(ValueError, match="worth about 1 of a simple random sample, and 10"):
        posed(TABLE[["x"]], Y, error_sd=0.4, weights=np.append(1e6, np.ones(N - 1)))


@pytest.mark.parametrize("name", ["alive", "Survived", "CNSR", "event_free", "no_relapse"])
@pytest.mark.parametrize(("no", "yes"), [(0, 1), ("no", "yes"), (False, True)])
def test_an_event_column_named_for_no_event_is_refused(name, no, yes):
    table = TIMES.assign(**{name: np.where(DEAD, no, yes)})
    with pytest.raises(ValueError, match=f"might mean.*'{name}={no}' or '{name}={yes}'"):
        run(table, event=name, error_sd=0.4)


def test_a_named_series_is_refused_too_but_not_a_comparison_of_it():
    alive = pd.Series(1 - DEAD, name="alive")
    with pytest.raises(ValueError, match="might mean an event or"):
        posed(TIMES[["x"]], TIMES.y, event=alive, error_sd=0.4)
    problem = posed(TIMES[["x"]], TIMES.y, event=alive == 0, error_sd=0.4)
    assert problem.observed.outcome.events == DEAD.sum()


@pytest.mark.parametrize(
    ("event", "values", "said"),
    [
        ("d", DEAD, "d=1"),
        ("survival", np.where(DEAD, "Dead", "Alive"), "survival=Dead"),
        ("alive=0", 1 - DEAD, "alive=0"),
    ],
)
def test_the_result_says_which_value_is_the_event(event, values, said):
    result = run(TIMES.assign(**{event.split("=")[0]: values}), event=event, error_sd=0.4)
    told = [fact for fact in result.facts if fact.startswith("Events")]
    assert told == [f"Events are {said}; all other times are censored."]
    assert result.events == DEAD.sum()


def test_two_unclear_words_are_both_offered():
    table = TIMES.assign(d=np.where(DEAD, "relapse", "remission"))
    with pytest.raises(ValueError, match="'d=relapse' or 'd=remission'"):
        run(table, event="d", error_sd=0.4)


@pytest.mark.parametrize("way", ["flag", "file", "validated"])
@pytest.mark.parametrize(
    "options",
    [{"transform": "log1p"}, {"transform": "log", "missing": "censored"}, {"zeros": "missing"}],
)
def test_classes_are_never_transformed_or_blanked(way, options):
    table = TABLE[["y", "x"]].assign(b=np.where(np.arange(N) < 30, np.nan, TEST))
    stated = RATES | {"error_sd": 0.4}
    if way == "file":
        errors = {"variable": ["x", "b"], "sd": [0.4, None], "sensitivity": [None, 0.8]}
        stated = {"error_file": pd.DataFrame(errors).assign(specificity=[None, 0.9])}
    elif way == "validated":
        table["true"] = np.where(np.arange(N) % 3, np.nan, TRUE)
        stated = {"validated": {"b": "true"}, "error_sd": 0.4}
    undo = {"log1p": np.expm1, "log": np.exp, None: np.asarray}[options.get("transform")]
    plain = run(table, keep=["x", "b"], **stated).table
    other = run(table.assign(x=undo(table.x)), keep=["x", "b"], **stated, **options).table
    pd.testing.assert_frame_equal(plain, other)


def test_a_limit_holds_for_amounts_and_not_for_the_classes_beside_them():
    Z = TABLE[["x"]].where(TABLE.x > -1).assign(b=np.where(np.arange(N) < 30, np.nan, TEST))
    censored = posed(Z, Y, error_sd=0.4, missing="censored", **RATES).observed.censored
    assert list(censored.sum(axis=0)) == [Z.x.isna().sum(), 0]


@pytest.mark.parametrize(("no", "yes"), [("no", "yes"), ("control", "case"), ("-", "+")])
def test_a_misclassified_column_may_be_words(no, yes):
    words, numbers = np.where(TEST, yes, no).astype(object), TEST.copy()
    words[:5], numbers[:5] = "NA", np.nan
    worded, plain = (run(TABLE.assign(b=b), error_sd=0.4, **RATES) for b in (words, numbers))
    pd.testing.assert_frame_equal(worded.table, plain.table)
    assert f"In b, '{yes}' is positive and read as 1, and '{no}' as 0." in worded.facts


def test_an_error_files_surplus_rates_are_passed_over_but_not_a_covariates():
    table, columns = TABLE.assign(b=TEST), ["variable", "sd", "sensitivity", "specificity"]
    rows = [("x", 0.4, None, None), ("u", 0.4, None, None), ("b", None, 0.8, 0.9)]
    surplus = [(name, None, 0.7, 0.7) for name in ("other", "Total", "", None)]
    errors = pd.DataFrame(rows + surplus, columns=columns)
    pd.testing.assert_frame_equal(
        run(table, error_file=errors).table, run(table, error_sd=0.4, **RATES).table
    )
    for stated in ({"error_file": errors}, RATES | {"error_sd": 0.4}):
        with pytest.raises(ValueError, match=r"'b'.* an error, but `adjust` takes it as exact"):
            run(table, adjust="b", **stated)
    with pytest.raises(ValueError, match="a sensitivity for none of the variables"):
        run(table, error_file=errors[3:], error_sd=0.4)


def counts(seed, n, pull, effect, dispersion=0.01):
    """Noisy columns, counts, and an exposure that the first column lengthens by `pull`."""
    rng = np.random.default_rng(seed)
    true = rng.standard_normal((n, 3))
    years = np.exp(1 + pull * true[:, 0] + rng.normal(0, 0.4, n)).clip(0.3, 15)
    rates = np.exp(effect * true[:, 0]) * rng.gamma(1 / dispersion, dispersion, n)
    return true + rng.normal(0, 0.5, (n, 3)), rng.poisson(years * rates), years


@pytest.mark.parametrize(
    ("slip", "message"), [(np.asarray, "was not logged"), (np.log10, "is a base-10 log")]
)
def test_an_offset_that_the_counts_contradict_is_refused(slip, message):
    Z, y, years = counts(0, 1000, 0.4, 0)
    with pytest.raises(ValueError, match=f"`offset` {message}"):
        posed(Z, y, offset=slip(years), error_sd=0.5)


@pytest.mark.parametrize("n", [40, 2000])
@pytest.mark.parametrize("model", [(0.4, 0), (-0.5, 0.8), (0.4, 0.7), (0, 0, 3)])
def test_a_right_offset_passes_even_if_the_risk_shortens_the_exposure(n, model):
    for seed in range(8):
        Z, y, years = counts(seed, n, *model)
        for unit in (1, 12, 365):
            posed(Z, y, offset=np.log(unit * years), error_sd=0.5)


@pytest.mark.parametrize("noise", [0, 0.01])
def test_a_kept_column_stands_for_its_copies(noise):
    table = TABLE.assign(twin=TABLE.x + np.random.default_rng(1).normal(0, noise, N))
    result = run(table, error_sd=0.4, keep="twin")
    assert list(result.kept.variable) == ["twin"] and "copy of 'twin'" in result.set_aside["x"]


@pytest.mark.parametrize(("factor", "rows"), [(1 / 7.5, N), (1.8, N), (100, 12)])
def test_repeats_in_other_units_are_refused(factor, rows):
    Z = pd.DataFrame({"x1": FIRST, "x2": factor * SECOND})[:rows]
    with pytest.raises(ValueError, match=r"'x1' and 'x2' have SDs of.*same units"):
        posed(Z, Y[:rows], **SIDE_BY_SIDE)


@pytest.mark.parametrize("is_repeated", [FIRST > 0.7, FIRST < 0, abs(FIRST) > 1])
def test_repeats_that_the_first_reading_prompted_are_refused(is_repeated):
    Z = pd.DataFrame({"x1": FIRST, "x2": np.where(is_repeated, SECOND, np.nan)})
    for columns in (["x1", "x2"], ["x2", "x1"]):
        with pytest.raises(ValueError, match="which rows have 'x2' depends on their 'x1'"):
            posed(Z, Y, repeated={"x": columns})


def test_so_are_second_rows_that_the_first_prompted():
    again = np.flatnonzero(FIRST > 0.7)
    subject, x = np.append(np.arange(N), again), np.append(FIRST, SECOND[again])
    with pytest.raises(ValueError, match="second row depends on their first 'x'"):
        posed(pd.DataFrame({"x": x}), Y[subject], subject=subject)


def test_shifted_or_skewed_repeats_of_a_random_subset_pass():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        Z = pd.DataFrame(X[:, None] + rng.normal(0, 0.5, (N, 2)), columns=["x1", "x2"])
        Z["x2"] = Z.x2.where(rng.random(N) < 0.3)
        assert "less a shift" in posed(Z + np.array([0, 1]), Y, **SIDE_BY_SIDE).facts[-1]
        check_side_by_side(np.exp(Z.to_numpy()), np.zeros(Z.shape, bool), list(Z))


def test_the_check_names_its_studies_for_the_design_and_explains_a_missing_coverage():
    options = {"check": 10, "method": "dcocolasso_plus"}
    clustered = TIMES.assign(d=DEAD, site=np.arange(N) % 30)
    text = str(run(clustered, event="d", cluster="site", keep="x", error_sd=0.4, **options).check)
    assert "Coverage is not judged" in text
    assert "Half the error variance" in text and "repeats" not in text
    repeated = TABLE[["y"]].assign(x1=FIRST, x2=SECOND)
    assert "Twice the repeats" in str(run(repeated, **SIDE_BY_SIDE, **options).check)
    assert len(run(TABLE[["y"]].assign(b=TEST), **RATES, **options).check.errors) == 3


def test_the_finest_grouping_is_proposed_and_then_cluster_for_outcomes_that_vary():
    rng, subject = np.random.default_rng(0), np.repeat(np.arange(100), 4)
    shared = rng.standard_normal((100, 4))[subject]
    table = pd.DataFrame(shared[:, 1:] + rng.normal(0, 0.3, (400, 3)), columns=list("abc"))
    table = table.assign(y=rng.poisson(np.exp(1 + shared[:, 0])), base=subject // 2, id=subject)
    options = {"columns": list("abc"), "outcome": "count", "error_sd": 0.2}
    with pytest.raises(ValueError, match=r"same 'id'.*also grouped by 'base'"):
        run(table, **options)
    with pytest.raises(ValueError, match="give that column as `cluster`"):
        run(table, subject="id", **options)


def test_one_missing_value_is_not_0_percent():
    Z = TABLE[["x", "u"]].assign(u=TABLE.u.mask(TABLE.index == 0))
    assert (
        "(0.08%), in 1 column; column 'u' lacks the most, 0.2%"
        in posed(Z, Y, error_sd=0.4).facts[0]
    )


def test_the_figure_does_not_depend_on_a_columns_unit():
    ends = []
    for unit in (1, 1000):
        Z = TABLE[["x", "u"]] * [unit, 1]
        axis = select(Z, Y, error_sd=[0.4 * unit, 0.4], keep=["x", "u"]).plot().axes[0]
        ends.append(axis.collections[0].get_segments())
    np.testing.assert_allclose(*ends, rtol=1e-6)
    assert "per SD" in axis.get_xlabel()
