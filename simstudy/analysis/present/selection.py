"""What `select` returns."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from simstudy.analysis.present.account import Account, Part
from simstudy.stats.sample import Array
from simstudy.stats.thresholds import RULES
from simstudy.wording import listing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_DISPUTES = 5  # that get a line each


@dataclass(frozen=True, repr=False, eq=False)
class Selection(Account):
    """`table` has a row for each column of Z, in Z's order, with 95% intervals.

    It has `probability`, that the variable is a signal, or else `z` and `p_value`. A column that
    is in `set_aside`, which gives the reason, has no numbers.

    `probability` assumes that signals are few, and `q_value` does not. `lookalikes` has each
    column that only the first favours, with the columns that it resembles.
    """

    table: pd.DataFrame
    method: str
    alpha: float
    rule: str
    delta: float
    rows: int
    set_aside: dict[Hashable, str]
    found_groups: pd.DataFrame | None
    lists_groups: bool
    lookalikes: dict[Hashable, list[Hashable]]

    @property
    def groups(self) -> pd.DataFrame | None:
        """If asked for: each group's `variables`, `size`, and `probability` of holding a signal.

        The FDR holds over those, and separately over the table's selections.
        """
        return self.found_groups if self.lists_groups else None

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
        proviso = ", if the p-values are valid" * ("p_value" in self.table)
        return f"That bounds {bounded} over repeated studies{proviso}."

    def disputes(self) -> list[str]:
        """A line for each of the first `lookalikes`."""
        rows = self.table.set_index("variable")
        lines = [
            f"{name} has probability {rows.probability[name]:.2f} if signals are few, but q-value "
            f"{rows.q_value[name]:.2f}: the data cannot tell it from {listing(alike)}."
            for name, alike in list(self.lookalikes.items())[:MOST_DISPUTES]
        ]
        if others := list(self.lookalikes)[MOST_DISPUTES:]:
            lines.append(f"The same goes for {listing(others)}; see `lookalikes`.")
        return lines

    def plot(self) -> "Figure":
        """The leading estimates with intervals, and the q-values by number selected."""
        from simstudy.analysis.present.plots import selection_figure

        return selection_figure(self.ranked().dropna(subset="q_value"), self.alpha)

    def headline(self) -> str:
        target = RULES[self.rule].aim.format(alpha=self.alpha, delta=self.delta)
        tested = len(self.table) - len(self.set_aside)
        return (
            f"{self.method} selected {len(self.selected)} of {tested:,} variables at {target}. "
            f"{self.meaning}"
        )

    def ranked(self) -> pd.DataFrame:
        """`table`, with the strongest evidence first."""
        if "probability" in self.table:
            return self.table.sort_values(["q_value", "probability"], ascending=[True, False])
        return self.table.sort_values("p_value")

    def findings(self) -> list[Part]:
        parts: list[Part] = [self.headline()]
        if len(self.selected):
            parts.append(self.ranked().query("selected").drop(columns="selected"))
        if self.lookalikes:
            parts.append("\n".join(self.disputes()))
        if self.groups is not None:
            parts.append(
                f"{len(self.groups)} group(s) hold a signal, at FDR {self.alpha:g} over groups."
            )
            listed = self.groups.variables.map(lambda names: ", ".join(map(str, names)))
            parts += [self.groups.assign(variables=listed)] if len(self.groups) else []
        elif further := self._further_groups():
            parts.append(
                f"{further} further group(s) of similar columns hold a signal that cannot be "
                "pinned on one of them; `groups` lists them."
            )
        return parts

    def _further_groups(self) -> int:
        """Those that hold no selected variable."""
        if self.found_groups is None or len(self.found_groups) <= len(self.selected):
            return 0
        selected = set(self.selected_names)
        return sum(len(g) > 1 and selected.isdisjoint(g) for g in self.found_groups.variables)
