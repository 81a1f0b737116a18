"""Models of β. A part returns p coefficients, afresh for each replicate."""

from collections.abc import Callable

import numpy as np

from simstudy.arrays import Array

ROUNDING = 1e-7  # of `amplitude`: a smaller coefficient from a linear solver is a true 0


def random(p: int, s0: int, amplitude: float, signs: str, rng: np.random.Generator) -> Array:
    return _place(p, np.sort(rng.choice(p, s0, replace=False)), amplitude, signs, rng)


def mixed(
    p: int,
    s0: int,
    min_amplitude: float,
    max_amplitude: float,
    signs: str,
    rng: np.random.Generator,
) -> Array:
    """Random places, and sizes whose logarithms are uniform."""
    if min_amplitude > max_amplitude:
        raise ValueError(f"min_amplitude={min_amplitude} exceeds max_amplitude={max_amplitude}")
    sizes = np.exp(rng.uniform(np.log(min_amplitude), np.log(max_amplitude), p))
    return np.asarray(sizes * random(p, s0, 1.0, signs, rng))


def normal(p: int, s0: int, amplitude: float, rng: np.random.Generator) -> Array:
    """Random places, and coefficients that are normal with SD `amplitude`."""
    return rng.standard_normal(p) * random(p, s0, amplitude, "positive", rng) + 0.0  # no −0


def first(p: int, s0: int, amplitude: float, signs: str, rng: np.random.Generator) -> Array:
    return _place(p, np.arange(s0), amplitude, signs, rng)


def alternate(p: int, s0: int, amplitude: float, signs: str, rng: np.random.Generator) -> Array:
    """Every other column, so that each null between them has two signal neighbours."""
    if 2 * s0 - 1 > p:
        raise ValueError(f"s0={s0} alternate signals need p of at least {2 * s0 - 1}, not {p}")
    return _place(p, 2 * np.arange(s0), amplitude, signs, rng)


def parts(
    p: int,
    totals: int,
    total_of: int,
    part_effect: float,
    s0: int,
    amplitude: float,
    signs: str,
    rng: np.random.Generator,
) -> Array:
    """For the design `totals`: every part has an effect and no total has, beside s0 others."""
    leading = np.tile([0.0] + [part_effect] * total_of, totals)
    if len(leading) + s0 > p:
        raise ValueError(
            f"the totals, their parts and s0={s0} other signals need p of at least "
            f"{len(leading) + s0}, not {p}"
        )
    return np.append(leading, random(p - len(leading), s0, amplitude, signs, rng))


def mimic(
    p: int,
    s0: int,
    amplitude: float,
    signs: str,
    covariance_times: Callable[[Array], Array],
    rng: np.random.Generator,
) -> Array:
    """s0 random columns have no effect, and the others have those that best imitate theirs.

    That is the regression of the imitated sum on the other columns, found without forming Σ.
    """
    from scipy.sparse.linalg import LinearOperator, cg

    imitated = random(p, s0, amplitude, signs, rng)
    others = imitated == 0
    among_others = LinearOperator((p, p), lambda v: others * covariance_times(v), dtype=float)
    target = others * covariance_times(imitated)
    beta, failed = cg(among_others, target, rtol=0, atol=1e-12 * amplitude, maxiter=100 * p)
    if failed:
        raise ValueError("Σ is too nearly singular to find the effects that mimic a column")
    return np.where(np.abs(beta) > ROUNDING * amplitude, beta, 0.0)


def explicit(p: int, beta: list[float]) -> Array:
    """The given coefficients, then zeros."""
    if len(beta) > p:
        raise ValueError(f"beta has {len(beta)} entries, more than p={p}")
    return np.pad(np.array(beta, float), (0, p - len(beta)))


def _place(p: int, places: Array, amplitude: float, signs: str, rng: np.random.Generator) -> Array:
    beta = np.zeros(p)
    beta[places] = amplitude
    if signs == "random":
        beta[places] *= 2 * rng.integers(2, size=len(places)) - 1
    elif signs == "alternating":
        beta[places[1::2]] *= -1
    return beta
