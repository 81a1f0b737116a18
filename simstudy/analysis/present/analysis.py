"""What `analyse` returns."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from simstudy.analysis.present.account import Part
from simstudy.analysis.present.check import Check
from simstudy.analysis.present.selection import Selection
from simstudy.analysis.present.sensitivity import Sensitivity


@dataclass(frozen=True, repr=False, eq=False)
class Analysis(Selection):
    """What `analyse` returns: a `Selection`, with these further fields.

    reliability  Of each analysed variable.
    marginal     Each variable's association given the covariates alone, ignoring the error.
    sensitivity  The `Sensitivity`, if it was asked for.
    check        The `Check`, if it was asked for.
    written      The files that `out` wrote.
    """

    reliability: pd.Series
    marginal: pd.DataFrame
    sensitivity: Sensitivity | None
    check: Check | None
    command: str
    written: tuple[Path, ...] = ()

    def findings(self) -> list[Part]:
        further = (
            part for more in (self.sensitivity, self.check) if more for part in more.findings()
        )
        return [*super().findings(), *further]
