"""The structure of the observed columns: their common factors, and each one's neighbours."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from simstudy.arrays import Array
from simstudy.stats import forward
from simstudy.stats.bayes.shortlist import Shortlist, shortlist
from simstudy.stats.sample import Sample, row_products
from simstudy.stats.threads import pieces, spread
from simstudy.stats.tuning import TUNING

PROBES = 64  # nodes of a shortlist that show whether removing factors makes the graph sparser
GRAM_PIECES = 8  # of very many columns, whose parts of ZZ' are summed


class Neighbours:
    """Found by forward selection, without Σ_w. Only the shortlist uses the response.

    Unless `whole`, only the columns on the shortlist are nodes. With `like`, found for much the
    same data, its shortlist, number of factors and pools are kept.

    shortlist   The columns to sample.
    index       The nodes.
    basis       n × r: Z's left singular vectors, largest first.
    spectrum    The squared singular values.
    factors     n × k: the common factors.
    picks       A row for each node: how far the greater coefficient in its pair with each
                neighbour exceeds what chance would give.
    widths      Likewise: the prior variances of those coefficients.
    pools       Among very many columns, for each node: itself, then its possible neighbours.
    """

    shortlist: Shortlist
    index: Array
    factors: Array
    pools: list[Array] | None

    def __init__(
        self, sample: Sample, whole: bool = True, like: "Neighbours | None" = None
    ) -> None:
        sample, kept = replace(sample.without_error(), kept=()), sample.kept
        self.basis, self.spectrum = _row_space(sample)
        count = _factor_count(sample, self.spectrum) if like is None else like.factors.shape[1]
        self.factors = self.basis[:, :count]
        self.shortlist = shortlist(sample, self.factors, kept) if like is None else like.shortlist
        self.index = np.arange(sample.p) if whole else self.shortlist.index
        rest, found = _without(sample, self.factors), None
        if count and like is None:  # the factors must make the graph sparser
            step = 1 if len(self.index) == sample.p else -(-len(self.index) // PROBES)
            trials = [_search(option, self.index[::step]) for option in (sample, rest)]
            if not (is_sparser := trials[1][0].nnz < trials[0][0].nnz):
                rest, self.factors = sample, self.factors[:, :0]
            found = trials[is_sparser] if step == 1 else None
        self.picks, self.pools = found or _search(
            rest, self.index, None if like is None else like.pools
        )
        own, other = np.repeat(self.index, np.diff(self.picks.indptr)), self.picks.indices
        ties = (
            rest.observed_gram[own, other]
            if self.pools is None
            else row_products(rest.columns, rest.columns, own, other) / sample.n
        )
        # A neighbour that barely entered, as those picked by chance do, is barely fitted. A strong
        # correlation vouches for one too.
        self.widths = self.picks.copy()
        self.widths.data = 2 * (self.picks.data + 0.02) ** 2 + 0.3 * ties**4


def _row_space(sample: Sample) -> tuple[Array, Array]:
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


def _without(sample: Sample, factors: Array) -> Sample:
    if not factors.size:
        return sample
    return Sample.standardise(sample.columns.T, sample.y, np.zeros(sample.p), factors)


def _search(
    sample: Sample, index: Array, pools: list[Array] | None = None
) -> tuple[sparse.csr_array, list[Array] | None]:
    """The picks and pools."""
    fits, pools = forward.regress_nodes(sample, index, pools)
    sizes, counts = abs(fits.near), np.diff(fits.near.indptr)
    chance = np.repeat(forward.threshold(sample) * fits.values.std(axis=1), counts)
    sizes.data = np.maximum(sizes.data - chance, 1e-9) * (sizes.indices != np.repeat(index, counts))
    sizes.eliminate_zeros()
    among = sparse.csr_array((sizes if len(index) == sample.p else sizes[:, index]).T)
    mirrored = sparse.csr_array((among.data, index[among.indices], among.indptr), sizes.shape)
    return sparse.csr_array(sizes.maximum(mirrored)), pools
