import numpy as np
import pytest
from scipy import linalg, stats

from simstudy.scenarios.simulator import FromParts
from simstudy.study.code.targets import Code
from simstudy.study.config.cells import expand

P = 7
TOEPLITZ = linalg.toeplitz(0.5 ** np.arange(P))


def build(**keys):
    code = Code([])
    return FromParts(expand([{"n": 100_000, "p": P, "s0": 2} | keys], {}, code)[0][0], code.resolve)


def draw(**keys):
    return build(**keys).draw(np.random.default_rng(0))


def equal(size, rho):
    return rho + (1 - rho) * np.eye(size)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"design": "toeplitz"}, TOEPLITZ),
        ({"design": "identity"}, np.eye(P)),
        ({"design": "equicorrelated", "rho": -0.1}, equal(P, -0.1)),
        ({"design": "block", "block_size": 4}, linalg.block_diag(equal(4, 0.5), equal(3, 0.5))),
        (
            {"design": "block_toeplitz", "block_size": 4},
            linalg.block_diag(TOEPLITZ[:4, :4], TOEPLITZ[:3, :3]),
        ),
        ({"design": "factor", "factors": 2}, None),
        ({"design": "sparse_graph"}, None),
        ({"design": "lognormal", "log_sd": 0.4, "rho": 0.7}, None),
        ({"design": "zero_inflated", "rho": -0.7}, None),
        ({"design": "two_valued", "rho": 0.7}, None),
        ({"design": "totals", "totals": 2, "total_of": 2}, None),
    ],
)
def test_rows_have_the_stated_covariance(keys, expected):
    scenario, vector = build(**keys), np.array([1.0, 0, -2, 0, 0, 3, 1])
    Sigma = scenario.design.covariance()
    np.testing.assert_allclose(np.diag(Sigma), 1)
    np.testing.assert_allclose(Sigma, Sigma if expected is None else expected, atol=1e-12)
    np.testing.assert_allclose(np.cov(draw(**keys).X.T), Sigma, atol=0.02)
    assert scenario.design.quadratic_form(vector) == pytest.approx(vector @ Sigma @ vector)


def test_a_total_is_its_parts_sum_but_for_its_own_share_and_has_no_effect():
    data = draw(design="totals", signal="parts", total_of=4, own_share=0.1, part_effect=0.3, s0=1)
    assert np.corrcoef(data.X[:, 0], data.X[:, 1:5].sum(axis=1))[0, 1] ** 2 == pytest.approx(
        0.9, abs=0.003
    )
    assert list(data.beta[:5]) == [0, 0.3, 0.3, 0.3, 0.3] and np.abs(data.beta[5:]).sum() == 1


def test_a_mimic_on_a_chain_is_the_two_neighbours_among_very_many_columns():
    beta = draw(signal="mimic", s0=1, signs="positive", rho=0.8, n=10, p=50_000).beta
    left, right = np.flatnonzero(beta)
    assert right == left + 2 and beta[[left, right]] == pytest.approx(0.8 / (1 + 0.8**2))


@pytest.mark.parametrize("design", ["factor", "lognormal", "sparse_graph"])
def test_a_mimic_is_the_regression_of_its_nulls_on_the_other_columns(design):
    keys = {"design": design, "signs": "positive", "amplitude": 2.0, "n": 10}
    nulls, Sigma = draw(**keys).beta != 0, build(**keys).design.covariance()
    expected = np.zeros(P)
    expected[~nulls] = np.linalg.solve(Sigma[~nulls][:, ~nulls], 2 * Sigma[~nulls] @ nulls)
    assert draw(**keys, signal="mimic").beta == pytest.approx(expected, abs=1e-6)


def test_the_graph_has_a_sparse_precision():
    precision = np.linalg.inv(build(design="sparse_graph", p=200, degree=3).design.covariance())
    assert (np.abs(precision) > 1e-9).sum(axis=1).mean() - 1 == pytest.approx(3, abs=0.5)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, 0.25 * np.eye(P)),
        ({"error": "unequal"}, np.diag(np.square([0, 0.2, 0.4, 0.6, 0.8, 0, 0.2]))),
        ({"error": "correlated", "error_rho": 0.5}, 0.25 * TOEPLITZ),
        ({"error": "partial", "noisy_share": 0.3}, np.diag([0.25, 0, 0, 0.25, 0, 0, 0])),
    ],
)
def test_errors_and_noise_have_their_moments_and_are_independent(keys, expected):
    data = draw(noise_sd=2, **keys)
    joint = np.cov(np.column_stack([data.X, data.Z - data.X, data.y - data.X @ data.beta]).T)
    np.testing.assert_allclose(joint[P:-1, P:-1], expected, atol=0.01)
    np.testing.assert_allclose(joint, linalg.block_diag(TOEPLITZ, expected, 4), atol=0.05)


@pytest.mark.parametrize(
    ("law", "truth"),
    [("t", stats.t(5, scale=0.6**0.5)), ("laplace", stats.laplace(scale=0.5**0.5))],
)
def test_heavy_tails_have_unit_variance(law, truth):
    data = draw(error_law=law, noise_law=law, error_sd=1)
    assert truth.var() == pytest.approx(1)
    for sample in (data.Z[:, 0] - data.X[:, 0], data.y - data.X @ data.beta):
        assert stats.kstest(sample, truth.cdf).statistic < 0.006


@pytest.mark.parametrize(
    ("keys", "beta"),
    [
        ({"s0": 0}, [0] * 7),
        ({"signal": "first", "signs": "alternating", "amplitude": 2}, [2, -2, 0, 0, 0, 0, 0]),
        ({"signal": "alternate", "signs": "positive", "s0": 4}, [1, 0, 1, 0, 1, 0, 1]),
        ({"beta": [3, 0, 1.5]}, [3, 0, 1.5, 0, 0, 0, 0]),
    ],
)
def test_signals(keys, beta):
    assert draw(n=10, **keys).beta.tolist() == beta


def test_random_signals_vary_in_place_and_sign():
    scenario, rng = build(n=10), np.random.default_rng(0)
    betas = np.array([scenario.draw(rng).beta for _ in range(2000)])
    assert ((betas != 0).sum(axis=1) == 2).all()
    np.testing.assert_allclose([(betas > 0).mean(0), (betas < 0).mean(0)], 1 / P, atol=0.03)


def test_normal_signals_have_the_amplitude_as_their_sd():
    beta = draw(n=10, p=4000, s0=3000, design="identity", signal="normal", amplitude=2).beta
    assert np.count_nonzero(beta) == 3000
    assert stats.kstest(beta[beta != 0], stats.norm(scale=2).cdf).pvalue > 0.01
