import numpy as np
import pandas as pd
import pytest
from helpers import REFERENCE, stored
from scipy import stats
from sklearn.metrics import matthews_corrcoef

from simstudy import Fit, Measure
from simstudy.measures import control, extra, montecarlo, standard
from simstudy.measures.fits import Setting
from simstudy.measures.standard import STANDARD
from simstudy.paper import consistency, normality
from simstudy.paper.control import fdp_by_alpha
from simstudy.paper.ranking import fdp_along_ranking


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


def test_the_estimated_and_true_fdp_by_hand():
    one = stored([1, 0, 0, 0], Fit(p_values=2 * stats.norm.sf([5, 3.1, 2.1, 0])))
    estimated, true = consistency.true_against_estimated(one, "bh")
    np.testing.assert_allclose(estimated[::4], 8 * stats.norm.sf([2, 3, 4]) / [3, 2, 1])
    np.testing.assert_allclose(true[0, ::4], [2 / 3, 1 / 2, 0])
    counts = np.array([3, 2, 2, 2, 2, 1, 1, 1, 1])
    gaps = 8 * stats.norm.sf(standard.THRESHOLDS) / counts - (counts - 1) / counts
    assert one.measure(STANDARD["fdp_error"]) == pytest.approx(np.abs(gaps).mean())


def test_ties_in_a_ranking_never_favour_the_first_columns():
    tied = stored([1, 1, 0, 0], Fit(scores=np.array([2, 0, 0, 0])))
    assert tied.measure(STANDARD["separation"]).tolist() == [0]
    assert fdp_along_ranking(tied, "bh")[1][0].tolist() == [0] * 5 + [0.5] * 5


def test_with_no_signal_there_is_an_fdp_but_no_power_or_separation():
    null = stored([0, 0], Fit(p_values=np.array([0, 1])))
    values = [null.measure(STANDARD[name])[0] for name in ("fdr", "power", "separation")]
    np.testing.assert_equal(values, [1, np.nan, np.nan])


def test_the_calibration_of_independent_z_tests():
    beta = 3.0 * (np.arange(100) < 10)
    z = np.random.default_rng(0).standard_normal((1000, 100)) + beta
    honest = stored(beta, *(Fit(p_values=2 * stats.norm.sf(abs(row)), z=row) for row in z))
    assert honest.measure(STANDARD["null_rejection"]).mean() == pytest.approx(0.05, abs=0.003)
    # On independent p-values the FDR of Benjamini–Hochberg is exactly 0.9 times its level.
    levels, fdps = fdp_by_alpha(honest, "bh")
    np.testing.assert_allclose(fdps.mean(axis=0), 0.9 * levels, atol=0.012)
    np.testing.assert_allclose(*np.vstack(normality.null_quantiles(honest, "bh")), atol=0.15)


def test_probabilities_are_thresholded_by_each_rule_that_applies():
    probabilities = np.array([1, 0.92, 0.8, 0.1])
    counts = np.array([[1, 0, 0, 0], [0.92, 0.08, 0, 0], [0.72, 0.28, 0, 0]])
    fits = stored([1, 1, 0, 0], Fit(probabilities=probabilities, false_counts=counts))
    sizes = [fits.measure(STANDARD["selected"], Setting(0.1, r))[0] for r in ("bh", "holm", "by")]
    np.testing.assert_equal(sizes, [3, 2, np.nan])
    assert "p-values" in fits.refusals["by"]


@pytest.mark.filterwarnings("ignore:A single label")
def test_the_extra_measures():
    rng = np.random.default_rng(0)
    for chosen, truth in rng.random((20, 2, 9)) < rng.random((20, 2, 1)):
        assert extra.mcc(chosen, truth) == pytest.approx(matthews_corrcoef(truth, chosen))
    beta = [1, -1, 1, 0]
    fits = stored(beta, Fit(selected=[0, 1, 3], coef=np.array([2, 2, -2, -2])), Fit(selected=[]))
    np.testing.assert_equal(fits.measure(Measure("", "", extra.sign_errors)), [1, np.nan])
    assert fits.measure(Measure("", "", extra.modified_fdr), Setting(0.2)).tolist() == [1 / 8, 0]


@pytest.mark.parametrize(
    ("fdps", "failed", "verdict"),
    [
        ([0.0] * 5, 0, "undecided"),  # no spread is no evidence
        ([0.0] * 24, 0, "held"),
        ([0.2] * 2, 0, "undecided"),
        ([0.7, 0.8, 0.7, 0.75, 0.8], 0, "violated"),
        ([0, 0.2] * 25, 0, "undecided"),  # 0.100 ± 0.06
        ([0, 0.2] * 200, 0, "held"),  # 0.100 ± 0.010
        ([0, 0.23] * 200, 0, "violated"),  # 0.115 ± 0.012
        ([0, 0.23] * 50, 0, "undecided"),
        ([0.0] * 80, 20, "undecided"),  # the failures could hide anything
        ([], 4, None),
    ],
)
def test_held_violated_and_undecided(fdps, failed, verdict):
    columns = control.fdr_columns(np.array(fdps), len(fdps) + failed, 0.1)
    assert columns["fdr_verdict"] == verdict


def test_replicates_are_added_by_the_noisiest_method():
    calm, noisy = np.zeros(50), np.tile([0, 0.2], 25)  # a standard deviation of 0.101
    assert control.replicates_wanted([calm, noisy], 50, 0.02, 1000) == 50
    assert control.replicates_wanted([calm, noisy], 50, 0.01, 1000) == 125
    assert control.replicates_wanted([calm, noisy], 50, 0.01, 60) == 60
    assert control.replicates_wanted([calm], 50, 0.01, 1000) == 100
    assert control.replicates_wanted([noisy], 50, 0.001, 10**5) == 200


def test_selected_coverage_is_of_the_selected_signals_that_have_an_interval():
    limits = {"ci_low": np.array([0, 2, np.nan, -1]), "ci_high": np.array([2, 3, np.nan, 1])}
    lists = [0], [0, 1, 2, 3], [2, 3]
    fits = stored([1, 1, 1, 0], *(Fit(selected=np.array(one), **limits) for one in lists))
    np.testing.assert_equal(fits.measure(extra.selected_coverage), [1, 0.5, np.nan])
