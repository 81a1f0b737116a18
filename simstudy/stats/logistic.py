"""The logistic Lasso, cross-validated: each Newton step is a weighted Lasso on a working set."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from simstudy.stats import lasso
from simstudy.stats.crossval import PATIENCE, TunedLasso
from simstudy.stats.sample import Array

MOST_STEPS = 30
TOLERANCE = 1e-3  # on a step of the linear predictor, weighted by its information
LEAST_WEIGHT = 1e-4
SATURATED = 0.01  # the share of the deviance that is left where the classes are all but separated


def logistic_path(columns: Array, cases: Array, penalties: Array) -> Iterator[tuple[float, Array]]:
    """Intercepts and coefficients that minimise the mean of −log likelihood + penalty·‖b‖₁."""
    from simstudy.stats.kernels import descent

    n, coef = len(cases), np.zeros(len(columns))
    intercept = float(special.logit(np.clip(cases.mean(), 0.5 / n, 1 - 0.5 / n)))
    index = np.full(n, intercept)
    least = SATURATED * deviance(index, cases)
    for penalty in penalties:
        for _ in range(MOST_STEPS):
            chances = special.expit(index)
            weights = np.maximum(chances * (1 - chances), LEAST_WEIGHT) / n
            slopes = columns @ (cases - chances) / n
            work = np.flatnonzero((coef != 0) | (np.abs(slopes) > 0.8 * penalty))
            centres = columns[work] @ weights / weights.sum()
            centred, shift = columns[work] - centres[:, None], (cases - chances).mean()
            gram, part = (centred * weights) @ centred.T, coef[work]
            target = gram @ part + slopes[work] - centres * shift
            if work.size and not descent.descend(gram, target, penalty, part, -1, -np.inf, 1e-6):
                return
            intercept += shift / weights.sum() - centres @ (part - coef[work])
            coef[work], last, index = part, index, intercept + part @ columns[work]
            if weights @ (index - last) ** 2 < TOLERANCE**2:
                break
        yield intercept, coef.copy()
        if deviance(index, cases) < least:
            return


def deviance(index: Array, cases: Array) -> float:
    return float(2 * (np.logaddexp(0, index) - cases * index).sum())


def cross_validate_logistic(
    columns: Array, cases: Array, rng: np.random.Generator, folds: int = 5
) -> TunedLasso:
    """By the deviance of held-out rows. `columns` is p × n and standardised; `cases` is 0 or 1."""
    n = len(cases)
    penalties = lasso.penalty_grid(columns @ (cases - cases.mean()) / n)
    order = rng.permutation(n)
    fold = np.empty(n, int)
    fold[order[np.argsort(cases[order], kind="stable")]] = np.arange(n) % folds  # shares the cases
    paths = [
        logistic_path(columns[:, fold != k], cases[fold != k], penalties) for k in range(folds)
    ]
    tests = [(columns[:, fold == k], cases[fold == k]) for k in range(folds)]
    losses: list[float] = []
    for fits in zip(*paths, strict=False):
        pairs = zip(fits, tests, strict=True)
        losses.append(sum(deviance(a + b @ held, truth) for (a, b), (held, truth) in pairs))
        if len(losses) - np.argmin(losses) > PATIENCE:
            break

    coefs = [coef for _, coef in logistic_path(columns, cases, penalties[: len(losses)])]
    best = int(np.argmin(losses[: len(coefs)]))
    return TunedLasso(coefs[best], float(penalties[best]))
