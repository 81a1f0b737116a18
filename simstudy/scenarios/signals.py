"""Models of β. A part returns p coefficients, afresh for each replicate."""

import numpy as np

from simstudy.arrays import Array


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
