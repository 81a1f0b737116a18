"""Running several chains until they agree, and summarising their draws."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from simstudy.stats.bayes.prior import OWN_ODDS, Prior
from simstudy.stats.sample import Array

# Each chain starts by believing that this share of y is noise, so some fill up and some stay bare.
STARTS = (1.0, 0.3, 0.1, 0.03)
# With more columns than this for each place in the support, a full one could fit y exactly and
# never empty, so all chains start bare.
CHOICE = 5
BATCHES = 4  # kept from each chain, after one of the same length is discarded
BLOCK = 25  # sweeps in the shortest batch
# Batches are at least this many blocks ÷ the tolerance. Chains that agree at once may all have
# missed a minor mode, or share the error of the pilot from which their regression was built.
PATIENCE = 0.04
CERTAIN = 1 - 1e-6  # beyond it, differences between probabilities are rounding error
MOST_PLUGGED_IN = 2000  # draws from which the regression is rebuilt


class Regression(NamedTuple):
    """What the likelihood needs of y = Xβ + independent normal noise."""

    gram: Array  # X'X
    cross: Array  # X'y
    squares: float  # y'y
    rows: int  # less those spent on the intercept and covariates


@dataclass(frozen=True)
class Posterior:
    probabilities: Array
    draws: sparse.csr_array  # of β, a row each
    error: float  # the largest Monte Carlo standard error of a probability


class Sampler:
    """Chains that keep their state from one regression to the next, so pilots warm them up."""

    def __init__(self, prior: Prior, variance: float, rng: np.random.Generator) -> None:
        from simstudy.stats.kernels.spike_slab import OUT, Chain

        p = len(prior.order)
        rate = min(0.25, 5 / (p + prior.unsampled))
        starts = np.ones(len(STARTS)) if p + prior.unsampled > CHOICE * prior.most else STARTS
        self._prior, self._rng = prior, rng
        self._chains = [
            Chain(
                np.full(p, OUT),
                np.zeros(p, np.int64),
                np.array([share * variance, 0.3 * np.sqrt(variance), rate, rate]),
                prior.slab.kind_counts / prior.slab.kind_counts.sum(),
            )
            for share in starts
        ]

    def pilot(self, regression: Regression, sweeps: int) -> sparse.csr_array:
        """Draws of β from the second half of a short run."""
        halves = [draws[sweeps // 2 :] for draws, _ in self._advance(regression, sweeps)]
        return sparse.csr_array(np.vstack(halves))

    def run(
        self,
        regression_given: Callable[[sparse.csr_array], Regression],
        start: sparse.csr_array,
        tolerance: float,
        most_sweeps: int,
        own_odds: float = OWN_ODDS,
    ) -> Posterior:
        """Sample until no probability's standard error exceeds `tolerance`, or for `most_sweeps`.

        The regression may depend on β: it is built from the draws `start`, and again from those so
        far whenever the run is extended. Each column is judged with its own prior odds in
        dense regions multiplied by `own_odds`.
        """
        chances: list[Array] = []  # block, chain, kind of region, column
        draws: list[sparse.csr_array] = []
        length, longest = 1, max(most_sweeps // (len(STARTS) * (BATCHES + 1) * BLOCK), 1)
        kept = start
        while True:
            regression = regression_given(kept[:: -(-kept.shape[0] // MOST_PLUGGED_IN)])
            while len(chances) < (BATCHES + 1) * length:
                new_draws, new_chances = zip(*self._advance(regression, BLOCK), strict=True)
                draws.append(sparse.csr_array(np.vstack(new_draws)))
                chances.append(np.array(new_chances, np.float32))  # long runs keep thousands
            batches = np.vstack(np.mean(np.split(np.array(chances[length:]), BATCHES), 1, float))
            error = _discounted(batches, own_odds).std(axis=0, ddof=1).max() / len(batches) ** 0.5
            kept = sparse.vstack(draws[length:], "csr")
            if (error <= tolerance and length * tolerance >= PATIENCE) or length == longest:
                break
            length = min(length + (length + 1) // 2, longest)

        plain = batches.mean(axis=0)
        probabilities = _discounted(plain, own_odds)
        probabilities[probabilities > CERTAIN] = 1.0
        # Thinning makes the draws agree with the discounted probabilities.
        luck = self._rng.random(kept.nnz) * plain.sum(axis=0)[kept.indices]
        kept.data[luck > probabilities[kept.indices]] = 0
        kept.eliminate_zeros()
        return Posterior(probabilities, kept, float(error))

    def _advance(self, regression: Regression, sweeps: int) -> list[tuple[Array, Array]]:
        """Each chain's draws, and its chances of inclusion in a sparse and in a dense region."""
        from simstudy.stats.kernels.spike_slab import advance

        results, p = [], len(regression.cross)
        for chain in self._chains:
            draws, sums = np.zeros((sweeps, p)), np.zeros((2, p))
            advance(*regression, self._prior, chain, self._rng, draws, sums)
            results.append((draws, sums / sweeps))
        return results


def _discounted(chances: Array, own_odds: float) -> Array:
    """Bayes' rule again, for each column in turn, with less weight on its being in and dense."""
    lost = (1 - own_odds) * chances[..., 1, :]
    return np.asarray(np.minimum((chances.sum(axis=-2) - lost) / (1 - lost), 1.0))


def quantiles(draws: sparse.csr_array, *levels: float) -> Array:
    """A row for each level, of each coefficient's law with its mass at 0."""
    (count, p), columns = draws.shape, draws.tocsc()
    result, rarest = np.zeros((len(levels), p)), count * min(min(levels), 1 - max(levels))
    for j in np.flatnonzero(np.diff(columns.indptr) >= rarest - 1):
        values = columns.data[columns.indptr[j] : columns.indptr[j + 1]]
        result[:, j] = np.quantile(np.append(values, np.zeros(count - len(values))), levels)
    return result
