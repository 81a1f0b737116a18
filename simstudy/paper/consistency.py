"""Theorem 3.8: the FDP's estimate is consistent."""

from collections.abc import Iterator

from simstudy.arrays import Array
from simstudy.measures.fits import Fits
from simstudy.measures.standard import STANDARD, fdp_by_threshold
from simstudy.paper.claim import Claim, CurveFigure, Evidence, Verdict, change, ends, fell, outcome


def true_against_estimated(fits: Fits, rule: str) -> tuple[Array, Array] | None:
    p_values, is_signal = fits.stack("p_values"), fits.stack("is_signal")
    if p_values is None or is_signal is None:
        return None
    estimated, true = fdp_by_threshold(p_values, is_signal)
    return estimated.mean(axis=0), true


def judge(evidence: Evidence) -> Iterator[Verdict]:
    if found := ends(evidence.own, "n", "fdp_error"):
        first, last = found
        yield Verdict(
            "the FDP estimate is consistent",
            outcome(fell(first, last, "fdp_error"), last.fdp_error < 0.05),
            f"Its mean absolute error goes {change(first, last, 'fdp_error')}.",
            "The error falls as the problem grows, and ends below 0.05.",
            table=evidence.table([first, last], ["fdp_error"]),
            source="Theorem 3.8",
        )


CLAIM = Claim(
    judge,
    CurveFigure(
        true_against_estimated,
        "True against estimated FDP. A consistent estimate lies on the diagonal.",
        "Mean estimated FDP, at thresholds from 4 down to 2",
        "Mean true FDP",
    ),
    drawn=(STANDARD["fdp_error"],),
    caption="The FDP estimate's error, averaged over thresholds 2 to 4.",
    tabled=(STANDARD["fdp_error"],),
)
