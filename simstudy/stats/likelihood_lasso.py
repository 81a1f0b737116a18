"""The cross-validated Lasso of a curved outcome. A Newton step is a Lasso on a working set."""

from collections.abc import Iterator

import numpy as np

from simstudy.arrays import Array
from simstudy.model.outcomes import LONGEST_STEP, Outcome
from simstudy.stats import lasso
from simstudy.stats.crossval import PATIENCE, TunedLasso
from simstudy.stats.sample import Sample

MOST_STEPS = 30
TOLERANCE = 1e-3  # on a step of the index, weighted by its information
SATURATED = 0.01  # the share of the deviance that is left where the fit is all but exact


def likelihood_path(
    columns: Array, outcome: Outcome, nuisance: Array, penalties: Array
) -> Iterator[tuple[Array, Array]]:
    """The coefficients of the unpenalised `nuisance`, and those of `columns`, that minimise
    deviance/2n + penalty·‖b‖₁.
    """
    from simstudy.stats.kernels import descent

    n, count = nuisance.shape
    coef, index = np.zeros(len(columns)), outcome.adjusted(np.zeros(n), nuisance)
    free, least = np.linalg.lstsq(nuisance, index)[0], SATURATED * outcome.deviance(index)
    for penalty in penalties:
        for _ in range(MOST_STEPS):
            score = outcome.derivatives(index)[0]
            work = np.flatnonzero((coef != 0) | (np.abs(columns @ score) > 0.8 * n * penalty))
            terms, part = np.vstack([nuisance.T, columns[work]]), coef[work]
            information = outcome.information(index)(terms) @ terms.T / n
            slopes, inverse = (
                terms @ score / n,
                np.linalg.inv(information[:count, :count] + 1e-8 / n * np.eye(count)),
            )
            absorbed = information[count:, :count] @ inverse
            gram = information[count:, count:] - absorbed @ information[:count, count:]
            target = gram @ part + slopes[count:] - absorbed @ slopes[:count]
            if work.size and not descent.descend(gram, target, penalty, part, -1, -np.inf, 1e-6):
                return
            step = part - coef[work]
            step = np.append(inverse @ slopes[:count] - step @ absorbed, step)
            size = step @ information @ step
            step /= max(np.abs(step @ terms).max() / LONGEST_STEP, 1)
            free, coef[work], index = (
                free + step[:count],
                coef[work] + step[count:],
                index + step @ terms,
            )
            if size < TOLERANCE**2:
                break
        yield free, coef.copy()
        if outcome.deviance(index) < least:
            return


def cross_validate_likelihood(
    sample: Sample, outcome: Outcome, rng: np.random.Generator, folds: int = 5
) -> TunedLasso:
    """By what held-out rows add to the deviance, which suits a partial likelihood too."""
    columns, nuisance, n = sample.columns, sample.nuisance, sample.n
    score = outcome.derivatives(outcome.adjusted(np.zeros(n), nuisance))[0]
    penalties = lasso.penalty_grid(columns @ score / n)
    order, fold = rng.permutation(n), np.empty(n, int)
    fold[order[np.argsort(score[order] > 0, kind="stable")]] = (
        np.arange(n) % folds
    )  # shares the cases
    parts = [(fold != k, outcome.rows(fold != k)) for k in range(folds)]
    paths = [
        likelihood_path(columns[:, rows], own, nuisance[rows], penalties) for rows, own in parts
    ]
    losses: list[float] = []
    for fits in zip(*paths, strict=False):
        indices = (nuisance @ free + coef @ columns for free, coef in fits)
        pairs = zip(indices, parts, strict=True)
        losses.append(
            sum(outcome.deviance(at) - own.deviance(at[rows]) for at, (rows, own) in pairs)
        )
        if len(losses) - np.argmin(losses) > PATIENCE:
            break

    coefs = [
        coef for _, coef in likelihood_path(columns, outcome, nuisance, penalties[: len(losses)])
    ]
    best = int(np.argmin(losses[: len(coefs)]))
    return TunedLasso(coefs[best], float(penalties[best]))
