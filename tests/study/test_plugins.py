import importlib.util

import pandas as pd
import pytest
from helpers import ROOT, TINY, table

PLUGINS = """
import numpy as np
import simstudy

def constant(Z, y, error_cov, alpha, rng, value):
    return {"mask": np.arange(12) < 2, "nan": [np.nan], "none": None}.get(str(value), value)

def vandal(Z, y, error_cov, alpha, rng):
    print("noise on standard output")
    Z[:], y[:], error_cov[:] = 0, 0, 0
    np.random.seed(0)
    np.seterr(all="raise")
    return []

def global_draws(Z, y, error_cov, alpha, rng):
    np.float64(1e-300) ** 2
    return np.random.choice(12, 4, replace=False)

def strongest(Z, y, error_cov, alpha, rng):
    return np.argsort(-np.abs(Z.T @ y))[:3]

def cheat(Z, y, error_cov, alpha, rng, beta):
    return beta != 0
cheat.needs = ("beta",)

class Returns:
    def __init__(self, **fields):
        self.fields = fields
    def fit(self, data, rng):
        return simstudy.Fit(**self.fields) if self.fields else np.ones(12)

def drains(Z, y, error_cov, alpha, rng, stock):
    return [stock.pop()]

class Caches:
    def __init__(self, size):
        self.size = size
    def fit(self, data, rng):
        chosen = data.per_cell("precision", lambda: list(range(self.size)))
        return simstudy.Fit(selected=chosen, notes="one note")

class Ranks:
    needs = ("beta",)
    def fit(self, data, rng):
        return simstudy.Fit(scores=np.abs(data.beta))

class Peeks:
    def fit(self, data, rng):
        return simstudy.Fit(selected=data.beta != 0)
"""


@pytest.fixture(autouse=True)
def plugins(write):
    write("plugins.py", PLUGINS)


def add(label, target=None, **settings):
    pairs = {"_target_": f"plugins.{target or label}"} | settings
    return [f"+method.{label}.{key}={value}" for key, value in pairs.items()]


def test_a_malformed_result_is_an_error_that_names_the_method(cli):
    cases = {
        "out of range": ("constant", {"value": "[12]"}),
        "index -1": ("constant", {"value": "[-1]"}),
        "repeated": ("constant", {"value": "[1,1]"}),
        "NaN": ("constant", {"value": "nan"}),
        "integer indices": ("constant", {"value": "[0.5]"}),
        "mask has length 2": ("constant", {"value": "[true,false]"}),
        "shape (1,)": ("Returns", {"p_values": "[0.5]"}),
        "between 0 and 1": ("Returns", {"p_values": str([2] * 12)}),
        "exactly one of": ("Returns", {"coef": str([2] * 12)}),
        "simstudy.Fit": ("Returns", {}),
    }
    words = [word for i, (t, s) in enumerate(cases.values()) for word in add(f"m{i}", t, **s)]
    assert cli(*TINY, "methods=[]", "reps=1", *words).code == 1
    messages = table("replicates").set_index("method").message
    for i, cause in enumerate(cases):
        assert cause in messages[f"m{i}"] and f"'m{i}'" in messages[f"m{i}"]


def test_masks_labels_and_declared_truths(cli):
    words = [*add("a", "constant", value="mask"), *add("b", "constant", value="[0,1]")]
    words += [*add("c", "constant", value="none"), *add("cheat"), *add("Peeks")]
    result = cli(*TINY, "methods=[]", *words)
    summary = table().set_index("method")
    assert summary.selected["a"] == summary.selected["b"] == 2
    assert summary.fdr["a"] == summary.fdr["b"]
    assert summary.loc["cheat", ["fdr", "power", "given"]].tolist() == [0, 1, "β"]
    assert summary.failed[["c", "Peeks"]].tolist() == [4, 4]
    assert "cheat (given β)" in result.out


def test_a_ranking_alone_has_matched_power_and_no_fdr(cli):
    result = cli(*TINY, "methods=[]", *add("Ranks"))
    row = table().iloc[0]
    assert row[["failed", "matched_power", "separation"]].tolist() == [0, 1, 1]
    assert row[["fdr", "fdr_holds", "power", "fdp_exceed", "selected"]].isna().all()
    assert result.code == 0 and "Only a ranking comes from Ranks" in result.out


def test_a_plug_in_cannot_disturb_another(cli):
    others = [*add("global_draws"), *add("strongest")]
    cli(*TINY, "methods=[]", *others, "out=calm", "n_jobs=2")
    cli(*TINY, "methods=[]", *add("vandal"), *others)
    calm, disturbed = table("replicates", "calm"), table("replicates").query("method != 'vandal'")
    pd.testing.assert_frame_equal(disturbed, calm)
    assert (calm.status == "ok").all()
    assert calm[calm.method == "global_draws"].fdp.nunique() > 1


def test_caches_and_settings_belong_to_one_method_and_one_fit(cli):
    words = [*add("a", "Caches", size=1), *add("b", "Caches", size=2), *add("drains", stock="[0]")]
    cli(*TINY, "methods=[oracle_precision]", *words)
    assert table().selected[:3].tolist() == [1, 2, 1] and not table().failed.any()
    assert table("replicates").message[0] == "one note"


def test_the_shipped_examples(cli):
    assert cli("--config-dir", str(ROOT / "examples"), "+study=mine", "reps=3", "out=out").code == 0
    summary = table()
    assert (summary.failed == 0).all() and (summary.power > 0.2).all()
    assert (summary[summary.method == "top_ten"].selected == 10).all()


@pytest.mark.parametrize("peer", ["Hidimstat", "Knockpy"])
def test_the_adapters_for_peers(cli, peer):
    if importlib.util.find_spec(peer.lower()) is None:
        pytest.skip("needs the `peers` extra")
    words = ["scenario.n=300", "scenario.p=30", "scenario.s0=12", "methods=[]", "reps=2"]
    cli(*TINY, *words, "--config-dir", str(ROOT / "examples"), f"+method.x._target_=peers.{peer}")
    assert table().failed.item() == 0 and table().power.item() > 0.8
