"""Many methods in many cells: a shaded table, where dots or lines would be a thicket."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simstudy.display import theme
from simstudy.display.figures import new_figure
from simstudy.display.lettering import typeset
from simstudy.display.markup import plain
from simstudy.measures.control import MARKS, Control
from simstudy.measures.measure import Measure
from simstudy.report.figures import scales
from simstudy.report.figures.layout import Layout

NAME_WIDTH = 44  # characters
SHADES = {Control.HELD: "#ffffff", Control.UNDECIDED: "#e4e4e4", Control.VIOLATED: "#f3b08c"}
DARKEST = 0.55  # of the colour map, on which black digits can still be read


def draw_grid(layout: Layout) -> Figure:
    rows = layout.rows
    names = [", ".join(filter(None, pair)) for pair in zip(rows._panel, rows._tick, strict=True)]
    down, cells = pd.factorize(pd.Series(names))
    across, methods = pd.factorize(rows._line)
    labels = [typeset(cell, wrap=NAME_WIDTH) for cell in cells]
    height = len(layout.measures) * (len(cells) * (0.85 * theme.text_height(labels) + 0.04) + 0.3)
    longest = max(len(plain(method)) for method in methods)
    figure = new_figure(*layout.size or (theme.WIDTH, height + 0.05 * longest + 0.2))
    axes = figure.subplots(len(layout.measures), squeeze=False, sharex=True).ravel()
    figure.set_layout_engine(None)  # or seaborn lays the figure out anew for each panel
    for axis, measure in zip(axes, layout.measures, strict=True):
        _fill(axis, rows, measure, across, down)
    figure.set_layout_engine("constrained")
    for axis, measure in zip(axes, layout.measures, strict=True):
        axis.set_title(scales.title(measure, rows))
        axis.set_yticks(np.arange(len(cells)) + 0.5, labels, linespacing=0.9)
        axis.tick_params(length=0)
    titles = list(map(typeset, methods))
    places = np.arange(len(titles)) + 0.5
    axes[-1].set_xticks(places, titles, rotation=55, ha="right", rotation_mode="anchor")
    return figure


def _fill(
    axis: Axes, rows: pd.DataFrame, measure: Measure, across: np.ndarray, down: np.ndarray
) -> None:
    values = rows[measure.name].to_numpy(float)
    texts = [f"{value:.2f}" if measure.stretch != 0 else f"{value:.2g}" for value in values]
    palette: str | list[str]
    if measure.name == "fdr":
        texts = [t + MARKS.get(v, "") for t, v in zip(texts, rows.fdr_verdict, strict=True)]
        ranks = {verdict: rank for rank, verdict in enumerate(SHADES)}
        depths = np.array([ranks.get(verdict, 0) for verdict in rows.fdr_verdict])
        palette, top = list(SHADES.values()), len(SHADES) - 1.0
    else:
        depths, palette = np.abs(values), "Blues"
        top = (1 if measure.is_share else np.nanmax([*depths, 0]) or 1) / DARKEST
    shape = (down.max() + 1, across.max() + 1)
    shades, entries = np.full(shape, np.nan), np.full(shape, "", object)
    shades[down, across], entries[down, across] = np.where(np.isnan(values), np.nan, depths), texts
    sns.heatmap(
        shades,
        vmin=0,
        vmax=top,
        cmap=palette,
        annot=entries,
        fmt="",
        annot_kws={"size": theme.SMALLEST, "color": "black", "in_layout": False},
        linewidths=0.3,
        linecolor="0.8",
        cbar=False,
        xticklabels=False,
        yticklabels=False,
        ax=axis,
    )
