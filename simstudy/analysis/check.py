"""Can the selection be trusted on these data? Rerun it where the truth is known."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from simstudy.analysis.present.account import Part, as_text
from simstudy.analysis.present.selection import Selection
from simstudy.analysis.problem import Problem
from simstudy.analysis.rehearsal import Rehearsal, Variation
from simstudy.analysis.selection import Procedure
from simstudy.display.progress import working
from simstudy.methods.protocol import Data
from simstudy.methods.registry import built_in
from simstudy.stats.sample import Array
from simstudy.stats.threads import own_threads, spread

if TYPE_CHECKING:
    from matplotlib.figure import Figure

REPS, FEWEST_REPS, MOST_REPS = 100, 10, 10_000
VARIATIONS = (
    Variation("As it is"),
    Variation("Twice the subjects", subjects=2),
    Variation("Twice the repeats", repeats=2),
    Variation("Response shuffled", has_signals=False),
)
THREADED_VALUES = 2_000_000  # larger data sets are fitted one at a time, to bound the memory


@dataclass(frozen=True, repr=False, eq=False)
class Check:
    """`errors` has a row for each `study`, and `power` one for each `study` and `effect`.

    The rule bounds `rate` by `target`; `rate` is the FDR under "bh" and "by".
    """

    errors: pd.DataFrame
    power: pd.DataFrame
    rate_name: str
    target: float
    reps: int
    signals: int
    unit: str  # of an effect

    @property
    def _missed(self) -> pd.DataFrame:
        return self.errors[self.errors.rate > self.target + 2 * self.errors.rate_mcse]

    @property
    def warnings(self) -> tuple[str, ...]:
        """A miss in a larger study says nothing against this one."""
        own = self._missed[self._missed.study.isin([VARIATIONS[0].name, VARIATIONS[-1].name])]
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
            return [f"{v:.{digits}f} ({error:.{digits}f})" for v, error in pairs]

        rates = self.errors[["study"]].assign(**{self.rate_name: shown(self.errors, "rate", 3)})
        powers = self.power.assign(power=shown(self.power, "power", 2))
        powers = powers.pivot(index="study", columns="effect", values="power")
        powers = powers.loc[self.power.study.unique()].rename(columns="{:g}".format)
        missed = " and ".join(f"'{study}'" for study in self._missed.study)
        verdict = (
            f"missed its target of {self.target:g} in {missed}"
            if missed
            else f"met its target of {self.target:g}"
        )
        return [
            f"Check: in {self.reps} simulations on this design and error, each with "
            f"{self.signals} signal(s), the {self.rate_name} {verdict}, "
            "allowing two of the standard errors in brackets."
            " The check takes the stated error "
            "to be right, and the model to be linear.",
            rates,
            f"Power by the size of an effect: the {self.unit}.",
            powers.reset_index().rename_axis(columns=None),
        ]

    def __repr__(self) -> str:
        return as_text(self.findings())


def checked_reps(check: bool | int) -> int:
    if isinstance(check, bool):
        return REPS * check
    if not (isinstance(check, int) and FEWEST_REPS <= check <= MOST_REPS):
        raise ValueError(f"`check` takes {FEWEST_REPS} to {MOST_REPS:,} simulations, not {check!r}")
    return check


def rehearse(
    problem: Problem, procedure: Procedure, real: Selection, reps: int, progress: bool
) -> Check:
    """The sampler runs as in a study: shorter than for the real data, which can only add noise."""
    rehearsal = Rehearsal(problem, real.table.selected.to_numpy()[problem.inputs.used])
    sizes, method = rehearsal.sizes, built_in(procedure.method)

    def trial(task: tuple[Variation, int], done: Callable[[], None]) -> Array:
        """The share of false selections, then the share found of the signals of each size."""
        rng = np.random.default_rng([procedure.seed, task[1]])  # so variations share their signals
        replicate, kinds = rehearsal.draw(task[0], rng)
        levels = method.fit(Data(replicate), rng).levels(procedure.rule, procedure.delta)
        assert levels is not None
        chosen = levels <= procedure.alpha
        found = [chosen[kinds == k].mean() if k in kinds else np.nan for k in range(len(sizes))]
        done()
        return np.array([(kinds[chosen] < 0).sum() / max(chosen.sum(), 1), *found])

    tasks = [(variation, rep) for rep in range(reps) for variation in VARIATIONS]
    each: Callable[..., Any] = spread if problem.inputs.Z.size <= THREADED_VALUES else map
    with own_threads(), working("Simulating", len(tasks), progress) as advance:
        trials = list(each(partial(trial, done=advance), tasks))

    outcomes = np.reshape(trials, (reps, len(VARIATIONS), -1))
    name, target, rates = _bounded(procedure, outcomes[..., 0])
    errors = pd.DataFrame(
        {"study": [variation.name for variation in VARIATIONS]} | _mean("rate", rates)
    )
    power = pd.concat(
        pd.DataFrame(
            {"study": variation.name, "effect": sizes} | _mean("power", outcomes[:, i, 1:])
        )
        for i, variation in enumerate(VARIATIONS)
        if variation.has_signals
    )
    is_binary = problem.replicate.cases is not None
    unit = f"change in the {'log odds' if is_binary else 'response'} for one SD of a true variable"
    return Check(
        errors, power.dropna(ignore_index=True), name, target, reps, rehearsal.signals, unit
    )


def _bounded(procedure: Procedure, shares: Array) -> tuple[str, float, Array]:
    if procedure.rule == "holm":
        return "chance of a false selection", procedure.alpha, shares > 0
    if procedure.rule == "lr":
        return (
            f"chance of an FDP above {procedure.alpha:g}",
            procedure.delta,
            shares > procedure.alpha,
        )
    return "FDR", procedure.alpha, shares


def _mean(name: str, values: Array) -> dict[str, Array]:
    frame = pd.DataFrame(values, dtype=float)
    return {name: frame.mean().to_numpy(), f"{name}_mcse": frame.sem().to_numpy()}
