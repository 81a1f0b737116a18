"""Rows that are evidently repeats of one subject, though nobody said so.

Counted as independent, they make almost any response select something.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from simstudy.analysis.checks.clusters import finest_first, others_too
from simstudy.arrays import Array
from simstudy.model.observations import Observations

PROBED_COLUMNS, PROBED_ROWS = 300, 1000
MOST_REPEATS = 12  # rows of one subject; larger groups are batches or classes
FEWEST_PAIRS, FEWEST_OTHER_PAIRS = 3, 10
# By how many standard errors, and by what correlation, repeats must be more alike than other
# rows. Less will do where a column of ids points to them.
PLAIN_EVIDENCE, LEAST_LIKENESS = 6.0, 0.15
WITH_IDS = 4.0, 0.05
RUNS_EVIDENCE = 3.0
SUBJECT_LIKENESS = 0.3  # so alike that even a response that seems not to be shared is at risk
SHARPNESS = 5  # no smooth signal makes the nearest row agree, or differ, so much more often
FEWEST_COLUMNS = 5  # with fewer, a strong signal alone gives near rows the same response
REMEDY = (
    "counted as independent, they give false discoveries. Name each row's subject with `subject`, "
    "and their rows are averaged"
)


def check_rows_are_independent(observed: Observations, labels: pd.Index, ids: pd.DataFrame) -> None:
    """`ids` has columns that were not analysed, any of which may name the subjects."""
    step = -(-observed.Z.shape[1] // PROBED_COLUMNS)
    ranks = pd.DataFrame(observed.filled[:, ::step]).rank().to_numpy()
    y, ones = observed.outcome.y, np.ones((len(ranks), 1))
    given = ones if observed.covariates is None else np.hstack([ones, observed.covariates])
    terms = np.column_stack([given, pd.Series(y).rank(), *observed.outcome.beside_y.values()])
    profiles = _residuals(ranks, terms)
    profiles /= np.maximum(np.linalg.norm(profiles, axis=1, keepdims=True), 1e-300)
    # With few columns, and skewed ones, that scaling brings back what the terms explain.
    profiles -= terms @ (np.linalg.pinv(terms) @ profiles)

    alike = []
    for name in finest_first(ids):
        groups = pd.factorize(ids[name])[0]
        pairs = _pairs(np.where(groups < 0, -1 - np.arange(len(y)), groups))
        if _are_alike(profiles, *pairs, WITH_IDS) and (
            _likeness(profiles, pairs[0]).mean() > SUBJECT_LIKENESS
            or _share_response(_residuals(y, given), pairs[0])
        ):
            alike.append(name)
    if alike:
        raise ValueError(
            f"rows with the same {alike[0]!r} are alike, as repeats of one subject are; counted as "
            f"independent, they give false discoveries. Give {alike[0]!r} as `subject` to average "
            "them, as `cluster` if each has its own outcome, or `adjust` for it if it is a "
            f"batch{others_too(alike)}"
        )
    # One column's profile is only a sign, which equal covariates may well decide.
    for repeats, others in _pairs_of_equal_response(y, given if ranks.shape[1] > 1 else ones):
        if _are_alike(profiles, repeats, others, (PLAIN_EVIDENCE, LEAST_LIKENESS)):
            raise _refusal(labels, repeats[:, _likeness(profiles, repeats).argmax()])
    if (pair := _twins(_residuals(ranks, given), y)) is not None:
        raise _refusal(labels, pair)


def _refusal(labels: pd.Index, pair: Array) -> ValueError:
    first, second = labels[np.sort(pair)].tolist()
    return ValueError(
        f"rows such as {first!r} and {second!r} have the same response and much the same data, as "
        f"repeats of one subject do; {REMEDY}"
    )


def _residuals(values: Array, terms: Array) -> Array:
    rest = values - terms @ (np.linalg.pinv(terms) @ values)
    return np.asarray(rest / np.maximum(rest.std(axis=0), 1e-9))


def _pairs_of_equal_response(y: Array, given: Array) -> Iterator[tuple[Array, Array]]:
    """In runs of adjacent rows; in ties anywhere; and in ties of the covariates too."""
    if _has_runs(y):
        yield _pairs(np.cumsum(np.diff(y, prepend=y[0]) != 0))
    # In the file's order, tied rows would be nearer in time than the others.
    shuffled = np.random.default_rng(0).permutation(len(y))
    for key in (y[:, None], np.column_stack([y, given])):
        repeats, others = _pairs(np.unique(key[shuffled], axis=0, return_inverse=True)[1].ravel())
        yield shuffled[repeats], shuffled[others]


def _has_runs(y: Array) -> bool:
    """Whether adjacent rows tie more often than in a random order, by Wald and Wolfowitz's test.

    Rows that tie by chance are alike too, as members of one class are, and are no repeats.
    """
    n, counts = len(y), np.unique(y, return_counts=True)[1].astype(float)
    two, three = (
        counts @ (counts - 1) / (n * (n - 1)),
        (counts * (counts - 1)) @ (counts - 2) / (n * (n - 1) * (n - 2)),
    )
    spread = np.sqrt(n * max(two + two**2 - 2 * three, 0))
    return bool((np.diff(y) == 0).sum() > (n - 1) * two + RUNS_EVIDENCE * spread)


def _pairs(groups: Array) -> tuple[Array, Array]:
    """Successive rows within small groups, and across groups. Drift makes both kinds alike."""
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = np.argsort(groups, kind="stable")
    pairs = np.array([order[:-1], order[1:]])
    within = groups[pairs[0]] == groups[pairs[1]]
    return pairs[:, within & (sizes[groups[pairs[0]]] <= MOST_REPEATS)], pairs[:, ~within]


def _likeness(profiles: Array, pairs: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", profiles[pairs[0]], profiles[pairs[1]]))


def _are_alike(profiles: Array, repeats: Array, others: Array, needed: tuple[float, float]) -> bool:
    counts = np.array([repeats.shape[1], others.shape[1]])
    if (counts < [FEWEST_PAIRS, FEWEST_OTHER_PAIRS]).any():
        return False
    usual = _likeness(profiles, others)
    # No rows are less alike by chance than those of independent columns.
    spread = max(usual.std(), profiles.shape[1] ** -0.5) * np.sqrt((1 / counts).sum())
    excess = _likeness(profiles, repeats).mean() - max(usual.mean(), 0)
    return bool(excess > max(needed[0] * spread, needed[1]))


def _share_response(residual: Array, pairs: Array) -> bool:
    """Whether the pairs' responses correlate, by three standard errors."""
    correlation = 1 - np.square(residual[pairs[0]] - residual[pairs[1]]).mean() / 2
    return bool(correlation > 3 / np.sqrt(pairs.shape[1]))


def _twins(points: Array, y: Array) -> Array | None:
    """A close pair, if nearest rows share a response far more often than slightly farther ones."""
    n, p = points.shape
    if p < FEWEST_COLUMNS or n < 3 * MOST_REPEATS:
        return None
    probed = np.arange(0, n, -(-n // PROBED_ROWS))[: 20_000_000 // n + 1]
    distances = np.square(points).sum(axis=1) - 2 * points[probed] @ points.T
    distances[np.arange(len(probed)), probed] = np.inf
    nearest = distances.argmin(axis=1)
    farther = np.argpartition(distances, MOST_REPEATS, axis=1)[:, MOST_REPEATS]
    near, far = (np.mean(y[others] != y[probed]) for others in (nearest, farther))
    chance = np.sqrt((near * (1 - near) + far * (1 - far) + 1 / len(probed)) / len(probed))
    is_sharp = SHARPNESS * near < far or 1 - near > SHARPNESS * (1 - far)
    if not is_sharp or far - near < PLAIN_EVIDENCE * chance:
        return None
    first = np.flatnonzero(y[nearest] == y[probed])[0]
    return np.array([probed[first], nearest[first]])
