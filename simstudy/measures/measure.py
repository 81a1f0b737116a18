"""A measure: a number for each replicate, and a summary of those with its Monte Carlo error."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from simstudy.arrays import Array
from simstudy.measures import montecarlo

Summary = Callable[[Array], tuple[float, float]]
Over = str | int  # one of SETS, or a column
SETS = ("signals", "nulls", "all")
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
    function  A number for one replicate, or one for each variable, with NaN where there is none.
              Its arguments are filled by name, as docs/measures.md lists.
    summary   From those numbers to an estimate and its Monte Carlo standard error.
    batched   The function takes all replicates at once, along the first axis of each array.
    target    A value that figures mark with a line.
    is_share  Figures show the whole range from 0 to 1.
    digits    Decimals in tables.
    stretch   0 or 1: if its values span a wide range, figures enlarge the part near this end.
    over      Where a value for each variable is averaged: "signals", "nulls", "all", or a column.
    root      The measure is the square root of the mean of the function's values.
    summary_of_one  In place of `summary`, where `over` is one column.
    """

    name: str
    label: str
    function: Callable[..., Any]
    summary: Summary = montecarlo.mean
    batched: bool = False
    target: float | None = None
    is_share: bool = False
    digits: int = 3
    stretch: int | None = None
    over: Over = "signals"
    root: bool = False
    summary_of_one: Summary | None = None

    @cached_property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        return inspect.signature(self.function).parameters

    def summarise(self, values: Array) -> tuple[float, float]:
        is_of_one = isinstance(self.over, int) and self.summary_of_one
        return (is_of_one or self.summary)(values)

    def averaged(self, values: Array, is_signal: Array) -> Array:
        """Along the last axis, over those of its variables that have a value."""
        counts = among(self.over, is_signal) & ~np.isnan(values)
        with np.errstate(invalid="ignore"):
            return np.asarray(np.where(counts, values, 0).sum(axis=-1) / counts.sum(axis=-1))


def among(over: Over, is_signal: Array) -> Array:
    if isinstance(over, str):
        return np.ones_like(is_signal) if over == "all" else is_signal == (over == "signals")
    return np.arange(is_signal.shape[-1]) == over
