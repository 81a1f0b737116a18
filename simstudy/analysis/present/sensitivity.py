"""What `sensitivity` returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from simstudy.analysis.present.account import Account, Part

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_ESTIMATES = 12  # variables


@dataclass(frozen=True, repr=False, eq=False)
class Sensitivity(Account):
    """What `sensitivity` returns. Its `table` is `select`'s, once for each `scale` of Σ_w."""

    table: pd.DataFrame
    was_tested: pd.Series  # for each of its rows
    alpha: float
    remarks: tuple[str, ...]  # on particular scales

    @property
    def notes(self) -> tuple[str, ...]:
        return super().notes + self.remarks

    @property
    def q_values(self) -> pd.DataFrame:
        """A row for each variable ever selected, the most robust first; a column for each scale.

        A method without q-values has 0 where it selects, and 1 where it does not.
        """
        levels = self.table.get("q_value", 1.0 - self.table.selected).where(self.was_tested)
        wide = self.table.assign(q=levels).pivot(index="variable", columns="scale", values="q")
        misses = (~(wide <= self.alpha)).sum(axis=1)
        ranks = pd.DataFrame({"misses": misses, "worst": wide.max(axis=1)})
        return wide.loc[ranks[ranks.misses < wide.shape[1]].sort_values(["misses", "worst"]).index]

    @property
    def estimates(self) -> pd.DataFrame:
        """The rows of `table` for the kept variables, and for the leading ones ever selected."""
        table = self.table
        kept = table.variable[table.kept].unique() if "kept" in table else []
        names = [*kept, *self.q_values.index][: MOST_ESTIMATES if "estimate" in table else 0]
        return pd.concat([table[:0], *(table[table.variable.isin([name])] for name in names)])

    def plot_estimates(self) -> "Figure":
        """A figure of the estimates against the scale of the error."""
        from simstudy.analysis.present.plots import estimates_figure

        if self.estimates.empty:
            raise ValueError("no variable with an estimate was kept, or selected at any scale")
        return estimates_figure(self.estimates)

    def plot(self) -> "Figure":
        """A figure of the selections at each scale of the error."""
        from simstudy.analysis.present.plots import sensitivity_figure

        return sensitivity_figure(self.q_values, self.alpha)

    def findings(self) -> list[Part]:
        levels = self.q_values
        marks = levels.map(lambda q: "x" if q <= self.alpha else "-" if np.isnan(q) else ".")
        marks = marks.rename(columns="{:>4g}".format).reset_index().rename_axis(columns=None)
        headline = f"Selected (x) at α = {self.alpha:g} when Σ_w is multiplied by each scale."
        if levels.isna().any(axis=None):
            headline += " A dash is a column that would be all error."
        if "probability" in self.table and (np.diff(levels <= self.alpha).sum(axis=1) > 2).any():
            headline += (
                " A variable that comes and goes is near the threshold, where the sampler's luck "
                "can decide."
            )
        parts: list[Part] = [
            " ".join([headline, *self.remarks]),
            marks if len(marks) else "Nothing, at any scale.",
        ]
        if "kept" in self.table and self.table.kept[self.was_tested].all():
            parts = list(self.remarks)
        if len(rows := self.estimates) and rows.scale.nunique() > 1:
            wide = rows.pivot(index="variable", columns="scale", values="estimate")
            wide = wide.loc[rows.variable.unique()].map(
                lambda v: "-" if np.isnan(v) else f"{v:.3g}"
            )
            wide = wide.rename(columns="{:g}".format).reset_index().rename_axis(columns=None)
            parts += ["The estimates when Σ_w is multiplied by each scale.", wide]
        return parts
