"""Data sets like the user's own, whose signals are known."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, optimize, special

from simstudy.analysis.problem import Problem
from simstudy.methods.protocol import Replicate
from simstudy.stats.bayes.nodes import Nodes
from simstudy.stats.repeats import estimate_error_cov
from simstudy.stats.sample import MIN_RELIABILITY, Array, as_variances, rescale

# Effects, in standard errors of a lone variable: from faint to unmissable. Odds ratios stop
# short of those that would separate the classes.
STRENGTHS, BINARY_STRENGTHS = np.array([[2.0, 4.0, 8.0, 16.0], [2.0, 3.5, 6.0, 10.0]])
MOST_SIGNALS = 12
MOST_FREEDOM = 1000  # beyond this Σ_w is as good as known, and is not estimated afresh
TINY = 1e-6  # an error variance that stands in for none


@dataclass(frozen=True)
class Variation:
    """A study: the user's own, with more subjects or more measurements of each."""

    name: str
    subjects: int = 1  # as multiples of those in the data
    repeats: int = 1
    has_signals: bool = True


class Rehearsal:
    """The user's rows, shrunk to the covariance S − Σ_w, serve as true values.

    Each data set adds fresh error, the user's holes, and a response with the user's residuals or
    share of cases. None of this uses the method's own model of the design, which would flatter it.

    sizes  The effects, for an SD of a true variable: in the response's units, or as log odds.
    """

    def __init__(self, problem: Problem, selected: Array) -> None:
        """`selected` marks the analysed columns that the real analysis chose."""
        self._real = real = problem.replicate
        sample = real.sample
        reliabilities = np.maximum(problem.reliabilities, MIN_RELIABILITY)
        variances = np.maximum(as_variances(sample.error), 1e-300)
        self._error = rescale(sample.error, np.sqrt((1 - reliabilities) / variances))
        self._root = (
            np.sqrt(self._error + TINY)
            if self._error.ndim == 1
            else linalg.cholesky(self._error + TINY * np.eye(sample.p))
        )
        self._unit = self._denoised(sample.columns.T)
        self._X = self._unit * np.sqrt(reliabilities)
        spread = sample.error_spread
        self._uneven = None if spread is None else (1 + spread.T / variances).clip(0)

        chosen = sample.columns[selected][: sample.effective_n // 2].T
        self._noise = sample.y_scale * (sample.y - chosen @ np.linalg.lstsq(chosen, sample.y)[0])
        sizes = (
            STRENGTHS * self._noise.std()
            if real.cases is None
            else BINARY_STRENGTHS / real.cases.std()
        )
        sizes /= np.sqrt(sample.n * np.median(reliabilities))
        self.sizes = np.array([float(f"{size:.2g}") for size in sizes])
        wanted = np.clip(selected.sum(), len(STRENGTHS), MOST_SIGNALS)
        self.signals = int(max(min(wanted, sample.p // 3), 1))

    def _denoised(self, Z: Array) -> Array:
        """With unit variances. White errors add max(n, p) to each squared singular value."""
        root = self._root
        white = Z / root if root.ndim == 1 else linalg.solve_triangular(root, Z.T, trans="T").T
        left, values, _ = linalg.svd(white, full_matrices=False)
        kept = np.sqrt(np.maximum(1 - max(Z.shape) / np.maximum(values**2, 1e-300), TINY))
        X = (left * kept) @ (left.T @ Z)
        return np.asarray(X / X.std(axis=0))

    def draw(self, variation: Variation, rng: np.random.Generator) -> tuple[Replicate, Array]:
        """A data set, and for each column the place of its effect in `sizes`, or −1 for a null."""
        real, (n, p) = self._real, self._X.shape
        kinds = np.full(p, -1)
        if not variation.has_signals:
            return replace(real, y=rng.permutation(real.y), work={}, fit_nodes=Nodes), kinds
        signals = rng.choice(p, self.signals, replace=False)
        kinds[signals] = (rng.integers(len(self.sizes)) + np.arange(self.signals)) % len(self.sizes)
        effects = self.sizes[kinds[signals]] * rng.choice([-1, 1], self.signals)

        rows = np.tile(np.arange(n), variation.subjects)
        y = self._response(self._unit[:, signals][rows] @ effects, rng)
        errors = self._errors(len(rows), rng) / np.sqrt(variation.repeats)
        uneven = None if self._uneven is None else self._uneven[rows]
        Z, censored = self._holed(
            self._X[rows] + (errors if uneven is None else errors * np.sqrt(uneven)), rows
        )
        error = self._stated_error(rng) / variation.repeats
        replicate = Replicate(
            Z,
            y,
            error,
            real.error_df,
            None if real.covariates is None else real.covariates[rows],
            error_variances=None if uneven is None else uneven * as_variances(error),
            censored=censored,
        )
        return replicate, kinds

    def _errors(self, count: int, rng: np.random.Generator) -> Array:
        white = rng.standard_normal((count, len(self._root)))
        return np.asarray(white * self._root if self._root.ndim == 1 else white @ self._root)

    def _stated_error(self, rng: np.random.Generator) -> Array:
        """From as many repeats as the user had."""
        if self._real.error_df > MOST_FREEDOM:
            return self._error
        count = int(self._real.error_df) + 1
        return estimate_error_cov(self._errors(count, rng), np.zeros(count))[0]

    def _response(self, index: Array, rng: np.random.Generator) -> Array:
        if self._real.cases is None:
            return np.asarray(index + rng.choice(self._noise, len(index)))
        share, reach = self._real.cases.mean(), np.abs(index).max() + 30
        shift = optimize.brentq(lambda a: special.expit(a + index).mean() - share, -reach, reach)
        while not np.ptp(y := (rng.logistic(size=len(index)) < shift + index).astype(float)):
            pass
        return np.asarray(y)

    def _holed(self, Z: Array, rows: Array) -> tuple[Array, Array | bool]:
        """Random holes are where the user's were. A limit cuts off as many values as it did."""
        if (holes := self._real.holes) is None:
            return Z, False
        cut = (holes & self._real.censored)[rows]
        below = Z.argsort(axis=0).argsort(axis=0) < cut.sum(axis=0)
        return np.where(below | (holes[rows] & ~cut), np.nan, Z), below
