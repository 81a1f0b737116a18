"""What `select` returns."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from simstudy.analysis.present.account import Account, Part
from simstudy.arrays import Array
from simstudy.stats.thresholds import RULES
from simstudy.wording import counted, listing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_DISPUTES = 5  # that get a line each
FLAGS = ["kept", "selected"]
LEADING = 3  # estimates that are shown where nothing is selected


@dataclass(frozen=True, repr=False, eq=False)
class Selection(Account):
    """What `select` returns. Print it for a summary.

    table       A row for each column of Z, in Z's order. Beside `variable` and `selected` it has
                what the method gives, such as estimates with 95% intervals. Its `probability`
                assumes that signals are few, and its `q_value` does not.
    covariates  The covariates' coefficients, if the method gives them.
    set_aside   The reason for each column that was not analysed. Its row has no numbers.
    lookalikes  Each column that has a high probability but a large q-value, with the columns that
                the data cannot tell it from.
    outcome     The kind of outcome that was assumed.
    events      The number of events or cases, if the outcome has them.
    warnings    Anything that undermines the result.
    notes       Those, and what was left out or assumed.
    """

    table: pd.DataFrame
    covariates: pd.DataFrame | None  # their coefficients, from our two methods
    method: str
    alpha: float
    rule: str
    delta: float
    proviso: str | None  # on the error rate; None for a method that has none
    rows: int
    outcome: str  # the kind that was assumed
    events: int | None  # or cases
    set_aside: dict[Hashable, str]
    found_groups: pd.DataFrame | None
    lists_groups: bool
    lookalikes: dict[Hashable, list[Hashable]]
    sds: pd.Series  # of the analysed columns, by their rows of `table`

    @property
    def groups(self) -> pd.DataFrame | None:
        """If asked for: each group's `variables`, `size`, and `probability` of holding a signal.

        The FDR holds over those, and separately over the table's selections.
        """
        return self.found_groups if self.lists_groups else None

    @property
    def selected(self) -> Array:
        """The indices of the selected columns."""
        return np.flatnonzero(self.table.selected)

    @property
    def selected_names(self) -> list[object]:
        """The names of the selected columns."""
        return list(self.table.variable[self.table.selected])

    @property
    def kept(self) -> pd.DataFrame:
        """The rows of `table` for the columns that were always in the model."""
        return self.table[self.table.kept] if "kept" in self.table else self.table[:0]

    @property
    def meaning(self) -> str:
        """What the error rate is an average over."""
        if self.proviso is None:
            return "It has no error rate, so nothing bounds its false selections."
        bounded = RULES[self.rule].bounds.format(alpha=self.alpha)
        return f"That bounds {bounded} over repeated studies{self.proviso}."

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
        """A figure of the leading estimates, per SD of each column, and of the q-values."""
        from simstudy.analysis.present.plots import selection_figure

        table = pd.concat([self.kept, self.tested()])
        effects = table.filter(["estimate", "ci_low", "ci_high"]).mul(self.sds, axis=0)
        return selection_figure(table.assign(**effects), self.alpha)

    def headline(self) -> str:
        target = RULES[self.rule].aim.format(alpha=self.alpha, delta=self.delta)
        target = "" if self.proviso is None else f" at {target}"
        tested = counted(len(self.table) - len(self.set_aside) - len(self.kept), "variable")
        return f"{self.method} selected {len(self.selected)} of {tested}{target}. {self.meaning}"

    def ranked(self) -> pd.DataFrame:
        """`table`, with the strongest evidence first."""
        keys = self.table.reindex(
            columns=["q_value", "probability", "p_value", "score", "estimate"]
        )
        keys = keys.assign(selected=self.table.selected, estimate=keys.estimate.abs())
        rising = {"selected": False, "q_value": True, "probability": False, "p_value": True}
        rising |= {"score": False, "estimate": False}
        return self.table.loc[keys.sort_values([*rising], ascending=[*rising.values()]).index]

    def tested(self) -> pd.DataFrame:
        """`ranked`, without the columns that were kept or set aside."""
        ranked = self.ranked().drop(index=self.kept.index)
        return ranked[np.array([name not in self.set_aside for name in ranked.variable], bool)]

    def findings(self) -> list[Part]:
        parts: list[Part] = []
        if len(kept := self.kept.drop(columns=FLAGS, errors="ignore")):
            lacking = kept.columns.intersection(["z", "probability", "q_value"])
            parts += [
                "Kept in the model, and outside the error rate:",
                *_in_two(kept.drop(columns=lacking)),
            ]
        if not len(tested := self.tested()):
            return parts
        parts.append(self.headline())
        shown = tested.head(len(self.selected) or LEADING).drop(columns=FLAGS, errors="ignore")
        if not len(self.selected) and "estimate" in shown:
            parts.append("The leading estimates, none of them selected:")
        if len(self.selected) or "estimate" in shown:
            parts += _in_two(shown)
        if self.lookalikes:
            parts.append("\n".join(self.disputes()))
        if self.groups is not None:
            count = counted(len(self.groups), "group")
            parts.append(f"An FDR of {self.alpha:g} over groups selects {count}.")
            listed = self.groups.variables.map(lambda names: ", ".join(map(str, names)))
            parts += [self.groups.assign(variables=listed)] if len(self.groups) else []
        elif further := self._further_groups():
            parts.append(
                f"In {counted(further, 'further group')} of similar columns, a signal cannot be "
                "pinned on one of them; `groups` lists them."
            )
        return parts

    def _further_groups(self) -> int:
        """Those that hold no selected variable."""
        if self.found_groups is None or len(self.found_groups) <= len(self.selected):
            return 0
        selected = set(self.selected_names)
        return sum(len(g) > 1 and selected.isdisjoint(g) for g in self.found_groups.variables)


def _in_two(table: pd.DataFrame) -> list[Part]:
    """The estimates; and apart from them, to fit a terminal, the ratios and the evidence."""
    if "uncorrected" not in table.columns[:-1]:
        return [table]
    last = list(table).index("uncorrected") + 1
    return [table.iloc[:, :last], table[["variable", *table.columns[last:]]]]
