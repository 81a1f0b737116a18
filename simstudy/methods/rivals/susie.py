"""SuSiE, the sum of single effects, on calibrated columns."""

from dataclasses import dataclass

import numpy as np

from simstudy.methods.calibrated import OnCalibratedColumns, exact_sample
from simstudy.methods.limits import CONTINUOUS, check_choice, check_count
from simstudy.methods.protocol import Data, Fit
from simstudy.stats.rivals.single_effects import MOST_EFFECTS, SingleEffects


@dataclass(frozen=True)
class Susie(OnCalibratedColumns):
    """Its credible sets can overlap, so they are candidate groups, each with its probability.

    effects  The most signals that the model holds, or `auto` to find how many it needs.
    """

    effects: int | str = "auto"
    outcomes = CONTINUOUS
    kernels = ("effects",)

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.effects, str):
            check_choice("effects", self.effects, "auto")
        else:
            check_count("effects", self.effects, MOST_EFFECTS)

    def fit(self, data: Data, rng: np.random.Generator) -> Fit:
        sample = exact_sample(self.rows(data, lambda _: None)[0], data)
        if isinstance(self.effects, str):
            fit = SingleEffects.annealed(sample)
        else:
            fit = SingleEffects(sample, min(self.effects, sample.p)).improve()
        sets = fit.credible_sets()
        return Fit(
            probabilities=fit.probabilities,
            coef=fit.coef * sample.units / self.row_units(data),
            groups=list(map(np.array, sets)),
            group_probabilities=np.array(list(sets.values())),
            converged=fit.converged,
        )
