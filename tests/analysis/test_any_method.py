"""Whatever runs in a study runs on a user's data."""

import numpy as np
import pandas as pd
import pytest
from helpers import noisy_data
from sklearn.feature_selection import SelectKBest, f_regression

from simstudy import Fit, analyse, select, sensitivity, simulate
from simstudy.methods.protocol import TRUTHS
from simstudy.methods.registry import built_in, names

Z, Y, _, BETA = noisy_data(0, n=600, p=48, signals=12, error_sd=0.3, rho=0.2)
TABLE = pd.DataFrame(Z).add_prefix("x").assign(y=Y)
TIMES = simulate({"outcome": "cox", "n": 1200, "p": 24, "s0": 12, "rho": 0.2, "error_sd": 0.2})


def correlated(Z, y):
    return np.flatnonzero(np.abs(np.corrcoef(Z.T, y)[-1, :-1]) > 0.2)


@pytest.mark.parametrize("name", names())
def test_a_built_in_method_finds_clear_signals_unless_it_needs_the_truth(name):
    if set(getattr(built_in(name), "needs", ())) & set(TRUTHS):
        with pytest.raises(ValueError, match=f"{name} needs the true"):
            select(Z, Y, error_sd=0.3, method=name)
        return
    result = select(Z, Y, error_sd=0.3, alpha=0.3, method=name)
    assert result.table.selected[BETA != 0].mean() > 0.8
    assert result.headline().startswith(f"{name} selected {len(result.selected)} of 48")
    assert list(result.ranked().selected) == sorted(result.table.selected, reverse=True)


@pytest.mark.parametrize("name", ["lasso", "knockoff_calibrated_estimated", "stability_selection"])
def test_rivals_use_the_likelihood_of_a_censored_time_and_its_covariates(name):
    first = np.flatnonzero(TIMES.beta)[0]
    given = {"event": TIMES.event, "covariates": TIMES.X[:, first], "error_sd": 0.1, "alpha": 0.3}
    found = select(TIMES.Z, TIMES.y, method=name, **given).ranked().index
    assert set(found[:11]) == set(np.flatnonzero(TIMES.beta)) - {first}


def test_a_function_a_selector_and_a_file_select_what_they_would_alone(cli, tmp_path):
    result = select(Z, Y, error_sd=0.3, method=correlated)
    assert list(result.selected) == list(correlated(Z, Y)) and "no error rate" in result.headline()
    assert list(result.table) == ["variable", "selected"]
    best = SelectKBest(f_regression, k=3)
    chosen = select(Z, Y, error_sd=0.3, method=best).selected
    assert list(chosen) == list(best.fit(Z, Y).get_support(indices=True))

    (tmp_path / "own_selector.py").write_text("def last(Z):\n    return [Z.shape[1] - 1]\n")
    TABLE.to_csv("d.csv", index=False)
    options = ["--response", "y", "--error-sd", "0.3", "--method", "own_selector.last"]
    assert "x47" in cli("select", "d.csv", *options, "--out", "r.html").out
    assert "x47" in (tmp_path / "r.html").read_text()


def test_sensitivity_and_check_hand_a_function_each_scale_and_alpha():
    def by_error(error_cov, alpha):
        return [0, 1] if error_cov[0, 0] < alpha else [0]

    scaled = sensitivity(Z, Y, error_sd=0.3, method=by_error, scales=[1, 2], progress=False)
    assert scaled.q_values.to_numpy().tolist() == [[0, 0], [0, 1]]

    def everything(Z):
        return list(range(Z.shape[1]))

    check = analyse(TABLE, "y", error_sd=0.3, method=everything, check=10, progress=False).check
    assert check.errors.rate.tolist() == pytest.approx([3 / 4] * 3 + [1])
    assert (check.power.power == 1).all()


def test_a_function_that_knows_nothing_of_covariates_or_censoring_is_not_misled():
    signal = np.flatnonzero(BETA)[0]
    y, covariate = Z[:, signal] + 0.1 * Y, Z[:, signal] + 0.01 * Y
    noise = np.random.default_rng(0).normal(0, 0.3, 600)
    given = {"error_sd": 0, "method": correlated}
    assert signal in select(Z, y + noise, **given).selected
    assert signal not in select(Z, covariate + noise, covariates=covariate, **given).selected
    with pytest.raises(ValueError, match="give it the argument event"):
        select(TIMES.Z, TIMES.y, event=TIMES.event, **given)
    with pytest.raises(ValueError, match="cannot adjust a binary outcome"):
        select(Z, Y > 0, covariates=noise, **given)

    def sees(event, covariates, offset=1):
        assert np.array_equal(event, TIMES.event) and covariates.shape == (1200, 1) and offset == 1
        return [2]

    given = {"event": TIMES.event, "covariates": TIMES.X[:, 0], "error_sd": 0}
    assert list(select(TIMES.Z, TIMES.y, method=sees, **given).selected) == [2]


def test_the_global_generator_is_seeded_for_a_function_and_left_as_it_was():
    def lottery():
        return [np.random.randint(24)]

    np.random.seed(0)
    found = [select(Z, Y, error_sd=0, method=lottery, seed=seed).selected[0] for seed in (1, 1, 2)]
    assert found[0] == found[1] != found[2] and np.random.rand() == np.random.RandomState(0).rand()


def test_a_method_that_needs_repeats_gets_the_users():
    def first_subject(repeats):
        return np.flatnonzero(repeats[0, 1] == 1.25)

    first_subject.needs = ("repeats",)
    repeats = np.random.default_rng(0).normal(0, 0.3, (12, 48))
    repeats[6, 5] = 1.25
    given = {"repeats": repeats, "repeat_ids": list("abcdefabcdef"), "method": first_subject}
    assert list(select(Z, Y, **given).selected) == [5]
    with pytest.raises(ValueError, match="needs `repeats`"):
        select(Z, Y, error_sd=0.3, method=first_subject)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "laso"}, "did you mean 'lasso'"),
        ({"method": "no_such_file.f"}, "No module named"),
        ({"method": lambda: Fit(scores=np.ones(48))}, "only ranks"),
        ({"method": lambda: [48]}, "returned a bad result: index 48"),
        ({"method": "knockoff_estimated", "rule": "holm"}, "holm needs p-values"),
        ({"method": "lasso", "groups": True}, "lasso finds no groups"),
    ],
)
def test_what_a_method_cannot_do_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        select(Z, Y, error_sd=0.3, **options)
