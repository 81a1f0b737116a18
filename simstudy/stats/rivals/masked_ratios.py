"""Spector and Fithian's masked likelihood ratio statistics."""

import numpy as np

from simstudy.arrays import Array
from simstudy.stats.sample import Sample

BURN_IN = 0.1  # further sweeps, as a share of those that are kept


def masked_ratios(
    sample: Sample, cases: Array | None, chains: int, sweeps: int, rng: np.random.Generator
) -> Array:
    """The log posterior odds that column j is the real one and column p + j its knockoff.

    The model is a probit one for the mask `cases`, or without them a linear one for `sample.y`.
    """
    from simstudy.stats.kernels.masked import run_chain

    # The chains get each pair in an order that does not tell which is the knockoff. So a swap
    # flips the statistic's sign exactly, however badly they mix.
    p = sample.p // 2
    keys = sample.columns @ rng.standard_normal(sample.n)
    signs = np.sign(keys[:p] - keys[p:])
    first = np.arange(p) + p * (signs < 0)
    columns = sample.columns[np.concatenate([first, (first + p) % sample.p])]

    y = sample.y if cases is None else np.where(cases, 1.0, -1.0)
    model = columns, columns @ columns.T, np.ascontiguousarray(sample.nuisance.T), y
    chances = np.zeros((chains, sample.p))
    for own in chances:
        run_chain(*model, cases is not None, int(BURN_IN * sweeps), sweeps, own, rng)
    logs = np.log(np.maximum(chances.sum(axis=0), np.finfo(float).tiny))
    return np.asarray(signs * (logs[:p] - logs[p:]))
