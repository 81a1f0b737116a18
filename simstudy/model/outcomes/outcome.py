"""What every kind of outcome tells the methods. docs/contributing.md adds one."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import ClassVar, Self

import numpy as np

from simstudy.arrays import Array

MOST_STEPS, SETTLED = 50, 1e-9  # of Newton's method; the fall in the deviance that is left
STEEPEST = 30.0  # an index beyond which nothing changes but the risk of overflow


@dataclass(frozen=True, eq=False)
class Outcome(ABC):
    """A response whose law depends on X through an *index*: Xβ, plus the covariates' terms.

    An index has the rows on its last axis, and any further axes hold further indices. Each field
    that is an array has a value for each row.
    """

    y: Array
    name: ClassVar[str]
    effect: ClassVar[str] = "linear predictor"  # what a coefficient is a change in
    ratio: ClassVar[str | None] = None  # what its exponential is, if anything
    is_linear: ClassVar[bool] = False  # whether y is the index plus noise of unknown size
    fewest_events: ClassVar[int] = 0  # that a user's data must have

    @abstractmethod
    def derivatives(self, index: Array) -> tuple[Array, Array]:
        """Each row's score and curvature: the slope of its log likelihood, and minus the next."""

    @abstractmethod
    def deviance(self, index: Array) -> float:
        """−2 times the log likelihood, less its least value."""

    @abstractmethod
    def redrawn(self, index: Array, rng: np.random.Generator) -> Self:
        """Another outcome like this one, were `index` the truth but for a constant."""

    @abstractmethod
    def corrected(self, index: Array, variance: Array) -> tuple[Array, Array]:
        """Given Zβ and the variance β'Σ_wβ of its error: a and b with E[Z·a + Σ_wβ·b] = 0."""

    @property
    def events(self) -> int | None:
        """How many there were, if the outcome is made of them."""
        return None

    def described(self) -> str:
        return f"The outcome is taken as {self.name}."

    def fitted_to(self, index: Array) -> Self:
        """With any parameter beyond the index, such as a dispersion, estimated there."""
        return self

    def weighted_derivatives(self, index: Array, weights: Array) -> tuple[Array, Array]:
        score, curvature = self.derivatives(index)
        return weights * score, weights * curvature

    def information(self, index: Array, weights: Array) -> Callable[[Array], Array]:
        """From a change in the index to the fall in the scores."""
        curvature = self.weighted_derivatives(index, weights)[1]
        return lambda change: curvature * change

    def shared_terms(self, column: Array, index: Array, variance: Array) -> Array | float:
        """What each row adds to `column`'s corrected score through the other rows' terms."""
        return 0.0

    @property
    def beside_y(self) -> dict[str, Array]:
        """What else it has for each row, by name."""
        values = {field.name: getattr(self, field.name) for field in fields(self)[1:] if field.repr}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    def rows(self, rows: Array) -> Self:
        return replace(self, y=self.y[rows], **{k: v[rows] for k, v in self.beside_y.items()})

    def adjusted(self, index: Array, terms: Array | None = None) -> Array:
        """`index`, plus the likeliest combination of the n × k `terms`: by default a constant."""
        n = len(index)
        terms, deviance = np.ones((n, 1)) if terms is None else terms, self.deviance(index)
        for _ in range(MOST_STEPS):
            slopes = self.derivatives(index)[0] @ terms
            information = self.information(index, np.ones(n))(terms.T) @ terms
            # The ridge holds still a term that changes nothing, as a constant in Cox's model.
            ridge = 1e-10 * np.diag(np.square(terms).sum(axis=0))
            coef = np.linalg.solve(information + ridge, slopes)
            if coef @ slopes <= SETTLED * deviance:
                break
            index, deviance = self.towards(index, terms @ coef)
        return index

    def towards(self, index: Array, change: Array) -> tuple[Array, float]:
        """`index` plus `change`, halved until the deviance does not rise; and that deviance."""
        start = self.deviance(index)
        for _ in range(MOST_STEPS):
            if (deviance := self.deviance(index + change)) <= start:
                return index + change, deviance
            change = change / 2
        return index, start


def exponential(index: Array) -> Array:
    return np.asarray(np.exp(np.minimum(index, 10 * STEEPEST)))


def refuse(wrong: Array, values: Array, what: str, rule: str) -> None:
    if wrong.any():
        others = f", and {wrong.sum() - 1:,} more like it" if wrong.sum() > 1 else ""
        raise ValueError(f"{what} has the value {values[wrong][0]:g}{others}; {rule}")
