"""Counts, by a log-linear model with negative binomial variance."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from simstudy.arrays import Array
from simstudy.model.outcomes.outcome import STEEPEST, Outcome, exponential, refuse

DISPERSIONS = 1e-6, 1e3  # the range that is searched; the first is as good as Poisson's 0


@dataclass(frozen=True, eq=False)
class Count(Outcome):
    """The mean is μ = exp(index + offset), and the variance μ + dispersion·μ²."""

    offset: Array | float = 0.0
    dispersion: float = DISPERSIONS[0]
    name = "count"
    effect = "log rate"
    ratio = "rate ratio"
    fewest_events = 10

    def __post_init__(self) -> None:
        refuse(self.y < 0, self.y, "the response", "a count cannot be negative")
        refuse(self.y % 1 != 0, self.y, "the response", "give whole counts, and rates by `offset`")
        offsets = np.atleast_1d(self.offset)
        refuse(abs(offsets) > STEEPEST, offsets, "`offset`", "give the log of the exposure")

    def derivatives(self, index: Array) -> tuple[Array, Array]:
        mean = exponential(index + self.offset)
        inflation = 1 + self.dispersion * mean
        return (self.y - mean) / inflation, mean / inflation

    def deviance(self, index: Array) -> float:
        y, size, logs = self.y, 1 / self.dispersion, index + self.offset
        excess = np.log1p(y / size) - np.log1p(exponential(logs) / size)
        return float(2 * (special.xlogy(y, y) - y * logs - (y + size) * excess).sum())

    def corrected(self, index: Array, variance: Array) -> tuple[Array, Array]:
        """Nakamura's corrected score, which holds under any dispersion.

        Rows are weighted by a power of their mean that imitates the negative binomial's weights.
        """
        logs, excess = index + self.offset, self.dispersion * self.y.mean()
        power = excess / (1 + excess)
        seen = self.y * exponential(-power * logs - power**2 * variance / 2)
        mean = exponential((1 - power) * logs - (1 - power) ** 2 * variance / 2)
        return seen - mean, power * seen + (1 - power) * mean

    def fitted_to(self, index: Array) -> Self:
        """By maximum likelihood."""
        from scipy.optimize import minimize_scalar

        y, mean = self.y, exponential(index + self.offset)

        def loss(log_dispersion: float) -> float:
            size = np.exp(-log_dispersion)
            ways = special.gammaln(y + size) - special.gammaln(size) + y * log_dispersion
            return float(((y + size) * np.log1p(mean / size) - ways).sum())

        best = minimize_scalar(loss, bounds=np.log(DISPERSIONS), options={"xatol": 1e-3})
        return replace(self, dispersion=float(np.exp(best.x)))

    def redrawn(self, index: Array, rng: np.random.Generator) -> Self:
        mean = exponential(index + self.offset)
        return replace(self, y=_draw(mean * self.y.mean() / mean.mean(), self.dispersion, rng))

    @property
    def events(self) -> int:
        return int(self.y.sum())

    def described(self) -> str:
        return (
            f"The outcome is taken as a count{', with an offset' if np.any(self.offset) else ''}: "
            f"{self.events:,} events, in {np.count_nonzero(self.y):,} subjects. Overdispersion "
            "is allowed for."
        )


def _draw(mean: Array, dispersion: float, rng: np.random.Generator) -> Array:
    rates = mean * rng.gamma(1 / dispersion, dispersion, len(mean)) if dispersion else mean
    return rng.poisson(rates).astype(float)


def negative_binomial(
    X: Array,
    beta: Array,
    mean_count: float,
    dispersion: float,
    exposure_sd: float,
    rng: np.random.Generator,
) -> Count:
    """The intercept makes the mean over these rows `mean_count`."""
    offset = rng.normal(0, exposure_sd, len(X)) if exposure_sd else 0.0
    mean = mean_count * len(X) * special.softmax(X @ beta + offset)
    return Count(_draw(mean, dispersion, rng), offset)


def poisson(
    X: Array, beta: Array, mean_count: float, exposure_sd: float, rng: np.random.Generator
) -> Count:
    return negative_binomial(X, beta, mean_count, 0.0, exposure_sd, rng)
