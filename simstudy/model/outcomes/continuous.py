"""A quantity whose mean is the index."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from simstudy.arrays import Array
from simstudy.model.outcomes.outcome import Outcome

SKEWED = 0.5  # the skewness of a Poisson count whose mean is 4


@dataclass(frozen=True, eq=False)
class Continuous(Outcome):
    residuals: Array | None = field(default=None, repr=False)  # of a fit, as the law of the noise
    name = "continuous"
    effect = "response"
    is_linear = True

    def derivatives(self, index: Array) -> tuple[Array, Array]:
        return self.y - index, np.ones(index.shape)

    def corrected(self, index: Array, variance: Array) -> tuple[Array, Array]:
        """Corrected least squares."""
        return self.derivatives(index)

    def fitted_to(self, index: Array) -> Self:
        return replace(self, residuals=self.y - index)

    def redrawn(self, index: Array, rng: np.random.Generator) -> Self:
        noise = self.y if self.residuals is None else self.residuals
        return replace(self, y=index + rng.choice(noise, len(index)))

    def described(self) -> str:
        centred = self.y - self.y.mean()
        is_skewed = np.mean(centred**3) > SKEWED * centred.std() ** 3
        if is_skewed and self.y.min() >= 0 and not (self.y % 1).any():
            return (
                "The outcome is taken as continuous, though it is skewed whole numbers. If those "
                "are counts, set `outcome` to count; if times, some of them censored, give `event`."
            )
        return super().described()


def linear(X: Array, beta: Array, noise: Array) -> Array:
    return X @ beta + noise
