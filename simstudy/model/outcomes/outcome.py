"""What every kind of outcome tells the methods. docs/contributing.md adds one."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import ClassVar, Self

import numpy as np

from simstudy.arrays import Array

MOST_STEPS, SETTLED = 50, 1e-6  # of Newton's method; the fall in the deviance that is left
LONGEST_STEP = 3.0  # in any row's index, since an exponential outruns its tangent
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

    def deviance(self, index: Array) -> float:
        """−2 times the log likelihood, less its least value."""
        raise NotImplementedError(f"a Lasso needs the `deviance` of a {self.name} outcome")

    def redrawn(self, index: Array, rng: np.random.Generator) -> Self:
        """Another outcome like this one, were `index` the truth but for a constant."""
        raise NotImplementedError(f"simulating a {self.name} outcome needs its `redrawn`")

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

    def weighted(self, weights: Array) -> "Outcome":
        """With each row's log likelihood multiplied. It serves only to be fitted."""
        return Weighted(self.y, self, weights)

    def least_variance(self, squares: Array, variances: Array) -> Array | float:
        """What a score's variance must be raised to, if the response itself can shrink that.

        Each score has a row of squared weights, and the variance that the curvatures give it.
        """
        return 0.0

    def information(self, index: Array) -> Callable[[Array], Array]:
        """From a change in the index to the fall in the scores."""
        curvature = self.derivatives(index)[1]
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
        terms = np.ones((len(index), 1)) if terms is None else terms
        # The ridge holds still a term that changes nothing, as a constant in Cox's model.
        ridge = 1e-10 * np.diag(np.square(terms).sum(axis=0))
        for _ in range(MOST_STEPS):
            slopes = (score := self.derivatives(index)[0]) @ terms
            coef = np.linalg.solve(self.information(index)(terms.T) @ terms + ridge, slopes)
            change = terms @ coef
            if self.is_linear or coef @ slopes <= SETTLED:
                return np.asarray(index + change)
            change /= max(np.abs(change).max() / LONGEST_STEP, 1)
            # A step that ends steeper downhill than half of how it began uphill has overshot.
            while change @ self.derivatives(index + change)[0] < -change @ score / 2:
                change /= 2
            index = index + change
        return index


@dataclass(frozen=True, eq=False)
class Weighted(Outcome):
    inner: Outcome
    weights: Array

    def __post_init__(self) -> None:
        object.__setattr__(self, "is_linear", self.inner.is_linear)

    def derivatives(self, index: Array) -> tuple[Array, Array]:
        score, curvature = self.inner.derivatives(index)
        return self.weights * score, self.weights * curvature

    def corrected(self, index: Array, variance: Array) -> tuple[Array, Array]:
        a, b = self.inner.corrected(index, variance)
        return self.weights * a, self.weights * b

    def fitted_to(self, index: Array) -> Self:
        return replace(self, inner=self.inner.fitted_to(index))

    def weighted(self, weights: Array) -> Outcome:
        return replace(self, weights=self.weights * weights)


def exponential(index: Array) -> Array:
    return np.asarray(np.exp(np.minimum(index, 10 * STEEPEST)))


def refuse(wrong: Array, values: Array, what: str, rule: str) -> None:
    if wrong.any():
        others = f", and {wrong.sum() - 1:,} more like it" if wrong.sum() > 1 else ""
        raise ValueError(f"{what} has the value {values[wrong][0]:g}{others}; {rule}")
