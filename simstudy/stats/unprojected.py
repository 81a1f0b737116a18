"""Scaled Lasso fits on S = Z'Z/n − Σ_w itself, with no projection.

S is indefinite, so descent from zero finds a local minimum, or diverges. A fit that diverges is
repeated with a smaller share of Σ_w subtracted; with none the problem is convex.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from simstudy.stats.lasso import DivergenceError
from simstudy.stats.sample import Array, Sample, as_matrix
from simstudy.stats.threads import pieces, spread

CORRECTIONS = (1.0, 0.75, 0.5, 0.0)
# Beyond this many columns, with a diagonal Σ_w, no p × p matrix is formed.
WIDE_P = 2500
BLOCK, BLOCK_VALUES = 512, 25_000_000  # regressions checked at once; and their slopes, at most


@dataclass(frozen=True)
class Regressions:
    coefs: sparse.csr_array  # a row for each response
    weakened: int  # how many needed a smaller correction


def fit_response(sample: Sample, level: float) -> Regressions:
    """Regress y on Z with penalty level × the residual's SD."""
    problem = _Problem(sample, sample.y, level)
    _solve_block(sample.columns, [problem], np.array([-1]))
    return _collect([problem], sample.p)


def fit_nodes(sample: Sample, level: float, index: Array | None = None) -> Regressions:
    """Regress each column, or each in `index`, on all others with penalty level × residual SD."""
    index = np.arange(sample.p) if index is None else index
    if sample.p <= WIDE_P or sample.error.ndim == 2:
        return _fit_nodes_dense(sample, level, index)
    # Single precision only nominates columns; every fit is in double.
    screen = sample.columns.astype(np.float32)
    problems = [_Problem(sample, sample.columns[j], level) for j in index]
    blocks = pieces(len(index), min(BLOCK, BLOCK_VALUES // sample.p))
    spread(partial(_solve_block, screen), [problems[b] for b in blocks], [index[b] for b in blocks])
    return _collect(problems, sample.p)


def _fit_nodes_dense(sample: Sample, level: float, index: Array) -> Regressions:
    from simstudy.stats.kernels import descent

    p, observed = sample.p, sample.observed_gram
    gamma, pending, weakened = np.empty((len(index), p)), np.arange(len(index)), 0
    for correction in CORRECTIONS:
        gram = observed - correction * as_matrix(sample.error) if sample.error.any() else observed
        coefs, spreads = np.zeros((len(pending), p)), np.empty(len(pending))
        descent.descend_nodes_scaled(gram, observed, index[pending], level, coefs, spreads)
        gamma[pending] = coefs
        pending = pending[spreads < 0]
        weakened = max(weakened, len(pending))
        if not pending.size:
            return Regressions(compressed(gamma), weakened)
    raise DivergenceError("a node-wise regression did not converge even without correction")


def compressed(matrix: Array) -> sparse.csr_array:
    """As `csr_array(matrix)`, several times faster, since a mask is quick to search."""
    places, (rows, p) = np.flatnonzero(matrix != 0), matrix.shape
    starts = np.searchsorted(places, p * np.arange(rows + 1))
    return sparse.csr_array((matrix.ravel()[places], places % p, starts), matrix.shape)


class _Problem:
    """One regression, solved on a working set that grows until no other column would enter."""

    def __init__(self, sample: Sample, response: Array, level: float) -> None:
        self.sample, self.response, self.level = sample, response, level
        self.work, self.coef = np.empty(0, np.int64), np.empty(0)
        self.spread, self.rung = 1.0, 0

    def slope_correction(self) -> Array | None:
        """Σ_w·coef, where it reaches columns outside the working set."""
        if self.sample.error.ndim == 1:
            return None
        return CORRECTIONS[self.rung] * (self.sample.error[:, self.work] @ self.coef)

    def residual(self) -> Array:
        active = self.coef != 0
        return self.response - self.coef[active] @ self.sample.columns[self.work[active]]

    def grow(self, entrants: Array) -> None:
        from simstudy.stats.kernels import descent

        self.work = np.concatenate([self.work, entrants])
        self.coef = np.concatenate([self.coef, np.zeros(len(entrants))])
        columns, error = self.sample.columns[self.work], self.sample.error
        observed = columns @ columns.T / self.sample.n
        target = columns @ self.response / self.sample.n
        noise = as_matrix(error[self.work] if error.ndim == 1 else error[self.work][:, self.work])
        while self.rung < len(CORRECTIONS):
            gram = observed - CORRECTIONS[self.rung] * noise
            self.spread = descent.descend_scaled(
                gram, target, observed, target, self.level, self.coef, -1, self.spread
            )
            if self.spread > 0:
                return
            self.coef[:], self.spread, self.rung = 0.0, 1.0, self.rung + 1
        raise DivergenceError("the Lasso did not converge even without correction")


def _solve_block(screen: Array, problems: list[_Problem], skips: Array) -> None:
    """Alternate one matrix product, which checks every problem, with their small fits."""
    from simstudy.stats.kernels import descent

    pending = list(zip(problems, skips, strict=True))
    while pending:
        residuals = np.array([problem.residual() for problem, _ in pending]) / screen.shape[1]
        slopes = (residuals.astype(screen.dtype) @ screen.T).astype(np.float32, copy=False)
        unfinished = []
        for (problem, skip), slope in zip(pending, slopes, strict=True):
            if (correction := problem.slope_correction()) is not None:
                slope += correction
            limit = max(40, len(problem.work))
            penalty = problem.level * problem.spread
            entrants = descent.violators(slope, problem.work, skip, penalty, limit)
            if entrants.size:
                problem.grow(entrants)
                unfinished.append((problem, skip))
        pending = unfinished


def _collect(problems: list[_Problem], p: int) -> Regressions:
    starts = np.cumsum([0] + [len(problem.work) for problem in problems])
    values = np.concatenate([problem.coef for problem in problems])
    index = np.concatenate([problem.work for problem in problems])
    coefs = sparse.csr_array((values, index, starts), shape=(len(problems), p))
    coefs.eliminate_zeros()
    return Regressions(coefs, sum(problem.rung > 0 for problem in problems))
