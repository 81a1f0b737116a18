"""The posterior for a two-valued response: a probit model on X̂, reported as log odds ratios.

The measurement error only adds to the latent noise, and is taken out when the scale is converted.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import linalg, sparse, special

from simstudy.stats.bayes.inference import PILOT_SWEEPS, Inference, summarise
from simstudy.stats.bayes.model import TAILS, Calibrated, Curve, Model
from simstudy.stats.bayes.posterior import Sampler
from simstudy.stats.bayes.prior import Prior
from simstudy.stats.sample import Array, Sample
from simstudy.stats.threads import spread

WARM_UP = 3 * PILOT_SWEEPS  # sweeps; the latent response makes each one a shorter step
MOST_ERROR_SHARE = 0.75  # of the latent noise that is put down to measurement error
NEGLIGIBLE = 0.005  # variance of the error in X̂β along an axis, where the latent noise has 1
MOST_EFFORT, LEAST_EFFORT = 3.0, 0.05  # moves a sweep, for the most and the least doubtful columns
SPARE_MOVES = 25  # the most, in a sweep, that all of the least doubtful columns get together
FIRST_GUESS = 5  # of the number of signals, which sets the efforts of the warm-up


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

    model = Model.of_shortlist(sample, calibration)
    index, columns = model.index, model.columns
    by_row = columns @ calibration.basis.T

    def design(draws: sparse.csr_array | None = None) -> Any:
        extra, turn = np.empty(0), np.empty((columns.shape[1], 0))
        if draws is not None:
            extra, turn = linalg.eigh(calibration.uncertainty(model.widened(draws)))
            extra, turn = extra[extra > NEGLIGIBLE], turn[:, extra > NEGLIGIBLE]
        doubts = extra / (1 + extra)
        doubted = columns @ (turn * np.sqrt(doubts))
        parts = sample.nuisance.T, turn.T @ calibration.basis.T, by_row
        gram = model.gram - doubted @ doubted.T
        return Design(2.0 * cases - 1, *map(np.ascontiguousarray, (*parts, gram, doubts)))

    plain, share = design(), cases.mean()
    # A yes or no tells less than the latent value would, so a typical effect must be larger.
    information = np.exp(-(special.ndtri(share) ** 2)) / (2 * np.pi * share * (1 - share))
    prior = model.prior()
    sampler = _LatentSampler(
        prior._replace(least_size=prior.least_size / information**0.5), cases, rng
    )
    posterior = sampler.run(design, sampler.pilot(plain, WARM_UP), tolerance, sweeps)

    draws, fitted = model.widened(posterior.draws), sampler.mean_index
    ratio = _logit_per_probit(fitted)
    error_shares = np.minimum(calibration.unexplained(draws), MOST_ERROR_SHARE)
    factors = ratio / np.sqrt(1 - error_shares)
    linear = _linearised(model, cases, ratio * fitted)
    return summarise(
        linear,
        replace(posterior, draws=posterior.draws * (ratio / linear.sample.y_scale)),
        sparse.csr_array(draws * factors[:, None]),
        1 / sample.column_scale,
        lambda given: (
            _score_limits(sample, cases, calibration, columns[given[index]], ratio * fitted)
            * np.median(factors)
            / ratio
        ),
        rng,
        separated=bool(((fitted > 0) == cases).all() or fitted.std() > STRONGEST / 2),
    )


class _LatentSampler(Sampler):
    def __init__(self, prior: Prior, cases: Array, rng: np.random.Generator) -> None:
        super().__init__(prior, 1.0, rng)
        self._means = np.full((len(self._chains), len(cases)), special.ndtri(cases.mean()))
        self.mean_index = np.zeros(len(cases))  # the posterior mean of each row's probit

    def _move(self, design: Any, states: list[tuple[Any, ...]], weight: float) -> None:
        from simstudy.stats.kernels.probit import advance_probit

        p = len(self._chances)
        chances = self._chances if self._sweeps else np.full(p, min(FIRST_GUESS / p, 0.1))
        least = min(LEAST_EFFORT, SPARE_MOVES / p)
        efforts = np.maximum(MOST_EFFORT * 4 * chances * (1 - chances), least)
        probits = spread(
            lambda means, state: advance_probit(design, efforts, means, *state), self._means, states
        )
        self.mean_index += weight * (np.mean(probits, axis=0) - self.mean_index)


def _linearised(model: Model, cases: Array, logits: Array) -> Model:
    """The response whose regression is a step of Fisher scoring, with one weight for all rows."""
    weight = max(np.mean(special.expit(logits) * special.expit(-logits)), 1e-4)
    working = logits + (cases - special.expit(logits)) / weight
    sample = model.sample.with_response(working / model.sample.y_scale)

    def residuals(changes: Array) -> tuple[Array, Array]:
        chances, unit = special.expit(logits + sample.y_scale * changes), weight * sample.y_scale
        return (cases - chances) / unit, chances * (1 - chances) / unit**2

    return Model(sample, model.calibration, model.index, Curve(residuals))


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
    """95% limits for each column's coefficient by one Newton step, were it added to `given`.

    Those are rows of X̂', in the calibration's basis.
    """
    chances = special.expit(logits).clip(1e-4, 1 - 1e-4)
    roots = np.sqrt(chances * (1 - chances))
    axes = calibration.basis.T * roots
    span = np.linalg.qr(np.column_stack([(given @ axes).T, sample.nuisance * roots[:, None]]))[0]
    axes -= axes @ span @ span.T

    def limits(columns: Array) -> Array:
        columns = columns @ axes
        lengths = np.maximum(np.einsum("ji,ji->j", columns, columns), 1e-12)
        steps = columns @ ((cases - chances) / roots) / lengths
        return np.asarray(steps + np.outer(special.ndtri(TAILS), lengths**-0.5))

    return calibration.for_all_columns(limits)
