"""Node-wise regressions of each observed column on the others: ZΩ, for Ω the precision of Z.

Column j of ZΩ is that regression's residual over its variance τ_j². Its coefficients have normal
priors: wide for common factors and for the neighbours that a Lasso finds, and of variance τ_j²/λ
for all other columns, with λ chosen for each node by marginal likelihood. All is done in the basis
of Z's left singular vectors, where the ridge is diagonal and leaving out j is a rank-one update.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from simstudy.stats import unprojected
from simstudy.stats.sample import Array, Sample

RIDGES = np.array([np.inf, *4.0 ** np.arange(2, -6, -1)])  # λ/p, from no other column to all
FACTOR_GAP = 1.5  # factors end where one eigenvalue is this many times the next
MOST_FACTORS = 30
CHUNK = 64  # nodes fitted at once, which bounds the memory


class Nodes:
    """The fits to `sample`'s columns. They use neither its response nor its Σ_w.

    basis       n × r, orthonormal. Vectors over rows are held as their coordinates in it.
    scores      p × r. Row j is column j of ZΩ.
    precisions  1/τ_j².
    """

    def __init__(self, sample: Sample) -> None:
        self.basis, self._spectrum = _row_space(sample)
        self._columns = sample.columns @ self.basis
        factors, self._widths = _structure(sample, self.basis, self._spectrum)
        self._loadings = self._columns[:, :factors] / np.sqrt(self._spectrum[:factors])
        self._ridges, self.precisions = np.empty((2, sample.p))
        self.scores = np.empty_like(self._columns)
        rows, ridges = sample.effective_n - 1, RIDGES * sample.p
        for nodes in self._alike(np.arange(sample.p)):
            terms, widths = self._terms(nodes)
            factor, inflation = self._factorise(terms, widths, ridges[None])
            pivots = np.log(np.diagonal(factor, axis1=2, axis2=3))
            volume = np.log1p(self._spectrum / ridges[:, None]).sum(axis=1) - np.log(inflation)
            best = (volume / 2 + pivots[..., :-1].sum(axis=2) + rows * pivots[..., -1]).argmin(1)
            factor = factor[np.arange(len(nodes)), best]
            self._ridges[nodes], self.precisions[nodes] = (
                ridges[best],
                rows / factor[:, -1, -1] ** 2,
            )
            residuals = self._orthogonalise(terms, factor, ridges[best])[:, -1]
            self.scores[nodes] = residuals * rows / factor[:, -1, -1:]

    def precision(self) -> Array:
        """Ω itself, a row for each node. A coefficient is its prior variance times its score."""
        pulls = self.scores @ self._columns.T
        np.fill_diagonal(pulls, 0)
        coefs = pulls / self._ridges[:, None] + (self._widths * pulls).toarray()
        coefs += _factor_width(len(pulls)) * (pulls @ self._loadings) @ self._loadings.T
        np.fill_diagonal(coefs, -self.precisions)
        return np.asarray(-coefs)

    def uncertainty(self, squares: Array) -> Array:
        """The r × r covariance of the error in Σ c_j·scores[j], given each c_j²."""
        weights = squares * self.precisions
        total = np.diag(weights @ (1 - self._left(self._ridges)))
        for nodes in self._alike(np.flatnonzero(weights > 1e-4 * weights.sum())):
            terms, widths = self._terms(nodes)
            factor = self._factorise(terms, widths, self._ridges[nodes, None])[0][:, 0]
            spread = self._orthogonalise(terms, factor, self._ridges[nodes])[:, :-1]
            spread = (spread * np.sqrt(weights[nodes, None, None])).reshape(-1, len(total))
            total += spread.T @ spread
        return total

    def _alike(self, nodes: Array) -> Iterator[Array]:
        """Chunks of nodes that have as many neighbours as each other."""
        counts = np.diff(self._widths.indptr)[nodes]
        for count in np.unique(counts):
            group = nodes[counts == count]
            yield from np.array_split(group, -(-len(group) // CHUNK))

    def _terms(self, nodes: Array) -> tuple[Array, Array]:
        """For each node its factors, neighbours and itself; and their prior variances."""
        starts, own = self._widths.indptr, self._columns[nodes, None]
        places = starts[nodes, None] + np.arange(starts[nodes[0] + 1] - starts[nodes[0]])
        (p, count), r = self._loadings.shape, len(self._spectrum)
        factors = np.eye(count, r) * np.sqrt(self._spectrum) - self._loadings[nodes, :, None] * own
        terms = np.concatenate([factors, self._columns[self._widths.indices[places]], own], axis=1)
        widths = [np.full((len(nodes), count), _factor_width(p)), self._widths.data[places]]
        return terms, np.hstack([*widths, np.full((len(nodes), 1), np.inf)])

    def _left(self, ridges: Array) -> Array:
        """The share of each direction that a ridge regression on all columns leaves."""
        return np.asarray(1 / (1 + self._spectrum / ridges[..., None]))

    def _factorise(self, terms: Array, widths: Array, ridges: Array) -> tuple[Array, Array]:
        """For each node and ridge, the Cholesky factor of its terms' Gram matrix plus their prior.

        Its last pivot is the root of the residual sum of squares. The second result is how much
        that node's own square grew when it was taken out of the ridge.
        """
        gram = (terms[:, None] * self._left(ridges)[:, :, None]) @ terms[:, None].mT
        own = gram[..., -1].copy()
        release = 1 / (ridges - own[..., -1])
        gram += own[..., None] * (own * release[..., None])[..., None, :]
        places = np.arange(terms.shape[1])
        gram[..., places, places] += 1 / widths[:, None]
        return np.linalg.cholesky(gram), 1 + own[..., -1] * release

    def _orthogonalise(self, terms: Array, factor: Array, ridges: Array) -> Array:
        """Each term's scaled residual, given the ridge and the terms before it."""
        left = terms * self._left(ridges)[:, None]
        own = left @ terms[:, -1, :, None]
        left += own / (ridges[:, None, None] - own[:, -1:]) * left[:, -1:]
        return np.asarray(np.linalg.inv(factor) @ left)


def _factor_width(p: int) -> float:
    """A loading is about p^-½, and a coefficient in units of τ a few times that."""
    return 4 / p


def _row_space(sample: Sample) -> tuple[Array, Array]:
    """Z's left singular vectors and squared singular values, largest first."""
    columns, wide = sample.columns, sample.p >= sample.n
    values, vectors = np.linalg.eigh(columns.T @ columns if wide else columns @ columns.T)
    kept = np.flatnonzero(values > 1e-11 * values[-1])[::-1]
    values, vectors = values[kept], vectors[:, kept]
    return vectors if wide else columns.T @ vectors / np.sqrt(values), values


def _structure(sample: Sample, basis: Array, spectrum: Array) -> tuple[int, sparse.csr_array]:
    """The number of common factors and the neighbours. Factors must make the graph sparser."""
    most = min(len(spectrum) // 5, MOST_FACTORS)
    chance = (np.sqrt(sample.n) + np.sqrt(sample.p)) ** 2  # the edge of independent columns
    leading = spectrum[:most]
    gaps = np.flatnonzero((leading > FACTOR_GAP * spectrum[1 : most + 1]) & (leading > chance))
    options = [(0, _neighbours(sample))]
    if gaps.size:
        factors = basis[:, : gaps[-1] + 1]
        rest = Sample.standardise(sample.columns.T, sample.y, np.zeros(sample.p), factors)
        options.append((factors.shape[1], _neighbours(rest)))
    return min(options, key=lambda option: option[1].nnz)


def _neighbours(sample: Sample) -> sparse.csr_array:
    """Prior variances for each pair of columns of which either's scaled Lasso picks the other.

    They follow the Lasso's coefficient, so one that barely entered, as those picked by chance do,
    is barely fitted. A strong correlation vouches for a neighbour too.
    """
    level = np.sqrt(2 * np.log(max(sample.p, 2)) / sample.effective_n)
    sizes = abs(unprojected.fit_nodes(sample.with_error(np.zeros(sample.p)), level).coefs)
    widths = sparse.csr_array(sizes.maximum(sizes.T))
    for j, column in enumerate(sample.columns):
        own = slice(widths.indptr[j], widths.indptr[j + 1])
        correlations = sample.columns[widths.indices[own]] @ column / sample.n
        widths.data[own] = 2 * (widths.data[own] + 0.02) ** 2 + 0.3 * correlations**4
    return widths
