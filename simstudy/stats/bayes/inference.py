"""From a sample to the posterior of β: calibrate, make the noise normal, and sample."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse, special

from simstudy.stats import noise
from simstudy.stats.bayes.calibration import Calibration
from simstudy.stats.bayes.posterior import Regression, Sampler
from simstudy.stats.bayes.prior import prior_for
from simstudy.stats.sample import Array, Sample
from simstudy.stats.unprojected import WIDE_P

PILOTS = (10, 10, 10, 20)  # sweeps of each chain, with the residuals' law refitted in between
TAILS = (0.025, 0.975)


@dataclass(frozen=True)
class Inference:
    """Coefficients are on the user's scale."""

    probabilities: Array
    draws: sparse.csr_array  # of β, a row each
    low: Array  # of 95% intervals
    high: Array
    error: float  # the largest Monte Carlo standard error of a probability
    crowded: bool  # whether the support reached the largest size that the rows allow

    @property
    def mean(self) -> Array:
        return np.asarray(self.draws.mean(axis=0))


def infer(sample: Sample, rng: np.random.Generator, tolerance: float, sweeps: int) -> Inference:
    """Sample until each probability's standard error is within `tolerance`, or for `sweeps`."""
    model = _Model(sample)
    prior = prior_for(model.gram, model.rows, sample.p - len(model.index))
    sampler, draws = Sampler(prior, 1.0, rng), sparse.csr_array((1, len(model.index)))
    for length in PILOTS:
        draws = sampler.pilot(model.plain_regression(draws), length)
    posterior = sampler.run(model.regression, draws, tolerance, sweeps)

    probabilities, limits = np.zeros(sample.p), np.zeros((2, sample.p))
    probabilities[model.index] = posterior.probabilities
    limits[:, model.index] = posterior.quantiles(*TAILS)
    draws, probable = model.widened(posterior.draws), probabilities > 0.5
    # The spike would give an improbable column the interval [0, 0], which the data do not say.
    plain = model.least_squares_limits(posterior.draws, probable)
    reach = np.vstack([limits, draws.mean(axis=0), np.where(probable, limits, plain)])
    units = sample.units / model.calibration.scale
    return Inference(
        probabilities,
        sparse.csr_array(draws * units),
        reach.min(axis=0) * units,
        reach.max(axis=0) * units,
        posterior.error,
        crowded=prior.most < sample.p and np.mean(np.diff(draws.indptr) == prior.most) > 0.05,
    )


class _Model:
    """The regression of y on X̂, in the calibration's basis, as it looks given draws of β."""

    def __init__(self, sample: Sample) -> None:
        self.sample, self.rows = sample, sample.effective_n - 1
        self.calibration = Calibration(sample)
        self.index = _candidates(sample, self.calibration)
        self.columns = self.calibration.columns[self.index]
        self.gram = self.columns @ self.columns.T
        self._spikiest = noise.spikiest(sample.columns)

    def plain_regression(self, draws: sparse.csr_array) -> Regression:
        """With X̂ taken as exact."""
        y, beyond = self._response(draws)
        return Regression(self.gram, self.columns @ y, beyond + y @ y, self.rows)

    def regression(self, draws: sparse.csr_array) -> Regression:
        """With the error in X̂β counted as correlated noise, and whitened."""
        y, beyond = self._response(draws)
        extra = self.calibration.uncertainty(self.widened(draws)) / self._noise(y, beyond, draws)
        root = linalg.cholesky(np.eye(len(y)) + extra, lower=True)
        white = linalg.solve_triangular(root, np.vstack([self.columns, y]).T, lower=True)
        products = white.T @ white
        gram, cross = np.ascontiguousarray(products[:-1, :-1]), products[-1, :-1]
        return Regression(gram, cross, beyond + products[-1, -1], self.rows)

    def widened(self, draws: sparse.csr_array) -> sparse.csr_array:
        """Draws with a column for each of the sample's."""
        parts = draws.data, self.index[draws.indices], draws.indptr
        return sparse.csr_array(parts, shape=(draws.shape[0], self.sample.p))

    def least_squares_limits(self, draws: sparse.csr_array, given: Array) -> Array:
        """95% limits for each column's coefficient, were it added to those in the mask `given`."""
        (y, beyond), columns = self._response(draws), self.calibration.columns
        span = np.linalg.qr(columns[given].T)[0]
        y = y - span @ (span.T @ y)
        lengths = np.einsum("jr,jr->j", columns, columns)
        lengths = np.maximum(lengths - np.square(columns @ span).sum(axis=1), 1e-12 * lengths)
        freedom = max(self.rows - span.shape[1], 1)
        spread = np.sqrt((beyond + y @ y) / freedom / lengths)
        return np.asarray(columns @ y / lengths + np.outer(special.stdtrit(freedom, TAILS), spread))

    def _response(self, draws: sparse.csr_array) -> tuple[Array, float]:
        """The working response's coordinates, and the sum of squares that no column can explain."""
        sample, basis = self.sample, self.calibration.basis
        y = sample.y @ basis
        least = noise.CLEAR_Z**2 * self._noise(y, sample.n - y @ y, draws) / np.diag(self.gram)
        clear = np.where(draws.data**2 > least[draws.indices], draws.data, 0)
        coef = np.bincount(draws.indices, clear, len(self.index)) / draws.shape[0]
        fitted = basis @ (coef @ self.columns)
        working = sample.residualised(noise.working_response(sample.y, fitted))
        residual, y = working - fitted, working @ basis
        caution = noise.tail_inflation(self._spikiest, residual).max() - 1
        return y, max(working @ working - y @ y, 0) + caution * (residual @ residual)

    def _noise(self, y: Array, beyond: float, draws: sparse.csr_array) -> float:
        """The residual variance, averaged over draws."""
        explained = 2 * (draws @ (self.columns @ y)).sum() - ((draws.T @ draws) * self.gram).sum()
        return float(max((beyond + y @ y - explained / draws.shape[0]) / self.rows, 1e-9))


def _candidates(sample: Sample, calibration: Calibration) -> Array:
    """All columns; or, of very many, those most correlated with y or with a Lasso's residual."""
    if sample.p <= WIDE_P:
        return np.arange(sample.p)
    columns, targets = calibration.columns, np.array([sample.y, noise.pilot_residual(sample)])
    strengths = np.abs(targets @ calibration.basis @ columns.T) / np.linalg.norm(columns, axis=1)
    ranks = np.argsort(np.argsort(-strengths), axis=1).min(axis=0)
    return np.sort(np.argsort(ranks, kind="stable")[:WIDE_P])
