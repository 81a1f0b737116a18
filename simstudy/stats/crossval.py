"""Choosing the Lasso's penalty by cross-validation, corrected for measurement error or not."""

from dataclasses import dataclass

import numpy as np

from simstudy.arrays import Array
from simstudy.stats import lasso
from simstudy.stats.projection import nearest_psd
from simstudy.stats.sample import Sample

# The search ends once the loss has not improved over a 2.4-fold fall in the penalty.
PATIENCE = 10
FOLD_GAP = 0.25


@dataclass(frozen=True)
class TunedLasso:
    coef: Array
    penalty: float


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
    return TunedLasso(fits[best], float(penalties[best]))


class _Fold:
    def __init__(self, sample: Sample, rows: Array, gap: float) -> None:
        n, held = sample.n, len(rows)
        columns, y, kept = sample.columns[:, rows], sample.y[rows], n - held
        # Both parts are centred on the training rows, whose mean would give away the others'.
        means, y_mean = -columns.sum(axis=1) / kept, -y.sum() / kept
        self.columns, self.y = columns - means[:, None], y - y_mean
        removed = np.column_stack([columns, np.sqrt(kept) * means])
        self.train_gram = sample.observed_gram * (n / kept)
        self.train_gram -= removed @ removed.T / kept
        self.train_rho = (n * sample.rho - columns @ y) / kept - means * y_mean
        self.train_variance = float(n - y @ y) / kept - y_mean**2
        self.test_gram = None
        if sample.error.any():
            error = sample.error.matrix * n / (n - 1)
            self.train_gram = nearest_psd(self.train_gram - error * (1 - 1 / kept), gap).matrix
            observed = self.columns @ self.columns.T / held
            self.test_gram = nearest_psd(observed - error * (1 + 1 / kept), gap).matrix

    def loss(self, coef: Array) -> float:
        support = np.flatnonzero(coef)
        active = coef[support]
        fitted = active @ self.columns[support]
        if self.test_gram is None:
            quadratic = fitted @ fitted / len(self.y)
        else:
            quadratic = active @ self.test_gram[np.ix_(support, support)] @ active
        return float(quadratic - 2 * fitted @ self.y / len(self.y))
