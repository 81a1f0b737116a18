"""Corrected regressions of a column, or a sum of columns, on the others, with no penalty.

The terms are:

- any common factors, and any columns that are kept in the model;
- single columns, by forward selection;
- one sum of all the other columns that plainly correlate with it, as those of its block do.

A result is the *direction* d for which Z·d is the residual. Shrinking it, as a Lasso would, leaves
the residual correlated with the terms, and misses a total's parts.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from simstudy.arrays import Array
from simstudy.stats.sample import Sample
from simstudy.stats.threads import pieces, spread
from simstudy.stats.tuning import TUNING

PIECE, PIECE_VALUES = 256, 25_000_000  # regressions worked on at once; and their slopes, at most


@dataclass(frozen=True)
class Residuals:
    targets: sparse.csr_array
    values: Array  # Z·d, a row for each
    near: sparse.csr_array  # d is this, plus `common` times `loadings`
    common: Array
    loadings: Array

    def directions(self) -> Array:
        return np.asarray(self.near.toarray() + self.common @ self.loadings)

    def directions_but(self, factors: int) -> sparse.csr_array:
        """Without the part of the first so many common terms."""
        if len(self.loadings) == factors:
            return self.near
        return sparse.csr_array(
            self.near
            + sparse.csr_array(self.common[:, factors:]) @ compressed(self.loadings[factors:])
        )

    def directions_times(self, vector: Array) -> Array:
        return np.asarray(self.near @ vector + self.common @ (self.loadings @ vector))


def threshold(sample: Sample) -> float:
    """The partial correlation that chance seldom gives any of the columns."""
    return float(np.sqrt(-np.expm1(-2 * np.log(max(sample.p, 2)) / (sample.effective_n - 1))))


def regress(
    sample: Sample,
    targets: sparse.csr_array,
    factors: Array | None = None,
    pools: Sequence[Array] | None = None,
) -> Residuals:
    """A row of `targets` has the signs of the columns in a sum. `factors` is n × k.

    With `pools`, each takes its single terms from its own. The sample's `error` need not be
    symmetric: entry [l, k] is what Z_l'Z_k/n has over Z_l'X_k/n.
    """
    problem = _Problem(sample, np.empty((sample.n, 0)) if factors is None else factors)
    whole = problem.matrices(slice(None)) if pools is None else None

    def solve(part: slice) -> sparse.csr_array:
        if whole is not None:
            return compressed(problem.solve(whole, targets[part].toarray()))
        return problem.solve_each(targets[part], (pools or [])[part])

    both = sparse.vstack(spread(solve, pieces(targets.shape[0], PIECE)), "csr")
    near, common = both[:, : sample.p], both[:, sample.p :].toarray()
    values = near @ sample.columns + common @ problem.factors
    return Residuals(targets, values, near, common, problem.loadings)


def regress_nodes(
    sample: Sample, index: Array, pools: list[Array] | None = None
) -> tuple[Residuals, list[Array] | None]:
    """The regressions of the columns in `index`; and among very many columns, their pools."""
    targets = sparse.csr_array(
        (np.ones(len(index)), index, np.arange(len(index) + 1)), (len(index), sample.p)
    )
    if sample.p <= TUNING.wide_p or pools is not None:
        return regress(sample, targets, pools=pools), pools
    screen, level = sample.columns.astype(np.float32), threshold(sample)  # it only nominates

    def search(part: slice) -> list[Array]:
        from simstudy.stats.kernels.descent import ENTRANTS, violators

        pools, residuals = list(index[part, None]), sample.columns[index[part]]
        problem, pending = _Problem(sample, np.empty((sample.n, 0))), np.arange(len(pools))
        for turn in range(TUNING.searches):
            if turn:
                fits = problem.solve_each(targets[part][pending], [pools[i] for i in pending])
                residuals = fits @ sample.columns
            scaled = residuals / (np.sqrt(sample.n) * np.linalg.norm(residuals, axis=1)[:, None])
            grew = []
            for i, slopes in zip(pending, scaled.astype(np.float32) @ screen.T, strict=True):
                entrants = violators(slopes, pools[i], level, ENTRANTS)
                pools[i] = np.append(pools[i], entrants)
                grew.append(len(entrants) > 0)
            if not (pending := pending[grew]).size:
                break
        return pools

    parts = pieces(len(index), min(2 * PIECE, PIECE_VALUES // sample.p))
    pools = [pool for found in spread(search, parts) for pool in found]
    return regress(sample, targets, pools=pools), pools


def compressed(matrix: Array) -> sparse.csr_array:
    """As `csr_array(matrix)`, several times faster, since a mask is quick to search."""
    places, (rows, p) = np.flatnonzero(matrix != 0), matrix.shape
    starts = np.searchsorted(places, p * np.arange(rows + 1))
    return sparse.csr_array((matrix.ravel()[places], places % p, starts), matrix.shape)


def largest(sizes: sparse.csr_array, count: int) -> sparse.csr_array:
    """`sizes`, which is changed, with no more than `count` positive entries in a row."""
    rows = np.repeat(np.arange(sizes.shape[0]), np.diff(sizes.indptr))
    order = np.lexsort((-sizes.data, rows))
    sizes.data[order[np.arange(sizes.nnz) - sizes.indptr[rows] >= count]] = 0.0
    sizes.eliminate_zeros()
    return sizes


class _Problem:
    """The factors, and the kept columns again, are further columns, after the sample's."""

    def __init__(self, sample: Sample, factors: Array) -> None:
        self._sample, error = sample, sample.error
        loadings = (sample.columns @ factors).T
        kept = np.array(sample.kept, int)[:, None] == np.arange(sample.p)
        loadings = np.vstack([loadings / np.linalg.norm(loadings, axis=1, keepdims=True), kept])
        self.loadings = loadings
        self.factors = loadings @ sample.columns
        self._from_factors, self._to_factors = loadings @ error, error @ loadings.T
        self._among = self.factors @ self.factors.T / sample.n, self._from_factors @ loadings.T

    def matrices(self, pool: Array | slice) -> tuple[Array, Array, Array]:
        """The Gram matrix and Σ_w of these columns and the factors; and their loadings."""
        sample, columns = self._sample, self._sample.columns[pool]
        gram = sample.observed_gram if isinstance(pool, slice) else columns @ columns.T / sample.n
        error = sample.error.among(pool).matrix
        if len(self.factors):
            cross = self.factors @ columns.T / sample.n
            gram = np.block([[gram, cross.T], [cross, self._among[0]]])
            error = np.block(
                [[error, self._to_factors[pool]], [self._from_factors[:, pool], self._among[1]]]
            )
        return gram, np.ascontiguousarray(error), np.ascontiguousarray(self.loadings[:, pool])

    def solve(self, matrices: tuple[Array, Array, Array], targets: Array) -> Array:
        from simstudy.stats.kernels.orthogonal import orthogonalise

        rows, directions = self._sample.effective_n - 1, np.zeros((len(targets), len(matrices[0])))
        directions[:, : targets.shape[1]] = targets
        most = min(rows // 4, TUNING.most_neighbours, targets.shape[1])
        gram, error, loadings = matrices
        independent = targets.shape[1] if self._sample.error.is_diagonal else 0
        least = threshold(self._sample) ** 2
        orthogonalise(gram, error, independent, loadings, least, rows, most, directions)
        return directions

    def solve_each(self, targets: sparse.csr_array, pools: Sequence[Array]) -> sparse.csr_array:
        p, count = self._sample.p, len(self.factors)
        values, columns = [], []
        for row, pool in enumerate(pools):
            own = slice(*targets.indptr[row : row + 2])
            pool = np.union1d(pool, targets.indices[own])
            target = np.zeros((1, len(pool)))
            target[0, np.searchsorted(pool, targets.indices[own])] = targets.data[own]
            values.append(self.solve(self.matrices(pool), target)[0])
            columns.append(np.append(pool, p + np.arange(count)))
        entries = np.concatenate(values), np.concatenate(columns), np.cumsum([0, *map(len, values)])
        found = sparse.csr_array(entries, (len(values), p + count))
        found.eliminate_zeros()
        return found
