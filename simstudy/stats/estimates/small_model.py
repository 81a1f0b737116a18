"""The corrected equations of the covariates and a few columns: Σ Z·a + Σ_wβ·b = 0 over the rows."""

import numpy as np
from scipy import linalg

from simstudy.arrays import Array
from simstudy.model.outcomes import LONGEST_STEP, Outcome
from simstudy.stats.sample import Sample

NUDGE = 1e-6  # of a coefficient, for a derivative
RIDGE = 1e-4  # for a term with no information, such as a covariate's level with no events
MOST_STEPS = 30  # of Newton's method
LEAST_STRIDE = 0.02  # of Σ_w, from one root to the next


class Terms:
    """Some exact terms, then some of a sample's columns. A row of coefficients combines them."""

    def __init__(self, sample: Sample, exact: Array, columns: Array, share: float) -> None:
        """`share` is how much of the sample's error they are taken to have."""
        self.values = np.vstack([exact, sample.columns[columns]])
        self.error = sample.error.among(columns).after_exact(len(exact)) * share
        self._spread = None
        if sample.error_spread is not None:
            self._spread = np.vstack([0 * exact, share * sample.error_spread[columns]])

    def covariances(self, left: Array, right: Array) -> Array:
        """Between the errors of two combinations: one for all the data's rows, or one for each."""
        mean = np.vecdot(left @ self.error, right)[..., None]
        return np.asarray(mean if self._spread is None else mean + (left * right) @ self._spread)

    def sums(self, coefs: Array, a: Array, b: Array) -> Array:
        """A row for each term's equation, and a column for each row of `coefs`, `a` and `b`."""
        sums = self.values @ a.T + (self.error @ coefs.T) * b.sum(axis=1)
        return np.asarray(sums if self._spread is None else sums + coefs.T * (self._spread @ b.T))


class SmallModel:
    """Its terms are `exact`, for the intercept and covariates, and then the `support`.

    share      Of Σ_w, that the equations use: by Fuller's correction, what the fit does not absorb.
    reached    The share at which `coef` is a root. It falls short where there is none beyond, or
               where the data cannot tell the corrected information from singular.
    slopes     Minus the Jacobian there.
    error_dfs  Of each column's error variance, if it is an estimate from repeats.
    is_sound   Whether the columns of the support can be estimated.
    basis      n × k, orthonormal: the terms, each row times the root of its curvature.
    """

    def __init__(
        self,
        sample: Sample,
        outcome: Outcome,
        support: Array,
        error_dfs: Array | None = None,
        firth: bool = True,
    ) -> None:
        self.sample, self.support, n = sample, support, sample.n
        self.error_dfs = np.full(sample.p, np.inf) if error_dfs is None else error_dfs
        exact = sample.nuisance.T * np.sqrt(n)
        start = outcome.adjusted(np.zeros(n), exact.T)
        # A term that changes nothing, as a constant in Cox's model, is left out.
        self.exact = exact[np.vecdot(outcome.information(start)(exact), exact) > 1e-8]
        values = self.terms(support, 0.0).values
        self.outcome = outcome.fitted_to(plain := outcome.adjusted(start, values.T))
        curvature = self.curvature(plain)
        self.has_split_rows = bool(self.outcome.derivatives(plain)[1].min() < 0)  # by their weights
        self.basis = np.linalg.qr((values * np.sqrt(curvature)).T)[0]
        # One step of Firth's correction. The bias that it removes would grow with the error's.
        growth = np.log(self.curvature(plain + NUDGE) / curvature) / NUDGE
        self._lean = np.square(self.basis).sum(axis=1) * growth / 2 if firth else 0.0
        self.share = 1 - len(support) / sample.effective_n
        self._solve(np.append(self.exact @ start / n, np.zeros(len(support))))
        # Where classes all but separate, fewer rows are in doubt than there are terms.
        is_rooted = self.reached == self.share and curvature.sum() > len(values)
        self.is_sound = outcome.is_linear or is_rooted

    def curvature(self, index: Array) -> Array:
        """Its size, since a row may have a negative weight."""
        return np.asarray(np.abs(self.outcome.derivatives(index)[1]) + 1e-12)

    def terms(self, columns: Array, share: float) -> Terms:
        return Terms(self.sample, self.exact, columns, share)

    def parts(self, index: Array, variance: Array) -> tuple[Array, Array]:
        """The outcome's a and b."""
        a, b = self.outcome.corrected(index, variance)
        return a + self._lean, b

    def equations(self, terms: Terms, coef: Array) -> tuple[Array, Array]:
        """Those of `terms`, which begin with the model's; and how they fall with each `coef`."""
        size = len(coef)
        coefs = np.pad(
            coef + NUDGE * np.eye(size + 1, size), [(0, 0), (0, len(terms.values) - size)]
        )
        index = coefs[:, :size] @ terms.values[:size]
        sums = terms.sums(coefs, *self.parts(index, terms.covariances(coefs, coefs)))
        return sums[:, -1], (sums[:, -1:] - sums[:, :-1]) / NUDGE

    def _solve(self, start: Array) -> None:
        """From the uncorrected fit, through ever more of Σ_w, since there are other roots."""
        self.reached, stride, plain = 0.0, self.share / 2, self._root(0.0, start)
        self.coef, self.slopes = plain or (start, np.full((len(start), len(start)), np.nan))
        # A linear model has a root however near to singular it is, so it needs a margin.
        floor = self.slopes / np.sqrt(self.sample.n) if self.outcome.is_linear else 0.0
        while plain and self.reached < self.share and stride > LEAST_STRIDE:
            share = min(self.reached + stride, self.share)
            if (found := self._root(share, self.coef)) and _is_definite(found[1] - floor):
                self.reached, (self.coef, self.slopes) = share, found
            else:
                stride /= 2

    def _root(self, share: float, coef: Array) -> tuple[Array, Array] | None:
        terms = self.terms(self.support, share)
        for _ in range(MOST_STEPS):
            sums, slopes = self.equations(terms, coef)
            if not np.isfinite(slopes := slopes + 1e-10 * np.eye(len(coef))).all():
                break
            step = np.linalg.solve(slopes, sums)
            if self.outcome.is_linear or abs(step @ sums) < 1e-6:
                return coef + step, slopes
            coef = coef + step / max(np.abs(step @ terms.values).max() / LONGEST_STEP, 1)
        return None


def _is_definite(matrix: Array) -> bool:
    return not linalg.lapack.dpotrf((matrix + matrix.T) / 2 + RIDGE * np.eye(len(matrix)))[1]
