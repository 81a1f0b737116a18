"""Cases and controls, by logistic regression."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from simstudy.arrays import Array
from simstudy.model.outcomes.outcome import Outcome


@dataclass(frozen=True, eq=False)
class Binary(Outcome):
    """The greater of y's two values is the case."""

    name = "binary"
    effect = "log odds"
    ratio = "odds ratio"

    def __post_init__(self) -> None:
        if (count := len(np.unique(self.y))) > 2:
            raise ValueError(f"the response has {count:,} values, and a binary `outcome` two")

    @cached_property
    def cases(self) -> Array:
        return np.asarray(self.y > self.y.min() if np.ptp(self.y) else self.y > 0, float)

    def derivatives(self, index: Array) -> tuple[Array, Array]:
        chances = special.expit(index)
        return self.cases - chances, chances * (1 - chances)

    def deviance(self, index: Array) -> float:
        return float(2 * (np.logaddexp(0, index) - self.cases * index).sum())

    def corrected(self, index: Array, variance: Array) -> tuple[Array, Array]:
        """The conditional score of Stefanski and Carroll."""
        score = self.cases - special.expit(index + (self.cases - 0.5) * variance)
        return score, (self.cases - 0.5) * score

    def redrawn(self, index: Array, rng: np.random.Generator) -> Self:
        chances = special.expit(self.adjusted(index))
        while not np.ptp(y := (rng.random(len(index)) < chances).astype(float)):
            pass
        return replace(self, y=y)

    @property
    def events(self) -> int:
        return int(self.cases.sum())

    def described(self) -> str:
        return f"The outcome is taken as binary, with {self.events:,} cases."


def logistic(X: Array, beta: Array, prevalence: float, rng: np.random.Generator) -> Binary:
    """The intercept makes the mean chance over these rows `prevalence`."""
    from scipy.optimize import brentq

    index = X @ beta
    ends = special.logit(prevalence) - np.array([index.max() + 1, index.min() - 1])
    intercept = brentq(lambda shift: special.expit(index + shift).mean() - prevalence, *ends)
    return Binary(np.asarray(rng.random(len(X)) < special.expit(index + intercept), float))
