"""One Markov chain on the spike-and-slab posterior. The prior is set out in stats/bayes/prior.py.

A sweep moves the support, then draws the coefficients and everything that the prior learns.

Most sweeps visit only the members, and each other column j with a chance q_j. Given which were
visited, the posterior is the usual one with j's prior odds divided by q_j. So any q is exact.
"""

from numpy.random import Generator

from simstudy.arrays import Array
from simstudy.stats.bayes.prior import Prior
from simstudy.stats.kernels import FLOAT, INT, OUT_MATRIX, OUT_VECTOR, kernel, step
from simstudy.stats.kernels.chain import (
    OUT,
    STATE,
    Chain,
    Focus,
    Scratch,
    Trace,
    record,
    set_odds,
)
from simstudy.stats.kernels.levels import (
    draw_components,
    draw_scales,
    draw_shares,
    stretch,
)
from simstudy.stats.kernels.support import move_support

NOISE_FLOOR = 1e-9  # of y's sum of squares: an exact fit leaves only rounding error


@step
def visit(
    turn: int, focus: Focus, chain: Chain, prior: Prior, room: Scratch, rng: Generator
) -> int:
    """Choose this sweep's columns and set their prior odds. Returns how many there are."""
    visited, places, odds = room.fit.visited, room.places, room.odds
    size, wait, whole = 0, rng.standard_exponential(), turn % focus.period == 0
    for j in range(len(places)):
        places[j], wait = OUT, wait - focus.hazards[j]
        if whole or wait < 0 or chain.components[j] != OUT:
            visited[size], places[j], size = j, size, size + 1
            if wait < 0 and not whole:
                wait = rng.standard_exponential()
    set_odds(chain, prior.slab, odds)
    for place in range(size):
        j = visited[place]
        boost = prior.weights[j] / (1.0 if whole else focus.visits[j])
        for c in range(len(odds)):
            room.entry.prior_odds[c, place] = boost * odds[c]
    return size


@kernel(OUT_MATRIX, OUT_VECTOR, FLOAT, INT, *STATE)
def advance(
    gram: Array,
    cross: Array,
    squares: float,
    rows: int,
    prior: Prior,
    focus: Focus,
    chain: Chain,
    room: Scratch,
    trace: Trace,
    rng: Generator,
) -> None:
    """Run `chain` until `trace` is full, given X'X, X'y, y'y and the rows' df."""
    for turn in range(len(trace.starts) - 1):
        size = visit(turn, focus, chain, prior, room, rng)
        sums = trace.sums[turn * len(trace.sums) // (len(trace.starts) - 1)]
        count = move_support(gram, cross, size, prior, chain, room, focus.unrest, sums, rng)
        members = room.fit.members[:count]
        for i in range(count):
            members[i] = room.fit.visited[members[i]]
        rss = squares - stretch(gram, cross, members, chain, prior.least_size, rng)
        draw_components(members, chain, prior, room.odds, room.labels, room.spare, rng)
        draw_shares(members, chain, prior, rng)
        draw_scales(members, max(rss, 0.0) + squares * NOISE_FLOOR, rows, chain, prior, rng)
        record(turn, members, chain.coef, trace)
