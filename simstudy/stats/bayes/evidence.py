"""An estimate of the number of false selections that needs no prior; see docs/bayes-calibrated.md.

A hypothesis's statistic T is its chance of a signal given the rest of the data, times the Bayes
factor of its own z. Under the null that z is standard normal and independent of the rest, so the
chance that T reaches any threshold is known, whatever the other effects are.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from simstudy.arrays import Array
from simstudy.stats.bayes.model import Model
from simstudy.stats.bayes.own_z import OwnTester, Sizes
from simstudy.stats.forward import Residuals
from simstudy.stats.tuning import TUNING

SIZES = 24  # on the grid, of each sign
CLEAREST = 20.0  # a mean of z beyond which exp would overflow, and nothing is in doubt


@dataclass(frozen=True)
class FalseCounts:
    """`order` has the hypotheses that may be selected, from the greatest statistic down.

    At each one's statistic, `expected` sums the chances that a null would reach it, over all
    hypotheses. `remaining` sums their odds, over those that do not precede it.
    """

    order: Array
    expected: Array
    remaining: Array


@dataclass(frozen=True)
class Evidence:
    """A row for each hypothesis. T(z) is Σ chances·exp(means·z − means²/2)."""

    z: Array
    chances: Array
    means: Array
    nulls: Array  # the chance of the null, given the rest
    weights: Array  # how many hypotheses each stands for

    def joined(self, other: "Evidence") -> "Evidence":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Evidence(*map(np.concatenate, pairs))

    def false_counts(self, least_probability: float) -> FalseCounts:
        """A hypothesis cannot be selected unless its probability, T/(T + nulls), is that high."""
        from simstudy.stats.kernels.cavity import null_masses

        exponents = self.means * (self.z[:, None] - self.means / 2)
        levels = special.logsumexp(exponents + np.log(self.chances + 1e-300), axis=1)
        floors = np.log(self.nulls + 1e-300) + special.logit(least_probability)
        order = np.flatnonzero((levels >= floors) & (self.weights > 0))
        order = order[np.argsort(-levels[order], kind="stable")]
        ranks, totals = np.full(len(levels), len(order)), np.zeros((2, len(order)))
        ranks[order] = np.arange(len(order))
        null_masses(self.chances, self.means, floors, self.weights, ranks, levels[order], totals)
        return FalseCounts(order, *totals)


class Weigher:
    """It weighs the evidence on hypotheses, given `draws` and the own parts of single columns."""

    def __init__(self, model: Model, singles: Residuals, draws: sparse.csr_array) -> None:
        self._tester, self._sizes = OwnTester(model, singles, draws), _sizes(model, draws)
        self._count = draws.shape[0]

    def weigh(self, parts: Residuals, weights: Array, chances: Array) -> Evidence:
        """`chances` are the hypotheses' posterior probabilities of a signal."""
        # Most draws go to the hypotheses that might be selected. A group is worth 1/its size.
        members = np.diff(parts.targets.indptr)
        least = np.where(chances > TUNING.improbable, TUNING.least_draws, TUNING.few_draws)
        wanted = self._count * np.minimum(chances / TUNING.least_probability, 1) ** 2 / members
        strides = np.maximum(self._count // np.maximum(wanted, least), 1).astype(np.int64)
        tests = self._tester.tests(parts, self._sizes, strides)
        means = np.outer(tests.slopes, self._sizes.grid).clip(-CLEAREST, CLEAREST)
        cavities = tests.cavities / members[:, None]
        return Evidence(tests.z, cavities[:, :-1].copy(), means, cavities[:, -1], weights)


def _sizes(model: Model, draws: sparse.csr_array) -> Sizes:
    """What the draws say of the sizes of signals. It bears on power alone."""
    noise = max(np.square(model.residual(draws.mean(axis=0))).sum(), 1e-9) / model.rows
    least, seen = TUNING.least_size * np.sqrt(noise / model.rows), np.abs(draws.data)
    count = draws.shape[0]  # a quarter of a signal, of the least size, joins each draw
    typical = np.sqrt((seen @ seen + count * least**2 / 4) / (len(seen) + count / 4))
    half = np.geomspace(typical / 8, max(3 * typical, 1.2 * seen.max(initial=0)), SIZES)
    chances = special.softmax(np.log(half) - (half / typical) ** 2 / 2)
    if seen.size:
        near = special.softmax(-((np.log(half[:, None] / seen) / 0.15) ** 2) / 2, axis=0)
        chances += TUNING.seen_share * (near.mean(axis=1) - chances)
    return Sizes(np.append(-half, half), np.log(np.tile(chances, 2) / 2 + 1e-300))
