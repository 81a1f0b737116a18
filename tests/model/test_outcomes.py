"""Each outcome's likelihood against R's, and its corrected score against its defining property."""

import numpy as np
import pandas as pd
import pytest
from helpers import REFERENCE, posed
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from simstudy import select, simulate
from simstudy.analysis.marginal import marginal_associations
from simstudy.model.outcomes import outcome_of
from simstudy.stats.likelihood_lasso import likelihood_path

DATA = pd.read_csv(REFERENCE / "i_data.csv", dtype=float)
X = DATA[["a", "b", "c"]].to_numpy()
TERMS = np.c_[X, np.ones(len(X))]
COLUMNS = {name: column.to_numpy() for name, column in DATA.items()}
OUTCOMES = {
    "tied": outcome_of(COLUMNS["time"], event=COLUMNS["event"]),
    "untied": outcome_of(COLUMNS["exact_time"], event=COLUMNS["event"]),
    "poisson": outcome_of(COLUMNS["count"], offset=COLUMNS["offset"]),
    "negative_binomial": outcome_of(COLUMNS["count"], offset=COLUMNS["offset"]),
    "logistic": outcome_of(COLUMNS["case"]),
}


def from_r(fit, what):
    table = pd.read_csv(REFERENCE / "i_outcomes.csv")
    return table.value[(table.fit == fit) & (table.what == what)].to_numpy()


def fitted(name):
    outcome, index = OUTCOMES[name], np.zeros(len(X))
    for _ in range(10):
        index = outcome.adjusted(index, TERMS)
        outcome = outcome.fitted_to(index) if name == "negative_binomial" else outcome
    return outcome, index


@pytest.mark.parametrize("name", OUTCOMES)
def test_the_fit_its_scores_information_and_deviance_are_those_of_r(name):
    outcome, index = fitted(name)
    close = {"rtol": 5e-4, "atol": 5e-4}
    np.testing.assert_allclose(np.linalg.lstsq(TERMS, index)[0][:3], from_r(name, "coef"), **close)
    np.testing.assert_allclose(outcome.derivatives(index)[0], from_r(name, "score"), **close)
    information = outcome.information(index)(TERMS.T) @ TERMS
    errors = np.sqrt(np.diag(np.linalg.pinv(information, 1e-10)))[:3]
    np.testing.assert_allclose(errors, from_r(name, "se"), **close)
    drop = outcome.deviance(outcome.adjusted(0 * index)) - outcome.deviance(index)
    np.testing.assert_allclose(drop, from_r(name, "deviance_drop"), **close)


def test_the_dispersion_is_that_of_glm_nb():
    dispersion = fitted("negative_binomial")[0].dispersion
    assert dispersion == pytest.approx(from_r("negative_binomial", "dispersion")[0], rel=1e-3)


@pytest.mark.parametrize("name", ["tied", "untied"])
def test_a_rows_term_is_its_score_residual(name):
    outcome, index = fitted(name)
    none = np.zeros(1)
    terms = X[:, 0] * outcome.corrected(index, none)[0] + outcome.shared_terms(X[:, 0], index, none)
    np.testing.assert_allclose(terms, from_r(name, "score_of_a"), atol=5e-4)


def test_marginal_and_uncorrected_hazard_ratios_are_those_of_r():
    a = DATA[["a"]].mask(pd.DataFrame({"a": DATA.index % 7 == 0}))
    stated = {"event": DATA.event, "error_sd": 0.2}
    row = marginal_associations(posed(a, DATA.time, covariates=DATA.b, **stated)).iloc[0]
    found = row.estimate, (row.ci_high - row.estimate) / stats.norm.ppf(0.975)
    np.testing.assert_allclose(found, from_r("tied", "marginal"), rtol=1e-4)
    table = select(DATA[["a"]], DATA.time, covariates=DATA[["b", "c"]], **stated).table
    assert table.uncorrected[0] == pytest.approx(from_r("tied", "coef")[0], rel=1e-3)
    assert table.estimate[0] > 1.03 * table.uncorrected[0]
    assert table.hazard_ratio[0] == pytest.approx(np.exp(table.estimate[0]))


@settings(deadline=None, max_examples=40, derandomize=True)
@given(st.permutations(range(120)), st.floats(-50, 50))
def test_cox_ignores_the_order_of_tied_rows_a_constant_and_the_scale_of_time(order, constant):
    index, outcome = X @ [0.7, -0.4, 0], OUTCOMES["tied"]
    other = outcome_of(np.sqrt(outcome.y[order]), event=outcome.event[order])
    for ours, theirs in zip(
        outcome.corrected(index, np.full(1, 0.5)),
        other.corrected(index[order] + constant, np.full(1, 0.5)),
        strict=True,
    ):
        np.testing.assert_allclose(ours[order], theirs, atol=1e-9)


@pytest.mark.parametrize("part", ["linear", "logistic", "negative_binomial", "cox"])
def test_the_corrected_score_has_mean_zero_whatever_the_law_of_x(part):
    keys = {"design": "zero_inflated", "n": 200_000, "p": 1, "beta": [0.6], "error_sd": 0.8}
    data = simulate(keys | {"outcome": part})
    outcome = data.typed_outcome()
    true = outcome.adjusted(0.6 * data.X[:, 0])
    outcome, index = outcome.fitted_to(true), true + 0.6 * (data.Z - data.X)[:, 0]
    a, b = outcome.corrected(index, np.full(1, 0.36 * 0.64))
    corrected, plain = (
        data.Z[:, 0] * a + 0.6 * 0.64 * b,
        data.Z[:, 0] * outcome.derivatives(index)[0],
    )
    assert abs(corrected.mean()) < 3 * stats.sem(corrected) < abs(plain.mean()) / 5


@pytest.mark.parametrize("name", ["tied", "negative_binomial", "logistic"])
def test_a_redrawn_outcome_is_like_the_real_one_with_the_effect_asked_for(name):
    rng, outcome = np.random.default_rng(0), fitted(name)[0].rows(np.tile(np.arange(120), 100))
    x = rng.standard_normal(12_000)
    drawn = outcome.redrawn(0.5 * x + 7, rng)
    index = drawn.adjusted(0 * x, np.c_[x, np.ones(len(x))])
    assert np.polyfit(x, index, 1)[0] == pytest.approx(0.5, abs=0.06)
    assert drawn.events == pytest.approx(outcome.events, rel=0.05)


@pytest.mark.parametrize("name", ["tied", "poisson", "logistic"])
def test_the_lasso_minimises_the_penalised_deviance_and_spares_the_covariates(name):
    outcome, rng = OUTCOMES[name], np.random.default_rng(0)
    columns, nuisance = np.c_[X[:, 1:], rng.standard_normal((120, 8))].T, TERMS[:, [3, 0]]
    *_, (free, coef) = likelihood_path(columns, outcome, nuisance, np.array([0.2, 0.1, 0.04]))
    score = outcome.derivatives(nuisance @ free + coef @ columns)[0] / 120
    slopes, on = columns @ score, coef != 0
    assert 0 < on.sum() < 10 and np.abs(slopes[~on]).max() <= 0.04
    np.testing.assert_allclose(slopes[on], 0.04 * np.sign(coef[on]), rtol=0.01)
    np.testing.assert_allclose(score @ nuisance, 0, atol=1e-4)


def test_scenarios_give_the_censoring_ties_means_and_dispersion_that_are_asked_for():
    keys = {"n": 40_000, "p": 2, "s0": 1, "amplitude": 0.5}
    times = simulate(keys | {"outcome": "cox", "censoring": 0.9, "distinct_times": 7})
    assert times.event.mean() == pytest.approx(0.1, abs=0.005) and len(set(times.y)) == 7
    assert simulate(keys | {"outcome": "cox", "censoring": 0}).event.all()
    for part, dispersion in (("poisson", 0), ("negative_binomial", 0.5)):
        counts = simulate(keys | {"outcome": part, "mean_count": 3, "exposure_sd": 0.5})
        mean = np.exp(counts.X @ counts.beta + counts.offset)
        mean *= 3 / mean.mean()
        assert counts.y.mean() == pytest.approx(3, rel=0.02)
        excess = np.mean(((counts.y - mean) ** 2 - mean) / mean**2)
        assert excess == pytest.approx(dispersion, abs=0.03)
