"""The posterior for a two-valued response: a probit model on X̂, reported as log odds ratios.

The measurement error only adds to the latent noise, and is taken out when the scale is converted.
"""

from typing import Any

import numpy as np
from scipy import linalg, sparse, special

from simstudy.stats.bayes.inference import (
    PILOT_SWEEPS,
    TAILS,
    Calibrated,
    Inference,
    candidates,
    summarise,
    widened,
)
from simstudy.stats.bayes.posterior import Sampler
from simstudy.stats.bayes.prior import Prior, prior_for
from simstudy.stats.sample import Array, Sample

WARM_UP = 3 * PILOT_SWEEPS  # sweeps; the latent response makes each one a shorter step
MOST_ERROR_SHARE = 0.75  # of the latent noise that is put down to measurement error
MOST_EFFORT, LEAST_EFFORT = 3.0, 0.05  # moves a sweep, for the most and the least doubtful columns


def infer_binary(
    sample: Sample,
    cases: Array,
    calibration: Calibrated,
    rng: np.random.Generator,
    tolerance: float,
    sweeps: int,
) -> Inference:
    """As `infer`, with log odds ratios as coefficients. `cases` is True or False for each row."""
    from simstudy.stats.kernels.probit import STRONGEST, Design

    index, rows = candidates(sample, calibration), sample.effective_n - 1
    columns = calibration.columns[index]

    def design(draws: sparse.csr_array | None = None) -> Any:
        extra, turn = np.zeros(columns.shape[1]), np.eye(columns.shape[1])
        if draws is not None:
            extra, turn = linalg.eigh(calibration.uncertainty(widened(draws, index, sample.p)))
        doubts, turned = 1 - 1 / (1 + extra.clip(0)), columns @ turn
        parts = sample.nuisance.T, turn.T @ calibration.basis.T, columns @ calibration.basis.T
        gram = (turned * (1 - doubts)) @ turned.T
        return Design(2.0 * cases - 1, *map(np.ascontiguousarray, (*parts, turned, gram, doubts)))

    plain, share = design(), cases.mean()
    # A yes or no tells less than the latent value would, so a typical effect must be larger.
    information = np.exp(-(special.ndtri(share) ** 2)) / (2 * np.pi * share * (1 - share))
    prior = prior_for(plain.gram, rows, sample.p - len(index))
    sampler = _LatentSampler(
        prior._replace(least_size=prior.least_size / information**0.5), cases, rng
    )
    posterior = sampler.run(design, sampler.pilot(plain, WARM_UP), tolerance, sweeps)

    draws, fitted = widened(posterior.draws, index, sample.p), sampler.mean_index()
    ratio = _logit_per_probit(fitted)
    error_shares = np.minimum(calibration.unexplained(draws), MOST_ERROR_SHARE)
    factors = ratio / np.sqrt(1 - error_shares)
    return summarise(
        posterior,
        sparse.csr_array(draws * factors[:, None]),
        index,
        calibration,
        1 / sample.column_scale,
        lambda given: (
            _score_limits(sample, cases, calibration, given, ratio * fitted)
            * np.median(factors)
            / ratio
        ),
        prior,
        rng,
        separated=bool(((fitted > 0) == cases).all() or fitted.std() > STRONGEST / 2),
    )


class _LatentSampler(Sampler):
    def __init__(self, prior: Prior, cases: Array, rng: np.random.Generator) -> None:
        super().__init__(prior, 1.0, rng)
        self._means = np.full((len(self._chains), len(cases)), special.ndtri(cases.mean()))
        self._probits, self._chances = np.zeros(len(cases)), np.full(len(prior.order), 0.1)
        self._blocks = 0

    def mean_index(self) -> Array:
        """The posterior mean of each row's probit."""
        return self._probits

    def _advance(self, design: Any, sweeps: int) -> list[tuple[Array, Array]]:
        from simstudy.stats.kernels.probit import advance_probit

        doubt = 4 * self._chances * (1 - self._chances)
        efforts, results, probits = np.maximum(MOST_EFFORT * doubt, LEAST_EFFORT), [], []
        for chain, means in zip(self._chains, self._means, strict=True):
            draws, sums = np.zeros((sweeps, len(efforts))), np.zeros((2, len(efforts)))
            probits.append(
                advance_probit(design, efforts, self._prior, chain, self._rng, means, draws, sums)
            )
            results.append((draws, sums / sweeps))
        self._blocks += 1
        weight = 2 / (self._blocks + 1)  # later blocks count for more, so the start is forgotten
        self._probits += weight * (np.mean(probits, axis=0) - self._probits)
        self._chances += weight * (
            np.mean([sums for _, sums in results], axis=0).sum(axis=0) - self._chances
        )
        return results


def _logit_per_probit(index: Array) -> float:
    """The slope of the logistic curve that is nearest to Φ over these rows: from 1.6 to about 2."""
    # A little spread keeps the slope defined when all rows are alike.
    index = np.add.outer(index.clip(-3.5, 3.5), [-0.1, 0.1]).ravel()
    terms, chances, coef = (
        np.column_stack([np.ones(len(index)), index]),
        special.ndtr(index),
        [0, 1.7],
    )
    for _ in range(8):
        fitted = special.expit(terms @ coef)
        coef += np.linalg.solve(
            (terms.T * fitted * (1 - fitted)) @ terms, terms.T @ (chances - fitted)
        )
    return float(coef[1])


def _score_limits(
    sample: Sample, cases: Array, calibration: Calibrated, given: Array, logits: Array
) -> Array:
    """95% limits for each column's coefficient by one Newton step, were it added to `given`."""
    chances = special.expit(logits).clip(1e-4, 1 - 1e-4)
    roots = np.sqrt(chances * (1 - chances))
    columns = calibration.columns @ (calibration.basis.T * roots)
    span = np.linalg.qr(np.column_stack([columns[given].T, sample.nuisance * roots[:, None]]))[0]
    columns = columns - columns @ span @ span.T
    lengths = np.maximum(np.einsum("ji,ji->j", columns, columns), 1e-12)
    steps = columns @ ((cases - chances) / roots) / lengths
    return np.asarray(steps + np.outer(special.ndtri(TAILS), lengths**-0.5))
