"""Loh and Wainwright's corrected Lasso: minimise ½ b'Sb − ρ'b over ‖b‖₁ ≤ radius.

S is indefinite when p > n. The fit is the local minimum that is reached from the radius before.
"""

from collections.abc import Callable, Iterator

import numpy as np

from simstudy.arrays import Array
from simstudy.stats.rivals.subsamples import rows_of
from simstudy.stats.sample import Sample

# On the slopes, relative to the largest at zero. A fit that all but interpolates reaches no less.
TOLERANCE = 1e-6
FOLD_TOLERANCE = 1e-5  # any rougher, and rounding error chooses between neighbouring radii


def path(
    gram: Array, rho: Array, radii: Array, tolerance: float = TOLERANCE
) -> Iterator[tuple[Array, bool]]:
    """The fit at each of the rising `radii`, and whether it converged."""
    from simstudy.stats.kernels import l1_ball

    coef, tol = np.zeros(len(rho)), tolerance * np.abs(rho).max()
    for radius in radii:
        converged = l1_ball.descend(gram, rho, radius, coef, tol)
        yield coef.copy(), converged


def corrected_loss(test: Sample, coefs: Array) -> Array:
    """Of each row of `coefs`: unbiased for ‖y − Xb‖²."""
    return np.asarray(naive_loss(test, coefs) - test.n * np.vecdot(coefs @ test.error, coefs))


def naive_loss(test: Sample, coefs: Array, error_mean: Array | float = 1.0) -> Array:
    """‖y − Zb‖², where Z is the sample's columns times `error_mean`."""
    return np.asarray(np.square(test.y - (coefs * error_mean) @ test.columns).sum(axis=1))


def cross_validate(
    sample: Sample,
    radii: Array,
    rng: np.random.Generator,
    folds: int,
    loss: Callable[[Sample, Array], Array] = corrected_loss,
    scale: Array | float = 1.0,
) -> tuple[Array, bool]:
    """The fit at the best radius, which bounds ‖b / scale‖₁, and whether it converged."""
    losses = np.zeros(len(radii))
    for held in np.array_split(rng.permutation(sample.n), min(folds, sample.n)):
        rest = np.delete(np.arange(sample.n), held)
        fits = _fits(rows_of(sample, rest), radii, scale, FOLD_TOLERANCE)
        losses += loss(rows_of(sample, held, rest), np.array([coef for coef, _ in fits]))
    best = int(np.argmin(losses))
    *_, fit = _fits(sample, radii[: best + 1], scale, TOLERANCE)
    return fit


def _fits(
    sample: Sample, radii: Array, scale: Array | float, tolerance: float
) -> Iterator[tuple[Array, bool]]:
    gram = sample.gram * np.multiply.outer(scale, scale)
    for coef, converged in path(gram, sample.rho * scale, radii, tolerance):
        yield coef * scale, converged
