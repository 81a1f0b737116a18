"""Regression calibration: X̂ = E[X | Z] = Z − ZΩΣ_w, so that E[y | Z] = X̂β with the same β."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import linalg, sparse, special

from simstudy.arrays import Array
from simstudy.model.covariance import Covariance, Diagonal
from simstudy.stats.bayes.neighbours import Neighbours
from simstudy.stats.bayes.nodes import Nodes
from simstudy.stats.memo import Memo
from simstudy.stats.sample import Sample
from simstudy.stats.tuning import TUNING

SINGULAR = 1e-4  # an eigenvalue of the errors' correlation matrix


class Calibration:
    """X̂ for a sample, and how uncertain it is.

    index    The columns that were calibrated: the shortlist; or all, if `whole` or if the errors
             are correlated.
    columns  Their X̂' in the coordinates of `basis`. X is scaled to unit variances, and each
             column turned to correlate positively with y, so that its units change nothing.
    basis    n × r, orthonormal.
    measured The sample with the Σ_w that was used: Z'Z/n less that estimates Z'X/n.

    These have an entry for each of the sample's columns, as do draws of coefficients:

    scale    Divides a coefficient of X̂ to give that of the sample's column.
    capped   Whether a column, given the others, varies hardly more than its error alone should.
    """

    def __init__(
        self,
        sample: Sample,
        whole: bool = True,
        memo: Memo | None = None,
        like: Neighbours | None = None,
    ) -> None:
        error, self._error_uncertainty = _moderated(sample.error, sample.error_uncertainty)
        self._mixing: Array | None = None
        self.measured = replace(sample.with_error(error), error_uncertainty=self._error_uncertainty)
        self._independent = self.measured
        if not error.is_diagonal:
            (self._independent, self._mixing), whole, like = (
                _decorrelated(self.measured),
                True,
                None,
            )
        self.nodes = (memo or Memo())(Nodes, self._independent, whole, like)
        self.index, self.basis, scores = self.nodes.index, self.nodes.basis, self.nodes.scores
        stated = self._independent.error.variances[self.index]
        self._errors = np.minimum(stated, (1 - TUNING.least_reliability) / self.nodes.precisions)
        self._unmixed = self.nodes.columns - self._errors[:, None] * scores

        lengths = np.einsum("jr,jr->j", self._unmixed, self._unmixed)
        self._along = np.einsum("jr,jr->j", scores, self._unmixed) / lengths
        self.capped = np.zeros(sample.p, bool)
        self.capped[self.index] = stated > self._errors
        true_sd = np.sqrt(np.maximum(1 - error.variances, TUNING.least_reliability))
        self.scale = np.copysign(true_sd, sample.rho)
        mixed = self._unmixed if self._mixing is None else self._mixing.T @ self._unmixed
        self.columns = mixed / self.scale[self.index, None]

    def errors_given(self, scores: Array) -> Array:
        """Z − X̂, given ZΩ; with a row for each column in `index`."""
        if self._mixing is None:
            return np.asarray(self._errors[:, None] * scores)
        return np.asarray(self._mixing.T @ (self._errors[:, None] * (self._mixing @ scores)))

    def _unmix(self, draws: sparse.csr_array) -> Any:
        coefs = sparse.csr_array(
            (draws.data / self.scale[draws.indices], draws.indices, draws.indptr), draws.shape
        )
        if len(self.index) < len(self.scale):
            return coefs[:, self.index]
        return coefs if self._mixing is None else coefs @ self._mixing.T

    def uncertainty(self, draws: sparse.csr_array, filled: Array | float = 0.0) -> Array:
        """The r × r covariance of the error in X̂β, given draws of the coefficients.

        A wrong error variance both turns a column and stretches it. Only the turn is counted
        here, since a stretch cannot make a null look like a signal. In the share `filled` of a
        column that was missing, X̂ rests wholly on the node-wise fit.
        """
        sizes = (self._unmix(draws) ** 2).mean(axis=0)
        squares = sizes * self._errors**2
        reliance = (1 - filled) * self._errors + filled / self.nodes.precisions
        used = np.flatnonzero(squares * self._error_uncertainty)
        turns = self.nodes.scores[used] - self._along[used, None] * self._unmixed[used]
        turns *= np.sqrt(self._error_uncertainty * squares[used, None])
        return np.asarray(self.nodes.uncertainty(sizes * reliance**2) + turns.T @ turns)


def _moderated(error: Covariance, uncertainty: float) -> tuple[Covariance, float]:
    """Posterior means of estimated error variances, and their relative variance.

    The columns' shares of error get a common inverse χ² prior, fitted by the moments of their
    logarithms, so that few repeats borrow strength as far as the columns are alike.
    """
    shares = error.variances
    noisy = shares > 0
    if not (uncertainty and noisy.any()):
        return error, 0.0
    df, logs = 2 / uncertainty, np.log(shares[noisy])
    chance = special.polygamma(1, df / 2)
    # The spread beyond chance is taken a standard error high: likeness has to be shown.
    excess = max(logs.var() - chance, 0) + max(logs.var(), chance) * np.sqrt(3 / len(logs))
    borrowed = 1 + 2 / excess  # inverts the trigamma function, nearly
    log_bias = special.digamma([df / 2, borrowed / 2]) - np.log([df / 2, borrowed / 2])
    typical = np.exp(logs.mean() - log_bias[0] + log_bias[1])
    total = max(df + borrowed, 5.0)  # with fewer the posterior has no variance
    factors = np.ones(len(shares))
    factors[noisy] = (df + borrowed * typical / shares[noisy]) / (df + borrowed)
    return error.rescaled(np.sqrt(factors * total / (total - 2))), float(2 / (total - 4))


def _decorrelated(sample: Sample) -> tuple[Sample, Array]:
    """Combinations Y of the columns whose errors are independent, and M with Z = YM.

    The symmetric root keeps each as near to its column as can be, and so keeps Ω sparse. If there
    is no inverse root, the errors' principal axes serve.
    """
    variances = sample.error.variances
    noisy = np.flatnonzero(variances)
    block, sd = np.ix_(noisy, noisy), np.sqrt(variances[noisy])
    values, vectors = linalg.eigh(sample.error.among(noisy).rescaled(1 / sd).matrix)
    mixing, errors = np.eye(sample.p), np.zeros(sample.p)
    if values.min(initial=1) > SINGULAR:
        mixing[block], errors[noisy] = (vectors * np.sqrt(values)) @ vectors.T * sd, 1.0
    else:
        mixing[block], errors[noisy] = vectors.T * sd, values.clip(0)
    combined = np.linalg.solve(mixing.T, sample.columns)
    scale = np.sqrt(np.square(combined).mean(axis=1))
    independent = replace(
        sample, columns=combined / scale[:, None], error=Diagonal(errors / scale**2)
    )
    return independent, mixing * scale[:, None]
