"""The rivals as a study runs them."""

from dataclasses import replace

import numpy as np
import pytest
import yaml
from helpers import ROOT, handed, noisy_data

from simstudy.methods.adapters import adapt
from simstudy.methods.registry import built_in
from simstudy.methods.validation import validate

RIVALS = ["lasso", "cocolasso", "knockoff_estimated", "corrected_lasso", "mu_selector"]
RIVALS += ["data_splitting", "data_splitting_corrected", "stability_selection"]


def fit(name, Z, y, error, seed=0, **settings):
    method = replace(built_in(name), **settings)
    result = adapt(method, dict).fit(handed(Z, y, error), 0.1, np.random.default_rng(seed))
    return validate(result, Z.shape[1])


def chosen(result):
    return np.flatnonzero(result.q_values <= 0.1) if result.selected is None else result.selected


def test_rounding_error_does_not_choose_the_corrected_lassos_radius():
    scale = 10 ** np.linspace(-4, 4, 40)
    for seed in range(30):
        Z, y, variances, _ = noisy_data(seed, 150, 40, 6, error_sd=0.3)
        before = fit("corrected_lasso", Z, y, variances)
        after = fit("corrected_lasso", (Z + 50) * scale, y, variances * scale**2)
        np.testing.assert_allclose(after.scores, before.scores, atol=1e-3)


@pytest.mark.parametrize("name", RIVALS)
def test_scores_rank_every_column_whatever_its_units(name):
    Z, y, variances, beta = noisy_data(1, 150, 40, 6, error_sd=0.3)
    scale = 10 ** np.linspace(-4, 4, 40)
    before = fit(name, Z, y, variances)
    after = fit(name, (Z + 50) * scale, 7 * y + 100, variances * scale**2)
    assert len(set(before.scores)) == 40
    assert set(np.argsort(before.scores)[-6:]) == set(np.flatnonzero(beta))
    np.testing.assert_allclose(after.scores, before.scores, atol=1e-3)
    assert np.array_equal(chosen(after), chosen(before))


@pytest.mark.parametrize("name", RIVALS[3:])
@pytest.mark.parametrize("case", ["one column", "ten rows", "duplicates", "rare", "all error"])
def test_awkward_data_give_a_valid_fit(name, case):
    sizes = {"one column": (40, 1, 1), "ten rows": (10, 30, 2)}.get(case, (40, 12, 2))
    Z, y, variances, _ = noisy_data(2, *sizes)
    if case == "duplicates":
        Z[:, 1::2] = Z[:, ::2]
    if case == "rare":
        Z, y, variances = np.eye(40, 12), np.eye(40)[0] + 0.5 * np.eye(40)[1], 0.01 * variances
    assert fit(name, Z, y, variances * (20 if case == "all error" else 1)).converged


def test_corrected_splitting_holds_the_fdr_that_blind_splitting_loses():
    for name, holds in (("data_splitting", False), ("data_splitting_corrected", True)):
        fdp, found = [], []
        for seed in range(12):
            Z, y, variances, beta = noisy_data(seed, 1000, 60, 12, error_sd=0.75)
            selected = beta[chosen(fit(name, Z, y, variances, seed, splits=10))]
            fdp.append(np.mean(selected == 0))
            found.append(selected.sum())
        assert (np.mean(fdp) <= 0.1) == holds and np.mean(found) > 11


def test_stability_selection_says_when_its_fits_are_too_full_to_select():
    data = noisy_data(0, 300, 30, 12, error_sd=0.3)[:3]
    full, sparse = (fit("stability_selection", *data, penalty=penalty) for penalty in (0.2, 1.4))
    assert "Raise `penalty`" in full.notes[0] and not chosen(full).size
    assert not sparse.notes and len(chosen(sparse)) >= 12


def test_the_corrected_lasso_undoes_attenuation():
    Z, y, variances, beta = noisy_data(0, 4000, 10, 3, error_sd=1.0)
    settings = [{}, {"standardise": False}, {"validation": "naive"}]
    misses = [np.abs(fit("corrected_lasso", Z, y, variances, **s).coef - beta) for s in settings]
    assert misses[0].max() < 0.2 and misses[1].max() < 0.2 and misses[2].max() > 0.3


def test_bayes_blind_is_bayes_calibrated_told_of_no_error():
    Z, y, variances, _ = noisy_data(0, 60, 12, 2, error_sd=0.7)
    blind = fit("bayes_blind", Z, y, variances).estimate
    assert np.array_equal(blind, fit("bayes_calibrated", Z, y, 0 * variances).estimate)
    assert not np.allclose(blind, fit("bayes_calibrated", Z, y, variances).estimate, atol=0.1)


@pytest.mark.parametrize(
    ("name", "setting", "value"),
    [
        ("data_splitting", "splits", 2.5),
        ("data_splitting", "offset", -1),
        ("stability_selection", "pairs", 10**6),
        ("mu_selector", "delta", "knee"),
        ("mu_selector", "delta", -0.1),
        ("corrected_lasso", "validation", "none"),
    ],
)
def test_bad_settings_are_named(name, setting, value):
    with pytest.raises(ValueError, match=f"{setting} must be"):
        replace(built_in(name), **{setting: value})


def test_splitting_at_one_alpha_does_not_depend_on_the_others(quick):
    options = {"scenario": {"n": 80, "p": 30, "s0": 8}, "methods": ["data_splitting"], "reps": 2}
    both = quick(alpha=[0.05, 0.3], **options).replicates
    alone = quick(alpha=[0.3], out="alone", **options).replicates
    assert both.selected[both.alpha == 0.3].tolist() == alone.selected.tolist()
    assert both.selected[both.alpha == 0.05].sum() < alone.selected.sum()


def test_the_benchmark_has_every_method_that_an_analyst_could_run():
    listed = yaml.safe_load((ROOT / "conf/study/benchmark.yaml").read_bytes())["methods"]
    names = [path.stem for path in ROOT.glob("conf/method/*.yaml")]
    practical = {name for name in names if not getattr(built_in(name), "needs", ())}
    assert practical - set(listed) == {"bayes_groups"}  # which selects as bayes_calibrated does
