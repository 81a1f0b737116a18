"""One simulated data set, and the checks on what a part returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from simstudy.arrays import Array
from simstudy.model.covariance import Covariance
from simstudy.model.outcomes import Outcome, outcome_of

WAYS_TO_STATE_ERROR = (
    "error_cov",
    "error_variances",
    "log_variances",
    "validation",
    "misclassification",
)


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

    In place of `error_cov`, an error that is not the same in every row is stated by one of:

    error_variances  The n × p variances of additive errors.
    log_variances    The variances of log M, one or one a column, where Z = X ∘ M.
    validation       The n × p true values, with NaN in the rows where they are not known.
    misclassification  The sensitivity and specificity of columns that have two values.

    keep       The columns that are always in the model, and not to be selected.
    cluster    A label for each row, where rows are not independent.
    weights    A survey weight for each row.
    holes      "random" or "censored" (below a detection limit), if NaN in Z stands for that.
    extras     Anything else, by name. A method or a measure with an argument of that name gets it.

    A y with two values is binary, and any other is continuous, unless one of these says otherwise:

    event      For survival times: 1 where y ended in the event, and 0 where it was censored.
    offset     For counts: the log of each row's exposure.
    outcome    A kind's name, such as "count"; or an `Outcome`, which holds all of these.
    """

    Z: Array
    y: Array
    beta: Array
    error_cov: Any = None
    X: Array | None = None
    Sigma: Array | None = None
    noise_sd: float | None = None
    repeats: Array | None = None
    error_variances: Array | None = None
    log_variances: Any = None
    holes: str | None = None
    event: Array | None = None
    offset: Array | None = None
    outcome: Any = None
    validation: Array | None = None
    misclassification: tuple[float, float] | None = None
    keep: Any = None
    cluster: Any = None
    weights: Array | None = None
    extras: Mapping[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"Dataset(Z of shape {np.shape(self.Z)}, {np.count_nonzero(self.beta)} signal(s))"

    def checked(self, source: str = "the generator") -> Self:
        """With finite float arrays whose shapes agree, or a ValueError that names the field."""
        if np.ndim(self.Z) != 2:
            raise ValueError(f"{source}'s Z must be n × p, not of shape {np.shape(self.Z)}")
        ways = sum(getattr(self, name) is not None for name in WAYS_TO_STATE_ERROR)
        if ways > 1 or (not ways and self.repeats is None):
            raise ValueError(
                f"{source} needs error_cov (0 for none), or else just one of "
                f"{', '.join(WAYS_TO_STATE_ERROR[1:])} and repeats"
            )
        if self.holes not in (None, "random", "censored"):
            raise ValueError(f"holes must be 'random' or 'censored', not {self.holes!r}")
        n, p = np.shape(self.Z)
        shapes = {"y": (n,), "beta": (p,), "X": (n, p), "Sigma": (p, p), "error_variances": (n, p)}
        shapes |= {"event": (n,), "offset": (n,), "weights": (n,)}
        shapes["repeats"] = (*np.shape([] if self.repeats is None else self.repeats)[:2], p)
        fields: dict[str, Any] = {
            name: checked(f"{source}'s {name}", getattr(self, name), shape)
            for name, shape in shapes.items()
            if name in ("y", "beta") or getattr(self, name) is not None
        }
        fields["Z"] = Z = np.asarray(self.Z, float)
        checked(f"{source}'s Z", np.where(np.isnan(Z), 0, Z) if self.holes else Z, (n, p))
        if self.repeats is not None and fields["repeats"].ndim != 3:
            raise ValueError(f"{source}'s repeats must be subjects × measurements × p")
        for name in ("error_cov", "log_variances"):
            if getattr(self, name) is not None:
                fields[name] = checked_error(f"{source}'s {name}", getattr(self, name), p)
        if np.ndim(self.log_variances) > 1 or np.min(fields.get("error_variances", 0)) < 0:
            raise ValueError("log_variances must be one a column, and no variance negative")
        for name, shape in (("validation", (n, p)), ("cluster", (n,)), ("misclassification", (2,))):
            if (value := getattr(self, name)) is not None and np.shape(value) != shape:
                raise ValueError(f"{source}'s {name} has shape {np.shape(value)}, not {shape}")
        if np.min(fields.get("weights", 1)) <= 0:
            raise ValueError(f"{source}'s weights must be positive")
        if self.keep is not None and not np.isin(self.keep, range(p)).all():
            raise ValueError(f"{source}'s keep must be indices from 0 to {p - 1}")
        if not (isinstance(self.extras, Mapping) and all(map(_is_name, self.extras))):
            raise ValueError(f"{source}'s extras must be a dict whose keys are Python names")
        for name in self.extras:
            if name in ("alpha", "rng", "error_cov") or getattr(self, name, None) is not None:
                raise ValueError(f"{name!r} has a value already, so give the extra another name")
        return replace(self, **fields)

    def typed_outcome(self) -> Outcome:
        if isinstance(self.outcome, Outcome):
            return self.outcome
        return outcome_of(self.y, self.outcome, self.event, self.offset)


def _is_name(key: Any) -> bool:
    return isinstance(key, str) and key.isidentifier()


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
    variances = Covariance.of(error).variances
    if variances.min() < 0:
        raise ValueError("Σ_w has a negative variance")
    if np.count_nonzero(error) > np.count_nonzero(variances):
        values = np.linalg.eigvalsh(error)
        if not np.allclose(error, error.T) or values[0] < -1e-10 * abs(values[-1]):
            raise ValueError("Σ_w must be symmetric and positive semidefinite")
    return error


def _shape(error: Any, p: int) -> tuple[int, ...]:
    return (p, p) if np.ndim(error) > 1 else (p,)
