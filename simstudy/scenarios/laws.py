"""Distributions of the errors and the noise. A part returns draws with mean 0 and variance 1."""

from collections.abc import Callable

import numpy as np

from simstudy.arrays import Array

CHECKED_VALUES = 400_000
ALLOWED_ERRORS = 6  # standard errors, so that a right law is all but never refused
SLACK = 0.02  # for constants that were rounded


def gaussian(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    return rng.standard_normal(shape)


def t(shape: tuple[int, ...], rng: np.random.Generator, df: float) -> Array:
    return np.asarray(rng.standard_t(df, shape) * np.sqrt(1 - 2 / df))


def laplace(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    return rng.laplace(0, np.sqrt(0.5), shape)


def exponential(shape: tuple[int, ...], rng: np.random.Generator, nonzero_share: float) -> Array:
    """Skewed. Before it is standardised, it is 0 in all but `nonzero_share` of draws."""
    draws = rng.exponential(size=shape) * (rng.random(shape) < nonzero_share)
    return np.asarray((draws - nonzero_share) / np.sqrt(nonzero_share * (2 - nonzero_share)))


def check_standardised(slot: str, draw: Callable[[], Array]) -> None:
    """Refuse a law whose mean or variance is plainly not 0 or 1.

    Entries of one draw may be correlated, so the standard errors come from separate draws.
    """
    draws = int(np.clip(CHECKED_VALUES / draw().size, 20, 2000))
    moments = np.array([(x.mean(), np.square(x).mean()) for x in (draw() for _ in range(draws))])
    mean, square = moments.mean(axis=0)
    allowed = ALLOWED_ERRORS * moments.std(axis=0, ddof=1) / np.sqrt(draws) + SLACK
    if square < 1:  # a heavy tail's sample variance is usually too small, and so is its error
        allowed[1] *= 3
    if (np.abs([mean, square - 1]) > allowed).any():
        raise ValueError(
            f"the {slot} part must have mean 0 and variance 1, and its draws have mean "
            f"{mean:.2f} and variance {square - mean**2:.2f}; centre and scale it"
        )
