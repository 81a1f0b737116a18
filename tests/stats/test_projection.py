import json

import numpy as np
import pytest
from helpers import REFERENCE, noisy_data, reference
from hypothesis import given
from hypothesis import strategies as st

from simstudy import nearest_psd
from simstudy.stats.projection.spectrum import Split


def assert_certified(S, result, gap=0.01):
    scale = np.abs(S).max()
    assert result.converged
    assert np.array_equal(result.matrix, result.matrix.T)
    assert np.linalg.eigvalsh(result.matrix)[0] >= -1e-12 * scale
    assert result.distance == pytest.approx(np.abs(result.matrix - S).max(), abs=1e-14 * scale)
    assert result.lower_bound <= result.distance <= (1 + gap) * result.lower_bound + 1e-10 * scale


@pytest.mark.parametrize("gap", [0.25, 0.01, 0.0005])
@pytest.mark.parametrize("case", json.loads((REFERENCE / "a_distances.json").read_text()))
def test_bounds_bracket_the_optimum_of_an_interior_point_solver(case, gap):
    S = reference(case["file"].removesuffix(".csv"))
    result = nearest_psd(S, gap)
    assert_certified(S, result, gap)
    assert result.lower_bound - 1e-9 <= case["optimal_distance"] <= result.distance + 1e-9


@pytest.mark.parametrize(
    ("S", "distance"),
    [
        ([[1, 3], [3, 1]], 1.0),
        (-np.eye(4), 1.0),
        ([[-2.0]], 2.0),
        (np.eye(3), 0.0),
        (np.ones((4, 4)), 0.0),
        (np.zeros((2, 2)), 0.0),
        (np.eye(5) - 0.3 * np.ones((5, 5)), 0.1),
    ],
)
def test_closed_forms(S, distance):
    result = nearest_psd(S)
    assert_certified(np.array(S, float), result)
    assert result.distance == pytest.approx(distance, rel=0.0101, abs=1e-10)


@given(st.integers(0, 10**6), st.integers(2, 12), st.sampled_from([1e-9, 1.0, 1e9]))
def test_any_symmetric_matrix_at_any_scale(seed, p, scale):
    A = np.random.default_rng(seed).standard_normal((p, p)) * scale
    assert_certified(A + A.T, nearest_psd(A + A.T))


@pytest.mark.parametrize(("n", "error_sd"), [(40, 1.25), (10, 0.75), (60, 1e-3)])
def test_hard_corrected_gram_matrices(n, error_sd):
    Z, _, variances, _ = noisy_data(1, n, 100, error_sd=error_sd)
    S = Z.T @ Z / n - np.diag(variances)
    assert_certified(S, nearest_psd(S))


def test_a_held_out_fold_of_low_rank_takes_few_steps():
    Z, _, variances, _ = noisy_data(1, 30, 200, error_sd=0.5)
    S = Z.T @ Z / 30 - np.diag(variances)
    result = nearest_psd(S, 0.25)
    assert_certified(S, result, 0.25)
    assert result.steps <= 30


@pytest.mark.parametrize("shift", [1e-6, 1e-7, 1e-8])
@pytest.mark.parametrize("seed", range(4))
def test_a_low_rank_matrix_just_outside_the_cone(seed, shift):
    Z = np.random.default_rng(seed).standard_normal((5, 60))
    S = Z.T @ Z / 5 - shift * np.eye(60)
    assert_certified(S, nearest_psd(S))


@pytest.mark.parametrize("shift", [-30, -3, 3, 30])
def test_the_cheap_negative_part_is_right_to_first_order(shift):
    A, B = np.random.default_rng(0).standard_normal((2, 20, 20))
    matrix = A + A.T + shift * np.eye(20)
    nearby = matrix + 1e-5 * (B + B.T)
    values, vectors = np.linalg.eigh(nearby)
    expected = (vectors * np.maximum(-values, 0)) @ vectors.T
    assert Split(matrix).nearby_negative_part(nearby) == pytest.approx(expected, abs=1e-8)


def test_running_out_of_steps_is_reported():
    with pytest.warns(RuntimeWarning, match="stopped after 2 steps"):
        assert not nearest_psd(reference("a_p60_matrix"), max_steps=2).converged


@pytest.mark.parametrize(
    ("S", "cause"), [([[1, 2], [0, 1]], "symmetric"), ([1, 2], "square"), ([[np.nan]], "missing")]
)
def test_bad_input(S, cause):
    with pytest.raises(ValueError, match=cause):
        nearest_psd(S)
