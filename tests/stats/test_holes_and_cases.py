"""The calibration with holes, and the sampler for a two-valued response."""

import numpy as np
import pytest
from helpers import noisy_data
from scipy import linalg, special, stats

from simstudy import simulate
from simstudy.methods.bayes import BayesCalibrated
from simstudy.methods.protocol import Data, Replicate
from simstudy.stats.bayes import binary
from simstudy.stats.bayes.calibration import Calibration
from simstudy.stats.bayes.nodes import Nodes
from simstudy.stats.bayes.prior import prior_for
from simstudy.stats.sample import Sample


@pytest.mark.parametrize("design", ["toeplitz", "factor"])
def test_the_explicit_precision_gives_the_node_wise_scores(design):
    data = simulate({"n": 80, "p": 100, "design": design, "rho": 0.8})
    sample = Sample.standardise(data.Z, data.y, np.zeros(100))
    nodes = Nodes(sample)
    np.testing.assert_allclose(
        nodes.precision() @ sample.columns, nodes.scores @ nodes.basis.T, atol=1e-6
    )


def calibrated(replicate):
    sample, calibration = BayesCalibrated()._calibrate(
        Data(replicate), replicate.sample, np.random.default_rng(0)
    )
    return (calibration.columns @ calibration.basis.T).T * calibration.scale * sample.column_scale


@pytest.mark.parametrize("error_rho", [0, 0.5])
def test_with_many_rows_the_calibration_is_the_conditional_mean(error_rho):
    data = simulate(
        {
            "n": 4000,
            "p": 5,
            "s0": 1,
            "rho": 0.7,
            "missing": 0.25,
            "error": "correlated",
            "error_rho": error_rho,
        }
    )
    exact = np.zeros_like(data.Z)
    for row, z in zip(exact, data.Z, strict=True):
        seen = ~np.isnan(z)
        row[:] = data.Sigma[:, seen] @ np.linalg.solve(
            (data.Sigma + data.error_cov)[np.ix_(seen, seen)], z[seen]
        )
    error = data.error_cov if error_rho else np.diag(data.error_cov)
    assert (
        np.std(calibrated(Replicate(data.Z, data.y, error)) - (exact - exact.mean(axis=0))) < 0.04
    )


def test_a_censored_value_gets_the_mean_of_the_tail():
    keys = {
        "n": 20_000,
        "p": 2,
        "s0": 1,
        "design": "identity",
        "missing": 0.2,
        "missingness": "censored",
    }
    data = simulate(keys)
    found = calibrated(Replicate(data.Z, data.y, np.full(2, 0.25), censored=True))
    tail = stats.truncnorm(-np.inf, special.ndtri(0.2)).mean() / np.sqrt(1.25)
    np.testing.assert_allclose(found[np.isnan(data.Z)], tail, atol=0.06)


def test_the_probit_chain_matches_importance_sampling_from_the_prior():
    """Two uncorrelated columns, with the prior's own hierarchy drawn forwards. One is in doubt."""
    from simstudy.stats.kernels.probit import Design

    rng, n = np.random.default_rng(1), 40
    columns = linalg.qr(np.c_[np.ones(n), rng.standard_normal((n, 2))], mode="economic")[0].T
    nuisance, axes = np.ascontiguousarray(columns[:1]), np.ascontiguousarray(columns[1:])
    X = axes * n**0.5
    cases = 0.45 * X[0] + 0.2 * X[1] - 0.5 + rng.standard_normal(n) > 0
    prior = prior_for(n * np.eye(2), n - 1)._replace(least_size=0.3)
    design = Design(2.0 * cases - 1, nuisance, axes[:1], X, n * np.diag([0.2, 1]), np.array([0.8]))
    sampler = binary._LatentSampler(prior, cases, rng)
    sampler.pilot(design, 200)
    ours = (sampler.pilot(design, 12_000) != 0).mean(axis=0)

    count, slab = 200_000, prior.slab
    rates, sizes = rng.uniform(0, 0.5, (count, 1)), 0.3 / np.abs(rng.standard_normal((count, 1)))
    shares = rng.dirichlet(slab.kind_counts, count)[:, slab.kinds] * slab.within_kind
    parts = (shares.cumsum(axis=1)[:, None] < rng.random((count, 2, 1))).sum(axis=2).clip(0, 3)
    beta = sizes * (slab.means[parts] + slab.spreads[parts] * rng.standard_normal((count, 2)))
    beta *= rng.random((count, 2)) < rates
    probits = beta @ X + rng.uniform(-2, 1, (count, 1)) + rng.normal(0, 2, (count, 1)) * axes[0]
    weights = special.softmax(special.log_ndtr((2 * cases - 1) * probits).sum(axis=1))
    assert ours.min() > 0.1 and ours.max() < 0.95
    np.testing.assert_allclose(ours, weights @ (beta != 0), atol=0.03)


def test_log_odds_ratios_are_corrected_for_the_error():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((8000, 3)) * [1, 2, 1]
    y = 1.0 * (rng.random(8000) < special.expit(X @ [1.2, -0.5, 0] - 1.5))
    Z = X + 0.7 * rng.standard_normal(X.shape)
    fit = BayesCalibrated().fit(Data(Replicate(Z, y, np.full(3, 0.49))), rng)
    np.testing.assert_allclose(fit.estimate, [1.2, -0.5, 0], rtol=0.08, atol=0.01)
    assert fit.ci_low[2] < -0.01 and 0.01 < fit.ci_high[2] < 0.2


def test_what_z_leaves_unexplained_of_x_is_one_less_its_reliability():
    from scipy import sparse

    Z, y, variances, _ = noisy_data(0, n=20_000, p=2, signals=1, error_sd=0.7, rho=0)
    calibration = Calibration(Sample.standardise(Z, y, variances))
    share = calibration.unexplained(sparse.csr_array([[1.0, 0]]))
    assert share == pytest.approx(0.49 / 1.49, rel=0.03)
