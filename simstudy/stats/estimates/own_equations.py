"""For each column, one equation beside the small model's, and the sandwich variance of its root."""

import numpy as np
from scipy import sparse, special

from simstudy.arrays import Array
from simstudy.model.outcomes import LONGEST_STEP
from simstudy.stats.clusters import sandwich
from simstudy.stats.estimates.small_model import NUDGE, RIDGE, SmallModel
from simstudy.stats.tuning import TUNING

MOST_STEPS = 8  # of Newton's method
SETTLED = 0.1  # a step that moves no row's index by more leaves an error far below a standard one
# Student's 97.5% point over the normal's, by 1/df.
INVERSE_DFS = np.linspace(1e-9, 1, 500)
WIDENINGS = special.stdtrit(1 / INVERSE_DFS, 0.975) / special.ndtri(0.975)


class OwnEquations:
    """Those of the columns in `index`, a row each."""

    def __init__(self, model: SmallModel, index: Array, instruments: sparse.csr_array) -> None:
        self._model, first, size = model, len(model.exact), len(model.coef)
        columns = np.append(model.support, np.setdiff1d(instruments.indices, model.support))
        self._terms, order = model.terms(columns, model.share), np.argsort(columns)
        self._places = first + order[np.searchsorted(columns, index, sorter=order)]
        self._error_dfs = np.append(np.full(first, np.inf), model.error_dfs[columns])
        self._coef = np.pad(model.coef, (0, first + len(columns) - size))

        reached = (
            self._terms if model.reached == model.share else model.terms(columns, model.reached)
        )
        self._slopes = model.equations(reached, model.coef)[1]
        # The small model's other terms follow a change in the column, and its instrument is made
        # blind to them.
        self._changes = self._apart(1.0 * (self._places[:, None] == np.arange(len(self._coef))))
        self._instruments = self._apart(
            np.pad(instruments[:, columns].toarray(), [(0, 0), (first, 0)])
        )
        self._u, self._x = (
            self._instruments @ self._terms.values,
            self._changes @ self._terms.values,
        )
        self._index = self._coef @ self._terms.values

    def _apart(self, rows: Array) -> Array:
        """Each combination, less its corrected regression on the small model's other terms."""
        ridge = RIDGE * (np.arange(len(self._model.coef)) < len(self._model.exact))
        inverse = np.linalg.inv(self._model.slopes + np.diag(ridge))
        absorbed, (inside,) = rows @ self._slopes @ inverse, np.nonzero(self._places < len(inverse))
        own = self._places[inside]
        absorbed[inside] -= (absorbed[inside, own] / inverse[own, own])[:, None] * inverse[own]
        rows[:, : len(inverse)] -= absorbed
        return rows

    def solve(self, with_errors: bool) -> Array:
        """The estimates and their standard errors, in two rows."""
        model, count = self._model, len(self._places)
        shifts, found = np.zeros(count), np.full((2, count), np.nan)
        pending = np.flatnonzero(model.is_sound | (self._places >= len(model.coef)))
        for _ in range(MOST_STEPS):
            if not pending.size:
                break
            scores = self._scores(pending, shifts[pending])
            falls = (scores - self._scores(pending, shifts[pending] + NUDGE)) / NUDGE
            slopes = falls.sum(axis=1)
            steps = np.divide(scores.sum(axis=1), slopes, out=0 * slopes, where=slopes > 0)
            reaches = np.abs(steps) * np.abs(self._x[pending]).max(axis=1)
            reaches *= not model.outcome.is_linear
            shifts[pending] += steps / np.maximum(reaches / LONGEST_STEP, 1)
            is_clear = slopes > TUNING.clear_slope * np.sqrt(model.sample.n) * falls.std(axis=1)
            if (done := is_clear & (reaches < SETTLED)).any():
                which, at_root = pending[done], (scores - steps[:, None] * falls)[done]
                found[0, which] = self._coef[self._places[which]] + shifts[which]
                if with_errors:
                    found[1, which] = self._spread(which, shifts[which], at_root) / slopes[done]
            pending = pending[reaches >= SETTLED]
        return found

    def _at(self, which: Array, shifts: Array) -> tuple[Array, Array, Array]:
        """Once those columns have shifted: all the coefficients, the index and its variance."""
        if not shifts.any():  # which they then all share
            coefs = self._coef[None]
            return coefs, self._index[None], self._terms.covariances(coefs, coefs)
        coefs = self._coef + shifts[:, None] * self._changes[which]
        index = self._index + shifts[:, None] * self._x[which]
        return coefs, index, self._terms.covariances(coefs, coefs)

    def _scores(self, which: Array, shifts: Array, further_variance: float = 0.0) -> Array:
        """Each row's term of those equations."""
        coefs, index, variance = self._at(which, shifts)
        a, b = self._model.parts(index, variance + further_variance)
        shared = self._terms.covariances(self._instruments[which], coefs)
        return np.asarray(self._u[which] * a + shared * b)

    def _spread(self, which: Array, shifts: Array, scores: Array) -> Array:
        """The SD of each sum of `scores`, widened so that normal limits are Student's.

        An instrument may lie in a few rows that show no noise by luck, so the sandwich is taken to
        be no less than all the rows' noise would give.
        """
        model, u, (coefs, index, variance) = self._model, self._u[which], self._at(which, shifts)
        (a, b), curvature = model.parts(index, variance), model.curvature(index)
        scores = scores + model.outcome.shared_terms(u, index, variance)
        rooted = u * np.sqrt(curvature)
        total, inverse_df = sandwich(scores, rooted, model.basis, model.sample.clusters)
        if not model.has_split_rows:
            noise = np.vecdot(a, a) / curvature.sum(axis=1)
            total = np.maximum(total, np.vecdot(rooted, rooted) * noise)

        if inverse_error_df := 1 / self._error_dfs.min():
            # An error Δ in Σ_w moves the sum by left'Δβ: directly, and through β'Σ_wβ.
            through = self._scores(which, shifts, NUDGE) - self._scores(which, shifts)
            left = b.sum(axis=1)[:, None] * self._instruments[which]
            left += through.sum(axis=1)[:, None] / NUDGE * coefs
            estimated = self._terms.error.rescaled(1.0 * np.isfinite(self._error_dfs))
            added = estimated.sampling_variance(left, coefs) * inverse_error_df
            inverse_df = (total**2 * inverse_df + added**2 * inverse_error_df) / (
                total + added
            ) ** 2
            total += added
        return np.asarray(np.sqrt(total) * np.interp(inverse_df, INVERSE_DFS, WIDENINGS))
