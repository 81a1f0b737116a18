"""Power at matched FDR, and the zip plot's intervals."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import stored
from scipy import optimize, stats

from simstudy import Fit
from simstudy.measures.intervals import ranked_intervals
from simstudy.measures.ranking import matched_difference, matched_power, ranking_of
from simstudy.stats.thresholds import knockoff_q_values

BETA = 3.0 * (np.arange(60) < 8)


def ranks(beta, fits):
    return ranking_of(stored(beta, *fits), 0.2)


def test_it_tends_to_the_power_of_the_best_threshold():
    def tail(t, mean=0):
        return stats.norm.sf(t - mean)

    beta = 3.0 * (np.arange(3000) < 300)
    cut = optimize.brentq(lambda t: 9 * tail(t) / (9 * tail(t) + tail(t, 3)) - 0.1, 0, 5)
    z = np.random.default_rng(0).standard_normal((60, 3000)) + beta
    power, error = matched_power(ranks(beta, [Fit(scores=row) for row in z]), 0.1)
    assert power == pytest.approx(tail(cut, 3), abs=3 * error) and error < 0.01


def test_one_statistic_has_one_power_however_it_is_returned():
    rng = np.random.default_rng(0)
    W = rng.standard_normal((40, 60)) + BETA
    forms = (
        lambda w: Fit(scores=w),
        lambda w: Fit(scores=w, q_values=knockoff_q_values(w)),  # it cannot select under 1/α
        lambda w: Fit(p_values=stats.norm.sf(w)),
        lambda w: Fit(probabilities=stats.logistic.cdf(w)),
        lambda w: Fit(scores=rng.exponential() * w + rng.normal(), selected=np.array([], int)),
    )
    first, *others = (ranks(BETA, map(form, W)) for form in forms)
    assert matched_power(first, 0.1)[0] > 0.7
    assert {matched_power(other, 0.1) for other in others} == {matched_power(first, 0.1)}
    assert {matched_difference(other, first, 0.1) for other in others} == {(0, 0)}


def test_ties_count_as_the_mean_over_their_orders():
    beta, scores = np.array([1, 0, 1, 0, 1.0]), np.array([np.inf, 2, 2, 2, 0])
    orders = [np.argsort(-scores[list(o)], kind="stable") for o in itertools.permutations(range(5))]
    shuffled = [beta[list(o)] for o in itertools.permutations(range(5))]
    counts = np.mean([np.cumsum(b[o]) for b, o in zip(shuffled, orders, strict=True)], axis=0)
    np.testing.assert_allclose(ranks(beta, [Fit(scores=scores)]).found, [[0, *counts]])
    # With no order at all, one variable is drawn as often as keeps the FDR at α.
    blind = ranks(BETA, [Fit(p_values=np.ones(60))] * 2)
    assert matched_power(blind, 0.1) == pytest.approx((0.1 / (52 / 60) / 60, 0))


def test_a_replicate_with_no_signal_counts_towards_the_fdr_alone():
    fits = stored(np.array([1.0, 0, 0]), *[Fit(scores=np.array([3.0, 2, 1]))] * 5)
    is_signal = np.outer(np.arange(5) > 0, [True, False, False])
    uneven = SimpleNamespace(
        succeeded=fits.succeeded,
        stack=lambda name: is_signal if name == "is_signal" else fits.stack(name),
    )
    # Taking the first variable has an FDR of 1/5 and a power of 1, so half of the time meets 0.1.
    assert matched_power(ranking_of(uneven, 0.2), 0.1)[0] == pytest.approx(0.5)


def test_the_errors_match_the_spread_over_studies_and_pairing_shrinks_them():
    rng, found = np.random.default_rng(0), []
    for _ in range(60):
        z = rng.standard_normal((30, 60)) + BETA
        blurred = z + 0.2 * rng.standard_normal(z.shape)
        one, other = (ranks(BETA, [Fit(scores=row) for row in each]) for each in (z, blurred))
        found.append([matched_power(one, 0.1), matched_difference(one, other, 0.1)])
    values, errors = np.transpose(found, (2, 0, 1))
    np.testing.assert_allclose(errors.mean(axis=0), values.std(axis=0), rtol=0.25)
    assert errors[:, 1].mean() < 0.8 * errors[:, 0].mean()


def test_a_zip_plots_misses_come_last_and_in_their_true_share():
    beta = BETA * (-1) ** np.arange(60)
    estimates = np.random.default_rng(0).standard_normal((500, 60)) + beta - np.sign(beta)
    fits = stored(beta, *(Fit(estimate=row, std_error=np.ones(60)) for row in estimates))
    low, high = ranked_intervals(fits).T
    misses = (low > 0) | (high < 0)
    assert sorted(misses) == list(misses) and (np.diff(abs(low + high)) >= 0).all()
    assert (high[misses] < 0).mean() > 0.9
    assert misses.mean() == pytest.approx(stats.norm.sf(0.96) + stats.norm.sf(2.96), abs=0.02)
