"""Each verdict, on summaries that are written by hand to sit on either side of its rule."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from simstudy import workflow
from simstudy.study.config.plan import make_plan, new_code
from simstudy.study.config.request import Request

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
    summary = results.summary.assign(reps=reps, fdr=0.1, fdr_verdict="held")
    summary[summary.filter(like="_mcse").columns] = 0.01
    for method, columns in (("dcocolasso", own), ("dlasso", dict(rival))):
        for column, values in columns.items():
            summary.loc[summary.method == method, column] = pd.Series(values).to_numpy()
    return replace(results, summary=summary).verdicts


@pytest.mark.parametrize(
    ("claim", "title", "own", "expected"),
    [
        ("normality", "3.5", {"null_rejection": [0.2, 0.055], "signal_coverage": [0.5, 0.94]}, YES),
        (
            "normality",
            "3.5",
            {"null_rejection": [0.05, 0.035], "signal_coverage": [1, 0.94]},
            PARTLY,
        ),
        ("normality", "3.5", {"null_rejection": [0.05, 0.065], "signal_coverage": [1, 0.92]}, NO),
        ("normality", "3.6", {"remainder": [0.5, 0.45]}, YES),
        ("normality", "3.6", {"remainder": [0.47, 0.45]}, PARTLY),
        ("normality", "3.6", {"remainder": [2, 0.55]}, PARTLY),
        ("normality", "3.6", {"remainder": [0.4, 0.55]}, NO),
        ("ranking", "3.7", {"separation": [0.5, 0.96]}, YES),
        ("ranking", "3.7", {"separation": [0.5, 0.94]}, PARTLY),
        ("ranking", "3.7", {"separation": [0.99, 0.94]}, NO),
        ("consistency", "3.8", {"fdp_error": [0.1, 0.045]}, YES),
        ("consistency", "3.8", {"fdp_error": [0.1, 0.055]}, PARTLY),
        ("consistency", "3.8", {"fdp_error": [0.06, 0.055]}, NO),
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


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        ({"matched_power": [0.9, 0.48]}, [YES]),
        ({"matched_power": [0.52, 0.46]}, [NO]),
        ({"matched_power": [0.9, 0.9], "fdr_verdict": ["held", "violated"]}, [NO]),
        ({}, []),  # no ranking is no win
    ],
)
def test_the_comparison(own, expected):
    found = verdicts("comparison", own, {"matched_power": [0.5, 0.5]})
    assert [verdict.outcome for verdict in found] == expected


def test_few_replicates_decide_nothing_and_the_worst_cell_is_the_one_that_fails():
    assert {v.outcome for v in verdicts("control", {}, reps=49)} == {"Too few replicates to judge"}
    found = verdicts("control", {"fdr": [0.2, 0.15], "fdr_mcse": [0.1, 0.01]})
    assert "worst is 0.150 (0.010) at n=400" in found[0].evidence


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
    assert "Supported. It picks two." in cli(*words, "reps=50", "n_jobs=1", "out=out").out
    assert pd.read_csv("out/tables/a-brief.csv")["size"].tolist() == [2]
