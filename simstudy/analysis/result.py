"""What `select` returns."""

import html
import textwrap
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from simstudy.stats.sample import Array
from simstudy.stats.thresholds import RULES

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Selection:
    """`table` has a row for each column of Z, in Z's order, with 95% intervals.

    It has `probability`, that the variable is a signal, or else `z` and `p_value`.
    """

    table: pd.DataFrame
    method: str
    alpha: float
    rule: str
    delta: float
    rows: int
    notes: tuple[str, ...]

    @property
    def selected(self) -> Array:
        """Column indices."""
        return np.flatnonzero(self.table.selected)

    @property
    def selected_names(self) -> list[object]:
        return list(self.table.variable[self.table.selected])

    @property
    def meaning(self) -> str:
        """What the error rate is an average over."""
        bounded = RULES[self.rule].bounds.format(alpha=self.alpha)
        if "probability" in self.table:
            return f"That bounds {bounded}, given these data and a prior fitted to them."
        return f"That bounds {bounded} over repeated studies, if the p-values are valid."

    def plot(self) -> "Figure":
        """The leading estimates with intervals, and the estimated FDP by number selected."""
        from simstudy.analysis.plots import selection_figure

        return selection_figure(self._ranked(), self.alpha)

    def _headline(self) -> str:
        target = RULES[self.rule].aim.format(alpha=self.alpha, delta=self.delta)
        return (
            f"{self.method} selected {len(self.selected)} of {len(self.table):,} variables at "
            f"{target}, from {self.rows:,} rows. {self.meaning}"
        )

    def _ranked(self) -> pd.DataFrame:
        if "probability" in self.table:
            return self.table.sort_values("probability", ascending=False, kind="stable")
        return self.table.sort_values("p_value")

    def _shown(self) -> pd.DataFrame:
        return self._ranked().query("selected").drop(columns="selected")

    def __repr__(self) -> str:
        parts = [textwrap.fill(self._headline(), 80)]
        if len(self.selected):
            parts.append(self._shown().to_string(index=False, float_format="{:.3g}".format))
        return "\n\n".join([*parts, *(textwrap.fill(f"Note: {note}", 80) for note in self.notes)])

    def _repr_html_(self) -> str:
        table = self._shown().to_html(index=False, float_format="{:.3g}".format)
        notes = "".join(f"<p>Note: {html.escape(note)}</p>" for note in self.notes)
        return f"<p>{html.escape(self._headline())}</p>{table if len(self.selected) else ''}{notes}"
