"""`results.describe()`, and the same text on the report's page."""

import html
import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest
from helpers import REFERENCE

import simstudy
from simstudy.report.prose import mechanisms
from simstudy.report.prose.phrases import KEY_NAMES
from simstudy.scenarios.keys import KEYS
from simstudy.scenarios.parts import catalogue
from simstudy.study.config.docstrings import docstring
from simstudy.study.config.plan import make_plan, new_code
from simstudy.study.config.request import Request

HEADINGS = ["Aims", "Data-generating mechanisms", "Estimands", "Methods", "Performance measures"]
MINE = '''
import numpy as np

def banded(p, width):
    """Correlation falls to 0 at lag {width}."""
    return np.clip(1 - np.abs(np.subtract.outer(range(p), range(p))) / width, 0, None)

def first(Z, y, error_cov, alpha, rng, k):
    """Takes the <first>
    few columns

    A note for programmers.
    """
    return range(k)

def size(selected):
    """How many are taken."""
    return len(selected)
'''


def model(**keys):
    request = Request(scenario=keys, unfiled={}, options={"methods": ["lasso"]})
    (scenario,) = make_plan(request, new_code(None), "").manifest.scenarios
    return " ".join([*mechanisms.model(scenario), *mechanisms.factors(scenario)])


def test_a_run_is_described_without_the_users_code(cli, write):
    write("mine.py", MINE)
    words = ["+scenario=identity", "scenario.design=mine.banded", "scenario.width=3,2"]
    words += ["scenario.n=20,30", "scenario.p=12", "methods=[]", "+method.a._target_=mine.first"]
    words += ["+method.a.k=1,4", "+measure.m._target_=mine.size", "reps=3", "seed=77", "n_jobs=1"]
    assert cli(*words, "out=out").code == 0
    Path("mine.py").unlink()
    results = simstudy.load("out")
    text = results.describe()
    places = [text.index(f"{heading}. ") for heading in HEADINGS]
    assert places == sorted(places)
    page = html.unescape(Path("out/report.html").read_text(encoding="utf-8"))
    for said in (
        "the function banded: “Correlation falls to 0 at lag {width}.” ",
        "own functions were given width = 2 or 3.",
        "the sample size n (20 and 30) and width (2 and 3), in a full factorial design",
        "which gave 4 settings.",
        "a: Takes the <first> few columns. We varied its k (1 and 4).",
        "m: How many are taken.",
        "3 replicates",
        "the seed, 77,",
        f"{results.summary.fdr_mcse.max():.2g} for an FDR",
    ):
        assert said in text and said in page
    for unused in ("programmers", "cluster", "missing", "P-values", "Coverage", "ρ", "Kept"):
        assert unused not in text


@pytest.mark.parametrize(
    ("keys", "said", "unsaid"),
    [
        ({"outcome": "cox", "censoring": [0.7, 0.2]}, "share 0.2 or 0.7 was censored", "noise"),
        ({"outcome": "poisson", "exposure_sd": 0.3}, "offset, normal with SD 0.3", "noise"),
        ({"outcome": "poisson"}, "a mean count of 2.", "offset"),
        ({"clusters": [0, 8]}, "In 1 of the 2 settings, rows fell into 8 known", "slope"),
        ({"oversampling": 1, "keep": 2}, "sampling weights", "cluster"),
        ({"corruption": "miscalibrated", "validated": 40}, "subset of 40 rows", "the true error"),
        ({"corruption": "misclassified", "design": "two_valued"}, "sensitivity 0.8", "σ_w"),
        ({"error_law": "t", "df": 4}, "errors followed a t distribution with 4", "error_law"),
        ({"repeats": 30}, "estimated from 30 further subjects", "the true error"),
    ],
)
def test_only_what_a_scenario_uses_is_said(keys, said, unsaid):
    assert said in (text := model(**keys)) and unsaid not in text


def test_every_part_and_key_has_its_words():
    assert KEY_NAMES.keys() == KEYS.keys()
    for slot in catalogue().keys() - {"generator"}:
        names = [name for name in catalogue()[slot] if name not in ("file", "explicit")]
        assert "{" not in model(**{slot: names, "missing": 0.1})


def test_only_a_docstring_that_the_user_wrote_is_quoted():
    @dataclass
    class Bare:
        k: int = 1

    def own(k):
        """Mine.
        :param k: Not prose.
        """

    assert docstring(Bare) == docstring(Bare()) == docstring(partial(lambda: 0)) == ""
    assert docstring(partial(own, 1)) == docstring(simstudy.Measure("a", "A", own)) == "Mine."


@pytest.mark.parametrize(("name", "said"), [("format_1", "σ_w = 0.3."), ("format_2", "σ_w = 0.6.")])
def test_a_released_store_is_described(tmp_path, name, said):
    text = simstudy.load(shutil.copytree(REFERENCE / name, tmp_path / name)).describe()
    assert said in text and "y = Xβ + ε" in text and "Z = X + W" in text
