"""Error rates where a column with no effect imitates several that have one."""

import numpy as np
import pytest
from helpers import handed, noisy_data
from scipy import stats

from simstudy import select, simulate
from simstudy.methods.bayes import BayesCalibrated
from simstudy.methods.plus import DCoCoLassoPlus
from simstudy.stats.tuning import TUNING

TOTAL = {"design": "totals", "signal": "parts", "part_effect": 0.25, "own_share": 0.1, "rho": 0.3}
TOTAL |= {"n": 300, "p": 20, "s0": 0, "error_sd": 0.3}
MIMIC = {"design": "toeplitz", "signal": "mimic", "rho": 0.8, "n": 200, "p": 30, "s0": 2}


def fit(data, method=None, seed=0):
    replicate = handed(data.Z, data.y, np.diag(data.error_cov))
    return (method or BayesCalibrated()).fit(replicate, np.random.default_rng(seed))


def fits(keys, method=None, count=50):
    for seed in range(count):
        data = simulate(keys, seed=seed)
        yield fit(data, method, seed), data.beta == 0


def holds(values, level):
    return np.mean(values) <= level + 2 * stats.sem(values)


@pytest.mark.parametrize(
    "keys",
    [TOTAL, MIMIC, TOTAL | {"missing": 0.2}, TOTAL | {"outcome": "logistic", "part_effect": 0.4}],
    ids=["total", "mimic", "missing", "binary"],
)
def test_every_rule_holds_where_the_posterior_is_misled(keys):
    fdp, misled = {rule: [] for rule in ("bh", "by", "holm", "lr")}, []
    for result, null in fits(keys):
        misled.append(result.probabilities[null].max() > 0.5)
        for rule, shares in fdp.items():
            found = result.levels(rule, 0.1) <= 0.1
            shares.append(null[found].sum() / max(found.sum(), 1))
    assert np.mean(misled) > 0.3
    assert holds(fdp["bh"], 0.1) and holds(fdp["by"], 0.1)
    assert holds(np.greater(fdp["holm"], 0), 0.1) and holds(np.greater(fdp["lr"], 0.1), 0.1)


@pytest.mark.parametrize("keys", [TOTAL, MIMIC], ids=["total", "mimic"])
def test_the_p_values_of_imitating_nulls_are_valid(keys):
    small = [(result.p_values[null] < 0.02).mean() for result, null in fits(keys, DCoCoLassoPlus())]
    assert holds(small, 0.02)


def test_a_total_alone_is_seldom_a_group():
    fdp = []
    for result, null in fits(TOTAL, BayesCalibrated(groups=True)):
        false = [null[result.groups[i]].all() for i in result.groups_at(0.1)]
        fdp.append(sum(false) / max(len(false), 1))
    assert holds(fdp, 0.1)


def test_a_shortlist_counts_the_columns_that_it_leaves_out(monkeypatch):
    keys = {"design": "identity", "n": 200, "p": 1500, "s0": 6, "amplitude": 0.35, "error_sd": 0.2}
    cases, ratios = [simulate(keys, seed=seed) for seed in range(4)], []
    wholes = [fit(data).expected_false for data in cases]
    monkeypatch.setitem(vars(TUNING), "wide_p", 200)
    monkeypatch.setitem(vars(TUNING), "places", 200)
    for data, whole in zip(cases, wholes, strict=True):
        doubtful = (whole > 0.005) & (whole < 1)
        ratios += list(fit(data).expected_false[doubtful] / whole[doubtful])
    assert len(ratios) > 3 and 0.5 < np.median(ratios) < 2


def test_sure_signals_are_not_padded_with_improbable_columns():
    Z, y, variances, beta = noisy_data(0, n=2000, p=40, signals=20, error_sd=0.2, rho=0)
    table = select(Z, y, variances, alpha=0.3).table
    assert table.selected[beta != 0].all() and table.probability[table.selected].min() > 0.1


def test_a_probable_total_is_named_with_its_parts():
    data = simulate(TOTAL | {"own_share": 0.03})
    result, parts = select(data.Z, data.y, data.error_cov), np.flatnonzero(data.beta)
    ((total, alike),) = result.lookalikes.items()
    assert data.beta[total] == 0 and set(alike[:4]) == set(parts) and not result.selected.size
    assert "the data cannot tell it from" in " ".join(str(result).split())
    assert not select(*noisy_data(0, n=400)[:3]).lookalikes


def test_two_seeds_differ_only_near_alpha():
    Z, y, variances, _ = noisy_data(1, n=150, p=60, signals=10, error_sd=0.6, rho=0.7)
    first, second = (select(Z, y, variances, seed=seed).table.q_value for seed in (0, 1))
    near = first.between(0.02, 0.2)
    assert near.any() and np.allclose(second[near], first[near], rtol=0.2)
