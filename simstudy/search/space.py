"""Ranges and lists of scenario keys, and points that are spread evenly over them."""

import math
import re
from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from simstudy.errors import StudyError
from simstudy.scenarios.keys import KEYS
from simstudy.study.config.cells import levels

Sweep = dict[str, Any]  # each key has a value, a list of them, or a range written as LOW..HIGH
NUMBER = r"-?\d*\.?\d+(?:[eE][-+]?\d+)?"
STEPS = 20  # at least so many of a real range's values survive rounding

_USUAL = {
    "n": "40..4000",
    "p": "20..100",
    "s0": "1..15",
    "amplitude": "0.1..2.0",
    "rho": "0.0..0.9",
    "error_sd": "0.1..1.0",
    "error": ["equal", "equal", "unequal", "correlated"],
    "error_law": ["gaussian", "gaussian", "t", "exponential"],
    "noise_law": ["gaussian", "gaussian", "t", "exponential"],
}
_GAUSSIAN = ["toeplitz", "block", "factor", "equicorrelated"]
_SIGNALS = {"signal": ["random", "first", "alternate", "mixed"], "signs": ["random", "positive"]}
BROAD: list[Sweep] = [
    _USUAL | _SIGNALS | {"design": _GAUSSIAN},
    _USUAL | _SIGNALS | {"design": ["lognormal", "zero_inflated", "two_valued", "rare"]},
    _USUAL | {"design": _GAUSSIAN, "signal": "mimic", "s0": "1..5"},
    _USUAL
    | {"design": "totals", "signal": "parts", "s0": "0..5", "total_of": "2..12"}
    | {"part_effect": "0.05..0.5", "own_share": "0.05..0.4"},
]


class Range(NamedTuple):
    low: float
    high: float
    is_whole: bool

    def at(self, share: float) -> float:
        """Sizes are spread evenly in the logarithm. Other numbers are rounded, to be typed."""
        low, high = self.low, self.high
        if not self.is_whole:
            digits = -math.floor(math.log10((high - low) / STEPS))
            return min(max(round(low + share * (high - low), digits), low), high)
        return math.floor(
            low * ((high + 1) / low) ** share if low > 0 else low + share * (high + 1 - low)
        )


def range_in(key: str, value: Any) -> Range | None:
    if not (isinstance(value, str) and (ends := re.fullmatch(rf"({NUMBER})\.\.({NUMBER})", value))):
        return None
    low, high = map(float, ends.groups())
    if low >= high:
        raise StudyError(f"the range {value} of {key} must rise")
    is_real = key in KEYS and KEYS[key].kind is float
    return Range(low, high, not is_real and all(re.fullmatch(r"-?\d+", e) for e in ends.groups()))


def written(ranges: Mapping[str, Any]) -> dict[str, Any]:
    """From Python, where a range is a tuple of two numbers."""

    def is_range(value: Any) -> bool:
        return isinstance(value, tuple) and [isinstance(end, Real) for end in value] == [True] * 2

    return {k: "{}..{}".format(*v) if is_range(v) else v for k, v in ranges.items()}


def points(sweeps: list[Sweep], count: int, seed: int) -> Iterator[dict[str, Any]]:
    """Scrambled Sobol points, from each sweep in turn. Any first few are spread evenly too."""
    from scipy.stats import qmc

    power = math.ceil(math.log2(max(count / len(sweeps), 1)))
    streams = np.random.default_rng(seed).spawn(len(sweeps))
    cubes = [
        qmc.Sobol(max(len(sweep), 1), seed=rng).random_base2(power).tolist()
        for sweep, rng in zip(sweeps, streams, strict=True)
    ]
    for corners in zip(*cubes, strict=True):
        for sweep, shares in zip(sweeps, corners, strict=True):
            yield {key: _at(key, sweep[key], u) for key, u in zip(sweep, shares, strict=False)}


def _at(key: str, value: Any, share: float) -> Any:
    choices = levels(key, value)
    place, rest = divmod(share * len(choices), 1)
    span = range_in(key, choice := choices[int(place)])
    return span.at(rest) if span else choice
