"""Missing values, two-valued responses, uneven errors and groups, through `select`."""

import re
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest

from simstudy import CoCoLasso, FDPSelector, analyse, select, sensitivity, simulate

KEYS = {"n": 300, "p": 8, "beta": [1, 0, 0, -1], "rho": 0.6}


def drawn(**keys):
    data = simulate(KEYS | keys)
    return pd.DataFrame(data.Z, columns=list("abcdefgh")), pd.Series(data.y, name="y"), data


def is_right(result, tolerance=0.25):
    estimates = result.table.estimate[[0, 3]]
    return result.selected_names == ["a", "d"] and np.allclose(estimates, [1, -1], atol=tolerance)


def test_spellings_of_missing_and_rows_without_a_response(cli):
    Z, y, _ = drawn(missing=0.1)
    expected = select(Z[2:], y[2:], error_sd=0.5, method="dcocolasso")
    assert re.search(f"lack {Z[2:].isna().sum().sum()} values.*at random", expected.notes[0])
    words = np.resize(["NA", "n/a", " NaN", "", "null", ".", "#N/A"], Z.shape)
    spelled = Z.astype(object).where(Z.notna(), words), y.astype(object).mask(y.index < 2, "NA")
    result = select(*spelled, error_sd=0.5, method="dcocolasso")
    pd.testing.assert_frame_equal(result.table, expected.table)
    assert result.rows == 298 and result.notes[0] == "Left out 2 rows without a response: 0, 1."
    text = pd.concat(spelled, axis=1).map(
        lambda v: v if isinstance(v, str) else repr(v).replace(".", ",")
    )
    text.to_csv("d.csv", sep=";", index=False)
    read = analyse("d.csv", "y", error_sd=0.5, method="dcocolasso")
    pd.testing.assert_frame_equal(read.table, result.table)


def test_a_detection_limit_is_seen_said_or_spelled():
    Z, y, _ = drawn(missing=0.25, missingness="censored", n=600)
    seen = select(Z, y, error_sd=0.5)
    assert is_right(seen, 0.15) and "looks like a detection limit" in " ".join(seen.notes)
    for other in (
        select(Z, y, error_sd=0.5, missing="censored"),
        select(Z.astype(object).fillna("<LOD"), y, error_sd=0.5),
    ):
        pd.testing.assert_frame_equal(other.table, seen.table)
    Z, y, _ = drawn(missing=0.25, missingness="censored", design="identity", rho=None, n=600)
    assert "There may be a detection limit" in " ".join(
        select(Z, np.asarray(y)[::-1], error_sd=0.5, method="dcocolasso").notes
    )
    with pytest.raises(ValueError, match="below a detection limit, set `missing` to censored"):
        select(Z, y, error_sd=0.5)  # taken as random, they would bias the signals' estimates


def test_holes_change_with_neither_units_nor_shifts():
    Z, y, _ = drawn(missing=0.2, missingness="dependent")
    plain, moved = select(Z, y, error_sd=0.5), select(100 * Z + 7, y, error_sd=50)
    assert is_right(plain) and len(plain.notes) == 1
    np.testing.assert_allclose(moved.table.probability, plain.table.probability, atol=0.03)


def test_text_labels_name_their_case(cli):
    Z, y, _ = drawn(outcome="logistic", n=600)
    labels = y.map({1: "case", 0: "Control "})
    result = select(Z, labels, error_sd=0.5)
    assert is_right(result, 0.4) and result.notes[0].startswith(
        f"The case is 'case' ({y.sum():.0f} subjects)"
    )
    np.testing.assert_array_equal(
        FDPSelector(error_sd=0.5).fit(Z, labels).probabilities_, result.table.probability
    )
    Z.assign(y=labels).to_csv("d.csv", index=False)
    cli(
        "select",
        "d.csv",
        "--response",
        "y",
        "--error-sd",
        "0.5",
        "--case",
        "Control",
        "--out",
        "t.csv",
    )
    np.testing.assert_allclose(pd.read_csv("t.csv").estimate, -result.table.estimate, atol=0.05)


@pytest.mark.parametrize("method", ["bayes_calibrated", "dcocolasso"])
def test_a_multiplicative_error(method):
    Z, y, _ = drawn(corruption="multiplicative", error_sd=0.6, n=3000)
    assert is_right(select(Z, y, log_error_sd=0.6, method=method, alpha=0.02), 0.12)


def test_scaling_a_multiplicative_error_scales_the_variance_of_its_log():
    Z, y, _ = drawn(corruption="multiplicative")
    scaled = sensitivity(Z, y, log_error_sd=0.6, scales=[0.25], method="dcocolasso").table
    np.testing.assert_allclose(
        scaled.estimate, select(Z, y, log_error_sd=0.3, method="dcocolasso").table.estimate
    )


def test_counts_and_a_table_of_standard_errors_say_the_same(cli):
    Z, y, data = drawn(corruption="averaged", error_sd=1, n=1000)
    counts, spreads = (
        1 / data.error_variances[:, 0],
        pd.DataFrame(data.error_variances**0.5, columns=Z.columns),
    )
    result = select(Z, y, error_sd=1, counts=counts.round())
    assert is_right(result, 0.15)
    pd.testing.assert_frame_equal(
        select(Z, y, error_sd=spreads.iloc[::-1, ::-1]).table, result.table
    )
    Z.assign(y=y, k=counts.round()).to_csv("d.csv", index=False)
    spreads.to_csv("s.csv", index=False)
    words = ["select", "d.csv", "--response", "y", "--method", "dcocolasso"]
    by_count = cli(*words, "--error-sd", "1", "--counts", "k").out
    by_value = cli(*words, "--value-sds", "s.csv", "--exclude", "k").out
    assert by_count.split("dcocolasso selected")[1] == by_value.split("dcocolasso selected")[1]


def test_groups_are_listed_on_request_and_otherwise_mentioned(cli):
    Z, y, _ = drawn(design="block", block_size=2, rho=0.99, n=150)
    # A larger α is spent on guessing which of a pair it is.
    result = select(Z, y, error_sd=0.5, groups=True, alpha=0.01)
    assert sorted(result.groups.variables) == [["a", "b"], ["c", "d"]] and not result.selected.size
    assert result.groups["size"].tolist() == [2, 2]
    pairs, chances = (
        result.table.probability.to_numpy()[:4].reshape(2, 2),
        result.groups.probability,
    )
    assert 0.9 <= chances.mean() <= pairs.sum(axis=1).mean() + 0.02
    Z.assign(y=y).to_csv("d.csv", index=False)
    words = ["select", "d.csv", "--response", "y", "--error-sd", "0.5", "--alpha", "0.01"]
    assert "2 further groups" in cli(*words).out
    assert "a, b" in cli(*words, "--groups", "--out", "t.csv").out
    assert sorted(pd.read_csv("t-groups.csv").variable) == list("abcd")


def test_cocolasso_fits_and_predicts_with_holes():
    Z, y, _ = drawn(missing=0.3, n=5000)
    model = CoCoLasso(error_sd=0.5, penalty=1e-3).fit(Z, y)
    np.testing.assert_allclose(model.coef_, [1, 0, 0, -1, 0, 0, 0, 0], atol=0.15)
    assert model.predict(Z[:1] * np.nan) == pytest.approx(y.mean())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (lambda Z, y: {"method": "lasso"}, "lasso cannot take missing values"),
        (lambda Z, y: {"method": "dcocolasso", "missing": "censored"}, "use bayes_calibrated"),
        (lambda Z, y: {"missing": "mar"}, "missing must be random or censored"),
        (
            lambda Z, y: {"y": y.astype(object).mask(y < -2, "<LOD")},
            "response has values below a detection",
        ),
        (lambda Z, y: {"y": np.resize(["a", "b", "c"], 300)}, "response has 3 labels"),
        (lambda Z, y: {"y": np.resize(["none", "mild", "severe"], 300)}, "response has 3 labels"),
        (lambda Z, y: {"y": y > 0, "case": "yes"}, "case must be one of False, True"),
        (lambda Z, y: {"groups": True, "rule": "lr"}, "groups need"),
        (lambda Z, y: {"counts": 0.5}, "`counts` must be a whole number"),
        (lambda Z, y: {"error_sd": np.full((300, 8), np.nan)}, "error_sd has a missing value"),
    ],
)
def test_bad_input_names_its_cause(changes, message):
    Z, y, _ = drawn(missing=0.1)
    with pytest.raises(ValueError, match=message):
        select(**{"Z": Z, "y": y, "error_sd": 0.5} | changes(Z, y))


def modules(n=600):
    data = simulate({"n": n, "p": 30, "design": "block", "block_size": 3, "rho": 0.6, "s0": 4})
    return data, data.Z.copy(), np.flatnonzero(data.beta)[0]


@pytest.mark.parametrize(("shared", "is_refused"), [(0, True), (30, True), (200, False)])
def test_columns_that_are_seldom_seen_together_are_refused(shared, is_refused):
    data, Z, _ = modules()
    Z[: 300 - shared // 2, 0::3] = Z[300 + shared // 2 :, 1::3] = np.nan
    with (
        pytest.raises(ValueError, match=f"only {shared} rows with both")
        if is_refused
        else nullcontext()
    ):
        select(Z, data.y, error_sd=0.5, missing="random")


def test_scarce_columns_that_miss_each_other_by_chance_are_not():
    data, Z, _ = modules(80)
    Z[np.random.default_rng(0).random(Z.shape) < 0.7] = np.nan
    assert select(Z, data.y, error_sd=0.3, missing="random", effort=0.1).rows == 80


def test_gaps_that_follow_the_response_are_refused_unless_their_cause_is_given():
    data, Z, signal = modules()
    Z[data.y > np.median(data.y), signal] = np.nan
    with pytest.raises(ValueError, match=f"whether column {signal} is missing depends on the resp"):
        select(Z, data.y, error_sd=0.5)
    assert select(Z, data.y, error_sd=0.5, missing="random").rows == 600

    batch, Z = np.arange(600) < 300, data.Z.copy()
    Z[batch, signal] = np.nan
    with pytest.raises(ValueError, match="`adjust` for the batch"):
        select(Z, data.y + 3 * batch, error_sd=0.5)
    assert signal in select(Z, data.y + 3 * batch, error_sd=0.5, covariates=1.0 * batch).selected


def test_gaps_may_follow_another_column_that_is_a_strong_signal():
    data, Z, signal = modules(5000)
    Z[Z[:, signal] > 0, (signal + 1) % 30] = np.nan
    assert signal in select(Z, data.y + 2 * data.X[:, signal], error_sd=0.5).selected


def test_a_limit_is_seen_where_it_hides_close_neighbours_together():
    keys = {"n": 800, "p": 30, "design": "block", "block_size": 5, "rho": 0.95, "error_sd": 0.2}
    data = simulate(keys | {"s0": 1, "missing": 0.35, "missingness": "censored"})
    assert "looks like a detection limit" in " ".join(select(data.Z, data.y, error_sd=0.2).warnings)
