"""Missing values of Z, by stochastic EM. Nothing here uses Σ_w.

Each round regresses every column on its neighbours and any common factors, and then draws its
missing values afresh. One below a detection limit is drawn from the normal law cut there.
"""

from copy import copy
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from simstudy.arrays import Array, single
from simstudy.stats.bayes.neighbours import Neighbours
from simstudy.stats.forward import largest
from simstudy.stats.sample import Sample, project_off, row_products
from simstudy.stats.tuning import TUNING

SWEEPS_TO_MEAN = 12
SWEEPS_APART = 3  # between two completions
FRESH_SEARCH = 4  # the round by which the filling no longer hides faint neighbours


@dataclass(frozen=True)
class Missing:
    where: Array  # p × n
    censored: Array  # likewise: those that are below a detection limit, and not missing at random
    headroom: Array  # how far each column's limit is above the value that fills its gaps

    def __eq__(self, other: object) -> bool:
        """Rescaling Σ_w changes none of these."""
        return isinstance(other, Missing) and np.array_equal(self.where, other.where)


class Filling:
    """For a sample whose missing values hold any stand-in, and on its scale.

    Among very many columns, only the shortlist and its neighbours are filled, unless `whole`.

    shares     Of each column's values, that are missing.
    index      The columns that were filled. The next three have a row for each.
    shifts     What takes them to a completion: a draw of the missing values.
    to_mean    What takes that to their conditional means.
    scores     That change, times the precision Ω.
    borrowed   p × p. A conditional mean is a combination of the row's other values. Entry [l, k]
               is the weight of Z_k in Z_l less that in its filled column, averaged over rows.
    structure  The neighbours, with pools that hold only filled columns.
    """

    def __init__(self, sample: Sample, missing: Missing, whole: bool, seed: int) -> None:
        self.structure = found = Neighbours(sample, whole)
        self.index = np.union1d(found.index, found.picks.indices)
        chain = _Chain(sample, missing, self.index, found.factors, np.random.default_rng(seed))
        links = _links(found, self.index, sample.effective_n)
        chain.connect(links)

        self.shares = shares = missing.where.mean(axis=1)
        pull = 1 - (1 - np.quantile(shares[shares > 0], 0.75)) ** 2
        rounds = min(int(np.ceil(np.log(TUNING.forgotten) / np.log(pull))), TUNING.most_rounds)
        for round_ in range(rounds):
            if round_ == FRESH_SEARCH and found.pools is None:
                completed = sample.shifted(self.index, chain.spread(chain.shifts))
                more = _links(Neighbours(completed, whole, found), self.index, sample.effective_n)
                chain.connect(links := links.maximum(more))
            chain.refit()
            chain.draw()
        chain.settle(TUNING.averaged_rounds)

        means, pairs = chain.means(), (links + sparse.eye_array(len(self.index))).tocoo().coords
        products = []
        for _ in range(TUNING.completions):
            for _ in range(SWEEPS_APART):
                chain.draw()
            self.to_mean = chain.spread(means - chain.shifts)
            self.scores = chain.precision_times(self.to_mean)
            products.append(
                single(self.to_mean) @ single(self.scores).T
                if found.pools is None
                else row_products(self.to_mean, self.scores, *pairs)
            )
        self.shifts, self.borrowed = (
            chain.spread(chain.shifts),
            sum(products) / np.float64(len(products) * sample.n),
        )
        if found.pools is not None:
            shares = shares.copy()
            shares[self.index] = 0.0  # any other column keeps its mean, which borrows nothing
            entries = self.borrowed, (self.index[pairs[0]], self.index[pairs[1]])
            self.borrowed = sparse.csr_array(entries, (sample.p,) * 2) + sparse.diags_array(shares)
            linked = np.split(self.index[links.indices], links.indptr[1:-1])
            places = np.searchsorted(self.index, found.index)
            self.structure = copy(found)
            self.structure.pools = [np.append(self.index[at], linked[at]) for at in places]


def _links(found: Neighbours, index: Array, rows: int) -> sparse.csr_array:
    """For each column in `index`, the others that it is regressed on, and their prior variances.

    A clear neighbour is not shrunk, or a total's filled values would fit its parts too loosely. Nor
    are that one's clear neighbours, since the parts depend on each other once the total is given.
    """
    most = min(rows // 4, TUNING.most_neighbours)
    nodes = sparse.eye_array(len(index), format="csr")[np.searchsorted(index, found.index)]
    clear = nodes + (largest(found.picks[:, index], most) > rows**-0.5)
    direct = nodes.T @ found.widths[:, index]
    both = (TUNING.clear_width * (clear.T @ clear) + direct.maximum(direct.T)).tocoo()
    both.data *= both.row != both.col
    return largest(both.tocsr(), most)


class _Chain:
    """The columns in `index` and then the factors, as rows. `shifts` has each missing value's."""

    def __init__(
        self,
        sample: Sample,
        missing: Missing,
        index: Array,
        factors: Array,
        rng: np.random.Generator,
    ) -> None:
        loadings = (sample.columns @ factors).T
        loadings /= np.linalg.norm(loadings, axis=1, keepdims=True)
        self._sample, self._rng, self._loadings = sample, rng, loadings[:, index]
        self._values = np.vstack([sample.columns[index], loadings @ sample.columns])
        self._where, self._variances = missing.where[index], np.ones(len(index))
        columns, rows = np.nonzero(self._where)
        weights = np.ones(sample.n) * sample.row_weights
        starts = np.searchsorted(columns, np.arange(len(index) + 1))
        headroom = missing.headroom[index[columns]] * weights[rows]
        headroom[~missing.censored[index[columns], rows]] = np.inf
        self._holes = starts, rows.copy(), headroom
        self.shifts = np.zeros(len(rows))

    def connect(self, links: sparse.csr_array) -> None:
        from simstudy.stats.kernels.filling import Regressions

        count, size = self._loadings.shape
        both = sparse.hstack([np.ones((size, count)), links], "csr").sorted_indices()
        nodes, is_factor = np.repeat(np.arange(size), np.diff(both.indptr)), both.indices < count
        own_shares = np.zeros(both.nnz)
        own_shares[is_factor] = self._loadings[both.indices[is_factor], nodes[is_factor]]
        terms = (both.indices.astype(np.int64) - count) % (size + count)
        self._widths, starts = both.data, both.indptr.astype(np.int64)
        self._fits = Regressions(starts, terms, np.zeros(both.nnz), own_shares, self._variances)

    def refit(self) -> None:
        from simstudy.stats.kernels.filling import refit

        values, counts = self._values, np.diff(self._fits.starts) + 1
        # One large product is several times quicker, for each entry, than many small ones.
        gram = values @ values.T if 8 * counts @ counts > len(values) ** 2 else np.empty((0, 0))
        refit(values, gram, self._widths, self._sample.effective_n - 1, self._fits)

    def draw(self) -> None:
        self._sweep(True, self._values, self.shifts)
        project_off(self._values, self._sample.nuisance)

    def settle(self, rounds: int) -> None:
        """Fix the regressions at their means over so many further rounds."""
        coefs, variances = [], []
        for _ in range(rounds):
            self.refit()
            coefs.append(self._fits.coefs.copy())
            variances.append(self._variances.copy())
            self.draw()
        self._fits.coefs[:], self._variances[:] = np.mean(coefs, 0), np.mean(variances, 0)

    def means(self) -> Array:
        """The shifts that take each missing value to its mean given the rest of its row."""
        values, shifts = self._values.copy(), self.shifts.copy()
        for _ in range(SWEEPS_TO_MEAN):
            self._sweep(False, values, shifts)
        return shifts

    def spread(self, shifts: Array) -> Array:
        """With a row for each column, and 0 where its value was seen."""
        changes = np.zeros(self._where.shape)
        changes[self._where] = shifts
        return changes

    def precision_times(self, changes: Array) -> Array:
        starts, terms, coefs, own_shares, variances = self._fits
        shape = len(changes), len(self._values)
        fitted = sparse.csr_array((coefs, terms, starts), shape) @ np.vstack(
            [changes, self._loadings @ changes]
        )
        own = 1 + sparse.csr_array((coefs * own_shares, terms, starts), shape).sum(axis=1)
        return np.asarray((own[:, None] * changes - fitted) / variances[:, None])

    def _sweep(self, drawing: bool, values: Array, shifts: Array) -> None:
        from simstudy.stats.kernels.filling import fill

        fill(self._fits, *self._holes, self._rng, drawing, values, shifts)
