"""Corollary 3.9: the FDR is controlled, and so is the FDP itself."""

from collections.abc import Iterator

import numpy as np

from simstudy.arrays import Array
from simstudy.measures.control import Control
from simstudy.measures.fits import Fits, Setting
from simstudy.measures.standard import STANDARD
from simstudy.paper.claim import Claim, CurveFigure, Evidence, Verdict, outcome, text

ALPHAS = np.array([0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3])
GRAVITY = {Control.HELD: 0, Control.UNDECIDED: 1, Control.VIOLATED: 2}


def fdp_by_alpha(fits: Fits, rule: str) -> tuple[Array, Array] | None:
    if not fits.uses_alpha:
        return None
    return ALPHAS, np.array([fits.measure(STANDARD["fdr"], Setting(a, rule)) for a in ALPHAS]).T


def judge(evidence: Evidence) -> Iterator[Verdict]:
    own, alpha = evidence.own, evidence.numbers.manifest.main_alpha
    held, violated, undecided = (int((own.fdr_verdict == kind).sum()) for kind in Control)
    # A cell that failed comes before a noisier one that has the higher estimate.
    worst = max((row for _, row in own.iterrows()), key=lambda r: (GRAVITY[r.fdr_verdict], r.fdr))
    if violated:
        result = "Partly supported" if held or undecided else "Not supported"
    else:
        result = "Undecided" if undecided else "Supported"
    idle = ", but only because nothing is ever selected" if (own.selected == 0).all() else ""
    yield Verdict(
        "the FDR is controlled",
        result,
        f"At α = {alpha:g} it is held in {held} of {len(own)} cells, violated in {violated} and "
        f"undecided in {undecided}"
        + (idle or f"; the worst is {text(worst, 'fdr')} at {worst['name']}")
        + ".",
        f"The FDR is held in every cell. The table is for {worst['name']}.",
        worst.scenario,
        evidence.table([worst], ["fdr", "power"]),
        "Corollary 3.9",
    )
    worst = own.loc[own.fdp_exceed.idxmax()]
    yield Verdict(
        "the FDP itself stays below α",
        outcome(*(own.fdp_exceed <= 0.1)),
        f"The FDP exceeds {alpha:g} in {own.fdp_exceed.min():.0%} to {worst.fdp_exceed:.0%} of "
        f"data sets, most often at {worst['name']}."
        if worst.fdp_exceed
        else f"The FDP never exceeds {alpha:g}{idle}.",
        "P(FDP > α) is at most 0.1 in every cell.",
        worst.scenario,
        source="Corollary 3.9",
    )


CLAIM = Claim(
    judge,
    CurveFigure(
        fdp_by_alpha,
        "Realised against nominal FDR. A method in control lies on or below the diagonal.",
        "Nominal level α",
        "Realised FDR",
    ),
    drawn=(STANDARD["fdp_exceed"],),
    caption="How often a single data set's FDP exceeds the target.",
)
