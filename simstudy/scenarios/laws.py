"""Distributions of the errors and the noise. A part returns draws with mean 0 and variance 1."""

import numpy as np

from simstudy.scenarios import Array


def gaussian(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    return rng.standard_normal(shape)


def t(shape: tuple[int, ...], rng: np.random.Generator, df: float) -> Array:
    return np.asarray(rng.standard_t(df, shape) * np.sqrt(1 - 2 / df))


def laplace(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    return rng.laplace(0, np.sqrt(0.5), shape)
