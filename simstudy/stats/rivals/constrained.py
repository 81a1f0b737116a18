"""Loh and Wainwright's corrected Lasso: minimise ½ b'Sb − ρ'b over ‖b‖₁ ≤ radius.

S is indefinite when p > n. The fit is the local minimum that is reached from the radius before.
"""

from collections.abc import Iterator

import numpy as np

from simstudy.stats.rivals.subsamples import rows_of
from simstudy.stats.sample import Array, Sample

TOLERANCE = 1e-8  # on the slopes, relative to the largest at zero
FOLD_TOLERANCE = 1e-4


def path(
    gram: Array, rho: Array, radii: Array, tolerance: float = TOLERANCE
) -> Iterator[tuple[Array, bool]]:
    """The fit at each of the rising `radii`, and whether it converged."""
    from simstudy.stats.kernels import l1_ball

    coef, tol = np.zeros(len(rho)), tolerance * np.abs(rho).max()
    for radius in radii:
        converged = l1_ball.descend(gram, rho, radius, coef, tol)
        yield coef.copy(), converged


def cross_validate(
    sample: Sample,
    radii: Array,
    rng: np.random.Generator,
    folds: int,
    corrected_loss: bool = True,
    scale: Array | float = 1.0,
) -> tuple[Array, bool]:
    """The best fit, and whether it converged.

    A held-out fit scores ‖y − Zb‖²/n, less b'Σ_w·b if `corrected_loss`.
    The radius bounds ‖b / scale‖₁, as if each column had been multiplied by its `scale`.
    """
    losses = np.zeros(len(radii))
    for held in np.array_split(rng.permutation(sample.n), min(folds, sample.n)):
        train, test = rows_of(sample, np.delete(np.arange(sample.n), held)), rows_of(sample, held)
        coefs = np.array([coef for coef, _ in _fits(train, radii, scale, FOLD_TOLERANCE)])
        losses += np.square(test.y - coefs @ test.columns).sum(axis=1)
        if corrected_loss:
            spread = coefs * test.error if test.error.ndim == 1 else coefs @ test.error
            losses -= test.n * (spread * coefs).sum(axis=1)
    best = int(np.argmin(losses))
    *_, fit = _fits(sample, radii[: best + 1], scale, TOLERANCE)
    return fit


def _fits(
    sample: Sample, radii: Array, scale: Array | float, tolerance: float
) -> Iterator[tuple[Array, bool]]:
    gram = sample.gram * np.multiply.outer(scale, scale)
    for coef, converged in path(gram, sample.rho * scale, radii, tolerance):
        yield coef * scale, converged
