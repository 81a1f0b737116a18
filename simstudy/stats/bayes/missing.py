"""Calibration with missing values: E[X | observed] is the calibration of E[Z | observed].

Stochastic EM alternates between fitting the node-wise regressions to completed data and drawing
the missing values from them. One below a detection limit is drawn from the normal law cut there.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from simstudy.arrays import Array
from simstudy.model.covariance import Full
from simstudy.stats.bayes.calibration import Calibration, FitNodes
from simstudy.stats.bayes.nodes import Nodes
from simstudy.stats.sample import Sample
from simstudy.stats.tuning import TUNING

SWEEPS_TO_DRAW, SWEEPS_TO_MEAN = 2, 4


@dataclass(frozen=True)
class Missing:
    """Both are p × n. A limit is given as its distance above the value that fills its place."""

    where: Array
    headroom: Array | None  # None if values are missing at random


class FilledCalibration:
    """What `Calibration` offers, for a sample whose missing values are filled with any stand-in.

    `sample` is the last completion, whose scale the columns have. They are averaged over
    `completions` of them. `measured` has the missing values' conditional means. Those carry their
    neighbours' errors in place of their own, so its `error` is a matrix, and not symmetric.
    """

    def __init__(
        self,
        sample: Sample,
        missing: Missing,
        rng: np.random.Generator,
        completions: int,
        fit_nodes: FitNodes = Nodes,
    ) -> None:
        shares = missing.where.mean(axis=1)
        pull = 1 - (1 - np.quantile(shares[shares > 0], 0.75)) ** 2
        rounds = min(int(np.ceil(np.log(TUNING.forgotten) / np.log(pull))), TUNING.most_rounds)
        start, (shifts, total, means) = sample, np.zeros((3, *missing.where.shape))
        error = np.zeros((sample.p, sample.p))
        limits = np.where(
            missing.where, np.inf if missing.headroom is None else missing.headroom, np.nan
        )
        for round_ in range(rounds + completions):
            sample = start.shifted(shifts)
            relative = (sample.column_scale / start.column_scale)[:, None]
            calibration = Calibration(sample, True, fit_nodes) if round_ >= rounds else None
            reusable = calibration is not None and sample.error.is_diagonal
            nodes = calibration.nodes if calibration and reusable else fit_nodes(sample, True)
            precision = nodes.precision()
            to_mean, to_draw = _changes(nodes, precision, (limits - shifts) / relative, rng)
            shifts += to_draw * relative
            if calibration is not None:
                own = precision if reusable else calibration.nodes.precision()
                total += calibration.applied_to(sample.columns + to_mean, own) * relative
                means += (sample.columns + to_mean) * relative
                lost = to_mean @ (to_mean - calibration.applied_to(to_mean, own)).T / sample.n
                error += (calibration.measured.error.matrix - lost) * (relative * relative.T)
        assert calibration is not None
        self.sample, self._last, self.index = sample, calibration, calibration.index
        self.scale, self.capped, self.nodes = (
            calibration.scale,
            calibration.capped,
            calibration.nodes,
        )
        self._unseen = to_mean, calibration.applied_to(to_mean, own)
        columns = total / completions / relative / self.scale[:, None]
        columns -= columns @ sample.nuisance @ sample.nuisance.T
        self.measured = replace(
            calibration.measured,
            columns=sample.residualised(means.T).T / completions / relative,
            error=Full(error / completions).rescaled(1 / relative[:, 0]),
        )
        wide = sample.p >= sample.effective_n - 1
        self.basis = calibration.basis if wide else np.linalg.qr(columns.T)[0]
        self.columns, self._turn = columns @ self.basis, self.basis.T @ calibration.basis
        self._shares = shares

    def uncertainty(self, draws: sparse.csr_array) -> Array:
        return np.asarray(self._turn @ self._last.uncertainty(draws, self._shares) @ self._turn.T)

    def unseen(self, coef: Array) -> Array:
        """A draw of the part of Xβ that the missing values would have told, on `sample`'s scale."""
        measured, true = (coef @ part for part in self._unseen)
        return np.asarray(
            measured * np.sqrt(max(measured @ true, 0) / max(measured @ measured, 1e-300))
        )


def _changes(nodes: Nodes, precision: Array, headroom: Array, rng: np.random.Generator) -> Array:
    """What takes each missing value to its mean given the rest of its row; and to a draw."""
    from simstudy.stats.kernels.filling import fill

    scores, changes = nodes.basis @ nodes.scores.T, np.zeros((2, *headroom.T.shape))
    fill(precision, scores, headroom.T.copy(), SWEEPS_TO_MEAN, SWEEPS_TO_DRAW, rng, *changes)
    return changes.mT
