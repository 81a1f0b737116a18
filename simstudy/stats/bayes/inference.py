"""From a sample to the posterior of β: calibrate, sample, and summarise."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse, special

from simstudy.stats.bayes.calibration import Calibration
from simstudy.stats.bayes.holes import FilledCalibration
from simstudy.stats.bayes.posterior import Posterior, Regression, Sampler, quantiles
from simstudy.stats.bayes.prior import Prior, prior_for
from simstudy.stats.sample import Array, Sample

Calibrated = Calibration | FilledCalibration
PILOT_SWEEPS = 40  # of each chain, to learn roughly how much the error in X̂ matters
TAILS = (0.025, 0.975)
CROWDED = 0.05  # the share of draws at the largest support that earns a warning


@dataclass(frozen=True)
class Inference:
    """Coefficients are on the user's scale."""

    probabilities: Array
    draws: sparse.csr_array  # of β, a row each
    mean: Array
    low: Array  # of 95% intervals
    high: Array
    error: float  # the largest Monte Carlo standard error of a probability
    crowded: bool  # whether the support reached the largest size that the rows allow
    capped: int  # how many probable columns had their error variance lowered
    separated: bool  # whether the fit puts every row of a two-valued response on its own side


def infer(
    sample: Sample,
    calibration: Calibrated,
    added_noise: float,
    rng: np.random.Generator,
    tolerance: float,
    sweeps: int,
) -> Inference:
    """Sample until each probability's standard error is within `tolerance`, or for `sweeps`.

    The likelihood takes the noise variance to be `added_noise` more than the residuals show.
    """
    model = _Model(sample, calibration, added_noise)
    prior = prior_among(model.index, model.gram, sample, calibration)
    sampler = Sampler(prior, 1.0, rng)
    draws = sampler.pilot(model.plain_regression(), PILOT_SWEEPS)
    posterior = sampler.run(model.regression, draws, tolerance, sweeps)
    draws = widened(posterior.draws, model.index, sample.p)
    return summarise(
        posterior,
        draws,
        model.index,
        calibration,
        sample.units,
        model.least_squares_limits,
        prior,
        rng,
    )


def summarise(
    posterior: Posterior,
    draws: sparse.csr_array,
    index: Array,
    calibration: Calibrated,
    units: Array,
    limits_if_added: Callable[[Array], Array],
    prior: Prior,
    rng: np.random.Generator,
    separated: bool = False,
) -> Inference:
    """`posterior` is over the columns in `index`, and `draws` has all of the calibration's."""
    probabilities = np.zeros(len(units))
    probabilities[index] = posterior.probabilities
    probable, stretch = probabilities > 0.5, calibration.stretch[draws.indices]
    draws.data = draws.data * np.exp(stretch * (rng.standard_normal(draws.nnz) - stretch / 2))
    mean, limits = draws.mean(axis=0), quantiles(draws, *TAILS)
    # The spike would give an improbable column the interval [0, 0], which the data do not say.
    plain = np.where(probable, limits, limits_if_added(probable))
    units = units / calibration.scale
    reach = np.vstack([limits, mean, plain]) * units + 0.0  # −0 would be printed as such
    return Inference(
        probabilities,
        sparse.csr_array(draws * units),
        mean * units,
        reach.min(axis=0),
        reach.max(axis=0),
        posterior.error,
        crowded=prior.most < len(units) and np.mean(np.diff(draws.indptr) == prior.most) > CROWDED,
        capped=int((calibration.capped & probable).sum()),
        separated=separated,
    )


def widened(draws: sparse.csr_array, index: Array, p: int) -> sparse.csr_array:
    """Draws for the columns in `index`, with a column for each of all p."""
    return sparse.csr_array((draws.data, index[draws.indices], draws.indptr), (draws.shape[0], p))


class _Model:
    """The regression of y on X̂, in the coordinates of the calibration."""

    def __init__(self, sample: Sample, calibration: Calibrated, added_noise: float) -> None:
        self.sample, self.rows = sample, sample.effective_n - 1
        self.calibration = calibration
        self.index, self.columns = candidates(sample, calibration)
        self.gram = self.columns @ self.columns.T
        self._y = sample.y @ self.calibration.basis
        # The sum of squares that no column can explain.
        self._beyond = float(max(sample.n - self._y @ self._y, 0) + sample.n * added_noise)

    def _variance(self, draws: sparse.csr_array) -> float:
        """Of the residuals, averaged over draws."""
        y, pairs = self._y, (draws.T @ draws / draws.shape[0]).tocoo()
        squares = (
            y @ (y - 2 * draws.mean(axis=0) @ self.columns) + pairs.data @ self.gram[pairs.coords]
        )
        return float(max((self._beyond + squares) / self.rows, 1e-9))

    def plain_regression(self) -> Regression:
        """With X̂ taken as exact."""
        y = self._y
        return Regression(self.gram, self.columns @ y, self._beyond + y @ y, self.rows)

    def regression(self, draws: sparse.csr_array) -> Regression:
        """With the error in X̂β, for β as in `draws`, counted as correlated noise and whitened."""
        extra = self.calibration.uncertainty(
            widened(draws, self.index, self.sample.p)
        ) / self._variance(draws)
        root = linalg.cholesky(np.eye(len(extra)) + extra, lower=True)
        white = linalg.solve_triangular(root, np.vstack([self.columns, self._y]).T, lower=True)
        columns, y = white[:, :-1], white[:, -1]
        return Regression(columns.T @ columns, y @ columns, self._beyond + y @ y, self.rows)

    def least_squares_limits(self, given: Array) -> Array:
        """95% limits for each column's coefficient, were it added to those in the mask `given`."""
        span = np.linalg.qr(self.columns[given[self.index]].T)[0]
        y = self._y - span @ (span.T @ self._y)
        freedom = max(self.rows - span.shape[1], 1)
        reach = special.stdtrit(freedom, TAILS) * np.sqrt((self._beyond + y @ y) / freedom)

        def limits(columns: Array) -> Array:
            lengths = np.einsum("jr,jr->j", columns, columns)
            lengths = np.maximum(lengths - np.square(columns @ span).sum(axis=1), 1e-12 * lengths)
            return np.asarray(columns @ y / lengths + np.outer(reach, lengths**-0.5))

        return self.calibration.for_all_columns(limits)


def prior_among(index: Array, gram: Array, sample: Sample, calibration: Calibrated) -> Prior:
    """The prior for the sampled columns.

    In a shortlist, regions spread only between columns that are close in the whole data. Others
    correlate because they were chosen for fitting y, and a region of those could fit the noise.
    """
    nodes = calibration.nodes
    if len(index) < sample.p:
        gram = gram * (nodes.close(index) | np.eye(len(index), dtype=bool))
    weights = nodes.shortlist.weights[np.searchsorted(nodes.shortlist.index, index)]
    return prior_for(gram, sample.effective_n - 1, weights)


def candidates(sample: Sample, calibration: Calibrated) -> tuple[Array, Array]:
    """The columns to sample, and their X̂'.

    They are sorted by their correlation with y, so that a chain does not depend on the order given.
    """
    index = calibration.nodes.shortlist.index
    columns = calibration.columns[np.searchsorted(calibration.index, index)]
    strengths = np.abs(columns @ (sample.y @ calibration.basis)) / np.linalg.norm(columns, axis=1)
    order = np.argsort(-strengths)
    return index[order], columns[order]
