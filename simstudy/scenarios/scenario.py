"""Drawing data sets from y = Xβ + ε, Z = X + W."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from simstudy.scenarios import Array
from simstudy.scenarios.designs import Design, gaussian
from simstudy.scenarios.parts import bind


@dataclass(frozen=True)
class Dataset:
    X: Array
    Z: Array
    y: Array
    beta: Array
    # Subjects × 2 × p: two measurements of each, from which Σ_w is to be estimated.
    repeats: Array | None


class Scenario:
    """One cell of a study. Building it checks Σ and Σ_w and does the work that draws share."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.values = values
        self.n, self.p = values["n"], values["p"]
        design = bind("design", values)()
        if not isinstance(design, Design):
            design = gaussian(_checked("design", design, (self.p, self.p)))
        self.design: Design = design
        error = bind("error", values)()
        self.error_cov = _checked("error", error, (self.p,) * (1 if np.ndim(error) == 1 else 2))
        self._error_root = _root(self.error_cov)
        self._signal = bind("signal", values)
        self._laws = {slot: bind(slot, values) for slot in ("error_law", "noise_law")}

    @cached_property
    def covariance(self) -> Array:
        return self.design.covariance()

    def draw(self, rng: np.random.Generator) -> Dataset:
        beta = _checked("signal", self._signal(rng=rng), (self.p,))
        X = _checked("design", self.design.draw(self.n, rng), (self.n, self.p))
        y = X @ beta + self.values["noise_sd"] * self._unit("noise_law", (self.n,), rng)
        Z = X + self._errors(self.n, rng)
        count = self.values["repeats"]
        # A subject's true values cancel within its pair, so only the errors are drawn.
        repeats = self._errors(2 * count, rng).reshape(count, 2, self.p) if count else None
        return Dataset(X, Z, y, beta, repeats)

    def _errors(self, rows: int, rng: np.random.Generator) -> Array:
        unit, root = self._unit("error_law", (rows, self.p), rng), self._error_root
        return np.asarray(unit * root if root.ndim == 1 else unit @ root)

    def _unit(self, slot: str, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        return _checked(slot, self._laws[slot](shape=shape, rng=rng), shape)


def _checked(slot: str, value: Any, shape: tuple[int, ...]) -> Array:
    array = np.asarray(value, dtype=float)
    if array.shape != shape:
        raise ValueError(f"the {slot} part returned shape {array.shape}, not {shape}")
    if not np.isfinite(array).all():
        raise ValueError(f"the {slot} part returned NaN or infinity")
    return array


def _root(error_cov: Array) -> Array:
    """The symmetric square root: unique, and defined even if some columns have no error."""
    if error_cov.ndim == 1:
        if error_cov.min() < 0:
            raise ValueError("Σ_w has a negative variance")
        return np.sqrt(error_cov)
    values, vectors = np.linalg.eigh(error_cov)
    if not np.allclose(error_cov, error_cov.T) or values[0] < -1e-10 * abs(values[-1]):
        raise ValueError("Σ_w must be symmetric and positive semidefinite")
    return np.asarray((vectors * np.sqrt(values.clip(0))) @ vectors.T)
