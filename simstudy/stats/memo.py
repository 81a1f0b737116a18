"""Work that does not depend on Σ_w, done once for data whose Σ_w is only rescaled."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from simstudy.arrays import Array
from simstudy.stats.sample import Sample

T = TypeVar("T")


@dataclass
class Memo:
    """It keeps each function's latest result."""

    _kept: dict[Callable[..., Any], tuple[Array, tuple[Any, ...], Any]] = field(
        default_factory=dict
    )

    def __call__(self, compute: Callable[..., T], sample: Sample, *options: Any) -> T:
        """`compute(sample, *options)`, which must not use the sample's error."""
        probe = np.random.default_rng(0).standard_normal(sample.n)
        mark = np.append(sample.columns @ probe, [sample.y @ probe, sample.effective_n])
        other, their_options, _ = self._kept.get(compute, (mark[:0], (), None))
        if options != their_options or len(other) != len(mark) or abs(other - mark).max() > 1e-7:
            self._kept[compute] = mark, options, compute(sample, *options)
        result: T = self._kept[compute][2]
        return result
