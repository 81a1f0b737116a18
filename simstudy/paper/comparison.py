"""The abstract's claim that the method compares well with existing ones.

Two things are compared, and never mixed: the power that each method delivers with its own
threshold, and the power of its ranking at a matched FDR.
"""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from simstudy.measures.control import Control
from simstudy.paper.claim import Claim, Evidence, Verdict, outcome
from simstudy.study.manifest import Manifest
from simstudy.study.naming import method_name

RULE = (
    "Against each rival it is ahead in at least as many cells as it is behind, both in delivered "
    "power and in its ranking's power at matched FDR. A lead is two paired standard errors. In "
    "delivered power, a method that finds signals without violating its FDR is also ahead of one "
    "that violates it."
)
COLUMNS = [
    *("Rival", "Cells", "FDR violated: it / the rival"),
    *("Delivered power: ahead / behind", "Ranking: ahead / behind", "Compares well"),
]


class Score(NamedTuple):
    """Counts of cells, from the baseline's side."""

    ahead: int
    behind: int
    level_ground: int  # cells in which two powers could be set against each other


def judge(evidence: Evidence) -> Iterator[Verdict]:
    manifest, rows = evidence.numbers.manifest, evidence.rows
    lines, well = [], {}
    for name, rival in rows[rows.variant != manifest.baseline].groupby("variant", sort=False):
        own, rival = evidence.own.set_index("cell").align(rival.set_index("cell"), "inner", axis=0)
        if own.empty:
            continue
        scores = _delivered(own, rival), _ranked(rival)
        title, is_behind = method_name(manifest, name), any(s.behind > s.ahead for s in scores)
        if not (answer := _exemption(manifest, name)):
            if is_behind or any(score.level_ground for score in scores):
                well[title] = not is_behind
            answer = {True: "yes", False: "no", None: "nothing to go by"}[well.get(title)]
        violations = f"{_violates(own).sum()} / {_violates(rival).sum()}"
        counts = (f"{s.ahead} / {s.behind}" if any(s) else "–" for s in scores)
        lines.append((title, str(len(own)), violations, *counts, answer))
    if not lines:
        return
    if not (_delivers(evidence.own) & evidence.own.power.notna()).any():
        result, sentence = "Not supported", "In no cell does it find signals and keep its FDR."
    elif not well:
        result, sentence = "Undecided", "No rival can be compared with it on equal terms."
    else:
        result, stronger = outcome(*well.values()), [name for name in well if not well[name]]
        sentence = f"It compares well with {sum(well.values())} of {len(well)} rival(s)"
        sentence += f", but not with {', '.join(stronger)}." if stronger else "."
    yield Verdict(
        "it compares well with existing methods",
        result,
        sentence,
        RULE,
        table=pd.DataFrame(lines, columns=COLUMNS),
        source="The abstract",
    )


def _exemption(manifest: Manifest, variant: str) -> str:
    spec = manifest.methods[variant]
    if {"X", "beta"} & set(spec.needs):
        return "not counted: an oracle"
    return "not counted: newer" * ("ours" in spec.tags and manifest.judges_the_paper)


def _violates(rows: pd.DataFrame) -> pd.Series:
    return rows.fdr_verdict == Control.VIOLATED


def _keeps(rows: pd.DataFrame) -> pd.Series:
    return rows.fdr.notna() & ~_violates(rows)


def _delivers(rows: pd.DataFrame) -> pd.Series:
    """With no signal to find, keeping the FDR is all that can be asked."""
    return _keeps(rows) & (rows.power.isna() | (rows.power > 2 * rows.power_mcse))


def _delivered(own: pd.DataFrame, rival: pd.DataFrame) -> Score:
    level = _keeps(own) & _keeps(rival) & rival.delivered_power_diff.notna()
    ahead, behind = _leads(rival[level], "delivered_power_diff")
    ahead += (_delivers(own) & _violates(rival)).sum()
    behind += (_delivers(rival) & _violates(own)).sum()
    return Score(ahead, behind, level.sum())


def _ranked(rival: pd.DataFrame) -> Score:
    return Score(*_leads(rival, "matched_power_diff"), rival.matched_power_diff.count())


def _leads(rival: pd.DataFrame, difference: str) -> tuple[int, int]:
    """The differences are the rival's from the baseline."""
    gap, margin = rival[difference], 2 * rival[f"{difference}_mcse"]
    return int((gap < -margin).sum()), int((gap > margin).sum())


CLAIM = Claim(judge)
