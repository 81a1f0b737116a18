"""Theorem 3.7: signals rank ahead of nulls."""

from collections.abc import Iterator

import numpy as np

from simstudy.arrays import Array
from simstudy.measures.fits import Fits
from simstudy.measures.standard import STANDARD
from simstudy.paper.claim import Claim, CurveFigure, Evidence, Verdict, change, ends, fell, outcome

RECALLS = np.linspace(0.1, 1, 10)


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
    tests, lines = [], []
    for _, sweep in evidence.own.groupby(evidence.own.cell.map(rest), sort=False):
        if found := ends(sweep, "amplitude", "separation"):
            first, last = found
            tests += [fell(last, first, "separation"), last.separation >= 0.95]
            sizes = f"n={last.get('n')}, s₀={last.get('s0')}"
            lines.append(f"{change(first, last, 'separation')} ({sizes})")
    if tests:
        yield Verdict(
            "Theorem 3.7: signals rank ahead of nulls",
            outcome(*tests),
            f"The chance of perfect separation goes {'; '.join(lines)}.",
            "In each sweep it rises with the signal size, and ends at 0.95 or more.",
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
