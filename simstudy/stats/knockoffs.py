"""Gaussian model-X knockoffs."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg

from simstudy.arrays import Array


def equicorrelated_s(correlation: Array) -> Array:
    smallest = linalg.eigvalsh(correlation, subset_by_index=(0, 0))[0]
    if smallest < 1e-10:
        raise ValueError("knockoffs need a positive definite covariance, and this one is singular")
    return np.full(len(correlation), min(1.0, 2 * smallest))


def mvr_s(correlation: Array) -> Array:
    """Minimise Σ 1/s_j + trace((2Σ − diag s)⁻¹), by Newton's method with backtracking."""
    s = equicorrelated_s(correlation) / 2
    loss, inverse = _mvr_loss(correlation, s)
    for _ in range(100):
        square = inverse @ inverse
        gradient = np.diag(square) - s**-2
        # In units of s, which keeps the Hessian well scaled when Σ is nearly singular.
        hessian = (2 * inverse * square + np.diag(2 * s**-3)) * np.outer(s, s)
        step = -s * linalg.cho_solve(linalg.cho_factor(hessian), s * gradient)
        if -gradient @ step < 1e-12 * loss:
            break
        while (trial := _mvr_loss(correlation, s + step))[0] > loss:
            step /= 2
        s, (loss, inverse) = s + step, trial
    return s


def _mvr_loss(correlation: Array, s: Array) -> tuple[float, Array]:
    factor, failed = linalg.lapack.dpotrf(2 * correlation - np.diag(s))
    if failed or s.min() <= 0:
        return np.inf, correlation
    upper = linalg.lapack.dpotri(factor)[0]
    return float((1 / s).sum() + np.trace(upper)), upper + np.triu(upper, 1).T


@dataclass(frozen=True)
class KnockoffSampler:
    """The law of the knockoffs given a row: prepared once, drawn from often."""

    regression: Array
    root: Array

    @classmethod
    def prepare(cls, covariance: Array, construction: str = "mvr") -> Self:
        scale = np.sqrt(np.diag(covariance))
        correlation = covariance / np.outer(scale, scale)
        # At the equicorrelated s itself the knockoffs are collinear with the variables.
        s = mvr_s(correlation) if construction == "mvr" else 0.999 * equicorrelated_s(correlation)
        shrink = linalg.solve(correlation, np.diag(s), assume_a="pos")
        root = linalg.cholesky(np.diag(2 * s) - s[:, None] * shrink)
        return cls(np.eye(len(s)) - shrink * scale / scale[:, None], root * scale)

    def draw(self, rows: Array, rng: np.random.Generator) -> Array:
        """Knockoffs of centred `rows`."""
        return np.asarray(rows @ self.regression + rng.standard_normal(rows.shape) @ self.root)
