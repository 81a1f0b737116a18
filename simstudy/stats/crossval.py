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
# A rougher training matrix lies nearer to S in most entries, and so favours a smaller penalty.
TRAINING_GAP = 0.05
FOLD_TOLERANCE = 1e-4  # a fold's fits only score the penalties


@dataclass(frozen=True)
class TunedLasso:
    coef: Array
    penalty: float


def cross_validate(
    sample: Sample, gram: Array, rng: np.random.Generator, folds: int = 5, gap: float = FOLD_GAP
) -> TunedLasso:
    """Datta and Zou's corrected cross-validation; the ordinary kind if `sample` has no error.

    Each fold is projected to within `gap`, and for training to within `TRAINING_GAP` too. A fit b
    scores b'G_test·b − 2ρ_test'b. The final fit uses `gram`.
    """
    penalties = lasso.penalty_grid(sample.rho)
    parts = np.array_split(rng.permutation(sample.n), min(folds, sample.n))
    tests = [_Fold(sample, rows, penalties, gap) for rows in parts]
    losses, wanted = np.empty(0), min(PATIENCE + 1, len(penalties))
    while len(losses) < wanted:
        paths = [test.path.fits(wanted) for test in tests]
        reached = min(map(len, paths))  # a penalty counts only if every fold has a fit there
        new = (t.losses(fits[len(losses) : reached]) for t, fits in zip(tests, paths, strict=True))
        losses = np.append(losses, sum(new))
        if reached < wanted:
            break
        wanted = min(_best(losses) + PATIENCE + 1, len(penalties))

    fits = lasso.Path(gram, sample.rho, penalties).fits(_best(losses) + 1)
    best = _best(losses[: len(fits)])
    return TunedLasso(fits[best], float(penalties[best]))


def _best(losses: Array) -> int:
    return int(np.argmin(losses)) if len(losses) else 0


class _Fold:
    def __init__(self, sample: Sample, rows: Array, penalties: Array, gap: float) -> None:
        n, held = sample.n, len(rows)
        columns, y, kept = sample.columns[:, rows], sample.y[rows], n - held
        # Both parts are centred on the training rows, whose mean would give away the others'.
        means, y_mean = -columns.sum(axis=1) / kept, -y.sum() / kept
        self.columns, self.y = columns - means[:, None], y - y_mean
        removed = np.column_stack([columns / np.sqrt(kept), means])
        gram = sample.observed_gram * (n / kept)
        gram -= removed @ removed.T
        self.test_gram = None
        if sample.error.any():
            error = sample.error.matrix * n / (n - 1)
            gram = nearest_psd(gram - error * (1 - 1 / kept), min(gap, TRAINING_GAP)).matrix
            observed = self.columns @ self.columns.T / held
            self.test_gram = nearest_psd(observed - error * (1 + 1 / kept), gap).matrix
        rho = (n * sample.rho - columns @ y) / kept - means * y_mean
        variance = float(n - y @ y) / kept - y_mean**2
        self.path = lasso.Path(gram, rho, penalties, variance, FOLD_TOLERANCE)

    def losses(self, coefs: Array) -> Array:
        """Of each row of `coefs`."""
        fitted = coefs @ self.columns
        if self.test_gram is None:
            return np.asarray(np.vecdot(fitted, fitted - 2 * self.y) / len(self.y))
        quadratic = np.vecdot(coefs @ self.test_gram, coefs)
        return np.asarray(quadratic - 2 * fitted @ self.y / len(self.y))
