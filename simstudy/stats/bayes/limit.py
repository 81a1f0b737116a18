"""The exact posterior of a model that is told everything but the signals' places and signs."""

import numpy as np

from simstudy.arrays import Array

SWEEPS = 400  # the chain starts from a posterior draw, so none is discarded


def limit_probabilities(
    Z: Array,
    y: Array,
    gain: Array,
    unexplained: Array,
    beta: Array,
    noise_sd: float,
    rng: np.random.Generator,
) -> Array:
    """Inclusion probabilities under y | Z ~ N(Z·gain·β, noise_sd² + β'·unexplained·β).

    The prior puts the sizes of `beta` in random places, with random signs. The intercept is free.
    """
    from simstudy.stats.kernels.placement import place

    calibrated, y = (Z - Z.mean(axis=0)) @ gain, y - y.mean()
    chances = np.zeros(len(beta))
    gram, cross = calibrated.T @ calibrated, y @ calibrated
    noise = max(noise_sd**2, 1e-9 * y.var())
    place(gram, cross, y @ y, len(y) - 1, unexplained, noise, beta.copy(), SWEEPS, rng, chances)
    return np.asarray(np.minimum(chances / SWEEPS, 1.0))


def calibrator(covariance: Array, error_cov: Array) -> tuple[Array, Array]:
    """The matrix that takes Z to E[X | Z], and the covariance of X given Z."""
    gain = np.linalg.pinv(covariance + error_cov, hermitian=True) @ covariance
    return gain, covariance - covariance @ gain
