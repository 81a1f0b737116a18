"""`sensitivity`: which selections survive if Σ_w is smaller or larger than stated."""

import html
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from simstudy.analysis.error_model import as_seen, with_error, with_error_scaled
from simstudy.analysis.selection import DEFAULT_METHOD, prepare_for, select_checked
from simstudy.stats.sample import as_variances

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SCALES = (0.0, 0.25, 0.5, 0.75, 1.0, 1.25, 1.5, 2.0)


@dataclass(frozen=True, repr=False, eq=False)
class Sensitivity:
    """`table` is `select`'s, once for each `scale` of Σ_w."""

    table: pd.DataFrame
    alpha: float
    notes: tuple[str, ...]

    @property
    def q_values(self) -> pd.DataFrame:
        """A row for each variable ever selected, the most robust first; a column for each scale."""
        wide = self.table.pivot(index="variable", columns="scale", values="q_value")
        ranks = pd.DataFrame({"misses": (wide > self.alpha).sum(axis=1), "worst": wide.max(axis=1)})
        return wide.loc[ranks[ranks.misses < wide.shape[1]].sort_values(["misses", "worst"]).index]

    def plot(self) -> "Figure":
        from simstudy.analysis.plots import sensitivity_figure

        return sensitivity_figure(self.q_values, self.alpha)

    def _parts(self) -> tuple[str, pd.DataFrame]:
        marks = self.q_values.map(lambda q: "x" if q <= self.alpha else ".")
        headline = f"Selected (x) at α = {self.alpha:g} when Σ_w is multiplied by each scale."
        return headline, marks.rename(columns="{:g}".format).rename_axis(index=None)

    def __repr__(self) -> str:
        headline, marks = self._parts()
        body = marks.to_string(col_space=4) if len(marks) else "Nothing, at any scale."
        return "\n\n".join([headline, body, *(textwrap.fill(f"Note: {n}", 80) for n in self.notes)])

    def _repr_html_(self) -> str:
        headline, marks = self._parts()
        notes = "".join(f"<p>Note: {html.escape(note)}</p>" for note in self.notes)
        return f"<p>{headline}</p>{marks.to_html()}{notes}"


def sensitivity(
    Z: Any,
    y: Any,
    error_cov: Any = None,
    alpha: float = 0.1,
    method: str = DEFAULT_METHOD,
    *,
    scales: Sequence[float] = SCALES,
    covariates: Any = None,
    missing: str | None = None,
    case: Any = None,
    rule: str = "bh",
    delta: float = 0.1,
    seed: int = 0,
    **error: Any,
) -> Sensitivity:
    """Run `select`, whose arguments these are, with Σ_w multiplied by each of `scales`."""
    if method == "dlasso":
        raise ValueError(
            "dlasso ignores Σ_w, so it has no sensitivity to it; choose another method"
        )
    inputs = prepare_for(method, Z, y, covariates, missing, case)
    stated = with_error(inputs, error_cov, **error)
    if not all(np.isfinite(scale) and scale >= 0 for scale in scales):
        raise ValueError(f"scales must be numbers of at least 0, not {scales!r}")

    tables, skipped, doubtful = [], [], []
    for scale in sorted(set(map(float, scales))):
        scaled = with_error_scaled(stated, scale)
        if as_variances(as_seen(scaled).error).max() >= 1:
            skipped.append(f"{scale:g}")
            continue
        result = select_checked(scaled, inputs, alpha, method, rule, delta, seed)
        tables.append(result.table.assign(scale=scale))
        doubtful += [f"{scale:g}"] if result.notes != inputs.facts + inputs.notes else []
    if not tables:
        raise ValueError("at every scale the error would exceed a column's observed variance")

    notes = [*inputs.facts, *inputs.notes]
    if skipped:
        notes.append(f"Skipped scale(s) {', '.join(skipped)}: the error would swamp a column.")
    if doubtful:
        notes.append(f"At scale(s) {', '.join(doubtful)}, `select` has notes on the fit or on Σ_w.")
    return Sensitivity(pd.concat(tables, ignore_index=True), alpha, tuple(notes))
