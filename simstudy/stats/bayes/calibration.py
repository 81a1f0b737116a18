"""Regression calibration: X̂ = E[X | Z] = Z − ZΩΣ_w, so that E[y | Z] = X̂β with the same β."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import linalg, sparse, special

from simstudy.stats.bayes.nodes import Nodes
from simstudy.stats.sample import MIN_RELIABILITY, Array, Sample, as_variances, rescale
from simstudy.stats.threads import pieces, spread

FitNodes = Callable[[Sample, bool], Nodes]
PIECE = 2000  # columns or draws that are worked on at once, which bounds the memory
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
    stretch  The SD of each column's log length, if Σ_w is an estimate.
    """

    def __init__(self, sample: Sample, whole: bool = True, fit_nodes: FitNodes = Nodes) -> None:
        error, self._doubt = _moderated(sample.error, sample.error_uncertainty)
        self._mixing: Array | None = None
        self.measured = replace(sample.with_error(error), error_uncertainty=self._doubt)
        self._independent = self.measured
        if error.ndim == 2:
            (self._independent, self._mixing), whole = _decorrelated(self._independent), True
        self.nodes = fit_nodes(self._independent, whole)
        self.index, self.basis, scores = self.nodes.index, self.nodes.basis, self.nodes.scores
        stated = self._independent.error[self.index]
        self._errors = np.minimum(stated, (1 - MIN_RELIABILITY) / self.nodes.precisions)
        self._unmixed = self.nodes.columns - self._errors[:, None] * scores

        lengths = np.einsum("jr,jr->j", self._unmixed, self._unmixed)
        self._along = np.einsum("jr,jr->j", scores, self._unmixed) / lengths
        self.capped, self.stretch = np.zeros(sample.p, bool), np.zeros(sample.p)
        self.capped[self.index] = stated > self._errors
        self.stretch[self.index] = np.sqrt(self._doubt) * self._errors * np.abs(self._along)
        true_sd = np.sqrt(np.maximum(1 - as_variances(error), MIN_RELIABILITY))
        self.scale = np.copysign(true_sd, sample.rho)
        mixed = self._unmixed if self._mixing is None else self._mixing.T @ self._unmixed
        self.columns = mixed / self.scale[self.index, None]

    def for_all_columns(self, function: Callable[[Array], Array]) -> Array:
        """`function` takes rows of X̂' and gives a column for each. These are joined, for all p.

        A column outside `index` is calibrated on itself and the common factors alone.
        """
        own, sample = function(self.columns), self._independent
        if len(self.index) == sample.p:
            return own

        def rough(part: slice) -> Array:
            columns = sample.columns[part] @ self.basis
            residuals, variances = self.nodes.rough_residuals(columns)
            shares = np.minimum(sample.error[part] / variances, 1 - MIN_RELIABILITY)
            return function((columns - shares[:, None] * residuals) / self.scale[part, None])

        result = np.hstack(spread(rough, pieces(sample.p, PIECE)))
        result[:, self.index] = own
        return result

    def applied_to(self, columns: Array, precision: Array) -> Array:
        """The same map from Z to X̂, of other values for the columns; `precision` is the nodes'."""
        own = columns if self._mixing is None else np.linalg.solve(self._mixing.T, columns)
        correction = self._errors[:, None] * (precision @ own)
        return columns - (correction if self._mixing is None else self._mixing.T @ correction)

    def unexplained(self, draws: sparse.csr_array) -> Array:
        """Var(Xβ | Z) for each draw of the coefficients."""
        variances = np.empty(draws.shape[0])
        for part in pieces(len(variances), PIECE):
            coefs = self._unmix(draws[part])
            explained = np.square((coefs * self._errors) @ self.nodes.scores).sum(axis=1)
            variances[part] = coefs**2 @ self._errors - explained / len(self.basis)
        return np.maximum(variances, 0)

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
        used = np.flatnonzero(squares * self._doubt)
        turns = self.nodes.scores[used] - self._along[used, None] * self._unmixed[used]
        turns *= np.sqrt(self._doubt * squares[used, None])
        return np.asarray(self.nodes.uncertainty(sizes * reliance**2) + turns.T @ turns)


def _moderated(error: Array, uncertainty: float) -> tuple[Array, float]:
    """Posterior means of estimated error variances, and their relative variance.

    The columns' shares of error get a common inverse χ² prior, fitted by the moments of their
    logarithms, so that few repeats borrow strength as far as the columns are alike.
    """
    shares = as_variances(error)
    noisy = shares > 0
    if not (uncertainty and noisy.any()):
        return error, 0.0
    freedom, logs = 2 / uncertainty, np.log(shares[noisy])
    chance = special.polygamma(1, freedom / 2)
    # The spread beyond chance is taken a standard error high: likeness has to be shown.
    excess = max(logs.var() - chance, 0) + max(logs.var(), chance) * np.sqrt(3 / len(logs))
    borrowed = 1 + 2 / excess  # inverts the trigamma function, nearly
    log_bias = special.digamma([freedom / 2, borrowed / 2]) - np.log([freedom / 2, borrowed / 2])
    typical = np.exp(logs.mean() - log_bias[0] + log_bias[1])
    total = max(freedom + borrowed, 5.0)  # with fewer the posterior has no variance
    factors = np.ones(len(shares))
    factors[noisy] = (freedom + borrowed * typical / shares[noisy]) / (freedom + borrowed)
    return rescale(error, np.sqrt(factors * total / (total - 2))), float(2 / (total - 4))


def _decorrelated(sample: Sample) -> tuple[Sample, Array]:
    """Combinations Y of the columns whose errors are independent, and M with Z = YM.

    The symmetric root keeps each as near to its column as can be, and so keeps Ω sparse. If there
    is no inverse root, the errors' principal axes serve.
    """
    variances = as_variances(sample.error)
    noisy = np.flatnonzero(variances)
    block, sd = np.ix_(noisy, noisy), np.sqrt(variances[noisy])
    values, vectors = linalg.eigh(rescale(sample.error[block], 1 / sd))
    mixing, errors = np.eye(sample.p), np.zeros(sample.p)
    if values.min(initial=1) > SINGULAR:
        mixing[block], errors[noisy] = (vectors * np.sqrt(values)) @ vectors.T * sd, 1.0
    else:
        mixing[block], errors[noisy] = vectors.T * sd, values.clip(0)
    combined = np.linalg.solve(mixing.T, sample.columns)
    scale = np.sqrt(np.square(combined).mean(axis=1))
    independent = replace(sample, columns=combined / scale[:, None], error=errors / scale**2)
    return independent, mixing * scale[:, None]
