"""Holes, uneven errors, two-valued responses and groups, in a study."""

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression

import simstudy
from simstudy import simulate

LARGE = {"n": 50_000, "p": 8, "s0": 2}
SMALL = {"n": 150, "p": 12, "s0": 3}


@pytest.mark.parametrize("kind", ["random", "dependent", "censored"])
def test_holes_have_their_share_and_their_cause(kind):
    data = simulate(LARGE | {"missing": 0.2, "missingness": kind})
    holes = np.isnan(data.Z)
    assert holes.mean() == pytest.approx(0.2, abs=0.003)
    assert data.holes == ("censored" if kind == "censored" else "random")
    own, driver = data.X[holes[:, 1]].mean(axis=0)[[1, 0]]
    signs = {"random": [0, 0], "dependent": [1, 1], "censored": [-1, -1]}
    assert [round(np.sign(v) * (abs(v) > 0.1)) for v in (own, driver)] == signs[kind]
    assert holes[:, 0].any() == (kind != "dependent")


def test_the_logistic_outcome_and_each_uneven_error():
    data = simulate(LARGE | {"outcome": "logistic", "prevalence": 0.1})
    assert data.y.mean() == pytest.approx(0.1, abs=0.004)
    np.testing.assert_allclose(
        LogisticRegression(C=1e9).fit(data.X, data.y).coef_[0], data.beta, atol=0.07
    )
    data = simulate(LARGE | {"corruption": "multiplicative"})
    assert stats.kstest(np.log(data.Z / data.X)[:, 0], stats.norm(0, 0.5).cdf).statistic < 0.01
    for kind, mean in (("averaged", 0.25 * np.mean(1 / np.arange(1, 6))), ("uneven", 0.25)):
        data = simulate(LARGE | {"corruption": kind})
        assert (
            stats.kstest(
                ((data.Z - data.X) / data.error_variances**0.5)[:, 0], stats.norm.cdf
            ).statistic
            < 0.01
        )
        np.testing.assert_allclose(np.diag(data.error_cov), mean, rtol=0.03)


def test_only_a_method_that_cannot_take_holes_gets_means_and_is_labelled(quick):
    def plain(Z, y, error_cov, alpha, rng):
        return np.flatnonzero(np.isnan(Z).any(axis=0))

    def aware(**arguments):
        return plain(**arguments)

    aware.takes_missing = True
    results = quick(SMALL | {"missing": [0, 0.2]}, [plain, aware, "cocolasso"], reps=2)
    assert results.summary.selected[[0, 1, 3, 4]].tolist() == [0, 0, 0, 12]
    assert results.summary.holes_filled.tolist() == [False] * 3 + [True, False, False]
    assert "plain (any holes filled)" in repr(results) and "aware (any" not in repr(results)
    assert results.table(rows="missing", values="power").numbers.cocolasso.min(axis=None) == 1


def test_a_method_without_the_outcome_is_refused_by_name_or_as_a_default_left_out(quick):
    scenario = SMALL | {"outcome": "logistic", "amplitude": 2}
    with pytest.raises(simstudy.StudyError, match="'cocolasso' does not support a binary outcome"):
        quick(scenario, ["lasso", "cocolasso"])
    summary = quick(scenario, reps=2).summary.set_index("method")
    assert set(summary.index) == {"bayes_calibrated", "dcocolasso_plus", "lasso", "knockoff"}
    assert (summary.power[["bayes_calibrated", "lasso"]] == 1).all()


@pytest.mark.parametrize("name", ["cox", "poisson", "negative_binomial"])
def test_each_outcomes_scenario_finds_clear_signals(quick, name):
    keys = {"base": name, "n": 300, "p": 12, "s0": 2, "amplitude": 0.8, "error_sd": 0.2, "rho": 0}
    summary = quick(keys, reps=2).summary
    assert (summary.power[summary.method != "knockoff_calibrated"] == 1).all()
    assert not summary.failed.any()


def test_a_generators_events_reach_the_methods_that_ask_and_others_are_refused(quick):
    def cohort(rng):
        Z = rng.standard_normal((60, 3))
        return simstudy.Dataset(Z, rng.exponential(size=60), [1, 0, 0], 0.1, event=Z[:, 0] > 0)

    def sees(Z, event):
        return np.flatnonzero(((Z > 0) == event[:, None]).all(axis=0))

    def blind(Z, y):
        return []

    summary = quick({"generator": cohort}, [sees]).summary
    assert (summary.power[0], summary.fdr[0]) == (1, 0)
    with pytest.raises(simstudy.StudyError, match="'blind' does not support a survival outcome"):
        quick({"generator": cohort}, [sees, blind], out="other")


def test_a_plug_ins_groups_are_scored(quick):
    def fixed(Z, y, error_cov, alpha, rng):
        return simstudy.Fit(groups=[[0], [1, 2, 5], [6, 7]])

    class Offers:
        def fit(self, data, rng):
            return simstudy.Fit(
                groups=[[0], [0, 5], [1, 2], [7]], group_probabilities=[0.6, 1, 0.98, 0.6]
            )

    methods = {"fixed": fixed, "offers": Offers, "singles": lambda *_: [0, 7]}
    results = quick(SMALL | {"s0": 4, "signal": "first"}, methods)
    expected = [[1 / 3, 3 / 4, (1 + 1 / 3) / 4], [0, 3 / 4, 1 / 4], [1 / 2, 1 / 4, 1 / 4]]
    np.testing.assert_allclose(
        results.summary[["group_fdr", "group_power", "adjusted_power"]], expected
    )
    assert results.summary.power[0] == 1 / 4 and "Size-adjusted power" in repr(results)
    with pytest.raises(simstudy.MethodFailedError, match="must not share a column"):
        quick(SMALL, [lambda *_: simstudy.Fit(groups=[[0], [0, 1]])])
