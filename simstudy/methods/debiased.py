"""The paper's procedure, DCoCoLasso-FDP, and the variants that it is measured against."""

from dataclasses import dataclass, replace

import numpy as np

from simstudy.arrays import Array, frozen
from simstudy.methods.lassos import shared_projection
from simstudy.methods.limits import (
    CONTINUOUS,
    DENSE_MAX_P,
    PROJECTION_MAX_P,
    check_choice,
    check_positive,
)
from simstudy.methods.protocol import Data, Fit
from simstudy.stats import lasso
from simstudy.stats.crossval import cross_validate
from simstudy.stats.debias import Directions, debias, remainder
from simstudy.stats.sample import Sample
from simstudy.stats.thresholds import two_sided

RAISED = "A penalty was raised because the Lasso's objective was unbounded at the usual one."


@dataclass(frozen=True)
class _ScaledTuning:
    penalty: float = 0.85
    node_penalty: float = 0.7
    outcomes = CONTINUOUS
    kernels = ("paths",)

    def __post_init__(self) -> None:
        check_positive(penalty=self.penalty, node_penalty=self.node_penalty)

    def pilot(self, sample: Sample, gram: Array) -> tuple[Array, bool]:
        return lasso.scaled(sample, gram, self.penalty * np.sqrt(2) * _rate(sample))

    def nodes(self, sample: Sample, gram: Array) -> tuple[Directions, bool]:
        gamma, raised = lasso.nodewise(gram, self.node_penalty * _rate(sample))
        return Directions.from_nodewise(sample, gamma), raised


@dataclass(frozen=True)
class DCoCoLasso(_ScaledTuning):
    """Debiased CoCoLasso, thresholded on its estimated FDP."""

    tuning: str = "scaled"
    known_covariance: bool = False
    takes_missing = True
    max_p = PROJECTION_MAX_P
    square_arrays = 30  # the projection, and two Gram matrices a fold

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("tuning", self.tuning, "scaled", "cv")
        check_choice("known_covariance", self.known_covariance, True, False)
        if self.tuning == "cv" and self.penalty != _ScaledTuning.penalty:
            raise ValueError("penalty has no effect with cross-validated tuning")
        if self.known_covariance and self.node_penalty != _ScaledTuning.node_penalty:
            raise ValueError("node_penalty has no effect with Σ known")

    @property
    def needs(self) -> tuple[str, ...]:
        return ("Sigma",) if self.known_covariance else ()

    def fit(self, data: Data, rng: np.random.Generator) -> Fit:
        sample, projection = data.pairwise_sample, shared_projection(data)
        if self.tuning == "cv":
            coef, raised = cross_validate(sample, projection.matrix, rng).coef, False
        else:
            coef, raised = self.pilot(sample, projection.matrix)
        if self.known_covariance:
            directions, raised_nodes = _true_directions(data, sample), False
        else:
            directions, raised_nodes = self.nodes(sample, projection.matrix)
        fit = _infer(sample, coef, directions, sample, raised or raised_nodes)
        return replace(fit, converged=projection.converged)


@dataclass(frozen=True)
class DLasso(_ScaledTuning):
    """The same steps with Σ_w taken as 0: on Z, or with `clean` on the unobserved X."""

    clean: bool = False
    ignores_error = True
    max_p = DENSE_MAX_P

    @property
    def needs(self) -> tuple[str, ...]:
        return ("X",) if self.clean else ()

    def fit(self, data: Data, rng: np.random.Generator) -> Fit:
        actual = data.sample
        if self.clean:
            actual = Sample.standardise(data.X, data.y, np.zeros(actual.p))
        sample = actual.without_error()
        coef, raised = self.pilot(sample, sample.observed_gram)
        directions, raised_nodes = self.nodes(sample, sample.observed_gram)
        return _infer(sample, coef, directions, actual, raised or raised_nodes)


@dataclass(frozen=True)
class OraclePrecision:
    """The debiasing step with the true β and Σ⁻¹: the yardstick for power."""

    needs = ("Sigma", "beta")
    outcomes = CONTINUOUS
    max_p = DENSE_MAX_P

    def fit(self, data: Data, rng: np.random.Generator) -> Fit:
        sample = data.sample
        fit = _infer(
            sample, data.beta / sample.units, _true_directions(data, sample), sample, False
        )
        return replace(fit, coef=None)


def _rate(sample: Sample) -> float:
    return float(np.sqrt(np.log(max(sample.p, 2)) / sample.effective_n))


def _true_directions(data: Data, sample: Sample) -> Directions:
    precision = data.per_cell("precision", lambda: _inverse(data.Sigma))
    return Directions.from_precision(sample, precision)


def _inverse(covariance: Array) -> Array:
    values, vectors = np.linalg.eigh(covariance)
    if values[0] < 1e-12 * values[-1]:
        raise ValueError("Σ is singular, as for a fixed design with p ≥ n, so it has no inverse")
    return frozen((vectors / values) @ vectors.T)


def _infer(
    sample: Sample, coef: Array, directions: Directions, actual: Sample, raised: bool
) -> Fit:
    """`actual` carries the Σ_w that a naive method ignores, whose bias is part of its remainder."""
    result, units = debias(sample, coef, directions), sample.units
    return Fit(
        p_values=two_sided(result.z),
        z=result.z,
        estimate=result.estimate * units,
        std_error=result.std_error * units,
        coef=coef * units,
        remainder=lambda beta: units * remainder(actual, result.estimate, directions, beta / units),
        notes=(RAISED,) if raised else (),
    )
