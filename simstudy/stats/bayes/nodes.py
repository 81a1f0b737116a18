"""Node-wise regressions of each observed column on the others: ZΩ, for Ω the precision of Z.

Column j of ZΩ is that regression's residual over its variance τ_j². Its coefficients have normal
priors: wide for common factors and for the neighbours that forward selection finds, and of variance
τ_j²/λ for all other columns, with λ chosen for each node by marginal likelihood. All is done in the
basis of Z's left singular vectors, where the ridge is diagonal and leaving out j is a rank-one
update.
"""

import numpy as np

from simstudy.arrays import Array
from simstudy.stats.bayes.neighbours import Neighbours
from simstudy.stats.sample import Sample
from simstudy.stats.threads import pieces, spread
from simstudy.stats.tuning import TUNING

RIDGES = np.array([np.inf, *4.0 ** np.arange(2, -6, -1)])  # λ/p, from no other column to all
PIECE = 256  # nodes fitted at once, which bounds the memory


class Nodes:
    """The fits to `sample`'s columns, each on all the others. They do not use its Σ_w.

    `whole` and `like` are as for `Neighbours`, which describes `shortlist`, `index`, `basis`,
    `factors` and `pools`. Vectors over rows are held as their coordinates in that basis.

    columns     The nodes.
    scores      A row for each: its column of ZΩ.
    precisions  1/τ_j².
    """

    def __init__(self, sample: Sample, whole: bool = True, like: Neighbours | None = None) -> None:
        from simstudy.stats.kernels.ridges import Graph

        found = Neighbours(sample, whole, like)
        self.shortlist, self.index, self.basis = found.shortlist, found.index, found.basis
        self.factors, self.pools, picks = found.factors, found.pools, found.picks
        self._factors = self.factors.shape[1]
        held = np.append(self.index, np.setdiff1d(picks.indices, self.index))
        places = np.empty(sample.p, np.int64)
        places[held] = np.arange(len(held))
        self._graph = Graph(
            (sample.columns if whole else sample.columns[held]) @ self.basis,
            found.spectrum,
            np.full(self._factors, TUNING.factor_width / sample.p),
            picks.indptr.astype(np.int64),
            places[picks.indices],
            found.widths.data,
        )
        count, self._rows, self._options = (
            len(self.index),
            sample.effective_n - 1,
            RIDGES * sample.p,
        )
        self.columns, self._lefts = self._graph.columns[:count], self._left(self._options)
        self._ridges, self._pivots = np.full((2, count), np.nan)
        nodes = np.arange(count)
        self.scores = np.vstack(spread(lambda part: self._fit(nodes[part]), pieces(count, PIECE)))
        self.scores *= self._rows / self._pivots[:, None]
        self.precisions = self._rows / self._pivots**2

    def uncertainty(self, squares: Array) -> Array:
        """The r × r covariance of the error in Σ c_j·scores[j], given each c_j²."""
        weights = squares * self.precisions
        total = np.diag(weights @ (self._ridges[:, None] == self._options) @ (1 - self._lefts))
        used = np.flatnonzero(weights > 1e-4 * weights.sum())
        for nodes in (used[part] for part in pieces(len(used), PIECE)):
            terms = self._fit(nodes, all_terms=True)
            terms *= np.repeat(np.sqrt(weights[nodes]), self._term_counts(nodes))[:, None]
            total += terms.T @ terms
        return total

    def _term_counts(self, nodes: Array) -> Array:
        return np.asarray(self._factors + np.diff(self._graph.starts)[nodes])

    def _left(self, ridges: Array) -> Array:
        """The share of each direction that a ridge regression on all columns leaves."""
        return np.asarray(1 / (1 + self._graph.spectrum / ridges[:, None]))

    def _fit(self, nodes: Array, all_terms: bool = False) -> Array:
        from simstudy.stats.kernels.ridges import fit_ridges

        count = self._term_counts(nodes).sum() if all_terms else len(nodes)
        residuals, volumes = (
            np.empty((count, self.basis.shape[1])),
            -np.log(self._lefts).sum(axis=1),
        )
        ridges = self._options, self._lefts, volumes
        fit_ridges(
            self._graph,
            nodes,
            *ridges,
            self._rows,
            self._ridges,
            self._pivots,
            residuals,
            all_terms,
        )
        return residuals
