"""Rows that are not a simple random sample: clusters, and a survey's unequal chances."""

import numpy as np
from scipy import special

from simstudy.arrays import Array
from simstudy.scenarios.designs import Design

POPULATION = 4  # times the rows that a survey takes from it


def cluster_labels(n: int, clusters: int, rng: np.random.Generator) -> Array:
    """Their sizes differ, with a coefficient of variation of about a half."""
    rest = rng.choice(clusters, n - clusters, p=rng.dirichlet(np.full(clusters, 4.0)))
    return np.sort(np.append(np.arange(clusters), rest))


def clustered(
    X: Array, labels: Array, share: float, design: Design, rng: np.random.Generator
) -> Array:
    """With that share of each column's variance common to a cluster."""
    common = design.sample(labels[-1] + 1, rng)[labels]
    return np.asarray(np.sqrt(1 - share) * X + np.sqrt(share) * common)


def cluster_effects(
    X: Array, labels: Array, sd: float, slope_sd: float, rng: np.random.Generator
) -> Array:
    """On each row's index: its cluster's own intercept, and own slope on the last column."""
    intercepts, slopes = rng.standard_normal((2, labels[-1] + 1))[:, labels]
    return np.asarray(sd * intercepts + slope_sd * slopes * X[:, -1])


def surveyed(
    y: Array, column: Array, oversampling: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """One row in POPULATION, by systematic sampling, and their weights.

    Those in which y and the `column` are both high or both low are the likelier, so without the
    weights it seems to have an effect.
    """
    scores = [np.sign(values - values.mean()) for values in (y, column)]
    chances = special.softmax(oversampling * scores[0] * scores[1] / 2)
    count = len(y) // POPULATION
    rows = np.searchsorted(chances.cumsum(), (np.arange(count) + rng.random()) / count)
    return rows, 1 / chances[rows]
