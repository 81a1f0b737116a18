"""One simulated data set, and the checks on what a part returns."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from simstudy.arrays import Array


@dataclass(frozen=True, repr=False, eq=False)
class Dataset:
    """One simulated data set: what a generator returns, and what `simulate` gives.

    Z          The n × p covariates that methods see.
    y          The response.
    beta       The p true coefficients. A variable is a signal if its entry is not 0.
    error_cov  The Σ_w that methods are told: a variance, one a column, or a matrix. If it is left
               out, they are told an estimate from `repeats`.
    X          The true covariates, for methods that need them.
    Sigma      Their covariance, for methods that need it and for the prediction error.
    noise_sd   For methods that need it.
    repeats    Further subjects, each measured more than once: subjects × measurements × p.
    """

    Z: Array
    y: Array
    beta: Array
    error_cov: Any = None
    X: Array | None = None
    Sigma: Array | None = None
    noise_sd: float | None = None
    repeats: Array | None = None

    def __repr__(self) -> str:
        return f"Dataset(Z of shape {np.shape(self.Z)}, {np.count_nonzero(self.beta)} signal(s))"

    def checked(self) -> Self:
        """With finite float arrays whose shapes agree, or a ValueError that names the field."""
        if np.ndim(self.Z) != 2:
            raise ValueError(f"the generator's Z must be n × p, not of shape {np.shape(self.Z)}")
        if self.error_cov is None and self.repeats is None:
            raise ValueError("the generator's Dataset needs error_cov (0 for none), or repeats")
        n, p = np.shape(self.Z)
        shapes = {"Z": (n, p), "y": (n,), "beta": (p,), "X": (n, p), "Sigma": (p, p)}
        shapes["repeats"] = (*np.shape([] if self.repeats is None else self.repeats)[:2], p)
        fields: dict[str, Any] = {
            name: checked(f"the generator's {name}", getattr(self, name), shape)
            for name, shape in shapes.items()
            if name in ("y", "beta") or getattr(self, name) is not None
        }
        if self.repeats is not None and fields["repeats"].ndim != 3:
            raise ValueError("the generator's repeats must be subjects × measurements × p")
        if self.error_cov is not None:
            fields["error_cov"] = checked_error("the generator's error_cov", self.error_cov, p)
        return replace(self, **fields)


def checked(what: str, value: Any, shape: tuple[int, ...]) -> Array:
    array = np.asarray(value, dtype=float)
    if array.shape != shape:
        raise ValueError(f"{what} has shape {array.shape}, not {shape}")
    if not np.isfinite(array).all():
        raise ValueError(f"{what} holds NaN or infinity")
    return array


def checked_error(what: str, value: Any, p: int) -> Array:
    """Σ_w as a matrix, or as its diagonal."""
    error = checked(what, np.full(p, value) if np.ndim(value) == 0 else value, _shape(value, p))
    variances = error if error.ndim == 1 else np.diag(error)
    if variances.min() < 0:
        raise ValueError("Σ_w has a negative variance")
    if np.count_nonzero(error) > np.count_nonzero(variances):
        values = np.linalg.eigvalsh(error)
        if not np.allclose(error, error.T) or values[0] < -1e-10 * abs(values[-1]):
            raise ValueError("Σ_w must be symmetric and positive semidefinite")
    return error


def _shape(error: Any, p: int) -> tuple[int, ...]:
    return (p, p) if np.ndim(error) > 1 else (p,)
