"""Reducing a fit to what is stored: its evidence, and the scores that need the true β."""

from typing import Any

import numpy as np
from scipy.special import ndtri

from simstudy.methods.protocol import Fit
from simstudy.scenarios.designs import Design
from simstudy.stats.sample import Array
from simstudy.study.record import VECTORS

Z_95 = ndtri(0.975)


def score(fit: Fit, beta: Array, design: Design) -> tuple[dict[str, Any], dict[str, bytes]]:
    signal = beta != 0
    facts: dict[str, Any] = {
        "signals": np.flatnonzero(signal).tolist(),
        "converged": bool(fit.converged),
    }
    if fit.selected is not None:
        facts["selected"] = fit.selected.tolist()
    if fit.estimate is not None and fit.std_error is not None:
        covered = np.abs(fit.estimate - beta) <= Z_95 * fit.std_error
        for name, among in (("signal", signal), ("null", ~signal)):
            if among.any():
                facts[f"{name}_coverage"] = float(covered[among].mean())
        facts["interval_width"] = float(2 * Z_95 * np.median(fit.std_error))
        if fit.remainder is not None:
            facts["remainder"] = float(np.abs(fit.remainder(beta.copy()) / fit.std_error).max())
    if fit.coef is not None:
        facts["squared_error"] = float(np.square(fit.coef - beta).sum())
        facts["prediction_error"] = float(design.quadratic_form(fit.coef - beta))
    arrays = {name: getattr(fit, name) for name in VECTORS}
    return facts, {k: v.astype("<f8").tobytes() for k, v in arrays.items() if v is not None}
