"""Whether an FDR is under control, and how many replicates it takes to tell."""

import math
from enum import StrEnum

import numpy as np
from scipy import special

from simstudy.arrays import Array
from simstudy.measures import montecarlo

# No simulation can show that an FDR near α is at most α, only that it is at most a little more.
MARGIN = 1.25
FIRST_BATCH = 50
BATCH_UNIT = 25


class Control(StrEnum):
    HELD = "held"
    VIOLATED = "violated"
    UNDECIDED = "undecided"


VIOLATION = "†"
MARKS = {Control.VIOLATED.value: VIOLATION, Control.UNDECIDED.value: "?"}
RULE = (
    "The FDR is violated in a cell if its interval lies above α, held if it is not and the "
    f"interval lies below {MARGIN:g} α, and otherwise undecided. The interval reaches two Monte "
    "Carlo standard errors to each side, and further with few replicates; a failed fit counts as "
    "an FDP of 0 at its lower end and of 1 at its upper."
)


def fdr_columns(fdp: Array, attempted: int, alpha: float) -> dict[str, object]:
    """`fdp` is of the successful fits."""
    estimate, error = montecarlo.mean(fdp)
    low, high = (fdp.sum() + np.array([0, attempted - len(fdp)])) / (attempted or np.nan)
    reach = error * np.fmax(2, special.stdtrit(len(fdp) - 1, 0.975))
    # An FDP of 1 that has not turned up in n replicates can still have a chance of 3/n.
    down, up = np.fmax(reach, np.array([1, 3]) / (attempted or np.nan))
    if np.isnan(estimate):
        verdict = None
    elif low - down > alpha:
        verdict = Control.VIOLATED.value
    else:
        verdict = (Control.HELD if high + up <= MARGIN * alpha else Control.UNDECIDED).value
    return {
        "fdr_verdict": verdict,
        "fdr_holds": None if np.isnan(error) else bool(estimate <= alpha + 2 * error),
        "fdr_lower_bound": low,
        "fdr_upper_bound": high,
    }


def chance_of_violation(low: Array, error: Array, alpha: float) -> Array:
    """About how often another seed would give that verdict. `low` is the FDR's lower bound."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.nan_to_num(special.ndtr((low - alpha) / error - 2)))


def delivered(power: Array, verdict: object) -> Array:
    """Each fit's power that a user can count on: none if it failed, or the FDR is violated."""
    if np.isnan(power).all():
        return power
    return np.nan_to_num(power) * (verdict != Control.VIOLATED)


def replicates_wanted(fdps: list[Array], done: int, target_mcse: float, most: int) -> int:
    """The size of a cell's next round, from the FDPs of its first `done` replicates alone."""
    errors = [montecarlo.mean(fdp)[1] for fdp in fdps if not np.isnan(fdp).all()]
    # An error of 0 may only mean that no false selection has turned up yet.
    error = max((np.fmax(error, 1 / done) for error in errors), default=0.0)
    if error <= target_mcse:
        return done
    spread = np.nanmax([*errors, 0])
    needed = max(done * (spread / target_mcse) ** 2, 1 / target_mcse, done + 1)
    # The spread is itself an estimate, so no round more than quadruples the count.
    return min(BATCH_UNIT * math.ceil(needed / BATCH_UNIT), 4 * done, most)
