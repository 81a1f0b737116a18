"""The node-wise ridge regressions of stats/bayes/nodes.py, in the basis where a ridge is diagonal.

A node's *terms* are the common factors without its own part, its neighbours, and last itself.
"""

from typing import NamedTuple

import numba
import numpy as np

from simstudy.arrays import Array
from simstudy.stats.kernels import INDEX, INT, MATRIX, OUT_MATRIX, OUT_VECTOR, VECTOR, kernel, step
from simstudy.stats.kernels.steps import add_to, dot


class Graph(NamedTuple):
    columns: Array  # first the nodes, then any other columns that are their neighbours
    spectrum: Array
    factor_widths: Array  # prior variances, for each factor
    starts: Array  # with the next two, a CSR matrix of the neighbours' prior variances
    neighbours: Array
    widths: Array


@step
def _gather(graph: Graph, node: int, terms: Array, penalties: Array) -> int:
    """Fill in a node's terms and their prior precisions, and count them."""
    columns, spectrum, factor_widths, starts, neighbours, widths = graph
    size = len(factor_widths)
    for a in range(size):
        root, penalties[a] = np.sqrt(spectrum[a]), 1 / factor_widths[a]
        loading = columns[node, a] / root
        for i in range(len(spectrum)):
            terms[a, i] = -loading * columns[node, i]
        terms[a, a] += root
    for place in range(starts[node], starts[node + 1] + 1):
        is_own = place == starts[node + 1]
        source = node if is_own else neighbours[place]
        for i in range(len(spectrum)):
            terms[size, i] = columns[source, i]
        penalties[size] = 0.0 if is_own else 1 / widths[place]
        size += 1
    return size


@step
def _factorise(
    terms: Array, penalties: Array, ridge: float, left: Array, shrunk: Array, factor: Array
) -> float:
    """The Cholesky factor of the terms' Gram matrix, given the ridge, plus their prior.

    Its last pivot is the root of the residual sum of squares. `shrunk` gets what the ridge on the
    other columns leaves of each term. Returns how much the node's own square grew when it was
    taken out of that ridge.
    """
    last = len(terms) - 1
    for a in range(len(terms)):
        for i in range(len(left)):
            shrunk[a, i] = terms[a, i] * left[i]
    square = dot(shrunk[last], terms[last])
    release = 1 / (ridge - square)
    for a in range(len(terms)):
        add_to(shrunk[a], release * dot(shrunk[a], terms[last]), shrunk[last])
        for b in range(a + 1):
            total = dot(shrunk[a], terms[b]) - dot(factor[a, :b], factor[b, :b])
            factor[a, b] = total / factor[b, b] if b < a else np.sqrt(total + penalties[a])
    return 1 + square * release


_GRAPH = numba.typeof(Graph._make([np.eye(2), *np.eye(2), *np.eye(2, dtype=int), np.ones(2)]))


@kernel(_GRAPH, INDEX, VECTOR, MATRIX, VECTOR, INT, OUT_VECTOR, OUT_VECTOR, OUT_MATRIX, INT)
def fit_ridges(
    graph: Graph,
    nodes: Array,
    ridges: Array,
    lefts: Array,
    volumes: Array,
    rows: int,
    chosen: Array,
    pivots: Array,
    residuals: Array,
    all_terms: int,
) -> None:
    """Fit `nodes`. Where `chosen` is NaN, it gets the ridge of greatest marginal likelihood.

    For each ridge, `lefts` has the share of each direction that it leaves, and `volumes` its log
    determinant. `pivots` gets each node's root residual sum of squares, and `residuals` its scaled
    residual; or, if `all_terms`, that of each of its other terms given those before.
    """
    most, filled = 0, 0
    for node in nodes:
        most = max(most, len(graph.factor_widths) + graph.starts[node + 1] - graph.starts[node] + 1)
    room, shrunk = np.empty((most, len(graph.spectrum))), np.empty((most, len(graph.spectrum)))
    factor, penalties = np.empty((most, most)), np.empty(most)
    for node in nodes:
        last = _gather(graph, node, room, penalties) - 1
        terms, best, least = room[: last + 1], 0, np.inf
        for k in range(len(ridges)):
            if ridges[k] == chosen[node]:
                best = k
            elif np.isnan(chosen[node]):
                growth = _factorise(terms, penalties, ridges[k], lefts[k], shrunk, factor)
                cost = (volumes[k] - np.log(growth)) / 2 + rows * np.log(factor[last, last])
                for a in range(last):
                    cost += np.log(factor[a, a])
                if cost < least:
                    best, least = k, cost
        _factorise(terms, penalties, ridges[best], lefts[best], shrunk, factor)
        chosen[node], pivots[node] = ridges[best], factor[last, last]
        for a in range(last + 1):
            for b in range(a):
                add_to(shrunk[a], -factor[a, b] / factor[b, b], shrunk[b])
            if (a < last) == (all_terms > 0):
                for i in range(shrunk.shape[1]):
                    residuals[filled, i] = shrunk[a, i] / factor[a, a]
                filled += 1
