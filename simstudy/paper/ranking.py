"""Theorem 3.7: signals rank ahead of nulls."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from simstudy.arrays import Array
from simstudy.measures.fits import Fits
from simstudy.measures.standard import STANDARD
from simstudy.paper.claim import Claim, CurveFigure, Evidence, Verdict, ends, fell, outcome, text

RECALLS = np.linspace(0.1, 1, 10)
CERTAIN = 0.95


def fdp_along_ranking(fits: Fits, rule: str) -> tuple[Array, Array] | None:
    """The FDP on first reaching each of RECALLS. Ties count against it."""
    strengths, is_signal = fits.stack("strength"), fits.stack("is_signal")
    if strengths is None or is_signal is None or not is_signal.any(axis=1).all():
        return None
    rows = []
    for strength, signals in zip(strengths, is_signal, strict=True):
        ranked = np.sort(strength[signals])[::-1]
        cuts = ranked[np.ceil(RECALLS * len(ranked) - 1e-9).astype(int) - 1]
        taken = strength >= cuts[:, None]
        rows.append((taken & ~signals).sum(axis=1) / taken.sum(axis=1))
    return RECALLS, np.array(rows)


def judge(evidence: Evidence) -> Iterator[Verdict]:
    rest = {c.name: repr(c.values | {"amplitude": None}) for c in evidence.numbers.manifest.cells}
    tests, lines, reached = [], [], []
    for _, sweep in evidence.own.groupby(evidence.own.cell.map(rest), sort=False):
        if found := ends(sweep, "amplitude", "separation"):
            first, last = found
            tests += [fell(last, first, "separation"), last.separation >= CERTAIN]
            reached.append(last.separation >= CERTAIN)
            chances = (f"{text(row, 'separation')} at {row['name']}" for row in found)
            lines.append((f"{last.scenario}: n={last.get('n')}, s₀={last.get('s0')}", *chances))
    if tests:
        yield Verdict(
            "signals rank ahead of nulls",
            outcome(*tests),
            f"With the largest signals, the chance that all of them outrank every null reaches "
            f"{CERTAIN} in {sum(reached)} of {len(reached)} sweep(s).",
            f"In each sweep it rises with the signal size, and ends at {CERTAIN} or more.",
            table=pd.DataFrame(lines, columns=["Sweep", "Smallest signals", "Largest signals"]),
            source="Theorem 3.7",
        )


CLAIM = Claim(
    judge,
    CurveFigure(
        fdp_along_ranking,
        "The FDP on the way down each method's own ranking. Lower is better.",
        "Share of signals found",
        "Mean FDP",
        diagonal=False,
    ),
    drawn=(STANDARD["separation"],),
    caption="How often every signal outranks every null.",
    tabled=(STANDARD["separation"],),
)
