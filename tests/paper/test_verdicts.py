"""Each verdict, on summaries that are written by hand to sit on either side of its rule."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from helpers import ROOT

from simstudy import workflow
from simstudy.study.config.overrides import apply_overrides
from simstudy.study.config.plan import make_plan, new_code
from simstudy.study.config.request import Request
from simstudy.study.naming import method_name

YES, PARTLY, NO = "Supported", "Partly supported", "Not supported"
PUBLISHED = {"source": "a test", "method": "dcocolasso"}
PUBLISHED["rows"] = [{"cell": {"n": n}, "C": 1, "IC": 1, "PE": 4, "SE": 8} for n in (100, 400)]


def verdicts(claim, own, rival=(), axis="n", reps=100):
    """`own` and `rival` give a column's values in the smaller cell and the larger."""
    entry = {"published": PUBLISHED} if claim == "published" else {"claims": [claim]}
    options = {"methods": ["dcocolasso", "dlasso"]}
    request, code = (
        Request(scenario={axis: [100, 400]}, unfiled=entry, options=options),
        new_code(None),
    )
    results = workflow.summarise(Path(), None, make_plan(request, code, "").manifest, code, [])
    summary = results.summary.assign(reps=reps, fdr=0.1, fdr_verdict="held", power=0.5)
    summary = summary.assign(fdp_exceed=0.3, delivered_power_diff=0.0)
    summary[summary.filter(like="_mcse").columns] = 0.01
    for method, columns in (("dcocolasso", own), ("dlasso", dict(rival))):
        for column, values in columns.items():
            summary.loc[summary.method == method, column] = pd.Series(values).to_numpy()
    return replace(results, summary=summary).verdicts


@pytest.mark.parametrize(
    ("claim", "title", "own", "expected"),
    [
        (
            "normality",
            "normal",
            {"null_rejection": [0.2, 0.055], "signal_coverage": [0.5, 0.94]},
            YES,
        ),
        (
            "normality",
            "normal",
            {"null_rejection": [0.05, 0.035], "signal_coverage": [1, 0.94]},
            PARTLY,
        ),
        (
            "normality",
            "normal",
            {"null_rejection": [0.05, 0.065], "signal_coverage": [1, 0.92]},
            NO,
        ),
        ("normality", "remainder", {"remainder": [0.5, 0.45]}, YES),
        ("normality", "remainder", {"remainder": [0.47, 0.45]}, PARTLY),
        ("normality", "remainder", {"remainder": [2, 0.55]}, PARTLY),
        ("normality", "remainder", {"remainder": [0.4, 0.55]}, NO),
        ("ranking", "rank", {"separation": [0.5, 0.96]}, YES),
        ("ranking", "rank", {"separation": [0.5, 0.94]}, PARTLY),
        ("ranking", "rank", {"separation": [0.99, 0.94]}, NO),
        ("consistency", "consistent", {"fdp_error": [0.1, 0.045]}, YES),
        ("consistency", "consistent", {"fdp_error": [0.1, 0.055]}, PARTLY),
        ("consistency", "consistent", {"fdp_error": [0.06, 0.055]}, NO),
        ("control", "FDR", {"fdr_verdict": ["held", "held"]}, YES),
        ("control", "FDR", {"fdr_verdict": ["held", "undecided"]}, "Undecided"),
        ("control", "FDR", {"fdr_verdict": ["held", "violated"]}, PARTLY),
        ("control", "FDR", {"fdr_verdict": ["violated", "violated"]}, NO),
        ("control", "FDP", {"fdp_exceed": [0.1, 0.02]}, YES),
        ("control", "FDP", {"fdp_exceed": [0.11, 0.02]}, PARTLY),
        ("control", "FDP", {"fdp_exceed": [0.11, 0.5]}, NO),
        (
            "published",
            "table",
            {"prediction_error_median": [3.1, 4.9], "squared_error_median": [8, 8]},
            YES,
        ),
        (
            "published",
            "table",
            {"prediction_error_median": [2.9, 4], "squared_error_median": [8, 8]},
            PARTLY,
        ),
        (
            "published",
            "table",
            {"prediction_error_median": [2.9, 4], "squared_error_median": [8, 10.1]},
            NO,
        ),
    ],
)
def test_a_verdict_follows_its_rule(claim, title, own, expected):
    found = verdicts(claim, own, axis="amplitude" if claim == "ranking" else "n")
    assert [verdict.outcome for verdict in found if title in verdict.claim] == [expected]


VIOLATED = {"fdr_verdict": ["violated", "violated"]}


@pytest.mark.parametrize(
    ("own", "rival", "expected"),
    [
        ({}, {"matched_power_diff": [-0.03, 0.03]}, YES),
        ({}, {"matched_power_diff": [-0.019, 0.021]}, NO),
        ({}, {"matched_power_diff": [-0.3, -0.3], "delivered_power_diff": [0, 0.03]}, NO),
        ({"fdr_verdict": ["held", "violated"]}, {"matched_power_diff": [-0.3, -0.3]}, NO),
        ({}, VIOLATED | {"matched_power_diff": [0, 0], "delivered_power_diff": [0.5, 0.5]}, YES),
        ({}, VIOLATED, "Undecided"),  # no ranking is no win
        ({"power": [0, 0]}, VIOLATED, NO),
        (VIOLATED, VIOLATED | {"matched_power_diff": [-0.3, -0.3]}, NO),
    ],
)
def test_the_comparison(own, rival, expected):
    assert [verdict.outcome for verdict in verdicts("comparison", own, rival)] == [expected]


def test_few_replicates_decide_nothing_and_the_worst_cell_is_the_one_that_fails():
    assert {v.outcome for v in verdicts("control", {}, reps=49)} == {"Too few replicates to judge"}
    own = {"fdr": [0.2, 0.15], "fdr_verdict": ["undecided", "violated"]}
    found = verdicts("control", own)[0]
    assert "worst is 0.150 (0.010) at n=400" in found.evidence
    assert found.table.FDR.tolist() == ["0.150 (0.010)†", "0.100 (0.010)"]


@pytest.mark.parametrize(
    ("words", "title", "is_marked"),
    [
        ([], "Corollary 3.9", True),
        (["+method.mine._target_=my_methods.marginal"], "Corollary 3.9", False),
        (["+method.mine.base=dcocolasso", "baseline=mine"], "mine", False),
    ],
)
def test_the_papers_words_stay_in_the_papers_study(words, title, is_marked):
    request = apply_overrides(["+study=paper", "only=error_level", *words], Request())
    with (code := new_code(ROOT / "examples")).importable():
        results = workflow.summarise(Path(), None, make_plan(request, code, "").manifest, code, [])
    summary = results.summary.assign(fdr=0.1, fdr_mcse=0.01, fdr_verdict="held", fdp_exceed=0.3)
    claims = [verdict.claim for verdict in replace(results, summary=summary).verdicts]
    assert f"{title}: the FDR is controlled" in claims
    assert ("ours" in method_name(results.manifest, "dcocolasso_plus")) == is_marked


def test_a_users_claim_is_one_file_and_its_config(cli, write):
    claim = """
from simstudy import Measure
from simstudy.paper.claim import Claim, Verdict, outcome
SIZE = Measure("size", "Size", lambda selected: len(selected))
def judge(evidence):
    yield Verdict("It picks two", outcome((evidence.own["size"] == 2).all()), "", "")
CLAIM = Claim(judge, tabled=(SIZE,))
def two(*_): return [0, 1]
"""
    write("mine/brief.py", claim)
    write("mine/claim/brief.yaml", "_target_: brief.CLAIM")
    write("mine/study/s.yaml", "scenarios: {a: {claims: [brief], n: 10, p: 3, s0: 1}}")
    words = ["--config-dir", "mine", "+study=s", "methods=[]", "+method.m._target_=brief.two"]
    assert 'Supported: "It picks two".' in cli(*words, "reps=50", "n_jobs=1", "out=out").out
    assert pd.read_csv("out/tables/a-brief.csv")["size"].tolist() == [2]
