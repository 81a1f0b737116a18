"""A measure: a number for each replicate, and a summary of those with its Monte Carlo error."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from simstudy.arrays import Array
from simstudy.measures import montecarlo

SUMMARIES = {
    "mean": montecarlo.mean,
    "median": montecarlo.median,
    "proportion": montecarlo.proportion,
}


@dataclass(frozen=True)
class Measure:
    """A measure of a fit. A plain function becomes one by itself.

    name      Its column in the summary, beside NAME_mcse.
    label     Its heading in tables and figures.
    function  A number for one replicate, or NaN where there is none. Its arguments are filled by
              name, as docs/measures.md lists.
    summary   From those numbers to an estimate and its Monte Carlo standard error.
    batched   The function takes all replicates at once, along the first axis of each array.
    target    A value that figures mark with a line.
    is_share  Figures show the whole range from 0 to 1.
    digits    Decimals in tables.
    stretch   0 or 1: if its values span a wide range, figures enlarge the part near this end.
    """

    name: str
    label: str
    function: Callable[..., Any]
    summary: Callable[[Array], tuple[float, float]] = montecarlo.mean
    batched: bool = False
    target: float | None = None
    is_share: bool = False
    digits: int = 3
    stretch: int | None = None

    @cached_property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        return inspect.signature(self.function).parameters
