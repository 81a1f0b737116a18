"""Published tables beside summaries that are written by hand."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from simstudy import StudyError, workflow
from simstudy.measures import recovery
from simstudy.paper.published import compare_with_published, judge_published
from simstudy.study.config.plan import make_plan, new_code
from simstudy.study.config.request import Request


def unfitted(request):
    code = new_code(None)
    return workflow.summarise(Path(), None, make_plan(request, code, "").manifest, code, [])


@pytest.mark.parametrize(
    ("study", "entries"), [("datta_zou", [48, 48]), ("sorensen", [40, 40, 32])]
)
def test_every_published_entry_meets_one_cell(study, entries):
    results = unfitted(Request(groups={"study": [study]}))
    tables = [compare_with_published(results, s).numbers for s in results.manifest.scenarios]
    assert [len(t.drop_duplicates(["cell", "method", "measure"])) for t in tables] == entries
    assert list(map(len, tables)) == entries


def judged(ours, **agreement):
    """Of two methods, whose published values are 10 and 100 with a standard error of 0.4."""
    rows = [{"cell": {}, "S": [10, 0.4]}, {"cell": {}, "method": "lasso", "S": [100, 0.4]}]
    published = {"source": "a test", "method": "dlasso", "rows": rows, "agreement": agreement}
    published["columns"] = {"S": "selected", "M": "mcc"}
    options = {"methods": ["dlasso", "lasso"]}
    results = unfitted(Request(unfiled={"published": published}, options=options))
    summary = results.summary.assign(reps=100, selected=ours, selected_mcse=0.3)
    results, scenario = replace(results, summary=summary), results.manifest.scenarios[0]
    return compare_with_published(results, scenario), judge_published(results, scenario)[0].outcome


@pytest.mark.parametrize(
    ("ours", "share", "agrees", "outcome"),
    [
        ([11.4, 91], 1, [True, True], "Supported"),
        ([11.6, 91], 1, [False, True], "Partly supported"),
        ([11.6, 91], 0.5, [False, True], "Supported"),
        ([np.nan, 89], 0.5, [False, False], "Not supported"),
    ],
)
def test_an_entry_agrees_by_either_allowance(ours, share, agrees, outcome):
    comparison, verdict = judged(ours, within=0.1, standard_errors=3, share=share)
    assert (comparison.numbers.agrees.tolist(), verdict) == (agrees, outcome)
    assert "mcc, not measured" in comparison.caption


def test_a_misspelt_allowance_is_named():
    with pytest.raises(StudyError, match="witin"):
        judged([10, 100], witin=0.1)


def test_the_measures_of_recovery():
    beta, coef, selected = np.array([3.0, 1, 0, 0]), np.array([0, 1, 4, 0]), np.array([0, 1, 2])
    assert recovery.true_positives(selected, beta != 0) == 2
    assert recovery.false_positives(selected, beta != 0) == 1
    assert (recovery.l1_error(coef, beta), recovery.l2_error(coef, beta)) == (7, 5)
