"""Node-wise regressions of each observed column on the others: ZΩ, for Ω the precision of Z.

Column j of ZΩ is that regression's residual over its variance τ_j². Its coefficients have normal
priors: wide for common factors and for the neighbours that forward selection finds, and of variance
τ_j²/λ for all other columns, with λ chosen for each node by marginal likelihood. All is done in the
basis of Z's left singular vectors, where the ridge is diagonal and leaving out j is a rank-one
update.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from simstudy.arrays import Array
from simstudy.stats import forward
from simstudy.stats.bayes.shortlist import shortlist
from simstudy.stats.sample import Sample
from simstudy.stats.threads import pieces, spread
from simstudy.stats.tuning import TUNING

RIDGES = np.array([np.inf, *4.0 ** np.arange(2, -6, -1)])  # λ/p, from no other column to all
PIECE = 256  # nodes fitted at once, which bounds the memory
PROBES = 64  # nodes of a shortlist that show whether removing factors makes the graph sparser
GRAM_PIECES = 8  # of very many columns, whose parts of ZZ' are summed
MEMO_BYTES = 300e6


class Nodes:
    """The fits to `sample`'s columns, each on all the others. They do not use its Σ_w.

    Unless `whole`, only those on the shortlist are fitted. Nothing else uses the response.

    shortlist   The columns to sample.
    index       The columns that were fitted.
    basis       n × r, orthonormal. Vectors over rows are held as their coordinates in it.
    columns     Those columns, in that basis.
    scores      A row for each: its column of ZΩ.
    precisions  1/τ_j².
    factors     n × k: the common factors.
    pools       Among very many columns, for each node, those that might be its neighbours.
    """

    def __init__(self, sample: Sample, whole: bool = True) -> None:
        from simstudy.stats.kernels.ridges import Graph

        sample, kept = replace(sample.without_error(), kept=()), sample.kept
        self.basis, spectrum = _row_space(sample)
        factors = self.basis[:, : _factor_count(sample, spectrum)]
        self.shortlist = shortlist(sample, factors, kept)
        self.index = np.arange(sample.p) if whole else self.shortlist.index
        self._factors, rest, picks, self.pools = _structure(sample, factors, self.index)
        self.factors = factors[:, : self._factors]
        held = np.append(self.index, np.setdiff1d(picks.indices, self.index))
        places = np.empty(sample.p, np.int64)
        places[held] = np.arange(len(held))
        self._graph = Graph(
            (sample.columns if whole else sample.columns[held]) @ self.basis,
            spectrum,
            np.full(self._factors, TUNING.factor_width / sample.p),
            picks.indptr.astype(np.int64),
            places[picks.indices],
            # A neighbour that barely entered, as those picked by chance do, is barely fitted. A
            # strong correlation vouches for one too.
            2 * (picks.data + 0.02) ** 2 + 0.3 * _ties(rest, self.index, picks) ** 4,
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

    def precision(self) -> Array:
        """Ω itself, a row for each node. A coefficient is its prior variance times its score."""
        _, spectrum, factor_widths, starts, neighbours, widths = self._graph
        coefs, nodes = self.scores @ self.columns.T, np.repeat(self.index, np.diff(starts))
        np.fill_diagonal(coefs, 0)
        loadings = self.columns[:, : self._factors] / np.sqrt(spectrum[: self._factors])
        near, common = widths * coefs[nodes, neighbours], coefs @ loadings * factor_widths
        coefs *= -1 / self._ridges[:, None]
        coefs[nodes, neighbours] -= near
        if self._factors:
            coefs -= common @ loadings.T
        np.fill_diagonal(coefs, self.precisions)
        return np.asarray(coefs)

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


@dataclass
class NodesMemo:
    """`Nodes`, but once for the same data, however their Σ_w is scaled, while memory allows."""

    _kept: list[tuple[Array, Nodes]] = field(default_factory=list)

    def __call__(self, sample: Sample, whole: bool = True) -> Nodes:
        probe = np.random.default_rng(0).standard_normal(sample.n)
        mark = np.append(sample.columns @ probe, [sample.y @ probe, sample.effective_n])
        for other, nodes in self._kept:
            is_enough = len(nodes.index) == (sample.p if whole else len(nodes.shortlist.index))
            if is_enough and len(other) == len(mark) and np.abs(other - mark).max() < 1e-7:
                return nodes
        nodes = Nodes(sample, whole)
        if (len(self._kept) + 1) * (2 * nodes.scores.nbytes + nodes.basis.nbytes) < MEMO_BYTES:
            self._kept.append((mark, nodes))
        return nodes


def _row_space(sample: Sample) -> tuple[Array, Array]:
    """Z's left singular vectors and squared singular values, largest first."""
    columns, wide = sample.columns, sample.p >= sample.n
    parts = pieces(sample.p, max(TUNING.wide_p, -(-sample.p // GRAM_PIECES)))
    if wide:
        gram = np.sum(spread(lambda part: columns[part].T @ columns[part], parts), axis=0)
    values, vectors = np.linalg.eigh(gram if wide else sample.observed_gram * sample.n)
    kept = np.flatnonzero(values > 1e-11 * values[-1])[::-1]
    values, vectors = values[kept], vectors[:, kept]
    return vectors if wide else columns.T @ (vectors / np.sqrt(values)), values


def _factor_count(sample: Sample, spectrum: Array) -> int:
    """How many eigenvalues stand above a gap."""
    most = min(len(spectrum) // 5, TUNING.most_factors)
    chance = (np.sqrt(sample.n) + np.sqrt(sample.p)) ** 2  # the edge of independent columns
    leading = spectrum[:most]
    gaps = np.flatnonzero(
        (leading > TUNING.factor_gap * spectrum[1 : most + 1]) & (leading > chance)
    )
    return int(gaps.max(initial=-1) + 1)


def _structure(
    sample: Sample, factors: Array, index: Array
) -> tuple[int, Sample, sparse.csr_array, list[Array] | None]:
    """The number of common factors, which must make the graph sparser; the sample without them;
    and its picks and pools.
    """
    if not factors.size:
        return 0, sample, *_picks(sample, index)
    rest = Sample.standardise(sample.columns.T, sample.y, np.zeros(sample.p), factors)
    probes = index if len(index) == sample.p else index[:: -(-len(index) // PROBES)]
    options = [(0, sample), (factors.shape[1], rest)]
    graphs = [_picks(option, probes) for _, option in options]
    best = int(graphs[1][0].nnz < graphs[0][0].nnz)
    count, chosen = options[best]
    return count, chosen, *(graphs[best] if probes is index else _picks(chosen, index))


def _picks(sample: Sample, index: Array) -> tuple[sparse.csr_array, list[Array] | None]:
    """For each column in `index`, how far the greater coefficient in its pair with each other
    exceeds what chance would give; and the pools that they came from.
    """
    fits, pools = forward.regress_nodes(sample, index)
    sizes, counts = abs(fits.near), np.diff(fits.near.indptr)
    chance = np.repeat(forward.threshold(sample) * fits.values.std(axis=1), counts)
    sizes.data = np.maximum(sizes.data - chance, 1e-9) * (sizes.indices != np.repeat(index, counts))
    sizes.eliminate_zeros()
    among = sparse.csr_array((sizes if len(index) == sample.p else sizes[:, index]).T)
    mirrored = sparse.csr_array((among.data, index[among.indices], among.indptr), sizes.shape)
    return sparse.csr_array(sizes.maximum(mirrored)), pools


def _ties(sample: Sample, index: Array, picks: sparse.csr_array) -> Array:
    """The correlation of each pair in `picks`."""
    own, other = np.repeat(index, np.diff(picks.indptr)), picks.indices
    if sample.p <= TUNING.wide_p:
        correlations = sample.observed_gram[own, other]
    else:
        correlations = np.empty(len(own))
        for part in pieces(len(own), PIECE):
            correlations[part] = np.vecdot(sample.columns[own[part]], sample.columns[other[part]])
        correlations /= sample.n
    return correlations
