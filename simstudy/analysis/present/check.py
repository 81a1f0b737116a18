"""What `check` returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from simstudy.analysis.present.account import Part, as_text
from simstudy.wording import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

AS_IT_IS, SHUFFLED = "As it is", "Response shuffled"
UNKNOWN_EFFECTS = (
    "Coverage is not judged where there are effects: with clusters, a ratio is estimated as an "
    "average over them, which is nearer to 1 than the simulated ratio within each."
)
NO_EFFECTS = "The shuffled response has no coverage, which is of signals and kept variables."


@dataclass(frozen=True, repr=False, eq=False)
class Check:
    """The results of simulating data like the user's, as `analyse(check=True)` does.

    errors  A row for each simulated `study`. Its `rate` is the error rate that the rule bounds,
            which is the FDR under "bh" and "by". Its `coverage` is of the 95% intervals of the
            signals and kept variables, if the method gives any.
    power   A row for each `study` and size of `effect`.
    target  The bound on that rate.
    """

    errors: pd.DataFrame
    power: pd.DataFrame
    rate_name: str
    target: float
    reps: int
    signals: int
    unit: str  # of an effect
    knows_effects: bool = True  # that the intervals should hold

    @property
    def _missed(self) -> pd.DataFrame:
        return self.errors[self.errors.rate > self.target + 2 * self.errors.rate_mcse]

    @property
    def warnings(self) -> tuple[str, ...]:
        """One for each rate that is too high in the study as it is, or with y shuffled."""
        own = self._missed[self._missed.study.isin([AS_IT_IS, SHUFFLED])]
        return tuple(
            f"In simulations on these data ({row.study.lower()}), the {self.rate_name} was "
            f"{row.rate:.3f} (standard error {row.rate_mcse:.3f}), above its target of "
            f"{self.target:g}."
            for row in own.itertuples()
        )

    def plot(self) -> "Figure":
        from simstudy.analysis.present.plots import power_figure

        return power_figure(self.power, self.unit)

    def findings(self) -> list[Part]:
        def shown(table: pd.DataFrame, name: str, digits: int) -> list[str]:
            pairs = zip(table[name], table[f"{name}_mcse"], strict=True)
            return [
                "-" if pd.isna(v) else f"{v:.{digits}f} ({error:.{digits}f})" for v, error in pairs
            ]

        rates = self.errors[["study"]].assign(**{self.rate_name: shown(self.errors, "rate", 3)})
        notes = [] if self.knows_effects else [UNKNOWN_EFFECTS]
        if (judged := self.errors.coverage.notna()).any():
            rates = rates.assign(coverage=shown(self.errors, "coverage", 2))
            notes += [] if judged[self.errors.study == SHUFFLED].all() else [NO_EFFECTS]
        powers = self.power.assign(power=shown(self.power, "power", 2))
        powers = powers.pivot(index="study", columns="effect", values="power")
        powers = powers.loc[self.power.study.unique()].rename(columns="{:g}".format)
        missed = " and ".join(f"'{study}'" for study in self._missed.study)
        verdict = (
            f"missed its target of {self.target:g} in {missed}"
            if missed
            else f"met its target of {self.target:g}"
        )
        if not self.signals:
            return [
                f"Check: the coverage of the 95% intervals in {self.reps} simulations on this "
                "design and error, with standard errors in brackets.",
                rates.drop(columns=self.rate_name),
                *notes,
            ]
        return [
            f"Check: in {self.reps} simulations on this design and error, each with "
            f"{counted(self.signals, 'signal')}, the {self.rate_name} {verdict}, "
            "allowing two of the standard errors in brackets. The check takes the stated error and "
            "the outcome's model to be right.",
            rates,
            *notes,
            f"Power by the size of an effect: the {self.unit}.",
            powers.reset_index().rename_axis(columns=None),
        ]

    def __repr__(self) -> str:
        return as_text(self.findings())
