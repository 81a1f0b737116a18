"""The matrix uncertainty selector: the least ‖b‖₁ with ‖ρ − Gb‖∞ ≤ λ + δ‖b‖₁.

Its solution is the Dantzig selector's at the bound t that solves t = λ + δ‖b(t)‖₁. So one
piecewise linear path, which the dual simplex method follows exactly, serves every δ.
"""

from dataclasses import dataclass

import numpy as np

from simstudy.arrays import Array

PIVOT = 1e-9  # a smaller rate of change is rounding error, and would make the basis singular
PIVOTS_A_COLUMN = 50  # far more than a path takes, unless ties make it cycle


@dataclass(frozen=True)
class DantzigPath:
    """Knots, by falling bound. It ends early where no b meets a smaller one."""

    bounds: Array
    coefs: Array
    converged: bool

    def selector(self, penalty: float, delta: float) -> Array:
        """The selector at λ = `penalty`, which the path must reach down to, and δ."""
        surplus = self.bounds - penalty - delta * np.abs(self.coefs).sum(axis=1)
        if surplus[0] <= 0 or surplus[-1] >= 0:
            return np.array(self.coefs[0 if surplus[0] <= 0 else -1])
        knot = int(np.argmax(surplus < 0))
        share = surplus[knot - 1] / (surplus[knot - 1] - surplus[knot])
        return np.asarray((1 - share) * self.coefs[knot - 1] + share * self.coefs[knot])


def dantzig_path(gram: Array, rho: Array, least: float) -> DantzigPath:
    """The least ‖b‖₁ with ‖ρ − Gb‖∞ ≤ t, for every t down to `least`. G is symmetric."""
    p = len(rho)
    coef, dual, bound = np.zeros(p), np.zeros(p), float(np.abs(rho).max())
    # The signs of the coefficients in the basis, and of as many slopes that are at the bound.
    signs, sides = np.zeros(p), np.zeros(p)
    bounds, coefs = [], []
    for _ in range(PIVOTS_A_COLUMN * p):
        active, tight = np.flatnonzero(signs), np.flatnonzero(sides)
        rows = gram[active]
        inverse = np.linalg.inv(rows[:, tight])
        rate = sides[tight] @ inverse  # of the coefficients, as the bound falls
        slope, closing = rho - coef[active] @ rows, -rate @ rows
        upper, lower = _steps(bound - slope, 1 + closing), _steps(bound + slope, 1 - closing)
        upper[sides > 0] = lower[sides < 0] = np.inf
        zero = np.full(p, np.inf)
        zero[active] = _steps(signs[active] * coef[active], -signs[active] * rate)
        step, kind, j = _first(upper, lower, zero)

        step = min(step, max(bound - least, 0))
        coef[active] += step * rate
        bound -= step
        finished = bound <= least * (1 + PIVOT)
        if kind == 2 and not finished:
            coef[j] = 0
        bounds.append(bound)
        coefs.append(coef.copy())
        if finished:
            break

        move = np.zeros(p)
        if kind == 2:
            move[tight] = -signs[j] * inverse[:, np.searchsorted(active, j)]
            signs[j] = 0
        else:
            move[j] = sides[j] = (1, -1)[kind]
            move[tight] = -sides[j] * inverse @ rows[:, j]
        if not _dual_pivot(gram, dual, move, signs, sides):
            break
    else:
        return DantzigPath(np.array(bounds), np.array(coefs), False)
    return DantzigPath(np.array(bounds), np.array(coefs), True)


def _dual_pivot(gram: Array, dual: Array, move: Array, signs: Array, sides: Array) -> bool:
    """Move the dual until a column enters or a slope is freed. False if neither ever happens."""
    tight = np.flatnonzero(sides)
    pull, rate = np.array([dual[tight], move[tight]]) @ gram[tight]
    rate[signs != 0] = 0
    step, kind, j = _first(
        _steps(1 - pull, rate), _steps(1 + pull, -rate), _steps(sides * dual, -sides * move)
    )
    if step == np.inf:
        return False
    dual += step * move
    if kind == 2:
        dual[j] = sides[j] = 0
    else:
        signs[j] = (1, -1)[kind]
    return True


def _steps(room: Array, rate: Array) -> Array:
    """How far one can go until each `room` is used up at its `rate`."""
    return np.where(rate > PIVOT, np.maximum(room, 0) / np.maximum(rate, PIVOT), np.inf)


def _first(*steps: Array) -> tuple[float, int, int]:
    """The least step, which argument holds it, and where."""
    kind, j = divmod(int(np.argmin(steps)), len(steps[0]))
    return float(steps[kind][j]), kind, j


def elbow(counts: Array) -> int:
    """Where a falling curve lies farthest below the line that joins its ends."""
    return int(np.argmax(np.linspace(counts[0], counts[-1], len(counts)) - counts))
