"""The estimate of the FDP, against exact calculations at small p."""

import numpy as np
import pytest
from scipy import linalg, sparse, special, stats

from simstudy.stats.bayes import own_z
from simstudy.stats.bayes.calibration import Calibration
from simstudy.stats.bayes.evidence import Evidence
from simstudy.stats.bayes.model import Model
from simstudy.stats.sample import Sample
from simstudy.stats.thresholds import counted_q_values
from simstudy.stats.tuning import TUNING


def random_evidence(rng, count, z=None):
    means = np.sort(rng.normal(0, 3, (count, 4)), axis=1)
    chances = rng.dirichlet(np.ones(5), count) * [0.3, 0.3, 0.3, 0.3, 1]
    z = rng.normal(0, 2.5, count) if z is None else z
    return Evidence(z, chances[:, :4].copy(), means, chances[:, 4], np.ones(count))


def statistic(evidence, j, z):
    ratios = stats.norm.pdf(np.subtract.outer(z, evidence.means[j])).T / stats.norm.pdf(z)
    return evidence.chances[j] @ ratios


def test_false_counts_are_integrals_over_the_null_law():
    rng, grid = np.random.default_rng(0), np.linspace(-8, 8, 160_001)
    evidence = random_evidence(rng, 12)
    evidence.weights[:] = rng.uniform(1, 3, 12)
    seen = np.array([statistic(evidence, j, z) for j, z in enumerate(evidence.z)])
    floors = evidence.nulls * 0.2 / 0.8
    order = [j for j in np.argsort(-seen) if seen[j] >= floors[j]]
    curves = np.array([statistic(evidence, j, grid) for j in range(12)])
    counts = evidence.false_counts(0.2)
    assert 4 < len(order) < 12 and counts.order.tolist() == order
    for k, j in enumerate(order):
        masses = (curves >= np.maximum(seen[j], floors)[:, None]) @ stats.norm.pdf(grid) * 1e-4
        odds = np.delete(evidence.weights * masses / (1 - masses), order[:k])
        assert counts.expected[k] == pytest.approx(evidence.weights @ masses, rel=0.01, abs=1e-9)
        assert counts.remaining[k] >= 0.999 * odds.sum() - 1e-9
        if odds.max() < 10:  # at the very bottom of a curve, the grid rounds the mass up to 1
            assert counts.remaining[k] == pytest.approx(odds.sum(), rel=0.01, abs=1e-9)


@pytest.mark.parametrize("signals", [0, 3, 7])
def test_the_fdr_holds_for_exact_z_however_wrong_the_prior(signals):
    rng, fdp, any_false = np.random.default_rng(signals), [], []
    evidence = random_evidence(rng, 8)
    for _ in range(2000):
        evidence.z[:] = rng.standard_normal(8) + 5 * (np.arange(8) < signals)
        counts = evidence.false_counts(0.01)
        false = counts.order >= signals
        found = counted_q_values(counts.expected, counts.remaining) <= 0.2
        fdp.append(false[found].sum() / max(found.sum(), 1))
        any_false.append(false[counts.remaining <= 0.2].any())
    assert 0.02 < np.mean(fdp) <= 0.2 + 2 * stats.sem(fdp)
    assert np.mean(any_false) <= 0.2 + 2 * stats.sem(any_false)


def test_own_tests_equal_separate_regressions_for_each_drawn_support(monkeypatch):
    """Without error, and with so many rows that each own part is a least squares residual."""
    monkeypatch.setattr(own_z, "tail_inflation", lambda unit, residual: np.ones(len(unit)))
    monkeypatch.setattr(own_z, "from_uneven_noise", lambda unit, residual: 1.0)
    monkeypatch.setitem(vars(TUNING), "substitutes", 0)
    rng, n, p = np.random.default_rng(0), 3000, 4
    X = rng.multivariate_normal(np.zeros(p), linalg.inv(np.eye(p) - 0.25 * (1 - np.eye(p))), n)
    sample = Sample.standardise(X, X @ [0.06, 0.04, 0, 0] + rng.standard_normal(n), np.zeros(p))
    model = Model(sample, Calibration(sample), np.arange(p))
    X, y = sample.columns.T * np.sign(sample.rho), sample.y
    supports = np.array([[1, 1, 0, 0], [1, 0, 0, 0], [0, 1, 1, 0], [0, 0, 0, 0]], bool)
    sizes = own_z.Sizes(np.array([-0.05, 0.03, 0.08]), np.log([0.2, 0.5, 0.3]))
    parts = own_z.own_parts(model, own_z.single_columns(model))
    found = own_z.OwnTester(model, parts, sparse.csr_array(0.01 * supports)).tests(parts, sizes)

    def left(values, given):
        return values - X[:, given] @ np.linalg.lstsq(X[:, given], values)[0]

    for j in range(p):
        u, cavity, noises = left(X[:, j], np.arange(p) != j), np.zeros(4), []
        u /= np.linalg.norm(u)
        for support in supports:
            others = support & (np.arange(p) != j)
            x, r, size = left(X[:, j], others), left(y, others), others.sum()
            noise = np.square(left(y, support | (np.arange(p) == j))).sum() / (n - 2 - size)
            odds = (size + 1) / max((1 + TUNING.nulls_per_column) * p - size, size + 1)
            prior, grid = np.append(odds * np.exp(sizes.log_chances), 1), np.append(sizes.grid, 0)
            fits = -np.square(r - grid[:, None] * x).sum(axis=1) / noise / 2
            own = stats.norm.pdf(u @ y, grid * (u @ x), noise**0.5)
            cavity += special.softmax(np.log(prior) + fits) * own[-1] / own
            noises.append(noise)
        t = u @ y / np.sqrt(np.mean(noises))
        assert found.z[j] == pytest.approx(t, rel=0.005)
        assert found.slopes[j] == pytest.approx(u @ X[:, j] * t / (u @ y), rel=1e-4)
        assert found.cavities[j] == pytest.approx(cavity / cavity.sum(), rel=0.005)


def test_what_the_rest_says_of_a_null_does_not_depend_on_whether_it_displaced_a_signal():
    """Its own z decides that, and so must not show in the rest."""
    rng, n = np.random.default_rng(0), 400
    X = rng.multivariate_normal(np.zeros(2), [[1, 0.9], [0.9, 1]], n)
    sample = Sample.standardise(X, 0.35 * X[:, 0] + rng.standard_normal(n), np.zeros(2))
    model = Model(sample, Calibration(sample), np.arange(2))
    parts = own_z.own_parts(model, own_z.single_columns(model))
    sizes = own_z.Sizes(np.geomspace(0.05, 1, 22), np.full(22, -np.log(22)))
    found = [
        own_z.OwnTester(model, parts, sparse.csr_array([drawn])).tests(parts, sizes)
        for drawn in ([0.3, 0], [0, 0.3])
    ]
    assert found[0].z[1] == pytest.approx(found[1].z[1], rel=0.02)
    # By Bayes' rule in the bivariate model, with the own part of the null taken out of it.
    (x, null), y = sample.columns, sample.y
    noise, rest = np.linalg.lstsq(X - X.mean(axis=0), y)[1][0] / (n - 3), x * (x @ null) / n

    def factor(column):
        gains = sizes.grid * (column @ y - sizes.grid * (column @ column) / 2) / noise
        return np.exp(gains + sizes.log_chances).sum()

    for tests, odds in zip(found, (1.0, 1 / 2.2), strict=True):
        # Beside the signal the rest of the null adds nothing, so its prior stands.
        exact = odds * (factor(rest) + odds * factor(x)) / (1 + odds * factor(x))
        assert 1 / tests.cavities[1, -1] - 1 == pytest.approx(exact, rel=0.25)
