from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from helpers import REFERENCE
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.linalg import toeplitz

from simstudy.stats.knockoffs import KnockoffSampler, equicorrelated_s, mvr_s
from simstudy.stats.thresholds import (
    counted_q_values,
    knockoff_q_values,
    posterior_q_values,
    q_values,
    two_sided,
)

statistics = st.lists(st.floats(-7, 7), min_size=1, max_size=60).map(np.array)
alphas = st.sampled_from([0.05, 0.1, 0.2])


@given(statistics, st.sampled_from(["bh", "by"]))
def test_step_up_rules_match_scipy(z, rule):
    expected = stats.false_discovery_control(two_sided(z), method=rule)
    np.testing.assert_allclose(q_values(two_sided(z), rule), expected)


@given(statistics, alphas)
def test_bh_is_the_papers_threshold_on_the_estimated_fdp(z, alpha):
    sizes = np.abs(z)
    cuts = [k for k in sizes if 2 * len(z) * stats.norm.sf(k) / (sizes >= k).sum() <= alpha]
    assert np.array_equal(q_values(two_sided(z)) <= alpha, sizes >= min(cuts, default=np.inf))


@given(statistics, alphas, st.sampled_from(["holm", "lr"]))
def test_step_down_rules_follow_their_critical_values(z, alpha, rule):
    p_values, p, delta = two_sided(z), len(z), 0.15
    kept = 0
    for i, value in enumerate(np.sort(p_values), 1):
        m = int(Fraction(str(alpha)) * i) + 1
        if value > (alpha / (p + 1 - i) if rule == "holm" else m * delta / (p + m - i)):
            break
        kept = i
    assert (q_values(p_values, rule, delta) <= alpha).sum() == kept


@given(statistics, alphas, st.sampled_from(["bh", "by", "holm", "lr"]))
def test_counts_from_one_null_law_give_the_published_rules(z, alpha, rule):
    """Those are Gavrilov, Benjamini and Sarkar's for bh, and Lehmann and Romano's with p for lr."""
    p_values, p = np.sort(two_sided(z)).clip(max=0.999), len(z)
    ranks = np.arange(1, p + 1)
    levels = counted_q_values(p * p_values, (p + 1 - ranks) * p_values / (1 - p_values), rule, 0.15)
    allowed = np.array([int(Fraction(str(alpha)) * int(i)) for i in ranks])
    critical = {
        "bh": ranks * alpha / (p + 1 - ranks * (1 - alpha)),
        "holm": alpha / (p + 1 - ranks + alpha),
        "lr": (allowed + 1) * 0.15 / p,
    }
    if rule == "by":
        np.testing.assert_allclose(levels, stats.false_discovery_control(p_values, method="by"))
    else:  # ties aside, since `remaining` then gives the order
        kept = np.cumprod(p_values <= critical[rule]).sum()
        assert (levels <= alpha).sum() == kept


@pytest.mark.parametrize("case", list(pd.read_csv(REFERENCE / "d_thresholds.csv").itertuples()))
def test_knockoff_selection_matches_r(case):
    W = pd.read_csv(REFERENCE / "d_W.csv")[case.column].to_numpy()
    selected = knockoff_q_values(W, case.offset) <= case.fdr
    assert np.array_equal(selected, case.threshold_R <= W)


@pytest.mark.parametrize("rule", ["bh", "holm", "lr"])
def test_posterior_rules_take_the_longest_list_that_the_draws_allow(rule):
    rng = np.random.default_rng(0)
    included = (
        rng.random((500, 30)) ** 2 * rng.uniform(0.5, 1, (500, 1)) < np.linspace(0, 1, 30) ** 2
    )
    probabilities = included.mean(axis=0)
    order = np.argsort(-probabilities, kind="stable")[: (probabilities > 0.5).sum()]
    nulls = np.cumsum(~included[:, order], axis=1)
    false_counts = (nulls[..., None] == np.arange(len(order) + 1)).mean(axis=0)
    levels = posterior_q_values(probabilities, false_counts, rule, 0.15)
    for alpha in (0.011, 0.051, 0.101, 0.301):
        longest = 0
        for k in range(1, len(order) + 1):
            fdp = (~included[:, order[:k]]).mean(axis=1)
            risks = {"bh": fdp.mean() / alpha, "holm": np.mean(fdp > 0) / alpha}
            longest = k if risks.get(rule, np.mean(fdp > alpha) / 0.15) <= 1 else longest
        assert longest > 0 and set(np.flatnonzero(levels <= alpha)) == set(order[:longest])


def test_knockoffs_never_select_zero_or_fewer_than_one_over_alpha():
    assert not (knockoff_q_values(np.zeros(50), offset=0) <= 0.5).any()
    assert not (knockoff_q_values(np.arange(10.0)) <= 0.1).any()
    assert (knockoff_q_values(np.arange(11.0)) <= 0.1).sum() == 10


def test_s_vectors_match_knockpy():
    expected, Sigma = pd.read_csv(REFERENCE / "d_s_vectors.csv"), toeplitz(0.5 ** np.arange(30))
    np.testing.assert_allclose(mvr_s(Sigma), expected.mvr_newton, atol=1e-6)
    np.testing.assert_allclose(equicorrelated_s(Sigma), expected.equicorrelated, atol=1e-3)


@pytest.mark.parametrize("construction", ["mvr", "equicorrelated"])
def test_knockoffs_are_exchangeable_with_the_variables(construction):
    rng, sd = np.random.default_rng(0), np.array([1, 2, 0.5, 3])
    correlation = toeplitz(0.6 ** np.arange(4))
    X = rng.multivariate_normal(np.zeros(4), correlation, 200_000) * sd
    knockoffs = KnockoffSampler.prepare(correlation * np.outer(sd, sd), construction).draw(X, rng)
    joint, off = np.cov(np.hstack([X / sd, knockoffs / sd]).T), ~np.eye(4, dtype=bool)
    np.testing.assert_allclose(joint[4:, 4:], correlation, atol=0.015)
    np.testing.assert_allclose(joint[:4, 4:][off], correlation[off], atol=0.015)
    assert np.diag(joint[:4, 4:]).max() < 0.7
