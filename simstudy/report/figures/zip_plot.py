"""Zip plots: why intervals miss, whether by bias or by being too short."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simstudy.arrays import Array
from simstudy.display import theme
from simstudy.display.figures import new_figure
from simstudy.display.lettering import typeset
from simstudy.display.markup import wrap
from simstudy.errors import StudyError
from simstudy.report.figures.looks import VIOLATED
from simstudy.report.view import View

CAPTION = (
    "Zip plot of the signals' 95% intervals, less β and ranked by their distance from it in "
    "half-widths; left is towards zero. Those that miss are dark, and should begin at the line. "
    "The number is the coverage, and each panel has its own scale."
)
MOST_CELLS, MOST_METHODS = 6, 5  # in one figure
SHOWN_PERCENT = 98  # of the limits; one wild interval must not set the scale


def with_intervals(view: View) -> View:
    rows = view.rows.drop_duplicates(["cell", "variant"])
    keys = zip(rows.scenario, rows.cell, rows.variant, strict=True)
    return view.of(rows[np.array([key in view.numbers.intervals for key in keys], bool)])


def draw_zip(view: View, size: Sequence[float] | None = None) -> Figure:
    """A row for each method and a column for each cell."""
    if (view := with_intervals(view)).rows.empty:
        raise StudyError("a zip plot needs signals, and a method that gives intervals")
    across, cells = pd.factorize(pd.Series(view.texts("cell", [])))
    down, methods = pd.factorize(pd.Series(view.method_names([])))
    if len(cells) > 2 * MOST_CELLS:
        raise StudyError(f"that makes {len(cells)} columns; choose {2 * MOST_CELLS} with `where`")
    figure = new_figure(*size or (theme.WIDTH, 1.35 * len(methods) + 0.5))
    grid = figure.subplots(len(methods), len(cells), squeeze=False, sharey=True)
    for row, i, j in zip(view.rows.itertuples(), down, across, strict=True):
        _panel(grid[i, j], view.numbers.intervals[row.scenario, row.cell, row.variant])
        grid[i, j].set_title(f"{row.signal_coverage:.3f}", loc="right", size=theme.SMALL, pad=2)
    for axis in grid.flat:
        if not axis.collections:
            axis.set(xticks=[], frame_on=False)
    for axis, name in zip(grid[0], cells, strict=True):
        axis.set_title(typeset(name, wrap=100 // len(cells)) + "\n", pad=2)
    for axis, name in zip(grid[:, 0], methods, strict=True):
        axis.set_ylabel(typeset("\n".join(wrap(name, 20, break_long_words=False))))
    grid[0, 0].set(ylim=(0, 100), yticks=[5, 50, 95])
    figure.supxlabel("95% interval less β, times the sign of β", size=theme.LARGE)
    figure.supylabel("Centile of the distance from β", size=theme.LARGE)
    return figure


def _panel(axis: Axes, limits: Array) -> None:
    finite = np.abs(limits[np.isfinite(limits)])
    reach = 1.1 * (np.percentile(finite, SHOWN_PERCENT) if len(finite) else 0) or 1
    low, high = limits.clip(-2 * reach, 2 * reach).T
    shades = np.where((low > 0) | (high < 0), VIOLATED, "#a9cbe3").tolist()
    step = 100 / len(limits)
    axis.hlines(step * (np.arange(len(limits)) + 0.5), low, high, shades, linewidth=0.8)
    axis.axvline(0, **theme.GUIDE_ON_TOP)
    axis.axhline(95, **theme.GUIDE_ON_TOP)
    tick = float(f"{0.65 * reach:.1g}")
    axis.set_xticks([-tick, 0, tick], [f"−{tick:g}", "0", f"{tick:g}"])
    axis.set_xlim(-reach, reach)
