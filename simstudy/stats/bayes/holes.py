"""Calibration with missing values: E[X | observed] is the calibration of E[Z | observed].

Stochastic EM alternates between fitting the node-wise regressions to completed data and drawing
the holes from them. A value below a detection limit is drawn from the normal law cut off there.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from simstudy.stats.bayes.calibration import Calibration
from simstudy.stats.bayes.nodes import Nodes
from simstudy.stats.sample import Array, Sample

FORGOTTEN = 0.03  # of the first filling's pull on a correlation, when the rounds are first kept
MOST_ROUNDS = 12
SWEEPS_TO_DRAW, SWEEPS_TO_MEAN = 2, 4


@dataclass(frozen=True)
class Holes:
    """Both are p × n. A limit is given as its distance above the value that fills the hole."""

    where: Array
    headroom: Array | None  # None if values are missing at random


class FilledCalibration:
    """What `Calibration` offers, for a sample whose holes are filled with any stand-in.

    `sample` is the last completion, whose scale the columns have. They are averaged over
    `completions` of them.
    """

    def __init__(
        self, sample: Sample, holes: Holes, rng: np.random.Generator, completions: int
    ) -> None:
        shares = holes.where.mean(axis=1)
        pull = 1 - (1 - np.quantile(shares[shares > 0], 0.75)) ** 2
        rounds = min(int(np.ceil(np.log(FORGOTTEN) / np.log(pull))), MOST_ROUNDS)
        start, shifts, total = sample, np.zeros(holes.where.shape), np.zeros(holes.where.shape)
        for round_ in range(rounds + completions):
            sample = start.shifted(shifts)
            relative = (sample.column_scale / start.column_scale)[:, None]
            room = None if holes.headroom is None else (holes.headroom - shifts) / relative
            calibration = Calibration(sample) if round_ >= rounds else None
            reusable = calibration is not None and sample.error.ndim == 1
            nodes = calibration.nodes if calibration and reusable else Nodes(sample)
            filler = _Filler(nodes.precision(), holes.where, room)
            if calibration is not None:
                expected = filler.sweep(sample.columns, SWEEPS_TO_MEAN)
                total += calibration.applied_to(expected) * relative
            if round_ < rounds + completions - 1:
                drawn = filler.sweep(sample.columns, SWEEPS_TO_DRAW, rng)
                shifts += (drawn - sample.columns) * relative
        assert calibration is not None
        self.sample, self._last = sample, calibration
        self.scale, self.capped, self.stretch = (
            calibration.scale,
            calibration.capped,
            calibration.stretch,
        )
        self._unseen = (sample.columns - expected) / self.scale[:, None]
        columns = total / completions / relative / self.scale[:, None]
        columns -= columns @ sample.nuisance @ sample.nuisance.T
        wide = sample.p >= sample.effective_n - 1
        self.basis = calibration.basis if wide else np.linalg.qr(columns.T)[0]
        self.columns, self._turn = columns @ self.basis, self.basis.T @ calibration.basis
        self._shares = shares

    def uncertainty(self, draws: sparse.csr_array) -> Array:
        return np.asarray(self._turn @ self._last.uncertainty(draws, self._shares) @ self._turn.T)

    def unexplained(self, draws: sparse.csr_array) -> Array:
        return np.asarray(
            self._last.unexplained(draws) + np.square(draws @ self._unseen).mean(axis=1)
        )


class _Filler:
    """Column by column, each hole gets its mean given the rest of its row, or a draw."""

    def __init__(self, precision: Array, where: Array, headroom: Array | None) -> None:
        self._pulls = precision / np.diag(precision)[:, None]
        self._spreads, self._headroom = np.diag(precision) ** -0.5, headroom
        self._holes = [(j, np.flatnonzero(rows)) for j, rows in enumerate(where) if rows.any()]

    def sweep(self, columns: Array, sweeps: int, rng: np.random.Generator | None = None) -> Array:
        values = columns.T.copy()
        for j, rows in self._holes * sweeps:
            mean, spread = values[rows, j] - values[rows] @ self._pulls[j], self._spreads[j]
            if self._headroom is None:
                deviates = rng.standard_normal(len(rows)) if rng else 0.0
            else:
                edge = (columns[j, rows] + self._headroom[j, rows] - mean) / spread
                below = special.log_ndtr(edge)
                if rng:
                    deviates = special.ndtri_exp(below - rng.standard_exponential(len(rows)))
                else:
                    deviates = -np.exp(-(edge**2) / 2 - below) / np.sqrt(2 * np.pi)
            values[rows, j] = mean + spread * deviates
        return values.T
