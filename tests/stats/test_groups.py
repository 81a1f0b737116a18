import numpy as np
import pytest
from scipy import optimize

from simstudy.stats.groups import choose_groups, disjoint_lists


def test_a_group_gives_way_only_to_a_smaller_one_that_meets_no_other():
    groups = [[0, 1, 2], [3, 4], [2, 3], [0, 1], [0, 1, 5], [2], [3, 6]]
    lists = [sorted(chosen) for chosen in disjoint_lists(groups)]
    assert lists == [[0], [0, 1], [0, 1], [1, 3], [1, 3], [1, 3, 5], [1, 3, 5]]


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
