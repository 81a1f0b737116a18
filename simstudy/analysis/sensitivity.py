"""`sensitivity`: which selections survive if Σ_w is smaller or larger than stated."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis.checks.plausibility import contradiction, screened
from simstudy.analysis.given import Given
from simstudy.analysis.posing import pose
from simstudy.analysis.present.selection import Selection
from simstudy.analysis.present.sensitivity import Sensitivity
from simstudy.analysis.problem import Problem
from simstudy.analysis.procedure import DEFAULT_METHOD, Procedure
from simstudy.analysis.selection import selection
from simstudy.display.progress import tracked
from simstudy.stats.threads import own_threads

SCALES = (0.0, 0.25, 0.5, 0.75, 1.0, 1.25, 1.5, 2.0)
SHARE_OF_EFFORT = 0.25  # at every scale but 1


def sensitivity(
    Z: Any,
    y: Any,
    error_cov: Any = None,
    alpha: float = 0.1,
    method: Any = DEFAULT_METHOD,
    *,
    scales: Sequence[float] = SCALES,
    progress: bool = True,
    **arguments: Any,
) -> Sensitivity:
    """Run `select`, whose `arguments` these are, with Σ_w multiplied by each of `scales`."""
    arguments |= {"method": method, "alpha": alpha}
    procedure = Procedure.taken_from(arguments)
    problem = pose(Given(Z, y, error_cov=error_cov, **arguments))
    return rescaled(problem, procedure, scales, progress)


def rescaled(
    problem: Problem,
    procedure: Procedure,
    scales: Sequence[float],
    progress: bool,
    stated: Selection | None = None,
) -> Sensitivity:
    """`stated` is the selection at scale 1, if that is known."""
    if procedure.declares("ignores_error"):
        raise ValueError(
            f"{procedure.name} ignores Σ_w, so it has no sensitivity to it; choose another method"
        )
    if not all(np.isfinite(scale) and scale >= 0 for scale in scales):
        raise ValueError(f"scales must be numbers of at least 0, not {scales!r}")
    if stated is None and 1 in scales:
        stated = selection(problem, procedure, with_groups=False)
    known = problem.warnings if stated is None else stated.warnings
    tables, tested, distinct = [], list[bool](), sorted(set(map(float, scales)))
    causes: dict[str, list[str]] = {}
    share = SHARE_OF_EFFORT if procedure.declares("for_analysis") else 1
    briefer = replace(procedure, effort=procedure.effort * share)
    if not problem.observed.error.cov.any():
        stated = stated or selection(problem, procedure, with_groups=False)
        distinct, causes = [1.0], {"The stated error is 0, so there is nothing to scale.": []}
    for scale in tracked(distinct, len(distinct), "Scaling Σ_w", progress):
        scaled, cause = None, "Skipped scale(s) {}: the error would swamp most columns."
        with suppress(ValueError), own_threads():
            scaled = screened(problem.scaled(scale))
        if scaled is not None:
            result = (
                stated if scale == 1 and stated else selection(scaled, briefer, with_groups=False)
            )
            tables.append(result.table.assign(scale=scale))
            tested += [name not in result.set_aside for name in result.table.variable]
            found, cause = contradiction(scaled), ""
            if found is not None and found.is_plain:
                cause = "The data contradict scale(s) {}."
            elif not set(known).issuperset(result.warnings) or (found is not None and scale > 1):
                cause = "At scale(s) {}, `select` with that error gives further warnings."
        causes.setdefault(cause, []).append(f"{scale:g}")
    if not tables:
        raise ValueError("at every scale the error would exceed most columns' observed variance")
    return Sensitivity(
        problem.opening(),
        (*problem.facts, *problem.asides()),
        known,
        pd.concat(tables, ignore_index=True),
        pd.Series(tested),
        procedure.alpha,
        tuple(cause.format(", ".join(which)) for cause, which in causes.items() if cause),
    )
