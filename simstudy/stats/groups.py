"""Small groups of columns that hold a signal, where no one column can be singled out.

The choice among groups has the aim of Spector and Janson's BLiP.
"""

import numpy as np
from scipy import sparse

from simstudy.stats.sample import Array

LARGEST = 5
NEIGHBOURS = 8  # of a column, from which its groups grow
LEAST_CHANCE = 0.02  # a column that is less probable adds nothing to a group
MOST_COLUMNS = 500
LEAST_CORRELATION = 0.3  # with the first member, so that a group is of columns that are alike
FLOOR = 0.5  # as for single columns, nothing is reported that is more likely false than true


def candidate_groups(
    draws: sparse.csr_array, probabilities: Array, columns: Array
) -> tuple[list[Array], Array]:
    """Groups that could be reported, and how often a draw of β touches each.

    `columns` is p × n with unit variances. From each column a group grows by whichever neighbour
    stands in for it most often.
    """
    order = np.argsort(-probabilities, kind="stable")[:MOST_COLUMNS]
    index, n = order[probabilities[order] > LEAST_CHANCE], columns.shape[1]
    inside = (draws[:, index] != 0).toarray().T
    likeness = np.abs(columns[index] @ columns[index].T) / n
    least = max(LEAST_CORRELATION, 3 / np.sqrt(n))
    found = {frozenset([j]): probabilities[column] for j, column in enumerate(index)}
    for first, row in enumerate(likeness):
        near = [j for j in np.argsort(-row)[: NEIGHBOURS + 1] if row[j] > least and j != first]
        members, touched = [first], inside[first]
        while near and len(members) < LARGEST:
            gains = (inside[near] & ~touched).mean(axis=1)
            if gains.max() < LEAST_CHANCE / 2:
                break
            members.append(near.pop(int(gains.argmax())))
            touched = touched | inside[members[-1]]
            found[frozenset(members)] = touched.mean()
    kept = {group: chance for group, chance in found.items() if chance > FLOOR}
    return [np.sort(index[list(group)]) for group in kept], np.array(list(kept.values()))


def choose_groups(groups: list[Array], chances: Array, alpha: float) -> list[int]:
    """Disjoint groups with a large Σ chance/size, whose mean of 1 − chance is at most α.

    The linear programme's solution is whole but for a few groups, each of which is tried first.
    """
    from scipy.optimize import linprog

    index = np.flatnonzero(chances > FLOOR).tolist()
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
