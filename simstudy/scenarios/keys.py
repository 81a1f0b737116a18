"""The scenario keys: their defaults and ranges."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Key:
    default: Any
    kind: type
    wanted: str
    allows: Callable[[Any], bool]

    def check(self, name: str, value: Any) -> Any:
        """`value` in its one canonical type, so that 1 and 1.0 are the same cell."""
        converted = _convert(value, self.kind)
        if converted is None or not self.allows(converted):
            raise ValueError(f"{name} must be {self.wanted}, not {value!r}")
        return converted


def _convert(value: Any, kind: type) -> Any:
    if kind is list:
        items = [_convert(item, float) for item in value] if isinstance(value, list) else [None]
        return None if None in items else items
    if kind not in (int, float):
        return value if isinstance(value, kind) else None
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        return None
    return kind(value) if kind(value) == value else None


def whole(default: int | None, least: int) -> Key:
    return Key(default, int, f"a whole number of at least {least}", lambda value: value >= least)


def positive(default: float | None) -> Key:
    return Key(default, float, "a positive number", lambda value: value > 0)


def _non_negative(default: float) -> Key:
    return Key(default, float, "a number of at least 0", lambda value: value >= 0)


def _correlation(default: float) -> Key:
    wanted = "strictly between -1 and 1, or the covariance is not positive definite"
    return Key(default, float, wanted, lambda value: abs(value) < 1)


def _share(default: float) -> Key:
    return Key(default, float, "above 0 and at most 1", lambda value: 0 < value <= 1)


def _name(default: str | None) -> Key:
    return Key(default, str, "a name", bool)


SIGNS = ("random", "positive", "alternating")
_FIRST_KEYS = {
    "design": _name("toeplitz"),
    "rho": _correlation(0.5),
    "block_size": whole(10, 1),
    "degree": positive(3.0),
    "factors": whole(5, 1),
    "design_seed": whole(0, 0),
    "path": Key(None, str, "the path of a table", bool),
    "n": whole(200, 10),
    "p": whole(200, 1),
    "signal": _name("random"),
    "s0": whole(10, 0),
    "amplitude": positive(1.0),
    "signs": Key("random", str, " or ".join(SIGNS), SIGNS.__contains__),
    "beta": Key(None, list, "a list of numbers", bool),
    "error": _name("equal"),
    "error_sd": _non_negative(0.5),
    "error_rho": _correlation(0.3),
    "noisy_share": Key(0.5, float, "between 0 and 1", lambda value: 0 <= value <= 1),
    "error_law": _name("gaussian"),
    "noise_law": _name("gaussian"),
    "df": Key(5.0, float, "above 2, so that the variance exists", lambda value: value > 2),
    "noise_sd": positive(1.0),
    "error_cov_factor": _non_negative(1.0),
    "repeats": Key(0, int, "0 (Σ_w is known) or at least 2", lambda value: value == 0 or value > 1),
}
# A new key goes here. At its default it is no part of a cell's name, so it reseeds nothing.
_LATER_KEYS = {
    "generator": _name(None),
    "outcome": _name("linear"),
    "corruption": _name("additive"),
    "log_sd": positive(0.7),
    "min_frequency": _share(0.01),
    "max_frequency": _share(0.05),
    "min_amplitude": positive(0.1),
    "max_amplitude": positive(2.0),
    "nonzero_share": _share(1.0),
    "row_scale": _non_negative(0.0),
    "outliers": whole(0, 0),
    "outlier_size": positive(10.0),
    "missing": Key(0.0, float, "at least 0 and below 1", lambda value: 0 <= value < 1),
    "missingness": _name("random"),
    "prevalence": Key(0.5, float, "strictly between 0 and 1", lambda value: 0 < value < 1),
    "most_repeats": whole(5, 1),
    "unevenness": positive(0.5),
    "totals": whole(1, 1),
    "total_of": whole(4, 1),
    "own_share": _share(0.15),
    "part_effect": _non_negative(0.2),
    "censoring": Key(0.5, float, "at least 0 and below 1", lambda value: 0 <= value < 1),
    "distinct_times": whole(0, 0),
    "mean_count": positive(2.0),
    "dispersion": positive(0.5),
    "exposure_sd": _non_negative(0.0),
    "keep": whole(0, 0),
    "clusters": Key(
        0, int, "0 (rows are independent) or at least 2", lambda value: value == 0 or value > 1
    ),
    "cluster_share": Key(0.5, float, "between 0 and 1", lambda value: 0 <= value <= 1),
    "cluster_sd": _non_negative(0.5),
    "cluster_slope_sd": _non_negative(0.0),
    "oversampling": _non_negative(0.0),
    "validated": whole(0, 0),
    "error_slope": positive(0.7),
    "sensitivity": _share(0.8),
    "specificity": _share(0.95),
}
KEYS = _FIRST_KEYS | _LATER_KEYS
# Keys that a scenario made of parts reads itself, whatever those are.
CORE_KEYS: tuple[str, ...] = (
    "n",
    "p",
    "error_cov_factor",
    "repeats",
    "row_scale",
    "outliers",
    "missing",
)
CORE_KEYS += ("keep", "clusters", "oversampling")
CLUSTER_KEYS = ("cluster_share", "cluster_sd", "cluster_slope_sd")  # which it reads if it has any


def with_later_keys(values: Mapping[str, Any]) -> dict[str, Any]:
    """A stored cell lacks the keys that came after it, and means their defaults."""
    return {k: key.default for k, key in _LATER_KEYS.items() if key.default is not None} | dict(
        values
    )


def naming_values(values: dict[str, Any]) -> dict[str, Any]:
    """Those of a cell's values that its name and its seed are made from."""
    return {
        name: value
        for name, value in values.items()
        if name not in _LATER_KEYS or value != _LATER_KEYS[name].default
    }
