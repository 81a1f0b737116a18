"""How much of β a fit recovers, as other papers' tables measure it."""

import numpy as np

from simstudy.arrays import Array


def true_positives(selected: Array, is_signal: Array) -> int:
    return int(is_signal[selected].sum())


def false_positives(selected: Array, is_signal: Array) -> int:
    return len(selected) - true_positives(selected, is_signal)


def l1_error(coef: Array, beta: Array) -> float:
    return float(np.abs(coef - beta).sum())


def l2_error(coef: Array, beta: Array) -> float:
    return float(np.linalg.norm(coef - beta))
