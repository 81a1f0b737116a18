"""Two plug-ins. From this folder:

python -m simstudy +scenario=toeplitz +method.marginal._target_=my_methods.marginal
"""

import numpy as np
from scipy import stats

import simstudy


def marginal(Z, y, alpha):
    """A function takes the arguments that it names, and returns column indices or a mask."""
    p_values = stats.pearsonr(Z, y[:, None], axis=0).pvalue
    return np.flatnonzero(stats.false_discovery_control(p_values) <= alpha)


class SplitAndTest:
    """A class fits once for every α. This screens on half of the rows and tests on the rest."""

    def __init__(self, keep=20):
        self.keep = keep

    def fit(self, data, rng):
        screen, test = np.array_split(rng.permutation(len(data.y)), 2)
        strength = np.abs(stats.pearsonr(data.Z[screen], data.y[screen, None], axis=0).statistic)
        kept = np.argsort(-strength)[: min(self.keep, len(test) // 2)]

        design = np.column_stack([data.Z[test][:, kept], np.ones(len(test))])
        coef, rss, *_ = np.linalg.lstsq(design, data.y[test])
        freedom = len(test) - design.shape[1]
        t = coef / np.sqrt(rss[0] / freedom * np.diag(np.linalg.inv(design.T @ design)))
        p_values = np.ones(data.Z.shape[1])
        p_values[kept] = 2 * stats.t.sf(np.abs(t[:-1]), freedom)
        return simstudy.Fit(p_values=p_values)
