"""A score test of each variable against a corrected least-squares fit that leaves it out."""

import numpy as np
from scipy import linalg

from simstudy.stats.debiasing.debias import Directions
from simstudy.stats.noise import least_variance
from simstudy.stats.sample import MIN_RELIABILITY, Array, Sample


def leave_one_out_score(sample: Sample, support: Array, directions: Directions) -> Array:
    """√(n − |A| − 1)·mean(u)/sd(u) for each j, where A is `support` without j.

    c = S_AA⁻¹ρ_A, d = θ_j − S_AA⁻¹S_A·θ_j and u_i = (Z_i'd)(y_i − Z_iA'c) + d'Σ_w[:, A]c.
    """
    chosen = sample.columns[support]
    error = sample.error_columns(support)
    inverse = _corrected_inverse(chosen @ chosen.T / sample.n, error[support])
    theta_error = directions.theta @ error
    shifts = (directions.instruments @ chosen.T / sample.n - theta_error) @ inverse
    coef = inverse @ sample.rho[support]

    # Removing j from the support is a rank-one update of the one shared inverse.
    removal = inverse / np.diag(inverse)[:, None]
    shifts[support] -= np.diag(shifts[support])[:, None] * removal
    coefs = np.tile(coef, (sample.p, 1))
    coefs[support] -= coef[:, None] * removal

    terms = directions.instruments - shifts @ chosen
    floor = least_variance(terms, sample.y - coef @ chosen)
    own = terms[support] * (sample.y - coefs[support] @ chosen)
    terms *= sample.y - coef @ chosen
    terms[support] = own
    effects = (theta_error - shifts @ error[support]) * coefs  # d'Σ_w[:, A]c, term by term
    freedom = max(sample.effective_n - len(support) - 1, 1)
    # The last floor matters only when the support fits y exactly, and the terms are rounding noise.
    variance = np.maximum(terms.var(axis=1), floor).clip(1e-14) / freedom
    variance += sample.error_uncertainty * np.square(effects).sum(axis=1)
    return np.asarray((terms.mean(axis=1) + effects.sum(axis=1)) / np.sqrt(variance))


def _corrected_inverse(observed: Array, error: Array) -> Array:
    """(observed − error)⁻¹, altered only in directions where the error leaves almost nothing."""
    if not observed.size:
        return observed
    shares, vectors = linalg.eigh(error, observed + 1e-10 * np.eye(len(observed)))
    return np.asarray((vectors / np.maximum(1 - shares, MIN_RELIABILITY)) @ vectors.T)
