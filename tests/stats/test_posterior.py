"""The samplers, against exact enumeration and against data drawn from their own prior."""

import itertools

import numpy as np
import pytest
from scipy import linalg, special, stats

from simstudy.stats.bayes.limit import calibrator, limit_probabilities
from simstudy.stats.bayes.posterior import Regression, Sampler, Stopping
from simstudy.stats.bayes.prior import prior_for
from simstudy.stats.tuning import TUNING

OUT = -1


def sample(X, y, seed, tolerance, sweeps, effort=np.inf):
    regression = Regression(X.T @ X, X.T @ y, y @ y, len(y))
    sampler = Sampler(prior_for(regression.gram, len(y)), y.var(), np.random.default_rng(seed))
    start = sampler.pilot(regression, 20)
    return sampler.run(lambda draws: regression, start, Stopping(tolerance, sweeps, effort))


def component_chances(prior, components):
    """Of each row of `components`, with the rate and the kinds' shares integrated out."""
    slab, present = prior.slab, components != OUT
    kinds = np.where(present, slab.kinds[components], -1)
    counts = (kinds[..., None] == np.arange(3)).sum(axis=1)
    a, b = 1 + counts.sum(axis=1), prior.null_count + (~present).sum(axis=1)
    dirichlet = special.poch(slab.kind_counts, counts).prod(axis=1)
    dirichlet /= special.poch(slab.kind_counts.sum(), counts.sum(axis=1))
    rate = special.beta(a, b) * special.betainc(a, b, 0.5)
    return np.append(slab.within_kind, 1)[components].prod(axis=1) * dirichlet * rate


def evidence(prior, X, y, components):
    """The density of y, on a grid over the noise SD and the typical size."""
    ratio = np.geomspace(0.1, 300, 90)[:, None] * prior.least_size
    noise = np.geomspace(0.3, 2.5, 40)
    chosen, picked = X[:, components != OUT], components[components != OUT]
    axes, values, _ = np.linalg.svd(chosen * prior.slab.spreads[picked], full_matrices=False)
    along, centre = y @ axes, chosen @ prior.slab.means[picked] @ axes
    inflation = 1 + (ratio[..., None] * values) ** 2
    misfit = ((along / noise[:, None] - ratio[..., None] * centre) ** 2 / inflation).sum(axis=2)
    misfit += (y @ y - along @ along) / noise**2 + np.log(inflation).sum(axis=2)
    size_prior = stats.norm.pdf(prior.least_size / ratio) / ratio
    return (np.exp(-misfit / 2 - len(y) * np.log(noise)) * size_prior).sum()


@pytest.mark.parametrize(
    ("beta", "attention"),
    [((0.5, 0, -0.4, 0), 0.5), ((0.9, -0.9, 0, 0.3), 3.0)],
    ids=["columns visited at random", "all visited"],
)
def test_probabilities_match_the_enumeration_of_every_state(beta, attention, monkeypatch):
    monkeypatch.setitem(vars(TUNING), "attention", attention)
    rng = np.random.default_rng(3)
    X = rng.multivariate_normal(np.zeros(4), linalg.toeplitz(0.8 ** np.arange(4)), 40)
    X[:, 2] *= -1
    y = X @ beta + rng.standard_normal(40)
    prior = prior_for(X.T @ X, 40)
    components = np.array(list(itertools.product(range(OUT, 4), repeat=4)))
    joint = component_chances(prior, components) * [evidence(prior, X, y, c) for c in components]
    exact = joint @ (components != OUT) / joint.sum()

    posterior = sample(X, y, 0, 0.002, 500_000)
    assert np.ptp(exact) > 0.1 and posterior.error <= 0.002
    assert posterior.probabilities == pytest.approx(exact, abs=0.008)
    assert (posterior.draws != 0).mean(axis=0) == pytest.approx(exact, abs=0.015)


def draw_beta(prior, rng):
    slab, rate, p = prior.slab, 1.0, len(prior.weights)
    while rate >= 0.5:
        rate = rng.beta(1, prior.null_count)
    chosen = rng.choice(4, p, p=rng.dirichlet(slab.kind_counts)[slab.kinds] * slab.within_kind)
    size = prior.least_size / abs(rng.standard_normal())
    return size * rng.normal(slab.means[chosen], slab.spreads[chosen]) * (rng.random(p) < rate)


def test_probabilities_and_intervals_are_calibrated_under_the_prior():
    rng = np.random.default_rng(0)
    X = rng.multivariate_normal(np.zeros(20), linalg.toeplitz(0.85 ** np.arange(20)), 50)
    prior, chances, truths, covered = prior_for(X.T @ X, 50), [], [], []
    for seed in range(300):
        beta = draw_beta(prior, rng)
        posterior = sample(X, X @ beta + rng.standard_normal(50), seed, 1.0, 500)
        low, high = np.quantile(posterior.draws.toarray(), [0.1, 0.9], axis=0)
        chances.append(posterior.probabilities)
        truths.append(beta != 0)
        covered.extend(((low <= beta) & (beta <= high))[posterior.probabilities > 0.99])
    chances, truths = np.array(chances), np.array(truths)
    for low, high in itertools.pairwise([0, 0.05, 0.2, 0.5, 0.9, 1]):
        surplus = ((truths - chances) * ((low < chances) & (chances <= high))).sum(axis=1)
        assert abs(surplus.mean()) < 3 * stats.sem(surplus)
    assert np.mean(covered) == pytest.approx(0.8, abs=0.05)


def test_a_run_stops_at_its_tolerance_or_reports_the_shortfall():
    rng = np.random.default_rng(1)
    X = rng.standard_normal((60, 1)) + 0.3 * rng.standard_normal((60, 8))
    y = X[:, 0] + rng.standard_normal(60)
    loose, tight, cut = (sample(X, y, 0, *limits) for limits in ((0.1, 1e5), (0.005, 1e5), (0, 1)))
    assert loose.draws.shape[0] < tight.draws.shape[0] < 50_000 and tight.error <= 0.005
    assert cut.error > 0.005


def test_effort_bounds_the_work_so_a_large_support_gets_fewer_sweeps():
    rng, kept = np.random.default_rng(1), {}
    X = rng.standard_normal((200, 100))
    for signals, effort in ((3, 0.3), (40, 0.3), (3, 0.6)):
        y = X[:, :signals].sum(axis=1) + rng.standard_normal(200)
        kept[signals, effort] = sample(X, y, 0, 0, 1e9, effort).draws.shape[0]
    assert kept[40, 0.3] == 400 < kept[3, 0.3] / 3
    assert kept[3, 0.6] == pytest.approx(2 * kept[3, 0.3], rel=0.3)


def test_chains_that_start_with_too_little_noise_recover():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((300, 50)), rng.normal(0, 3, 300)
    sampler = Sampler(prior_for(X.T @ X, 300), 1.0, rng)
    draws = sampler.pilot(Regression(X.T @ X, X.T @ y, y @ y, 300), 60)
    assert draws.nnz / draws.shape[0] < 3


def test_the_limit_matches_the_enumeration_of_places_and_signs(monkeypatch):
    monkeypatch.setattr("simstudy.stats.bayes.limit.SWEEPS", 40_000)
    rng, n, p = np.random.default_rng(2), 25, 5
    Sigma, error = linalg.toeplitz(0.7 ** np.arange(p)), np.diag([0.5, 0.1, 1, 0.5, 0])
    beta = np.array([0.6, 0, 0, -0.9, 0])
    X = rng.multivariate_normal(np.zeros(p), Sigma, n)
    Z, y = X + rng.standard_normal((n, p)) @ error**0.5, X @ beta + rng.standard_normal(n)

    rows, exact, total = linalg.helmert(n) @ np.c_[Z, y], np.zeros(p), 0.0
    for places in itertools.permutations(range(p), 2):
        for signs in itertools.product((-1, 1), repeat=2):
            b = np.zeros(p)
            b[list(places)] = np.multiply(signs, (0.6, 0.9))
            joint = np.block(
                [[Sigma + error, (Sigma @ b)[:, None]], [Sigma @ b, b @ Sigma @ b + 1]]
            )
            weight = np.exp(stats.multivariate_normal(cov=joint).logpdf(rows).sum())
            exact, total = exact + weight * (b != 0), total + weight
    found = limit_probabilities(Z, y, *calibrator(Sigma, error), beta, 1.0, rng)
    assert found == pytest.approx(exact / total, abs=0.015)
