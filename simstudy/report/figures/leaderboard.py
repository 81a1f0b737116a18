"""The leaderboard as a figure: a row for each method, with its FDR, power and time."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from simstudy.display import theme
from simstudy.display.figures import add_legend, new_figure
from simstudy.display.lettering import typeset
from simstudy.measures.control import Control
from simstudy.measures.leaderboard import Leaderboard
from simstudy.report.figures import scales
from simstudy.report.figures.looks import VIOLATED
from simstudy.report.view import View

CAPTION = (
    "A point is a cell, marked by its FDR's verdict. The FDR has a square-root scale and a line at "
    "its target. A bar is the mean power, counted as 0 wherever the FDR is violated, with its 95% "
    "Monte Carlo interval."
)
DOTS = {
    Control.HELD: {"marker": "o", "color": theme.BLUE},
    Control.UNDECIDED: {"marker": "o", "color": "0.35", "markerfacecolor": "none"},
    Control.VIOLATED: {"marker": "x", "color": VIOLATED},
}
DOT = {"linestyle": "none", "markersize": 3.2, "markeredgewidth": 0.8, "clip_on": False}
SPREAD = 0.5  # of a row's height, over which its cells lie, always in the same order
BAR = "#cfe1ee"


def draw_board(view: View, board: Leaderboard, size: Sequence[float] | None = None) -> Figure:
    table, rows = board.table, board.rows
    count, places = len(table), np.arange(len(table))
    figure = new_figure(*size or (theme.WIDTH, 0.27 * count + 0.85))
    fdr, power, time = figure.subplots(1, 3, width_ratios=[5, 5, 2.2])
    cells = {cell: place for place, cell in enumerate(rows.cell.unique())}
    y = rows.variant.map(dict(zip(table.variant, places, strict=True))).to_numpy(float)
    y = y + SPREAD * ((rows.cell.map(cells).to_numpy(float) + 0.5) / len(cells) - 0.5)

    value, reach = scales.estimates(table, "delivered_power")
    power.barh(places, value, 0.76, color=BAR)
    power.errorbar(value, places, xerr=reach, fmt="|", color="black", elinewidth=0.9, zorder=4)
    for verdict, look in DOTS.items():
        own = (rows.fdr_verdict == verdict).to_numpy(bool, na_value=False)
        for axis, measure in ((fdr, "fdr"), (power, "power")):
            axis.plot(rows[measure].to_numpy(float)[own], y[own], **DOT | look, in_layout=False)
    fdr.axvline(board.alpha, **theme.GUIDE)
    scales.root_scale(fdr, "x", 1.1 * np.nanmax([*rows.fdr, 1.5 * board.alpha]))
    power.set_xlim(0, 1.02)
    power.set_xticks([0, 0.25, 0.5, 0.75, 1], ["0", "0.25", "0.5", "0.75", "1"])
    seconds = table.seconds.to_numpy(float)
    time.plot(seconds, places, "D", color="0.25", markersize=3)
    if len(timed := seconds[seconds > 0]):
        scales.log_scale(time, "x", timed.min(), timed.max())

    titles = (f"FDR at α = {board.alpha:g}", "Power", "Seconds a fit")
    for axis, title in zip((fdr, power, time), titles, strict=True):
        axis.hlines(places[1:] - 0.5, 0, 1, "0.88", lw=0.5, transform=axis.get_yaxis_transform())
        axis.set(xlabel=title, ylim=(count - 0.5, -0.5), yticks=[])
    names = view.of(table.assign(method=table.variant)).method_names([])
    fdr.set_yticks(places, [typeset(name, wrap=45) for name in names])
    fdr.tick_params("y", length=0)
    looks = {f"FDR {verdict.value}": DOT | look for verdict, look in DOTS.items()}
    looks["Delivered power"] = {"color": BAR, "linewidth": 7, "solid_capstyle": "butt"}
    add_legend(figure, looks)
    return figure
