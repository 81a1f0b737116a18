"""The debiased estimate b̂ = β̂ + Θ̂(ρ − Sβ̂) and its sandwich variance."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from simstudy.arrays import Array
from simstudy.stats.forward import compressed
from simstudy.stats.sample import Sample


@dataclass(frozen=True)
class Directions:
    """Rows θ_j, with Θ̂_j = θ_j/τ̂_j²."""

    theta: sparse.csr_array | Array
    instruments: Array  # row j is Zθ_j
    tau2: Array

    @classmethod
    def from_nodewise(cls, sample: Sample, gamma: sparse.csr_array | Array) -> "Directions":
        """θ_j = e_j − γ̂_j and τ̂_j² = θ_j'S e_j, with S unprojected."""
        gamma = compressed(gamma) if isinstance(gamma, np.ndarray) else gamma
        theta = sparse.eye_array(sample.p, format="csr") - gamma
        instruments = theta @ sample.columns
        noise = (theta @ sample.error).diagonal()
        tau2 = np.einsum("ji,ji->j", instruments, sample.columns) / sample.n - noise
        return cls(theta, instruments, tau2)

    @classmethod
    def from_precision(cls, sample: Sample, precision: Array) -> "Directions":
        """Θ̂ = Σ⁻¹, given on the user's scale."""
        theta = precision * np.outer(sample.column_scale, sample.column_scale)
        return cls(theta, theta @ sample.columns, np.ones(sample.p))


@dataclass(frozen=True)
class Debiased:
    estimate: Array
    std_error: Array
    z: Array


def debias(sample: Sample, coef: Array, directions: Directions) -> Debiased:
    """With ζ_i = Z_i(y_i − Z_i'β̂) + Σ_wβ̂, only the diagonal Ω̂_jj = mean((Θ̂_j'ζ_i)²) is formed."""
    terms = directions.instruments * sample.residual(coef)
    terms += (directions.theta @ (sample.error @ coef))[:, None]
    if sample.error_spread is not None:  # then Σ_w differs by row
        (support,) = np.nonzero(coef)
        terms += directions.theta[:, support] @ (coef[support, None] * sample.error_spread[support])
    spread = np.sqrt(np.einsum("ji,ji->j", terms, terms) / sample.n / sample.effective_n)
    numerator = coef * directions.tau2 + terms.mean(axis=1)
    return Debiased(
        numerator / directions.tau2, spread / np.abs(directions.tau2), numerator / spread
    )


def remainder(sample: Sample, estimate: Array, directions: Directions, beta: Array) -> Array:
    """What is left of b̂ − β after its asymptotically normal term Θ̂(ρ − Sβ)."""
    slope = sample.columns @ sample.residual(beta) / sample.n + sample.error @ beta
    return np.asarray(estimate - beta - directions.theta @ slope / directions.tau2)
