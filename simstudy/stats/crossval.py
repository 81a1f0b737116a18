"""Choosing the Lasso's penalty by cross-validation, corrected for measurement error or not."""

from dataclasses import dataclass

import numpy as np

from simstudy.stats import lasso
from simstudy.stats.projection import nearest_psd
from simstudy.stats.sample import Array, Sample, as_matrix

# The search ends once the loss has not improved over a 2.4-fold fall in the penalty.
PATIENCE = 10
FOLD_GAP = 0.25


@dataclass(frozen=True)
class TunedLasso:
    coef: Array
    penalty: float
    entry: Array  # the penalty at which each variable joins the path; 0 if it never does


def cross_validate(
    sample: Sample, gram: Array, rng: np.random.Generator, folds: int = 5, gap: float = FOLD_GAP
) -> TunedLasso:
    """Datta and Zou's corrected cross-validation; the ordinary kind if `sample` has no error.

    Each training and test fold is projected to within `gap`, and a fit b scores
    b'G_test·b − 2ρ_test'b. The final fit uses `gram`.
    """
    penalties = lasso.penalty_grid(sample.rho)
    parts = np.array_split(rng.permutation(sample.n), min(folds, sample.n))
    tests = [_Fold(sample, rows, gap) for rows in parts]
    paths = [lasso.path(t.train_gram, t.train_rho, penalties, t.train_variance) for t in tests]
    losses: list[float] = []
    # Not strict: a penalty counts only if every fold has a fit there.
    for coefs in zip(*paths, strict=False):
        losses.append(sum(test.loss(coef) for test, coef in zip(tests, coefs, strict=True)))
        if len(losses) - np.argmin(losses) > PATIENCE:
            break

    fits = np.array(list(lasso.path(gram, sample.rho, penalties[: max(len(losses), 1)])))
    best = int(np.argmin(losses[: len(fits)])) if losses else 0
    entry = entry_penalties(fits, sample.rho - fits @ gram, penalties)
    return TunedLasso(fits[best], float(penalties[best]), entry)


class _Fold:
    def __init__(self, sample: Sample, rows: Array, gap: float) -> None:
        self.columns, self.y = sample.columns[:, rows], sample.y[rows]
        n, held = sample.n, len(rows)
        test_sum = self.columns @ self.columns.T
        self.train_gram = sample.observed_gram * (n / (n - held))
        self.train_gram -= test_sum / (n - held)
        self.train_rho = (n * sample.rho - self.columns @ self.y) / (n - held)
        self.train_variance = float(n - self.y @ self.y) / (n - held)
        self.test_gram = None
        if sample.error.any():
            error = as_matrix(sample.error)
            self.train_gram = nearest_psd(self.train_gram - error, gap).matrix
            self.test_gram = nearest_psd(test_sum / held - error, gap).matrix

    def loss(self, coef: Array) -> float:
        support = np.flatnonzero(coef)
        active = coef[support]
        fitted = active @ self.columns[support]
        if self.test_gram is None:
            quadratic = fitted @ fitted / len(self.y)
        else:
            quadratic = active @ self.test_gram[np.ix_(support, support)] @ active
        return float(quadratic - 2 * fitted @ self.y / len(self.y))


def entry_penalties(fits: Array, slopes: Array, penalties: Array) -> Array:
    """Entry penalties, placed within a grid step by how hard the variable pulled just before."""
    first = (fits != 0).argmax(axis=0)
    before = np.maximum(first - 1, 0)
    pull = np.abs(slopes)[before, np.arange(fits.shape[1])]
    within = (penalties[before] - penalties[first]) * pull / penalties[before]
    return np.where(fits.any(axis=0), penalties[first] + within, 0.0)
