"""Taking logs. The data and their repeats go through here alike."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from simstudy.analysis.checks.suspects import check_codes, check_zeros
from simstudy.analysis.frames import numbers, place
from simstudy.analysis.read.missing import blanked
from simstudy.arrays import Array
from simstudy.methods.limits import check_choice

TRANSFORMS = {"log": np.log, "log2": np.log2, "log10": np.log10, "log1p": np.log1p}
IF_TEXT = "; a column of text cannot be tested: `adjust` for it, or `exclude` it"


@dataclass(frozen=True)
class Scale:
    transform: str | None
    zero_is_undetected: bool
    zeros: str | None

    def __post_init__(self) -> None:
        if self.transform is not None:
            check_choice("transform", self.transform, *TRANSFORMS)
        if self.zeros is not None:
            check_choice("zeros", self.zeros, "missing", "real")

    def measured(
        self, frame: pd.DataFrame, what: str, classes: Collection[Hashable] = ()
    ) -> tuple[Array, Array]:
        """The values to analyse, with NaN where missing; and which of those lie below a limit.

        The columns in `classes` are left as they are.
        """
        if classes:
            values, below = np.empty(frame.shape), np.zeros(frame.shape, bool)
            rest = ~frame.columns.isin(classes)
            values[:, ~rest] = Scale(None, False, "real").measured(frame.loc[:, ~rest], what)[0]
            if rest.any():
                values[:, rest], below[:, rest] = self.measured(frame.loc[:, rest], what)
            return values, below
        frame, below = blanked(frame)
        values = numbers(frame, what, may_miss=True, if_text=IF_TEXT)
        check_codes(values, frame, what)
        if self.zeros == "missing":
            values = np.where(values == 0, np.nan, values)
        if self.transform is not None:
            values, below = self._logs(values, below, frame, what)
        if self.transform in (None, "log1p"):  # any other makes its 0 from a 1
            check_zeros(values, frame, what, self.zeros, "set `zeros` to missing")
        return values, below

    def _logs(
        self, values: Array, below: Array, frame: pd.DataFrame, what: str
    ) -> tuple[Array, Array]:
        shifted = self.transform == "log1p"
        if self.zero_is_undetected and not shifted and self.zeros != "real":
            below = below | (values == 0)
            values = np.where(below, np.nan, values)
        if (wrong := values <= -shifted).any():
            row, column = np.argwhere(wrong)[0]
            remedy = (
                "are the values logs already?"
                if (values[wrong] < 0).any()
                else "if 0 is an amount set `transform` to log1p; if it means not detected, set "
                "`missing` to censored; and if not measured, `zeros` to missing"
            )
            others = f", nor {wrong.sum() - 1:,} more like it" if wrong.sum() > 1 else ""
            raise ValueError(
                f"{place(frame, what, row, column, f'{values[row, column]:g}')}, which "
                f"{self.transform} cannot take{others}; {remedy}"
            )
        return TRANSFORMS[str(self.transform)](values), below

    def slopes(self, values: Array) -> Array:
        """How fast each transformed value moves with the natural log of the raw one."""
        if self.transform == "log1p":
            return np.asarray(-np.expm1(-values))
        return np.full((1, 1), TRANSFORMS[str(self.transform)](np.exp(1)))
