"""The rivals that work on calibrated columns, against their authors' programs and closed forms."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from helpers import handed, noisy_data, reference
from scipy import special, stats
from scipy.linalg import toeplitz

import simstudy
from simstudy.methods.protocol import Viewer
from simstudy.methods.registry import built_in
from simstudy.methods.validation import validate
from simstudy.stats.rivals.distillation import whitener
from simstudy.stats.rivals.masked_ratios import masked_ratios
from simstudy.stats.sample import Sample

NAMES = ["knockoff_mlr", "crt_calibrated", "susie"]
ESTIMATED = [f"{name}_estimated" for name in NAMES]
QUICK = {"knockoff_mlr": {"sweeps": 200}, "crt_calibrated": {"folds": 3}, "susie": {}}


def fit(name, Z, y, error, seed=0, Sigma=None, beside=None, **settings):
    p = Z.shape[1]
    method = replace(built_in(name), **QUICK[name.removesuffix("_estimated")] | settings)
    truths = {"Sigma": lambda: toeplitz(0.5 ** np.arange(p)) if Sigma is None else Sigma}
    data = handed(Z, y, error, truths, **beside or {}).seen_by(Viewer(needs=method.needs))
    return validate(method.fit(data, np.random.default_rng([seed, 1])), p)


def exact(columns, y):
    return Sample.standardise(columns, y, np.zeros(columns.shape[1]))


def ratios(sample, binary=False, sweeps=2000):
    cases = sample.y > 0 if binary else None
    return masked_ratios(sample, cases, 5, sweeps, np.random.default_rng(0))


@pytest.mark.parametrize("binary", [False, True])
def test_swapping_columns_with_their_knockoffs_flips_exactly_their_signs(binary):
    y, both = np.split(reference("j_data"), [1], axis=1)
    swapped = np.arange(24) % 3 == 0
    order = (np.arange(48) + 24 * np.tile(swapped, 2)) % 48
    before, after = (ratios(exact(c, y[:, 0]), binary, 50) for c in (both, both[:, order]))
    assert before.all()
    np.testing.assert_allclose(after, np.where(swapped, -before, before), atol=1e-9)


def tiny(pairs, n=25):
    rng = np.random.default_rng(0)
    columns = rng.standard_normal((n, 2 * pairs)) + rng.standard_normal((n, 1))
    return exact(columns, 0.6 * columns[:, 0] + 0.5 + rng.standard_normal(n))


def enumerated(sample, scale=1.0):
    """Over every model, with the coefficients and rate integrated out and the variances summed."""
    p, grid = sample.p // 2, np.geomspace(1e-2, 1e3, 150)
    prior = stats.invgamma.pdf(grid, 2, scale=scale) * grid
    noise, slab = grid[:, None, None], grid[:, None]
    chances = np.zeros((2, p))
    for states in map(np.array, product([1, 0, -1], repeat=p)):  # the column, neither, the knockoff
        used = sample.columns[np.concatenate([states == 1, states == -1])]
        k, (values, vectors) = len(used), np.linalg.eigh(used @ used.T)
        explained = (vectors.T @ used @ sample.y) ** 2 / (values + noise / slab)
        terms = (explained / noise - np.log1p(values * slab / noise)).sum(axis=2)
        logs = (terms - sample.n / slab - (sample.n - 1) * np.log(slab)) / 2
        support = special.betainc(k + 1, p - k + 1, 0.2) * special.beta(k + 1, p - k + 1) / 2**k
        chances += support * (prior @ np.exp(logs) @ prior) * np.array([1 + states, 1 - states])
    return np.log(chances[0] / chances[1])


def test_masked_ratios_are_the_exact_posterior_odds():
    sample = tiny(3)
    np.testing.assert_allclose(ratios(sample, sweeps=40_000), enumerated(sample), atol=0.02)


def test_probit_masked_ratios_are_the_exact_posterior_odds():
    sample = tiny(1)
    cases = sample.y > 0.5  # so few that the intercept matters
    signs, grid = np.where(cases, 1, -1), np.linspace(-8, 8, 161)
    slab = stats.t.pdf(grid, 4, scale=0.5**0.5) * 0.1  # a normal whose variance is inverse gamma

    def likelihood(index):
        return special.ndtr(signs * (grid[:, None, None] + index)).prod(axis=2).sum(axis=0)

    null = likelihood(np.zeros(sample.n))[0]
    real, knockoff = (
        0.9 * null + 0.1 * likelihood(np.outer(grid, x)) @ slab for x in sample.columns
    )
    found = masked_ratios(sample, cases, 5, 40_000, np.random.default_rng(0))
    np.testing.assert_allclose(found, np.log(real / knockoff), atol=0.05)


@pytest.mark.parametrize("binary", [False, True])
def test_masked_ratios_follow_knockpy(binary):
    data, theirs = reference("j_data"), reference("j_mlr")[:, int(binary)]
    ours = special.expit(ratios(exact(data[:, 1:], data[:, 0]), binary)) - 0.5
    assert np.corrcoef(ours, theirs)[0, 1] > 0.9
    assert (ours * theirs > 0)[np.abs(theirs) > 0.1].all()


@pytest.mark.parametrize(("effects", "first"), [(10, 0), ("auto", 3)])
def test_susie_matches_susier(effects, first):
    data = reference("j_data")
    probabilities, coef, sets = reference("j_susie")[:, first : first + 3].T
    ours = fit("susie", data[:, 1:25], data[:, 0], np.zeros(24), effects=effects)
    np.testing.assert_allclose(ours.probabilities, probabilities, atol=1e-6)
    np.testing.assert_allclose(ours.coef, coef, atol=1e-6)
    theirs = {tuple(np.flatnonzero(sets.astype(int) >> k & 1)) for k in range(10)} - {()}
    assert set(map(tuple, ours.groups)) == theirs
    assert (ours.group_probabilities >= 0.95).all()


def test_susie_finds_more_signals_than_ten_effects_can_hold():
    Z, y, variances, beta = noisy_data(0, 400, 40, 15, error_sd=0.3)
    auto, ten = (fit("susie", Z, y, variances, effects=effects) for effects in ("auto", 10))
    assert (auto.probabilities[beta != 0] > 0.9).all() and (ten.probabilities > 0.9).sum() <= 10


@pytest.mark.parametrize("name", ["susie", "susie_estimated"])
def test_susie_undoes_attenuation_in_the_units_of_x(name):
    Z, y, variances, beta = noisy_data(0, 8000, 6, 2, error_sd=0.8)
    scale = 10 ** np.linspace(-2, 2, 6)
    Sigma = toeplitz(0.5 ** np.arange(6)) * np.outer(scale, scale)
    coef = fit(name, Z * scale, 7 * y, variances * scale**2, Sigma=Sigma).coef
    np.testing.assert_allclose(coef * scale / 7, beta, atol=0.1)


def test_the_whitener_gives_each_columns_standardised_residual():
    covariance = toeplitz(0.7 ** np.arange(5)) * np.outer(*[np.arange(1, 6)] * 2)
    slopes = np.linalg.solve(covariance[1:, 1:], covariance[1:, 0])
    sd = np.sqrt(covariance[0, 0] - covariance[0, 1:] @ slopes)
    np.testing.assert_allclose(whitener(covariance)[:, 0], np.append(1, -slopes) / sd, atol=1e-12)
    with pytest.raises(ValueError, match="singular"):
        whitener(np.ones((2, 2)))


@pytest.mark.parametrize("kind", ["continuous", "binary", "count", "survival"])
def test_the_crt_is_linear_in_its_column_and_so_exactly_normal(kind):
    """Its gradient is fixed by y and the other columns, at the length that gives an SD of 1."""
    Z, y, *_ = noisy_data(0, 12 if kind == "continuous" else 40, 3, 1)
    event = np.arange(len(y)) % 4 > 0 if kind == "survival" else None
    y = {"binary": 1.0 * (y > 0), "count": np.exp(y / 2) // 1, "survival": np.exp(-y)}.get(kind, y)

    def z(column):
        moved, beside = np.column_stack([column, Z[:, 1:]]), {"kind": kind, "event": event}
        return fit("crt_calibrated", moved, y, np.zeros(3), beside=beside, screening=False).z[0]

    assert z(Z[:, 0] + y) + z(Z[:, 0] - y) == pytest.approx(2 * z(Z[:, 0]), abs=1e-6)
    if kind == "continuous":
        mean = 0.5 * Z[:, 1]  # and its variance given the others is 0.75
        gradient = [z(mean + row) for row in np.eye(12)]
        assert np.linalg.norm(gradient) == pytest.approx(0.75**-0.5) and abs(z(mean)) < 1e-9


def test_the_crts_null_p_values_are_uniform():
    nulls = []
    for seed in range(120):
        Z, y, variances, beta = noisy_data(seed, 150, 3, 2, error_sd=0.8)
        p_values = fit("crt_calibrated", Z, y, variances, seed, screening=False).p_values
        nulls.extend(p_values[beta == 0])
    assert stats.kstest(nulls, "uniform").pvalue > 0.01


def test_the_crt_keeps_its_power_with_an_estimated_covariance_of_many_columns():
    Z, y, variances, beta = noisy_data(0, 80, 80, 3, error_sd=0.4, rho=0.7)
    assert (fit("crt_calibrated_estimated", Z, y, variances).levels()[beta != 0] <= 0.1).all()


def test_screening_leaves_untested_only_columns_that_show_nothing():
    Z, y, variances, beta = noisy_data(0, 150, 20, 3)
    screened = fit("crt_calibrated", Z, y, variances)
    assert (screened.p_values == 1).sum() > 5 and screened.p_values[beta != 0].max() < 1e-4
    assert len(set(screened.scores)) == 20


@pytest.mark.parametrize("name", NAMES)
def test_the_fdr_holds_with_much_error(name):
    fdp, power = [], []
    for seed in range(15):
        Z, y, variances, beta = noisy_data(seed, 1500, 30, 11, error_sd=0.75)
        found = beta[fit(name, Z, y, variances, seed).levels() <= 0.1]
        fdp.append((found == 0).sum() / max(len(found), 1))
        power.append(found.sum() / 11)
    assert np.mean(fdp) <= 0.1 + 2 * stats.sem(fdp) and np.mean(power) > 0.9


@pytest.mark.parametrize("name", ESTIMATED)
@pytest.mark.parametrize("case", ["one column", "ten rows", "duplicates", "all error", "exact fit"])
def test_awkward_data_give_a_valid_fit(name, case):
    sizes = {"one column": (40, 1, 1), "ten rows": (10, 30, 2)}.get(case, (40, 8, 2))
    Z, y, variances, beta = noisy_data(2, *sizes)
    if case == "duplicates":
        Z[:, 1::2] = Z[:, ::2]
    if case == "exact fit":
        y, variances = Z @ beta, 0 * variances
    fit(name, Z, y, variances * (20 if case == "all error" else 1))


@pytest.mark.parametrize("name", ESTIMATED)
def test_select_runs_them_with_covariates(name):
    Z, y, _, beta = noisy_data(0, 400, 16, 11, error_sd=0.3)
    age = np.random.default_rng(1).standard_normal((400, 1))
    result = simstudy.select(Z, y + 20 * age[:, 0], error_sd=0.3, covariates=age, method=name)
    assert set(result.selected) >= set(np.flatnonzero(beta))
    with pytest.raises(ValueError, match=f"{name} does not"):
        simstudy.select(Z, y, error_sd=0.3, method=name.removesuffix("_estimated"))


@pytest.mark.parametrize("kind", ["binary", "count", "survival"])
def test_mlr_takes_curved_outcomes_and_susie_refuses_them(kind):
    Z, y, variances, beta = noisy_data(0, 400, 12, 3, error_sd=0.3)
    event = np.arange(400) % 4 > 0 if kind == "survival" else None
    y = {"binary": 1.0 * (y > 1), "count": np.exp(y / 3) // 1, "survival": np.exp(-y)}[kind]
    scores = fit("knockoff_mlr", Z, y, variances, beside={"kind": kind, "event": event}).scores
    assert set(np.argsort(scores)[-3:]) == set(np.flatnonzero(beta))
    with pytest.raises(ValueError, match="susie_estimated"):
        simstudy.select(Z, y, error_sd=0.3, outcome=kind, event=event, method="susie_estimated")


@pytest.mark.parametrize(
    ("name", "setting", "value"),
    [
        ("knockoff_mlr", "sweeps", 0),
        ("knockoff_mlr", "construction", "sdp"),
        ("crt_calibrated", "screening", "lasso"),
        ("susie", "effects", "many"),
        ("susie", "effects", 2.5),
        ("susie", "known_covariance", "no"),
    ],
)
def test_bad_settings_are_named(name, setting, value):
    with pytest.raises(ValueError, match=f"{setting} must be"):
        replace(built_in(name), **{setting: value})
