"""A generator's extras and a cell's keys, as methods and measures get them."""

import numpy as np
import pytest

import simstudy
from simstudy import Dataset, Fit, StudyError


def with_gold(rng, validated=5):
    X = rng.standard_normal((20, 3))
    extras = {"gold": X[:validated], "cluster": [["a"], ["b", "c"]]}
    return Dataset(X + 1, X[:, 0], np.array([1.0, 0, 0]), error_cov=1, extras=extras)


def by_name(Z, gold, validated, cluster):
    assert np.allclose(Z[:validated] - gold, 1)
    assert cluster == [["a"], ["b", "c"]]
    gold[:] = np.nan  # which no other method may see
    return range(validated - 5)


def by_default(gold=None, validated=0):
    return [0] if np.isfinite(gold).all() and validated == 0 else []


class ByAttribute:
    def fit(self, data, rng):
        assert "noise_sd" not in data.cell
        return Fit(selected=[0] if len(data.extras["gold"]) == data.cell["validated"] else [])


def gold_rows(gold):
    return len(gold)


def test_extras_and_keys_reach_methods_and_measures(tmp_path):
    results = simstudy.run(
        {"generator": with_gold, "validated": [6, 7]},
        [by_name, by_default, ByAttribute],
        measures=[gold_rows],
        reps=2,
        n_jobs=1,
        out=tmp_path,
        report=False,
    )
    assert list(results.summary.selected) == [1, 1, 1, 2, 1, 1]
    assert list(results.summary.gold_rows) == [6, 6, 6, 7, 7, 7]
    assert not results.summary.given.any()


@pytest.mark.parametrize(
    "method", [lambda Z, gold: [], lambda noise_sd: [], lambda beta: [], lambda repeats: []]
)
def test_an_argument_that_nothing_supplies_is_refused_before_any_fit(tmp_path, method):
    with pytest.raises(StudyError, match="unknown argument"):
        simstudy.run({"n": 20, "p": 2, "beta": [1, 0]}, method, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_an_analysis_has_no_extras():
    with pytest.raises(ValueError, match="unknown argument 'gold'"):
        simstudy.select(np.eye(20), np.arange(20), error_sd=0.1, method=by_name)


@pytest.mark.parametrize(
    ("extras", "message"),
    [({"y": 1}, "another name"), ({"alpha": 1}, "another name"), ({"a b": 1}, "Python names")],
)
def test_an_extra_needs_a_name_of_its_own(extras, message):
    with pytest.raises(ValueError, match=message):
        Dataset(np.eye(2), np.ones(2), np.ones(2), error_cov=0, extras=extras).checked()
