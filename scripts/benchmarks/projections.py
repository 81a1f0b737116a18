"""The paper's projection and its cross-validation, in eigendecompositions of the same size."""

from statistics import median

import numpy as np

from benchmarks.timing import fit, handed, replicates, show, timed
from simstudy import (
    Dataset,
    nearest_psd,
)
from simstudy.methods.lassos import CoCoLassoSupport


def eigh_seconds(replicate: Dataset) -> float:
    gram = handed(replicate).sample.gram
    return median(timed(np.linalg.eigh, gram)[0] for _ in range(5))


def projection() -> None:
    for name, keys in {
        "(300, 500)": {},
        "(300, 500), unequal errors": {"error": "unequal"},
        "(100, 250), error SD 1.25": {"n": 100, "p": 250, "error_sd": 1.25},
        "(20, 250), error SD 0.75": {"n": 20, "p": 250, "error_sd": 0.75},
    }.items():
        ratios = []
        for replicate in replicates(**keys):
            seconds, result = timed(nearest_psd, handed(replicate).sample.gram)
            assert result.converged
            ratios.append(seconds / eigh_seconds(replicate))
        show(f"projection {name}", ratios, "eigh calls")

    cases = replicates(n=150, p=160, s0=12)
    fit(CoCoLassoSupport(), cases[0])
    ratios = [timed(fit, CoCoLassoSupport(), case)[0] / eigh_seconds(case) for case in cases]
    show("cross-validated cocolasso (150, 160)", ratios, "eigh calls")
