"""Lemmas 3.5 and 3.6: the debiased estimate is asymptotically normal; its remainder vanishes."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from simstudy.arrays import Array
from simstudy.measures.fits import Fits
from simstudy.measures.standard import STANDARD
from simstudy.paper.claim import (
    Claim,
    CurveFigure,
    Evidence,
    Verdict,
    change,
    ends,
    fell,
    outcome,
    text,
)

NORMAL_QUANTILES = np.linspace(-3.5, 3.5, 15)


def null_quantiles(fits: Fits, rule: str) -> tuple[Array, Array] | None:
    z, is_signal = fits.stack("z"), fits.stack("is_signal")
    if z is None or is_signal is None or is_signal.all():
        return None
    return NORMAL_QUANTILES, np.quantile(z[~is_signal], special.ndtr(NORMAL_QUANTILES))[None]


def judge(evidence: Evidence) -> Iterator[Verdict]:
    if found := ends(evidence.own, "n", "signal_coverage"):
        first, last = found
        yield Verdict(
            "the debiased estimate is asymptotically normal",
            outcome(abs(last.null_rejection - 0.05) <= 0.01, last.signal_coverage >= 0.93),
            f"At {last['name']} the 5% test rejects {text(last, 'null_rejection')} of nulls, "
            f"and the intervals cover {text(last, 'signal_coverage')} of signals.",
            "At the largest n: a level within 0.01 of 0.05, and coverage of at least 0.93.",
            table=evidence.table([first, last], ["null_rejection", "signal_coverage"]),
            source="Lemma 3.5",
        )
    if found := ends(evidence.own, "n", "remainder"):
        first, last = found
        yield Verdict(
            "the remainder vanishes",
            outcome(fell(first, last, "remainder"), last.remainder < 0.5),
            f"The largest remainder, in standard errors, goes {change(first, last, 'remainder')}.",
            "It falls with n, and ends below half a standard error.",
            table=evidence.table([first, last], ["remainder"]),
            source="Lemma 3.6",
        )


CLAIM = Claim(
    judge,
    CurveFigure(
        null_quantiles,
        "Null statistics, pooled over variables and replicates, against the normal law.",
        "Standard normal quantile",
        "Quantile of the null statistics",
        shared_y=False,
        by_method=True,
    ),
    drawn=tuple(STANDARD[name] for name in ("signal_coverage", "null_rejection", "remainder")),
    caption="Coverage of 95% intervals, the level of the 5% test, and the non-normal remainder.",
    tabled=tuple(
        STANDARD[name]
        for name in ("null_rejection", "signal_coverage", "null_coverage", "remainder")
    ),
    zipped=True,
)
