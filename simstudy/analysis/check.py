"""Can the selection be trusted on these data? Rerun it where the truth is known."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis.present.check import AS_IT_IS, SHUFFLED, Check
from simstudy.analysis.present.selection import Selection
from simstudy.analysis.problem import Problem
from simstudy.analysis.procedure import Procedure
from simstudy.analysis.rehearsal import Rehearsal, Variation
from simstudy.arrays import Array
from simstudy.display.progress import working
from simstudy.model.observations import Observations
from simstudy.stats.threads import own_threads, spread

REPS, FEWEST_REPS, MOST_REPS = 100, 10, 10_000
THREADED_VALUES = 2_000_000  # larger data sets are fitted one at a time, to bound the memory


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
    rehearsal = Rehearsal(problem, real.table.selected.to_numpy()[problem.used])
    sizes, variations = rehearsal.sizes, _variations(problem.observed)

    def trial(task: tuple[Variation, int], done: Callable[[], None]) -> Array:
        """The shares of false selections and of intervals that cover; then of each size, the share
        of the signals found.
        """
        rng = np.random.default_rng([procedure.seed, task[1] + 1])  # the same for each variation
        data, kinds, truths = rehearsal.draw(task[0], rng)
        decision, covered = procedure.rehearse(data, rng), np.nan
        chosen, (low, high) = decision.selected, decision.fit.interval or np.full((2, 1), np.nan)
        if (judged := ~np.isnan(truths + low)).any():
            covered = ((low <= truths) & (truths <= high))[judged].mean()
        found = [chosen[kinds == k].mean() if k in kinds else np.nan for k in range(len(sizes))]
        done()
        return np.array([(kinds[chosen] < 0).sum() / max(chosen.sum(), 1), covered, *found])

    tasks = [(variation, rep) for rep in range(reps) for variation in variations]
    # A user's method may not bear threads.
    is_threaded = procedure.is_built_in and problem.observed.Z.size <= THREADED_VALUES
    each: Callable[..., Any] = spread if is_threaded else map
    with own_threads(), working("Simulating", len(tasks), progress) as advance:
        trials = list(each(partial(trial, done=advance), tasks))

    shares = np.reshape(trials, (reps, len(variations), -1))
    name, target, rates = _bounded(procedure, shares[..., 0])
    errors = pd.DataFrame(
        {"study": [variation.name for variation in variations]}
        | _mean("rate", rates)
        | _mean("coverage", shares[..., 1])
    )
    power = pd.concat(
        pd.DataFrame({"study": variation.name, "effect": sizes} | _mean("power", shares[:, i, 2:]))
        for i, variation in enumerate(variations)
        if variation.has_signals
    )
    unit = f"change in the {problem.observed.outcome.effect} for one SD of a true variable"
    power = power.dropna(ignore_index=True)
    return Check(
        errors, power, name, target, reps, rehearsal.signals, unit, rehearsal.knows_effects
    )


def _variations(observed: Observations) -> list[Variation]:
    """Misclassified and validated columns are read as they were, so their error is not halved."""
    name = "Half the error variance" if np.isinf(observed.error.df) else "Twice the repeats"
    has_error = np.delete(observed.error.cov.variances, list(observed.readings)).any()
    return [
        Variation(AS_IT_IS),
        Variation("Twice the subjects", subjects=2),
        *([Variation(name, repeats=2)] if has_error else []),
        Variation(SHUFFLED, has_signals=False),
    ]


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
