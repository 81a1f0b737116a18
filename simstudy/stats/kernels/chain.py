"""The state of a spike-and-slab chain, its working memory, and what it records."""

from typing import NamedTuple

import numba
import numpy as np

from simstudy.arrays import Array
from simstudy.stats.bayes.prior import Prior, Slab, prior_for
from simstudy.stats.kernels import step
from simstudy.stats.tuning import TUNING

OUT = -1  # the component of a column that is not in the support
NOISE, SIZE, RATE = range(3)  # places in Chain.levels


class Chain(NamedTuple):
    coef: Array
    components: Array  # of the slab, for each column, or OUT
    levels: Array  # the noise variance, the typical size and the rate of signals
    kinds: Array  # the shares of the slab's kinds of component


class Focus(NamedTuple):
    """Which columns the sweeps visit."""

    visits: Array  # q
    hazards: Array  # −log(1 − q)
    period: int  # of the sweeps that visit all
    unrest: Array  # the chance that a member, when its turn comes, is redrawn from all columns


class Trace(NamedTuple):
    """What a run of sweeps leaves: its draws of β as a CSR matrix, and sums for each block."""

    values: Array
    columns: Array
    starts: Array
    sums: Array  # block × p: conditional probabilities


class Support(NamedTuple):
    """The regression on the members, whose arrays are filled up to a count kept beside it.

    Columns are numbered by their place among those visited.
    """

    visited: Array
    members: Array
    mean: Array  # of their coefficients
    inverse: Array  # their covariance, over the noise variance
    products: Array  # their rows of the Gram matrix
    variance: Array  # of each column, given the members
    covariance: Array  # of each column with the residual
    row: Array  # scratch, with an entry for each column
    weights: Array  # scratch, with an entry for each member


class Entry(NamedTuple):
    """The terms on which columns can enter during one sweep. Rows are the slab's components."""

    centres: Array  # prior means
    widths: Array  # prior variances, over the noise variance
    prior_odds: Array  # for each column
    odds: Array  # scratch: the posterior odds for each column
    noise: float


class Scratch(NamedTuple):
    """All the memory that a sweep needs, since its steps cannot allocate."""

    fit: Support
    entry: Entry
    places: Array  # of each column among those visited, or OUT
    odds: Array  # the prior chance of each component over that of being left out
    labels: Array  # 2 × the most members
    spare: Array  # 3 rows, each with room for every pair of components and one more


def focus_on(probabilities: Array) -> Focus:
    visits = np.clip(TUNING.attention * np.sqrt(probabilities), TUNING.least_visits, 1)
    period = min(int(np.ceil(2 / visits.mean())), TUNING.longest_period)
    hazards = -np.log1p(-visits, np.full(len(visits), -np.inf), where=visits < 1)
    unrest = np.clip(TUNING.attention * np.sqrt(np.abs(1 - probabilities)), TUNING.least_unrest, 1)
    return Focus(visits, hazards, period, unrest)


def empty_trace(prior: Prior, sweeps: int, blocks: int) -> Trace:
    room, sums = sweeps * prior.most, np.zeros((blocks, len(prior.weights)))
    return Trace(np.empty(room), np.empty(room, np.int32), np.zeros(sweeps + 1, np.int32), sums)


def scratch_for(prior: Prior) -> Scratch:
    p, most, parts = len(prior.weights), prior.most, len(prior.slab.means)
    listed = np.empty(p, np.int64), np.empty(most, np.int64)
    fitted = np.empty(most), np.empty((most, most)), np.empty((most, p))
    return Scratch(
        Support._make([*listed, *fitted, *np.empty((3, p)), np.empty(most)]),
        Entry._make([*np.empty((2, parts)), *np.empty((2, parts, p)), 1.0]),
        np.empty(p, np.int64),
        np.empty(parts),
        np.empty((2, most), np.int64),
        np.empty((3, parts**2 + 1)),
    )


@step
def set_odds(chain: Chain, slab: Slab, odds: Array) -> None:
    rate = chain.levels[RATE]
    for c in range(len(slab.means)):
        odds[c] = chain.kinds[slab.kinds[c]] * slab.within_kind[c] * rate / (1 - rate)


@step
def record(turn: int, members: Array, coef: Array, trace: Trace) -> None:
    place = trace.starts[turn]
    for i in range(len(members)):
        trace.columns[place + i], trace.values[place + i] = members[i], coef[members[i]]
    trace.starts[turn + 1] = place + len(members)


_prior, _reals, _whole = prior_for(np.eye(2), 4), np.ones(2), np.ones(2, np.int64)
# The types of the arguments with which `advance`, and any kernel like it, ends.
STATE = tuple(
    map(
        numba.typeof,
        (
            _prior,
            focus_on(_reals),
            Chain(_reals, _whole, _reals, _reals),
            scratch_for(_prior),
            empty_trace(_prior, 1, 1),
            np.random.default_rng(0),
        ),
    )
)
