import numpy as np
import pytest
from scipy import optimize, sparse

from simstudy.stats.groups import candidate_groups, choose_groups


def test_a_pair_that_shares_one_signal_is_a_group_and_a_sure_column_stands_alone():
    rng = np.random.default_rng(0)
    columns = rng.standard_normal((4, 500))
    columns[1] = 0.95 * columns[0] + 0.3 * columns[1]
    draws = np.tile([[1, 0, 1, 0], [0, 1, 1, 1]], (50, 1))
    groups, chances = candidate_groups(sparse.csr_array(draws), draws.mean(axis=0), columns)
    chosen = choose_groups(groups, chances, 0.1)
    # The last column stands in for the first as well, but is not like it.
    assert sorted(groups[i].tolist() for i in chosen) == [[0, 1], [2]]
    assert chances[chosen].tolist() == [1, 1]


@pytest.mark.parametrize("alpha", [0.02, 0.1])
def test_the_choice_is_valid_and_all_but_optimal(alpha):
    rng, found, best = np.random.default_rng(0), 0, 0
    for _ in range(20):
        groups = [np.arange(j, j + size) for j in range(30) for size in (1, 2, 3)]
        absent = rng.beta(0.6, 0.6, 33)
        chances = np.array([1 - absent[group].prod() for group in groups])
        members = np.array([np.isin(range(33), group) for group in groups])
        gains, chosen = (
            chances / members.sum(axis=1) * (chances > 0.5),
            choose_groups(groups, chances, alpha),
        )
        assert members[chosen].sum(axis=0).max() == 1 and (1 - chances[chosen]).mean() <= alpha
        limits = optimize.LinearConstraint(
            np.vstack([members.T, 1 - chances - alpha]), ub=[1] * 33 + [0]
        )
        best -= optimize.milp(
            -gains, constraints=limits, integrality=1, bounds=(0, 1.0 * (chances > 0.5))
        ).fun
        found += gains[chosen].sum()
    assert found > 0.97 * best
