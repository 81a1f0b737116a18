"""`sensitivity`: which selections survive if Σ_w is smaller or larger than stated."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from simstudy.analysis.present.account import Account, Part
from simstudy.analysis.present.selection import Selection
from simstudy.analysis.problem import Problem, pose
from simstudy.analysis.selection import DEFAULT_METHOD, Procedure
from simstudy.display.progress import tracked
from simstudy.stats.threads import own_threads

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SCALES = (0.0, 0.25, 0.5, 0.75, 1.0, 1.25, 1.5, 2.0)


@dataclass(frozen=True, repr=False, eq=False)
class Sensitivity(Account):
    """`table` is `select`'s, once for each `scale` of Σ_w."""

    table: pd.DataFrame
    alpha: float
    remarks: tuple[str, ...]  # on particular scales

    @property
    def notes(self) -> tuple[str, ...]:
        return super().notes + self.remarks

    @property
    def q_values(self) -> pd.DataFrame:
        """A row for each variable ever selected, the most robust first; a column for each scale."""
        wide = self.table.pivot(index="variable", columns="scale", values="q_value")
        misses = (~(wide <= self.alpha)).sum(axis=1)
        ranks = pd.DataFrame({"misses": misses, "worst": wide.max(axis=1)})
        return wide.loc[ranks[ranks.misses < wide.shape[1]].sort_values(["misses", "worst"]).index]

    def plot(self) -> "Figure":
        from simstudy.analysis.present.plots import sensitivity_figure

        return sensitivity_figure(self.q_values, self.alpha)

    def findings(self) -> list[Part]:
        levels = self.q_values
        marks = levels.map(lambda q: "x" if q <= self.alpha else "-" if np.isnan(q) else ".")
        marks = marks.rename(columns="{:>4g}".format).reset_index().rename_axis(columns=None)
        headline = f"Selected (x) at α = {self.alpha:g} when Σ_w is multiplied by each scale."
        headline += " A dash is a column that would be all error." * bool(
            levels.isna().any(axis=None)
        )
        return [
            " ".join([headline, *self.remarks]),
            marks if len(marks) else "Nothing, at any scale.",
        ]


def sensitivity(
    Z: Any,
    y: Any,
    error_cov: Any = None,
    alpha: float = 0.1,
    method: str = DEFAULT_METHOD,
    *,
    scales: Sequence[float] = SCALES,
    progress: bool = True,
    **arguments: Any,
) -> Sensitivity:
    """Run `select`, whose `arguments` these are, with Σ_w multiplied by each of `scales`."""
    procedure = Procedure.taken_from(arguments, method=method, alpha=alpha)
    problem = procedure.admitted(pose(Z, y, error_cov=error_cov, **arguments))
    return rescaled(problem, procedure, scales, progress)


def rescaled(
    problem: Problem,
    procedure: Procedure,
    scales: Sequence[float],
    progress: bool,
    stated: Selection | None = None,
) -> Sensitivity:
    """`stated` is the selection at scale 1, if that is known."""
    if procedure.method == "dlasso":
        raise ValueError(
            "dlasso ignores Σ_w, so it has no sensitivity to it; choose another method"
        )
    if not all(np.isfinite(scale) and scale >= 0 for scale in scales):
        raise ValueError(f"scales must be numbers of at least 0, not {scales!r}")
    tables, doubts = [], problem.doubts()
    known = set(doubts if stated is None else stated.warnings)
    causes: dict[str, list[str]] = {}
    for scale in tracked(
        distinct := sorted(set(map(float, scales))), len(distinct), "Scaling Σ_w", progress
    ):
        scaled, cause = None, "Skipped scale(s) {}: the error would swamp most columns."
        with suppress(ValueError), own_threads():
            scaled = problem.scaled(scale).screened()
        if scaled is not None:
            result = stated if scale == 1 and stated else procedure.select(scaled)
            tables.append(result.table.assign(scale=scale))
            if scaled.contradiction is not None and scaled.contradiction.is_plain:
                cause = "The data contradict scale(s) {}."
            else:
                cause = (
                    "At scale(s) {}, the fit has further warnings; state that error to see them."
                    * (not known.issuperset(result.warnings))
                )
        causes.setdefault(cause, []).append(f"{scale:g}")
    if not tables:
        raise ValueError("at every scale the error would exceed most columns' observed variance")
    return Sensitivity(
        tuple(problem.used()),
        tuple(problem.facts()),
        tuple(doubts),
        pd.concat(tables, ignore_index=True),
        procedure.alpha,
        tuple(cause.format(", ".join(which)) for cause, which in causes.items() if cause),
    )
