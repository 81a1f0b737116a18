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

SHOWN = {"index": False, "float_format": "{:.3g}".format}


@dataclass(frozen=True, repr=False, eq=False)
class Selection:
    """`table` has a row for each column of Z, in Z's order, with 95% intervals.

    It has `probability`, that the variable is a signal, or else `z` and `p_value`.

    `groups`, if asked for, has each selected group's `variables`, `size`, and `probability` of
    holding a signal. The FDR holds over those, and separately over the table's selections.
    """

    table: pd.DataFrame
    method: str
    alpha: float
    rule: str
    delta: float
    rows: int
    notes: tuple[str, ...]
    groups: pd.DataFrame | None = None
    _further_groups: int = 0  # that hold no selected variable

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

    def _parts(self) -> list[str | pd.DataFrame]:
        parts: list[str | pd.DataFrame] = [self._headline()]
        parts += [self._shown()] if len(self.selected) else []
        if self.groups is not None:
            parts.append(
                f"{len(self.groups)} group(s) hold a signal, at FDR {self.alpha:g} over groups."
            )
            listed = self.groups.variables.map(lambda names: ", ".join(map(str, names)))
            parts += [self.groups.assign(variables=listed)] if len(self.groups) else []
        elif self._further_groups:
            parts.append(
                f"{self._further_groups} further group(s) of similar columns hold a signal that "
                "cannot be pinned on one of them; groups=True, or --groups, lists them."
            )
        return [*parts, *(f"Note: {note}" for note in self.notes)]

    def __repr__(self) -> str:
        return "\n\n".join(
            textwrap.fill(part, 80) if isinstance(part, str) else part.to_string(**SHOWN)
            for part in self._parts()
        )

    def _repr_html_(self) -> str:
        return "".join(
            f"<p>{html.escape(part)}</p>" if isinstance(part, str) else part.to_html(**SHOWN)
            for part in self._parts()
        )
