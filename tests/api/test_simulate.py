import json
import random

import numpy as np
import pytest
from helpers import REFERENCE
from scipy import stats

import simstudy
from simstudy import Dataset, simulate
from simstudy.study.code.targets import Code
from simstudy.study.config.cells import expand, identify_cell

LARGE = {"n": 100_000, "p": 4, "s0": 2}
SMALL = {"n": 20, "p": 4, "s0": 2}


@pytest.mark.parametrize("case", json.loads((REFERENCE / "released_draws.json").read_text()))
def test_a_released_cell_keeps_its_id_and_its_data(case):
    data = simulate(case["keys"], seed=7, rep=3)
    np.testing.assert_allclose(data.Z[-1], case["Z"], rtol=1e-9)
    np.testing.assert_allclose(data.y[-3:], case["y"], rtol=1e-9)
    np.testing.assert_allclose(np.diag(data.error_cov), case["error_variances"], rtol=1e-9)
    values = expand([case["keys"] | {"row_scale": 0, "outcome": "linear"}], {}, Code([]))[0][0]
    assert identify_cell(values, 7, Code([])).name == case["cell"]


def test_what_methods_are_told_changes_no_data_and_no_caller_is_reseeded():
    states = random.getstate(), np.random.get_state()[1].tolist()
    plain, told = simulate(SMALL), simulate(SMALL | {"error_cov_factor": 2})
    assert np.array_equal(plain.Z, told.Z) and np.array_equal(plain.y, told.y)
    assert np.array_equal(told.error_cov, 0.5 * np.eye(4))
    assert states == (random.getstate(), np.random.get_state()[1].tolist())


def test_mixed_sizes_are_log_uniform():
    beta = simulate({"n": 10, "p": 3000, "s0": 2000, "signal": "mixed"}).beta
    assert stats.kstest(np.abs(beta[beta != 0]), stats.loguniform(0.1, 2).cdf).pvalue > 0.01
    assert np.count_nonzero(beta) == 2000 and abs(np.sign(beta).mean()) < 0.05


def test_lognormal_and_rare_columns():
    X, law = simulate(LARGE | {"design": "lognormal"}).X, stats.lognorm(0.7)
    assert stats.kstest(X[:, 2] * law.std() + law.mean(), law.cdf).statistic < 0.006
    data = simulate(LARGE | {"design": "rare"})
    assert set(np.unique(data.X)) == {0, 1, 2}
    assert ((data.X.mean(axis=0) > 0.018) & (data.X.mean(axis=0) < 0.102)).all()
    np.testing.assert_allclose(np.cov(data.X.T), data.Sigma, atol=0.003)


def test_mostly_zero_skewed_noise():
    keys = {"noise_law": "exponential", "nonzero_share": 0.2, "noise_sd": 0.6, "s0": 0}
    noise = simulate(LARGE | keys).y + 0.2
    assert np.mean(noise < 1e-12) == pytest.approx(0.8, abs=0.005)
    assert stats.kstest(noise[noise > 1e-12], stats.expon.cdf).statistic < 0.012


def test_a_rows_scale_multiplies_its_x_and_its_noise_but_not_its_error():
    data = simulate(LARGE | {"row_scale": 0.5, "design": "identity"})
    logs = np.log(np.abs([*data.X.T[:2], data.y - data.X @ data.beta, (data.Z - data.X)[:, 0]]))
    np.testing.assert_allclose(np.cov(logs)[0, 1:], [0.25, 0.25, 0], atol=0.015)
    np.testing.assert_allclose(np.cov(data.X.T), data.Sigma, atol=0.05)


def test_an_outlier_multiplies_a_row_of_z_and_y():
    data = simulate(SMALL | {"outliers": 1, "error_sd": 0, "noise_sd": 1e-9})
    sizes = np.array([10] + [1] * 19)
    np.testing.assert_allclose(data.Z, data.X * sizes[:, None])
    np.testing.assert_allclose(data.y, data.X @ data.beta * sizes, atol=1e-7)


def test_an_outcome_and_a_corruption_of_ones_own():
    def spread(X, beta, noise, slope):
        X *= 2  # must not reach the data
        return X @ beta / 2 + noise * np.exp(slope * X[:, 0] / 2)

    def counted(X, rng):
        return rng.poisson(X), X.mean(axis=0)

    data = simulate(LARGE | {"outcome": spread, "slope": 0.3})
    noise = (data.y - data.X @ data.beta) / np.exp(0.3 * data.X[:, 0])
    assert stats.kstest(noise, stats.norm.cdf).statistic < 0.006
    data = simulate(LARGE | {"design": "rare", "corruption": counted})
    np.testing.assert_allclose(np.cov((data.Z - data.X).T), data.error_cov, atol=0.004)


def test_repeats_are_of_subjects_like_those_in_the_data():
    data = simulate(SMALL | {"repeats": 50_000})
    first, second = data.repeats.transpose(1, 0, 2)
    np.testing.assert_allclose(first.T @ second / 50_000, data.Sigma, atol=0.03)
    np.testing.assert_allclose(np.cov((first - second).T) / 2, data.error_cov, atol=0.005)


@pytest.mark.parametrize(
    ("law", "accepted"),
    [
        (lambda shape, rng: rng.standard_t(2.2, shape) / np.sqrt(11), True),
        (lambda shape, rng: (rng.lognormal(0, 1.5, shape) - 3.0802) / 8.9738, True),
        (lambda shape, rng: rng.standard_t(5, shape), False),
        (lambda shape, rng: rng.exponential(size=shape), False),
        (lambda shape, rng: 0.9 * rng.standard_normal(shape), False),
    ],
)
def test_only_a_standardised_law_passes(law, accepted):
    from simstudy.scenarios.laws import check_standardised

    rng = np.random.default_rng(0)
    if accepted:
        assert check_standardised("law", lambda: law((200,), rng)) is None
    else:
        with pytest.raises(ValueError, match="mean 0 and variance 1"):
            check_standardised("law", lambda: law((200,), rng))


def returns(**changes):
    fields = {"Z": np.eye(3), "y": np.ones(3), "beta": np.ones(3), "error_cov": 0.1} | changes
    return lambda: Dataset(**fields)


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        ("toeplitz", "3 cells; give one value of error_sd"),
        (returns(y=np.ones((3, 1))), r"y has shape \(3, 1\)"),
        (returns(beta=[1, 0]), r"beta has shape \(2,\)"),
        (returns(Z=np.full((3, 3), np.nan)), "Z holds NaN"),
        (returns(error_cov=None), "needs error_cov"),
        (returns(error_cov=1 - np.eye(3)), "positive semidefinite"),
        (lambda: (1, 2), "returns a simstudy.Dataset"),
        ({"generator": lambda n: returns()(), "n": 50}, "given n=50"),
        ({"generator": returns(), "rho": 0.2}, "rho has no effect"),
        (SMALL | {"outcome": lambda X: X}, "outcome part's y has shape"),
    ],
)
def test_a_bad_scenario_is_an_exception_that_names_the_cause(scenario, message):
    with pytest.raises(simstudy.StudyError, match=message):
        simulate(scenario)


def test_a_design_file_gives_n_rows_or_all_of_them(tmp_path):
    X = np.random.default_rng(0).standard_normal((50, 12))
    np.savetxt(path := tmp_path / "X.csv", X, delimiter=",", header=",".join("abcdefghijkl"))
    X, keys = (X - X.mean(axis=0)) / X.std(axis=0), {"design": "file", "path": path, "error_sd": 1}
    np.testing.assert_allclose(simstudy.simulate({"base": "toeplitz", **keys}).X, X)
    drawn = [simstudy.simulate(keys | {"n": 20}, rep=rep).X for rep in range(2)]
    rows = [np.abs(one[:, None] - X).sum(axis=2).argmin(axis=1) for one in drawn]
    np.testing.assert_allclose(drawn[0], X[rows[0]])
    assert len(set(rows[0])) == 20
    assert set(rows[0]) != set(rows[1])
    with pytest.raises(simstudy.StudyError, match="exceeds the design file's 50 rows"):
        simstudy.simulate(keys | {"n": 51})
