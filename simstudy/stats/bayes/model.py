"""The regression of a response on X̂, in the coordinates of the calibration."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from simstudy.arrays import Array
from simstudy.model.outcomes import Outcome
from simstudy.stats.bayes.calibration import Calibration
from simstudy.stats.bayes.missing import FilledCalibration
from simstudy.stats.bayes.posterior import Regression
from simstudy.stats.bayes.prior import Prior, prior_for
from simstudy.stats.sample import Sample

Calibrated = Calibration | FilledCalibration


@dataclass(frozen=True)
class Curve:
    """The outcome behind a working response, and the index at which that was made."""

    outcome: Outcome
    index: Array
    y_scale: float  # of the working response
    unit: Array  # of the index, for one of that response: y_scale over each row's weight

    @cached_property
    def derivatives(self) -> tuple[Array, Array]:
        return self.outcome.derivatives(self.index)

    def at_null(
        self, directions: Array, effects: Array
    ) -> tuple[Array, Array, Array, Array | float]:
        """What makes a score test along each unit direction, of which the fit has `effects`.

        That is the change in the residuals once those are taken out, and factors on the score's
        variance: at the null, at the fit, and the least that is safe.
        """
        fitted, variances = self.derivatives
        nulls = self.index - self.unit * effects[:, None] * directions
        null, null_variances = self.outcome.derivatives(nulls)
        weight = mean_curvature(variances)
        changes = self.unit * (null - fitted) / (weight * self.y_scale**2)
        squares = directions**2 / weight
        at_null = np.vecdot(squares, null_variances)
        return changes, at_null, squares @ variances, self.outcome.least_variance(squares, at_null)


def mean_curvature(curvatures: Array) -> float:
    return max(float(curvatures.mean()), 1e-4)  # with every row fitted exactly, there would be none


class Model:
    """`columns` is X̂' for the columns in `index`. Draws of β have an entry for each of those."""

    def __init__(
        self, sample: Sample, calibration: Calibrated, index: Array, curve: Curve | None = None
    ) -> None:
        self.calibration, self.index, self.curve = calibration, index, curve
        self.rows = sample.effective_n - 1
        self.columns = calibration.columns[np.searchsorted(calibration.index, index)]
        self._respond(sample)

    @classmethod
    def of_shortlist(cls, sample: Sample, calibration: Calibrated) -> "Model":
        """Sorted by correlation with y, so that a chain does not depend on the order given."""
        listed = cls(sample, calibration, calibration.nodes.shortlist.index)
        strengths = np.abs(listed.columns @ listed.y) / np.linalg.norm(listed.columns, axis=1)
        return cls(sample, calibration, listed.index[np.argsort(-strengths)])

    def linearised(self, outcome: Outcome, index: Array) -> "Model":
        """With the working response of a step of Fisher scoring, and one weight for all rows."""
        score, curvature = outcome.derivatives(index)
        roots = self.sample.row_weights
        working = roots * index + score / (roots * mean_curvature(curvature))
        sample = self.sample.with_response(working / self.sample.y_scale)
        curve = Curve(outcome, index, sample.y_scale, np.asarray(sample.y_scale / roots))
        other = copy(self)
        other.curve = curve
        other._respond(sample)
        return other

    def _respond(self, sample: Sample) -> None:
        self.sample, self.y = sample, sample.y @ self.calibration.basis
        self.beyond = float(max(sample.n - self.y @ self.y, 0))  # what no column can explain

    @cached_property
    def gram(self) -> Array:
        return self.columns @ self.columns.T

    @property
    def weights(self) -> Array:
        """How many hypotheses each of a shortlist stands for: none, if it is kept."""
        shortlist = self.calibration.nodes.shortlist
        weights = shortlist.weights[np.searchsorted(shortlist.index, self.index)]
        return np.where(np.isin(self.index, self.sample.kept), 0.0, weights)

    def prior(self) -> Prior:
        return prior_for(self.gram, self.rows, self.weights)

    def widened(self, draws: sparse.csr_array) -> sparse.csr_array:
        """With a column for each of the sample's."""
        entries = draws.data.copy(), self.index[draws.indices], draws.indptr
        return sparse.csr_array(entries, (draws.shape[0], self.sample.p))

    def on_sample(self, coef: Array) -> Array:
        """As coefficients of all the sample's own columns."""
        whole = np.zeros(self.sample.p)
        whole[self.index] = coef / self.calibration.scale[self.index]
        return whole

    def residual(self, coef: Array) -> Array:
        return np.asarray(self.sample.y - self.calibration.basis @ (coef @ self.columns))

    def noise_root(self, draws: sparse.csr_array) -> Array:
        """The Cholesky factor of the noise's correlation, with the error in X̂β counted as noise.

        So is whatever the rows of a cluster share.
        """
        squares = np.square(self.y - draws @ self.columns).sum(axis=1).mean()
        variance = max((self.beyond + squares) / self.rows, 1e-9)
        extra = self.calibration.uncertainty(self.widened(draws))
        if (clusters := self.sample.clusters) is not None:
            weights = np.ones(self.sample.n) * self.sample.row_weights
            by_cluster = clusters.sums(self.calibration.basis.T * weights)
            sums = clusters.sums(self.sample.y * weights) - draws @ self.columns @ by_cluster
            own, common = clusters.variances(
                np.square(sums).mean(axis=0), variance * self.rows, weights, self.sample.nuisance
            )
            extra = extra + common * by_cluster @ by_cluster.T
            variance = max((self.beyond + own * len(extra)) / self.rows, 1e-9)  # once whitened
        extra = extra / variance
        return np.asarray(linalg.cholesky(np.eye(len(extra)) + extra, lower=True))

    def whitened(self, root: Array) -> tuple[Array, Array]:
        """`columns` and `y`."""
        both = np.vstack([self.columns, self.y]).T
        white = linalg.blas.dtrmm(
            1.0, linalg.lapack.dtrtri(root, lower=1)[0], both, lower=1, overwrite_b=1
        )
        return white[:, :-1].T, white[:, -1]

    def plain_regression(self) -> Regression:
        """With X̂ taken as exact, and rows as independent."""
        y = self.y
        return Regression(self.gram, self.columns @ y, self.beyond + y @ y, self.rows)

    def regression(self, draws: sparse.csr_array) -> Regression:
        columns, y = self.whitened(self.noise_root(draws))
        return Regression(columns @ columns.T, columns @ y, self.beyond + y @ y, self.rows)
