"""The abstract's claim that the method compares well with existing ones."""

from collections.abc import Iterator

import numpy as np

from simstudy.measures.control import Control
from simstudy.paper.claim import Claim, Evidence, Verdict, outcome
from simstudy.study.naming import method_name


def judge(evidence: Evidence) -> Iterator[Verdict]:
    manifest, rows = evidence.numbers.manifest, evidence.rows
    own, lines, ahead = evidence.own.set_index("cell"), [], []
    violated = own.fdr_verdict == Control.VIOLATED
    for name, rival in rows[rows.variant != manifest.baseline].groupby("variant", sort=False):
        rival, spec = rival.set_index("cell"), manifest.methods[name]
        lead = (own.matched_power - rival.matched_power).dropna()
        margin = 2 * np.hypot(own.matched_power_mcse, rival.matched_power_mcse)[lead.index]
        wins, losses = int((lead > margin).sum()), int((lead < -margin).sum())
        theirs = rival.fdr_verdict == Control.VIOLATED
        if len(lead) and not ({"X", "beta"} & set(spec.needs) or "ours" in spec.tags):
            ahead.append(wins >= losses and violated[lead.index].sum() <= theirs[lead.index].sum())
        control = f"violates it in {theirs.sum()} of {len(rival)}"
        lines.append(
            f"{method_name(manifest, name)} {control if rival.fdr.count() else 'has no FDR'}, and "
            f"at matched FDR is weaker in {wins} and stronger in {losses}"
        )
    if ahead:
        yield Verdict(
            "The abstract: it compares well with existing methods",
            outcome(*ahead),
            f"It violates its FDR in {violated.sum()} of {len(own)} cells. {'; '.join(lines)}.",
            "Against each rival but ours and the oracles, it violates its FDR no more often, and "
            "is stronger at matched FDR (by two standard errors) at least as often as weaker.",
        )


CLAIM = Claim(judge)
