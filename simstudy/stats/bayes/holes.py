"""Calibration with missing values: E[X | observed] is the calibration of E[Z | observed].

Stochastic EM alternates between fitting the node-wise regressions to completed data and drawing
the holes from them. A value below a detection limit is drawn from the normal law cut off there.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from simstudy.stats.bayes.calibration import Calibration, FitNodes
from simstudy.stats.bayes.nodes import Nodes
from simstudy.stats.sample import Array, Sample, as_matrix, rescale

# Of the first filling's pull on a correlation, when the rounds are first kept. Its pull on a
# total's regression on many parts fades several times more slowly.
FORGOTTEN = 1e-8
MOST_ROUNDS = 16
SWEEPS_TO_DRAW, SWEEPS_TO_MEAN = 2, 4


@dataclass(frozen=True)
class Holes:
    """Both are p × n. A limit is given as its distance above the value that fills the hole."""

    where: Array
    headroom: Array | None  # None if values are missing at random


class FilledCalibration:
    """What `Calibration` offers, for a sample whose holes are filled with any stand-in.

    `sample` is the last completion, whose scale the columns have. They are averaged over
    `completions` of them. `measured` has the missing values' conditional means. Those carry their
    neighbours' errors in place of their own, so its `error` is a matrix, and not symmetric.
    """

    def __init__(
        self,
        sample: Sample,
        holes: Holes,
        rng: np.random.Generator,
        completions: int,
        fit_nodes: FitNodes = Nodes,
    ) -> None:
        shares = holes.where.mean(axis=1)
        pull = 1 - (1 - np.quantile(shares[shares > 0], 0.75)) ** 2
        rounds = min(int(np.ceil(np.log(FORGOTTEN) / np.log(pull))), MOST_ROUNDS)
        start, (shifts, total, means) = sample, np.zeros((3, *holes.where.shape))
        error = np.zeros((sample.p, sample.p))
        limits = np.where(holes.where, np.inf if holes.headroom is None else holes.headroom, np.nan)
        for round_ in range(rounds + completions):
            sample = start.shifted(shifts)
            relative = (sample.column_scale / start.column_scale)[:, None]
            calibration = Calibration(sample, True, fit_nodes) if round_ >= rounds else None
            reusable = calibration is not None and sample.error.ndim == 1
            nodes = calibration.nodes if calibration and reusable else fit_nodes(sample, True)
            precision = nodes.precision()
            to_mean, to_draw = _changes(nodes, precision, (limits - shifts) / relative, rng)
            shifts += to_draw * relative
            if calibration is not None:
                own = precision if reusable else calibration.nodes.precision()
                total += calibration.applied_to(sample.columns + to_mean, own) * relative
                means += (sample.columns + to_mean) * relative
                lost = to_mean @ (to_mean - calibration.applied_to(to_mean, own)).T / sample.n
                error += rescale(as_matrix(calibration.measured.error) - lost, relative[:, 0])
        assert calibration is not None
        self.sample, self._last, self.index = sample, calibration, calibration.index
        self.scale, self.capped, self.stretch = (
            calibration.scale,
            calibration.capped,
            calibration.stretch,
        )
        self.nodes = calibration.nodes
        self._unseen = -to_mean / self.scale[:, None]
        columns = total / completions / relative / self.scale[:, None]
        columns -= columns @ sample.nuisance @ sample.nuisance.T
        self.measured = replace(
            calibration.measured,
            columns=sample.residualised(means.T).T / completions / relative,
            error=rescale(error / completions, 1 / relative[:, 0]),
        )
        wide = sample.p >= sample.effective_n - 1
        self.basis = calibration.basis if wide else np.linalg.qr(columns.T)[0]
        self.columns, self._turn = columns @ self.basis, self.basis.T @ calibration.basis
        self._shares = shares

    def for_all_columns(self, function: Callable[[Array], Array]) -> Array:
        return function(self.columns)

    def uncertainty(self, draws: sparse.csr_array) -> Array:
        return np.asarray(self._turn @ self._last.uncertainty(draws, self._shares) @ self._turn.T)

    def unexplained(self, draws: sparse.csr_array) -> Array:
        return np.asarray(
            self._last.unexplained(draws) + np.square(draws @ self._unseen).mean(axis=1)
        )


def _changes(nodes: Nodes, precision: Array, headroom: Array, rng: np.random.Generator) -> Array:
    """What takes each hole to its mean given the rest of its row, and what takes it to a draw."""
    from simstudy.stats.kernels.filling import fill

    scores, changes = nodes.basis @ nodes.scores.T, np.zeros((2, *headroom.T.shape))
    fill(precision, scores, headroom.T.copy(), SWEEPS_TO_MEAN, SWEEPS_TO_DRAW, rng, *changes)
    return changes.mT
