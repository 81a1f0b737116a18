import numpy as np
import pandas as pd
import pytest
from helpers import REFERENCE
from scipy import stats

from simstudy.report import calibration, montecarlo, ranking
from simstudy.report.series import Series
from simstudy.study.record import Record


def test_monte_carlo_errors_match_rsimsum():
    expected = pd.read_csv(REFERENCE / "e_rsimsum.csv").set_index(["method", "stat"])
    for method, rows in pd.read_csv(REFERENCE / "e_replicates.csv").groupby("method"):
        error, reach = rows.estimate.to_numpy() - 0.5, 1.959964 * rows.se.to_numpy()
        ours = {
            "bias": montecarlo.mean(error),
            "mse": montecarlo.mean(error**2),
            "cover": montecarlo.proportion(np.abs(error) <= reach),
            "power": montecarlo.proportion(np.abs(error + 0.5) >= reach),
        }
        for stat, pair in ours.items():
            assert pair == pytest.approx(tuple(expected.loc[method, stat]))


def test_a_quantiles_error_matches_scipy():
    values = np.random.default_rng(0).exponential(size=200)
    expected = stats.mstats.mjci(values, [0.9])[0]
    assert montecarlo.quantile(values, 0.9)[1] == pytest.approx(expected, rel=0.1)


def series(rows, signals, name="p_values"):
    records = [
        Record("", "", 0, rep, facts={"signals": signals}, vectors={name: row.tobytes()})
        for rep, row in enumerate(np.array(rows, float))
    ]
    return Series(records, len(rows[0]), 0.1)


def test_outcomes_by_hand():
    outcomes = series([[0, 0.9, 0, 0], [0.9, 0.9, 0.9, 0.9]], [0, 1]).outcomes(0.1, "bh")
    assert outcomes["fdp"].tolist() == [2 / 3, 0]
    assert outcomes["power"].tolist() == [0.5, 0]
    assert np.isnan(series([[0, 1]], []).outcomes(0.1, "bh")["power"]).all()


def test_the_estimated_and_true_fdp_by_hand():
    one = series([2 * stats.norm.sf([5, 3.1, 2.1, 0])], [0])
    estimated, true = (values[0, [0, 4, 8]] for values in calibration.fdp_by_threshold(one))
    np.testing.assert_allclose(estimated, 8 * stats.norm.sf([2, 3, 4]) / [3, 2, 1])
    np.testing.assert_allclose(true, [2 / 3, 1 / 2, 0])


def test_ties_in_a_ranking_never_favour_the_first_columns():
    tied = series([[2, 0, 0, 0]], [0, 1], "scores")
    assert ranking.separated(tied).tolist() == [False]
    assert ranking.fdp_along_ranking(tied)[0].tolist() == [0] * 5 + [0.5] * 5


def test_matched_power_sees_through_a_liberal_method():
    z = np.random.default_rng(0).standard_normal((1000, 100)) + 3 * (np.arange(100) < 10)
    p_values, signals = 2 * stats.norm.sf(np.abs(z)), list(range(10))
    honest, liberal = series(p_values, signals), series(p_values / 5, signals)
    # On independent p-values the FDR of Benjamini–Hochberg is exactly 0.9 times its level.
    expected = honest.outcomes(0.1 / 0.9, "bh")["power"].mean()
    assert liberal.outcomes(0.1, "bh")["power"].mean() > expected + 0.1
    for method in (honest, liberal):
        power, error = ranking.matched_power(method, [0.1])[0.1]
        assert 0.003 < error < 0.02
        assert power == pytest.approx(expected, abs=3 * error)

    assert calibration.null_rejections(honest).mean() == pytest.approx(0.05, abs=0.003)
