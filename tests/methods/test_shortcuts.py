"""What makes `bayes_calibrated` fast must not change what it finds."""

import os
import subprocess
import sys
from threading import get_ident

import numpy as np
import pytest
from helpers import handed, noisy_data
from scipy import stats
from threadpoolctl import threadpool_limits

from simstudy import select, sensitivity, simulate
from simstudy.methods.bayes import BayesCalibrated
from simstudy.stats.bayes import neighbours
from simstudy.stats.bayes.posterior import Regression, Sampler
from simstudy.stats.bayes.prior import prior_for
from simstudy.stats.memo import Memo
from simstudy.stats.sample import Sample
from simstudy.stats.threads import own_threads, spread
from simstudy.stats.tuning import TUNING


def narrow(monkeypatch, places):
    monkeypatch.setitem(vars(TUNING), "places", places)
    monkeypatch.setitem(vars(TUNING), "wide_p", places)


def drawn(**keys):
    data = simulate({"n": 200, "p": 600, "s0": 6, "error_sd": 0.4} | keys)
    return handed(data.Z, data.y, np.diag(data.error_cov))


@pytest.mark.parametrize(
    "keys",
    [
        {"amplitude": 0.4},
        {"design": "factor", "rho": 0.5},
        {"rho": 0.7, "signal": "alternate", "signs": "positive", "amplitude": 0.35},
    ],
    ids=["faint", "factors", "flanked"],
)
def test_a_shortlist_keeps_the_probabilities_and_intervals(monkeypatch, keys):
    def fit():
        return BayesCalibrated(0.015, 20_000).fit(drawn(**keys), np.random.default_rng(0))

    whole = fit()
    narrow(monkeypatch, 200)
    short = fit()
    listed = short.probabilities > 0
    assert listed.sum() == 200
    np.testing.assert_allclose(short.probabilities, whole.probabilities, atol=0.06)
    widths = (whole.ci_high - whole.ci_low)[listed]
    for ours, exact in zip(short.interval, whole.interval, strict=True):
        assert np.median(np.abs(ours - exact)[listed] / widths) < 0.06
    assert np.mean(((short.ci_low < 0) & (short.ci_high > 0))[~listed]) > 0.93


def test_stand_ins_count_for_the_columns_that_they_represent():
    """Where y says nothing, the number of members follows from the prior alone."""
    weights = np.r_[np.ones(10), np.full(30, 33.0)]
    prior = prior_for(np.eye(40), 100, weights)._replace(null_count=400.0)
    sampler = Sampler(prior, 1.0, np.random.default_rng(0))
    draws = sampler.pilot(Regression(np.zeros((40, 40)), np.zeros(40), 100.0, 100), 4000)
    rates = stats.beta(1, 400).ppf(np.linspace(0.0005, 0.9995, 1000))[:, None]
    # Each sampled column is one coin with its odds multiplied; the unsampled are all seen out.
    odds = weights * rates / (1 - rates)
    chances = (1 - rates[:, 0]) ** 1000 * (1 + odds).prod(axis=1)
    expected = chances @ (odds / (1 + odds)).sum(axis=1) / chances.sum()
    assert draws.nnz / draws.shape[0] == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize("outcome", ["linear", "logistic"])
def test_the_number_of_threads_changes_nothing(monkeypatch, outcome):
    narrow(monkeypatch, 20)
    monkeypatch.setattr("simstudy.stats.forward.PIECE", 4)
    monkeypatch.setitem(vars(TUNING), "analysis_sweeps", 1000)
    data, tables = drawn(n=80, p=100, s0=2, outcome=outcome), []
    for threads in (1, 2):
        with threadpool_limits(threads):
            tables.append(select(data.Z, data.y, data.error_cov).table)
            with own_threads():
                assert (spread(lambda _: get_ident(), [0]) == [get_ident()]) == (threads == 1)
    assert tables[0].equals(tables[1])


@pytest.mark.parametrize(("correlated", "holes"), [(False, 0), (True, 0), (False, 30)])
def test_sensitivity_fits_the_nodes_once_and_agrees_with_select(monkeypatch, correlated, holes):
    Z, y, variances, _ = noisy_data(0, n=200, p=12, error_sd=0.4)
    Z[:holes, 0] = np.nan
    error = np.diag(variances) + 0.02 * correlated
    alone = {0.5: select(Z, y, 0.5 * error, effort=0.25).table, 1: select(Z, y, error).table}
    calls, row_space = [], neighbours._row_space
    monkeypatch.setattr(neighbours, "_row_space", lambda s: calls.append(s) or row_space(s))
    table = sensitivity(Z, y, error, scales=[0.25, 0.5, 1], progress=False).table
    assert len(calls) == (3 if holes else 1)  # before, during and after filling
    for scale, expected in alone.items():
        found = table[table.scale == scale]
        np.testing.assert_allclose(found.probability, expected.probability, atol=1e-6)


def test_other_data_are_not_taken_for_those_remembered():
    Z, y, variances, _ = noisy_data(0)
    memo, moved = Memo(), Z + 1e-3 * np.eye(*Z.shape)
    first = memo(neighbours.Neighbours, Sample.standardise(Z, y, variances))
    assert memo(neighbours.Neighbours, Sample.standardise(Z, y, 2 * variances)) is first
    assert memo(neighbours.Neighbours, Sample.standardise(moved, y, variances)) is not first


def test_groups_are_sought_unasked_only_where_some_column_is_in_doubt():
    clear, twins = (
        drawn(p=30, n=600),
        drawn(p=30, design="block", block_size=2, rho=0.97, amplitude=0.5),
    )
    assert select(clear.Z, clear.y, error_sd=0.4).found_groups is None
    assert select(clear.Z, clear.y, error_sd=0.4, groups=True).groups["size"].eq(1).all()
    asked, unasked = (select(twins.Z, twins.y, error_sd=0.4, groups=g) for g in (True, False))
    assert unasked.found_groups.equals(asked.groups) and asked.groups["size"].max() == 2


def test_effort_is_refused_where_it_would_do_nothing():
    Z, y, variances, _ = noisy_data(0)
    with pytest.raises(ValueError, match="`effort` is for the sampler of bayes_calibrated"):
        select(Z, y, variances, method="dcocolasso", effort=10)
    with pytest.raises(ValueError, match="effort must be"):
        select(Z, y, variances, effort=0)


def test_compiling_is_announced_once_and_shared_with_another_process(tmp_path):
    code = (
        "from simstudy.stats import compiling; compiling.load(['trees', 'l1_ball']);"
        "from simstudy.stats.kernels.l1_ball import descend; print(len(descend.stats.cache_hits))"
    )
    first, second = (
        subprocess.run(
            [sys.executable, "-c", code],
            env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
            capture_output=True,
            text=True,
            check=True,
        )
        for _ in range(2)
    )
    assert (first.stderr.count("Compiling"), second.stderr) == (1, "")
    assert int(first.stdout) == (os.cpu_count() > 1)
