r"""Scenario parts with the covariances of real repeated measurements, such as dietary recalls.

    python -m simstudy +scenario=identity scenario.design=examples.recalls.design \
        scenario.error=examples.recalls.error +scenario.recalls=FILE scenario.p=37 \
        scenario.n=2000 scenario.s0=5 scenario.amplitude=0.3

FILE has two rows for each subject: the columns SEQN (the subject) and day, then the amounts.
"""

import numpy as np
import pandas as pd


def covariances(recalls):
    """Σ and Σ_w for the two-day mean of log(1 + amount), scaled to unit true variances."""
    table = np.log1p(pd.read_csv(recalls, index_col=["SEQN", "day"]).sort_index()).to_numpy()
    first, second = table[::2], table[1::2]
    within = np.cov(first - second, rowvar=False) / 4
    between = np.cov((first + second) / 2, rowvar=False) - within
    scale = np.sqrt(np.outer(np.diag(between), np.diag(between)))
    values, vectors = np.linalg.eigh(between / scale)
    return (vectors * values.clip(0.002)) @ vectors.T, within / scale


def design(recalls):
    return covariances(recalls)[0]


def error(recalls):
    return covariances(recalls)[1]
