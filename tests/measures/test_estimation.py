"""Bias, spread and coverage, and the table of estimates."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import REFERENCE, stored

import simstudy
from simstudy import Fit, StudyError
from simstudy.measures import estimation
from simstudy.methods.validation import validate

MEASURES = ["bias", "rmse", "empirical_se", "model_se", "coverage"]
BETA = [1.0, -2.0, 0.0, 0.0]


def summary(measure, fits, over):
    measure = replace(measure, over=over)
    return measure.summarise(fits.measure(measure))


@pytest.mark.parametrize("method", ["A", "B"])
def test_one_coefficients_measures_and_their_errors_are_rsimsums(method):
    expected = pd.read_csv(REFERENCE / "e_rsimsum.csv").set_index(["method", "stat"]).loc[method]
    rows = pd.read_csv(REFERENCE / "e_replicates.csv").query("method == @method")
    fits = stored(
        [3.0, 0.5],
        *(
            Fit(selected=np.array([0]), estimate=np.array([9, b]), std_error=np.array([9, se]))
            for b, se in zip(rows.estimate, rows.se, strict=True)
        ),
    )
    for stat, measure in {
        "bias": estimation.BIAS,
        "empse": estimation.EMPIRICAL_SE,
        "modelse": estimation.MODEL_SE,
        "cover": estimation.COVERAGE,
    }.items():
        assert summary(measure, fits, 1) == pytest.approx(tuple(expected.loc[stat]))
    rmse, error = summary(estimation.RMSE, fits, 1)
    assert (rmse**2, 2 * rmse * error) == pytest.approx(tuple(expected.loc["mse"]))


def shrunken(beta, rng):
    """Shrunk by a fifth, with a standard error of 0.1 that is stated as 0.05; none for the last."""
    estimate = 0.8 * beta + 0.1 * rng.standard_normal(len(beta))
    estimate[-1] = np.nan
    return Fit(selected=[], estimate=estimate, std_error=0 * estimate + 0.05)


shrunken.needs = ("beta",)


def sparse(Z):
    return Fit(selected=[0], coef=np.array([1.5, 0, 0, 0]))


def distance(estimate, beta):
    return np.abs(estimate - beta)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    overs = {"over": ["signals", "nulls", 1]}
    return simstudy.run(
        {"n": 10, "p": 4, "beta": BETA},
        [shrunken, sparse],
        measures=dict.fromkeys(MEASURES, overs) | {"distance": {"_target_": distance} | overs},
        reps=400,
        n_jobs=1,
        out=tmp_path_factory.mktemp("estimation"),
        report=False,
    )


def test_the_measures_are_those_of_a_known_estimator(results):
    row = results.summary.set_index("method").loc["shrunken"]
    expected = {
        "bias_signals": -0.3,
        "bias_nulls": 0,
        "bias_1": 0.4,
        "rmse_signals": np.sqrt(0.01 + (0.2**2 + 0.4**2) / 2),
        "empirical_se_signals": 0.1,
        "empirical_se_nulls": 0.1,
        "coverage_nulls": 0.673,
        "distance_nulls": 0.1 * np.sqrt(2 / np.pi),
        "distance_1": 0.4,
    }
    for name, value in expected.items():
        assert abs(row[name] - value) < 3 * row[f"{name}_mcse"] < 0.08, name
    assert row.model_se_signals == pytest.approx(0.05)
    assert row.empirical_se_signals_mcse == pytest.approx(0.1 / np.sqrt(4 * 400), rel=0.2)
    assert results.measures["bias_1"].label == "Bias (column 1)"


def test_a_sparse_fit_is_judged_on_its_coefficients_and_differences_are_paired(results):
    first, row = results.summary.iloc[0], results.summary.iloc[1]
    assert (row.bias_signals, row.rmse_1) == pytest.approx((-0.75, 2))
    assert np.isnan([row.coverage_signals, row.model_se_signals]).all()
    assert row.rmse_signals_diff == pytest.approx(row.rmse_signals - first.rmse_signals)


def test_the_table_of_estimates_gives_the_summary_again(results):
    table = simstudy.load(results.folder).estimates
    assert list(table) == [
        *("cell", "method", "rep", "variable"),
        *("truth", "estimate", "std_error", "ci_low", "ci_high"),
    ]
    assert len(table) == 2 * 400 * 4
    one = table[(table.method == "shrunken") & (table.variable == 1)]
    assert list(one.rep) == list(range(400))
    row = results.summary.iloc[0]
    assert (one.estimate - one.truth).mean() == pytest.approx(row.bias_1)
    assert one.estimate.std() == pytest.approx(row.empirical_se_1)
    assert one.truth.between(one.ci_low, one.ci_high).mean() == pytest.approx(row.coverage_1)


@pytest.mark.parametrize("over", ["signal", 4, -1, 0.5, True])
def test_what_a_measure_cannot_be_over_is_refused(results, over):
    with pytest.raises(StudyError, match="can be over signals, nulls, all or a column"):
        simstudy.load(results.folder, measures={"bias": {"over": over}})


@pytest.mark.filterwarnings("error")
def test_rs_missing_value_is_a_quiet_nan():
    values = np.array([0x7FF00000000007A2, 0]).view(float)
    fit = validate(Fit(selected=[], estimate=values, std_error=values), 2)
    np.testing.assert_array_equal(fit.interval[0], [np.nan, 0])


def test_a_figure_of_the_bias_has_a_line_at_zero(results):
    (axes,) = results.plot(x="method", y="bias_1").axes
    assert any(list(line.get_xdata()) == [0, 0] for line in axes.lines)
