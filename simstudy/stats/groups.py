"""Small groups of columns that hold a signal, where no one column can be singled out."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from simstudy.arrays import Array
from simstudy.stats.bayes.evidence import FalseCounts
from simstudy.stats.bayes.model import Model
from simstudy.stats.sample import in_cache
from simstudy.stats.tuning import TUNING


def candidate_groups(
    model: Model, draws: sparse.csr_array
) -> tuple[sparse.csr_array, Array, Array]:
    """Groups as `own_parts` takes them, how many each stands for, and how often a draw touches it.

    A column is grouped with each of its nearest columns, and with the nearest two, three and so
    on. That does not depend on the response, so the groups can be counted as hypotheses.
    """
    index, p = model.index, model.sample.p
    nearest, correlations = _nearest(model)
    alike = np.abs(correlations) > max(TUNING.group_correlation, 3 / np.sqrt(model.sample.n))
    steps = np.arange(nearest.shape[1])
    shapes = np.vstack([steps[1:, None] == steps, steps[2:, None] >= steps]) | (steps == 0)
    first, shape = np.nonzero((alike[:, None] | ~shapes).all(axis=2))
    is_free = ~(np.isin(nearest[first], model.sample.kept) & shapes[shape]).any(axis=1)
    first, shape = first[is_free], shape[is_free]
    keys = np.sort(np.where(shapes[shape], nearest[first], -1), axis=1)
    kept = np.sort(np.unique(keys, axis=0, return_index=True)[1])
    first, inside = first[kept], shapes[shape[kept]]
    signs = np.sign(correlations[first] * model.calibration.scale[index[first], None])
    entries = signs[inside], nearest[first][inside], np.append(0, inside.sum(axis=1).cumsum())
    targets = sparse.csr_array(entries, (len(first), p))

    touches = abs(targets[:, index]) @ abs(draws.T)
    chances, weights = np.diff(touches.tocsr().indptr) / draws.shape[0], model.weights[first]
    improbable = np.flatnonzero(chances <= TUNING.improbable)
    weights[improbable] *= TUNING.group_stride * (improbable % TUNING.group_stride == 0)
    return targets[weights > 0], weights[weights > 0], chances[weights > 0]


def _nearest(model: Model) -> tuple[Array, Array]:
    """For each of the model's columns, itself and those most correlated with it; and how much."""
    sample, nodes, count = (
        model.sample,
        model.calibration.nodes,
        min(TUNING.largest_group, model.sample.p),
    )
    if nodes.pools is None:
        nearest = np.tile(np.arange(sample.p), (count, 1)).T
        for part in in_cache(sample.observed_gram):
            sizes, rows = np.abs(sample.observed_gram[part]), np.arange(part.stop - part.start)
            for rank in range(1, count):
                sizes[rows, nearest[part, rank - 1]] = -1.0
                nearest[part, rank] = sizes.argmax(axis=1)
        nearest = nearest[model.index]
        return nearest, sample.observed_gram[model.index[:, None], nearest]
    nearest, correlations = np.tile(model.index, (count, 1)).T, np.zeros((len(model.index), count))
    correlations[:, 0] = 1.0
    for row, node in enumerate(np.searchsorted(nodes.index, model.index)):
        pool = nodes.pools[node][1:]
        found = sample.columns[pool] @ sample.columns[model.index[row]] / sample.n
        best = np.argsort(-np.abs(found))[: count - 1]
        nearest[row, 1 : len(best) + 1], correlations[row, 1 : len(best) + 1] = (
            pool[best],
            found[best],
        )
    return nearest, correlations


def group_q_values(groups: Sequence[Array], counts: FalseCounts) -> Array:
    """`groups` are in the order of `counts`. Only disjoint ones count as discoveries."""
    found = [len(chosen) for chosen in disjoint_lists(groups)]
    return np.asarray(np.minimum(np.maximum.accumulate(counts.remaining / found), 1))


def disjoint_lists(groups: Sequence[Array]) -> Iterator[set[int]]:
    """The places of those reported, as each is added. A group replaces a larger one it meets."""
    chosen: set[int] = set()
    owners: dict[int, int] = {}
    for place, group in enumerate(groups):
        met = chosen.intersection(owners.get(j, -1) for j in group)
        if not met or (len(met) == 1 and len(group) < len(groups[min(met)])):
            chosen = chosen - met | {place}
            owners |= dict.fromkeys(group, place)
        yield chosen


def choose_groups(groups: list[Array], chances: Array, alpha: float) -> list[int]:
    """Disjoint groups with a large Σ chance/size, whose mean of 1 − chance is at most α.

    That is the aim of Spector and Janson's BLiP, for a method that has only probabilities.
    The linear programme's solution is whole but for a few groups, each of which is tried first.
    """
    from scipy.optimize import linprog

    index = np.flatnonzero(chances > TUNING.group_probability).tolist()
    if not index or 1 - chances.max() > alpha:
        return []
    members = np.zeros((len(index), max(groups[i].max() for i in index) + 1), bool)
    for row, i in zip(members, index, strict=True):
        row[groups[i]] = True
    members = members[:, members.any(axis=0)]
    gains, costs = chances[index] / members.sum(axis=1), 1 - chances[index] - alpha
    shares = linprog(-gains, np.vstack([members.T, costs]), [1] * members.shape[1] + [0]).x.round(6)
    order, overlaps = np.lexsort((-gains, costs * (shares == 1), -shares)), members @ members.T

    def rounded(first: Array) -> list[int]:
        chosen, blocked, spent = [], np.zeros(len(index), bool), 0.0
        for i in [*order[(shares[order] == 1) & (costs[order] < 0)], *first, *order, *order]:
            if not blocked[i] and spent + costs[i] <= 0:
                chosen.append(i)
                blocked, spent = blocked | overlaps[i], spent + costs[i]
        return chosen

    partial = np.flatnonzero((shares > 0) & (shares < 1))
    options = map(rounded, [partial[:0], *partial[:, None]])
    return sorted(index[i] for i in max(options, key=lambda chosen: gains[chosen].sum()))
