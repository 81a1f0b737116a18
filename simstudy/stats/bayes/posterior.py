"""Running several chains until they agree, and summarising their draws."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from simstudy.arrays import Array
from simstudy.stats.bayes.prior import Prior
from simstudy.stats.threads import pieces, spread
from simstudy.stats.tuning import TUNING

BATCHES = 4  # kept from each chain, after one of the same length is discarded
LONGEST_BURN_IN = 40  # blocks; no more are discarded
LEAST_GROWTH, MOST_GROWTH = 1.5, 4.0  # of a run, towards the length that its error asks for
SURVEY = 10  # sweeps of all columns, which show where a chain should look
BLOCK = 25  # sweeps in the shortest batch
CERTAIN = 1 - 1e-6  # beyond it, differences between probabilities are rounding error
MOST_PLUGGED_IN = 2000  # draws from which the regression is rebuilt
MOST_DRAWS = 20_000  # kept; a run that is longer has draws so alike that thinning loses little
MOST_BLOCKS = 8  # in one call of a kernel, which cannot be interrupted


class Regression(NamedTuple):
    """What the likelihood needs of y = Xβ + independent normal noise."""

    gram: Array  # X'X
    cross: Array  # X'y
    squares: float  # y'y
    rows: int  # less those spent on the intercept and covariates


class Stopping(NamedTuple):
    """A run ends at the first of these, but not before a block for each batch and the burn-in."""

    tolerance: float  # for the standard error of every probability
    sweeps: int
    effort: float = math.inf  # times the work that the rest of a fit of this size takes


@dataclass(frozen=True)
class Posterior:
    probabilities: Array
    draws: sparse.csr_array  # of β, a row each
    error: float  # the largest Monte Carlo standard error of a probability


class Sampler:
    """Chains that keep their state from one regression to the next, so pilots warm them up."""

    def __init__(self, prior: Prior, variance: float, rng: np.random.Generator) -> None:
        from simstudy.stats.kernels.chain import OUT, Chain, scratch_for

        p = len(prior.weights)
        rate = min(0.25, 5 / (p + prior.unsampled))
        starts = (
            np.ones(len(TUNING.starts))
            if p + prior.unsampled > TUNING.choice * prior.most
            else TUNING.starts
        )
        self._prior, self._rng = prior, rng
        self._chains = [
            Chain(
                np.zeros(p),
                np.full(p, OUT),
                np.array([share * variance, 0.3 * np.sqrt(variance), rate]),
                prior.slab.kind_counts / prior.slab.kind_counts.sum(),
            )
            for share in starts
        ]
        self._rooms = [scratch_for(prior) for _ in starts]
        self._rngs = list(map(np.random.default_rng, rng.integers(2**63, size=(len(starts), 2))))
        # Running means, in which later sweeps count for more, so that the start is forgotten.
        self._sweeps, self._chances = 0, np.full(p, 0.5)
        # In all, and in a sweep. It is counted, not timed, so that a seed gives one result.
        self._work, self._last_work = 0.0, 1.0

    def pilot(self, regression: Regression, sweeps: int) -> sparse.csr_array:
        """Draws of β from the second half of a short run."""
        if not self._sweeps:
            self._advance(regression, SURVEY, 1)
            sweeps -= SURVEY
        draws = self._advance(regression, sweeps, 1)[0]
        return sparse.csr_array(draws[np.arange(draws.shape[0]) % sweeps >= sweeps // 2])

    def run(
        self,
        regression_given: Callable[[sparse.csr_array], Regression],
        start: sparse.csr_array,
        stopping: Stopping,
    ) -> Posterior:
        """Sample until `stopping`.

        The regression may depend on β: it is built from the draws `start`, and again from those so
        far whenever the run is extended. A column's probability is its own, and not that of all
        the columns that it stands for.
        """
        chances = np.empty(
            (0, len(TUNING.starts), len(self._chances)), np.float32
        )  # for each block
        draws, blocks = start[:0], np.empty(0, int)  # and the block of each draw
        kept, weights, length = start, self._prior.stands_for, 1
        while True:
            regression = regression_given(thinned(kept, MOST_PLUGGED_IN))
            parts, burn_in = [(draws, chances, blocks)], min(length, LONGEST_BURN_IN)
            for new in pieces(burn_in + BATCHES * length - len(chances), MOST_BLOCKS):
                numbers = len(chances) + np.arange(new.start, new.stop)
                result = self._advance(regression, BLOCK, len(numbers))
                parts.append((*result, np.tile(np.repeat(numbers, BLOCK), len(TUNING.starts))))
            all_draws, all_chances, all_blocks = zip(*parts, strict=True)
            draws = sparse.vstack(all_draws, "csr")
            chances, blocks = np.concatenate(all_chances), np.concatenate(all_blocks)
            batches = np.vstack(
                [part.mean(0, float) for part in np.split(chances[burn_in:], BATCHES)]
            )
            error = _own(batches, weights).std(axis=0, ddof=1).max() / len(batches) ** 0.5
            kept = draws[blocks >= burn_in]
            spare = (stopping.effort * _work_of_fit(regression) - self._work) / self._last_work
            room = int(min(draws.shape[0] + spare, stopping.sweeps)) // (len(self._chains) * BLOCK)
            longest = max(room // (BATCHES + 1), (room - LONGEST_BURN_IN) // BATCHES)
            if error <= stopping.tolerance or longest <= length * LEAST_GROWTH**0.5:
                break
            growth = np.clip(
                error**2 / max(stopping.tolerance**2, 1e-300), LEAST_GROWTH, MOST_GROWTH
            )
            length = min(math.ceil(length * growth), longest)

        kept = thinned(kept, MOST_DRAWS)
        plain = batches.mean(axis=0)
        probabilities = _own(plain, weights)
        probabilities[probabilities > CERTAIN] = 1.0
        # Thinning makes the draws agree with those probabilities.
        luck = self._rng.random(kept.nnz) * plain[kept.indices]
        kept.data[luck > probabilities[kept.indices]] = 0
        kept.eliminate_zeros()
        return Posterior(probabilities, kept, float(error))

    def _advance(
        self, regression: Regression, sweeps: int, blocks: int
    ) -> tuple[sparse.csr_array, Array]:
        """`blocks` of `sweeps`: the draws, chain after chain, and the chances of inclusion.

        Those are block × chain × column.
        """
        from simstudy.stats.kernels.chain import empty_trace, focus_on
        from simstudy.stats.kernels.spike_slab import advance

        count, focus = sweeps * blocks, focus_on(self._chances)
        weight = 2 * count / (self._sweeps + 2 * count)
        traces = [empty_trace(self._prior, count, blocks) for _ in self._chains]
        states = zip(self._chains, self._rooms, traces, self._rngs, strict=True)
        spread(lambda state: advance(*regression, self._prior, focus, *state), states)

        chances = np.stack([trace.sums for trace in traces], axis=1) / sweeps
        self._chances += weight * (chances.mean(axis=(0, 1)) - self._chances)
        self._sweeps += count
        shape = count, len(self._chances)
        draws = [sparse.csr_array(trace[:3], shape) for trace in traces]
        seen = min(focus.visits.sum() + shape[1] / focus.period, shape[1])
        self._last_work = _work_of_sweep(seen, np.mean([one.nnz for one in draws]) / count)
        self._work += self._last_work * count * len(draws)
        return sparse.vstack(draws, "csr"), chances.astype(np.float32)  # long runs keep thousands


def _work_of_sweep(seen: float, members: float) -> float:
    """In multiplications, or their like. A sweep refits the members to the columns that it sees."""
    return float(seen * (members + 10) * (members + 50) / 3 + members**3 / 2 + 2500 * (members + 4))


def _work_of_fit(regression: Regression) -> float:
    columns = len(regression.cross)
    return max(TUNING.work_per_entry * columns * (regression.rows + columns), TUNING.least_work)


def thinned(draws: sparse.csr_array, most: int) -> sparse.csr_array:
    return draws[:: -(-draws.shape[0] // most)].sorted_indices()


def _own(chances: Array, weights: Array) -> Array:
    """Bayes' rule again, with the prior odds of one column."""
    return np.asarray(chances / (chances + weights * np.maximum(1 - chances, 0)))
