"""Every column of the summary, for a method whose answers are known."""

import numpy as np
import pytest

import simstudy

BETA = np.array([2.0, -1, 0, 0, 0])
SIGMA = np.eye(5) + 0.5


def fixed(rng):
    return simstudy.Dataset(rng.normal(size=(10, 5)), rng.normal(size=10), BETA, 0, Sigma=SIGMA)


class Known:
    def fit(self, data, rng):
        return simstudy.Fit(
            p_values=[0.001, 0.5, 0.002, 0.003, 0.9],
            estimate=BETA + np.array([1.9, 2.0, 0, -2.0, 0]),
            std_error=[1, 1, 3, 1, 3],
            coef=BETA + np.array([1, 2, 0, 0, 0]),
            remainder=lambda beta: 1.5 * beta,
        )


def right(Z, y, error_cov, alpha, rng):
    return [0, 1]


def test_each_measure_by_hand(quick):
    summary = quick(fixed, [right, Known], reps=3).summary.set_index("method")
    expected = {
        **dict.fromkeys(["fdr", "fdp_median", "fdp_q75", "fdp_q90", "fdp_diff"], 2 / 3),
        **dict.fromkeys(["fdr_lower_bound", "fdr_upper_bound"], 2 / 3),
        "power": 1 / 2,
        "power_diff": -1 / 2,
        "fdp_exceed": 1,
        "selected": 3,
        "true_selected_median": 1,
        "false_selected_median": 2,
        "separation": 0,
        "null_rejection": 2 / 3,
        "signal_coverage": 1 / 2,
        "null_coverage": 2 / 3,
        "interval_width": 2 * 1.959964,
        "remainder": 3,
        "squared_error_median": 5,
        "prediction_error_median": 5 + 0.5 * 3**2,
    }
    assert summary.loc["Known", list(expected)].to_dict() == pytest.approx(expected)
    assert summary.fdr_holds.tolist() == [True, False]
    assert summary.loc["right", ["fdr", "power", "fdp_exceed"]].tolist() == [0, 1, 0]
