"""Calibration with missing values: E[X | observed] is the calibration of E[Z | observed]."""

from dataclasses import replace

import numpy as np
from scipy import linalg, sparse

from simstudy.arrays import Array
from simstudy.model.covariance import Covariance
from simstudy.stats.bayes.calibration import Calibration
from simstudy.stats.bayes.filling import Filling
from simstudy.stats.memo import Memo
from simstudy.stats.sample import Sample, project_off


class FilledCalibration:
    """What `Calibration` offers, for the sample that `filling` was made of.

    `sample` is its completion, whose scale the columns have. `measured` has the missing values'
    conditional means. Those carry their neighbours' errors in place of their own, so its `error`
    is a matrix, and not symmetric.
    """

    def __init__(self, start: Sample, filling: Filling, whole: bool, memo: Memo) -> None:
        self.sample = sample = start.shifted(filling.index, filling.shifts)
        self._complete = complete = Calibration(sample, whole, memo, filling.structure)
        self.index, self.nodes = complete.index, complete.nodes
        self.scale, self.capped, self._shares = complete.scale, complete.capped, filling.shares
        units = sample.column_scale / start.column_scale
        to_mean = filling.to_mean / units[filling.index, None]
        project_off(to_mean, sample.nuisance)

        means, error = sample.columns.copy(), complete.measured.error
        means[filling.index] += to_mean
        borrowed = filling.borrowed * (1 / units)[:, None] * units
        kept = sparse.eye_array(sample.p) - borrowed
        self.measured = replace(complete.measured, columns=means, error=Covariance.of(kept @ error))

        places = np.searchsorted(filling.index, self.index)
        scores = filling.scores[places] * units[self.index, None]
        self._unseen: tuple[Array, Array] = (
            to_mean[places],
            to_mean[places] - complete.errors_given(scores),
        )
        columns = (
            complete.columns @ complete.basis.T + self._unseen[1] / self.scale[self.index, None]
        )
        project_off(columns, sample.nuisance)
        wide = sample.p >= sample.effective_n - 1
        self.basis = complete.basis if wide else linalg.qr(columns.T, mode="economic")[0]
        self.columns, self._turn = columns @ self.basis, self.basis.T @ complete.basis

    def uncertainty(self, draws: sparse.csr_array) -> Array:
        whole = self._complete.uncertainty(draws, self._shares[self.index])
        return np.asarray(
            whole if self.basis is self._complete.basis else self._turn @ whole @ self._turn.T
        )

    def unseen(self, coef: Array) -> Array:
        """A draw of the part of Xβ that the missing values would have told, on `sample`'s scale."""
        measured, true = (coef[self.index] @ part for part in self._unseen)
        return np.asarray(
            measured * np.sqrt(np.maximum(measured @ true, 0) / (measured @ measured + 1e-300))
        )
