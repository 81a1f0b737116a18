"""The calibration with missing values."""

import numpy as np
import pytest
from helpers import handed
from scipy import special, stats

from simstudy import simulate
from simstudy.methods import engine
from simstudy.stats.bayes.nodes import Nodes
from simstudy.stats.noise import even_rows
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
    replicate.shared(even_rows, lambda: replicate.sample)  # no row is weighted
    sample, calibration = engine.calibrated(replicate, np.random.default_rng(0), 0.1, whole=True)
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
    assert np.std(calibrated(handed(data.Z, data.y, error)) - (exact - exact.mean(axis=0))) < 0.04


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
    found = calibrated(handed(data.Z, data.y, np.full(2, 0.25), censored=True))
    tail = stats.truncnorm(-np.inf, special.ndtri(0.2)).mean() / np.sqrt(1.25)
    np.testing.assert_allclose(found[np.isnan(data.Z)], tail, atol=0.06)
