"""Measures against one key: as lines if it is a number, and otherwise as rows of dots."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simstudy.display import theme
from simstudy.display.figures import add_legend, new_figure
from simstudy.display.lettering import typeset
from simstudy.display.theme import Look
from simstudy.report.figures import scales
from simstudy.report.figures.grid import draw_grid
from simstudy.report.figures.layout import Layout
from simstudy.report.figures.looks import method_look
from simstudy.report.figures.loops import draw_loops

MOST_COLUMNS = 4
MOST_TICKS = 8
NAME_WIDTH = 40  # characters, in a figure of the usual width


def draw(layout: Layout) -> Figure:
    manifest, rows = layout.view.numbers.manifest, layout.rows
    shown = rows[rows[[measure.name for measure in layout.measures]].notna().any(axis=1)]
    lines = (shown if len(shown) else rows).drop_duplicates("_line")
    looks = {}
    for name, variant, label in zip(lines._line, lines.variant, lines.base_method, strict=True):
        siblings = list(lines._line[lines.base_method == label])
        looks[name] = method_look(manifest, variant, siblings.index(name), len(siblings))
        if rows._x[rows._line == name].isna().all():  # it is drawn level, with no points
            looks[name]["marker"] = ""
    if layout.is_grid:
        return draw_grid(layout)
    kind = draw_loops if layout.loops else _draw_lines if layout.x_title else _draw_dots
    figure = kind(layout, looks)
    rules = set(rows.rule) - {""}
    if layout.x != "method":
        title = f"Rule: {min(rules)}" if len(rules - {"bh"}) == len(rules) == 1 else ""
        add_legend(figure, looks, title)
    return figure


def _draw_lines(layout: Layout, looks: dict[str, Look]) -> Figure:
    panels, measures = layout.panels, layout.measures
    columns = len(measures) if panels == [""] else len(panels)
    columns = -(-columns // -(-columns // MOST_COLUMNS))
    bands = -(-len(panels) // columns)
    height = -(-len(measures) // columns) if panels == [""] else bands * len(measures)
    size = layout.size or (theme.WIDTH, 2.2 * height + 0.9)
    figure = new_figure(*size)
    grid = figure.add_gridspec(height, columns)
    for i, measure in enumerate(measures):
        first = None
        for j, panel in enumerate(panels):
            band, column = divmod(i if panels == [""] else j, columns)
            place = grid[band if panels == [""] else band * len(measures) + i, column]
            axis = figure.add_subplot(place, sharey=first)
            first, rows = first or axis, layout.rows[layout.rows._panel == panel]
            for name, look in looks.items():
                _line(axis, rows[rows._line == name].sort_values("_x"), measure.name, look)
            _x_axis(axis, rows.dropna(subset="_x"), size[0] / columns)
            scales.scale(axis, "y", measure, layout, rows)
            if panels == [""] or i == len(measures) - 1:
                axis.set_xlabel(typeset(layout.x_title or ""))
            if i == 0:
                axis.set_title(typeset(panel, wrap=int(14 * size[0] / columns)))
            if panels == [""] or column == 0:
                axis.set_ylabel(scales.title(measure, layout.rows))
            else:
                axis.tick_params(labelleft=False)
    return figure


def _line(axis: Axes, rows: pd.DataFrame, measure: str, look: Look) -> None:
    value, reach = scales.estimates(rows, measure)
    placed = rows._x.notna().to_numpy()
    if placed.any():
        axis.errorbar(
            rows._x.to_numpy()[placed], value[placed], reach[placed], elinewidth=0.7, **look
        )
    for i in np.flatnonzero(~placed & ~np.isnan(value)):  # it has no such setting, so it is level
        axis.axhline(value[i], **look)
        low, high = value[i] - reach[i], value[i] + reach[i]
        axis.axhspan(low, high, color=look["color"], alpha=0.12, linewidth=0)


def _x_axis(axis: Axes, rows: pd.DataFrame, inches: float) -> None:
    ticks = rows.drop_duplicates("_x").sort_values("_x")
    if len(ticks) and ticks._x.min() > 0 and ticks._x.max() >= 8 * ticks._x.min():
        axis.set_xscale("log")
        axis.minorticks_off()
    ticks = ticks[:: max(-(-len(ticks) // MOST_TICKS), 1)]
    widths = sum(len(tick.partition("\n")[0]) for tick in ticks._tick)
    labels = [typeset(tick) for tick in ticks._tick]
    axis.set_xticks(ticks._x, labels, rotation=60 if widths > 7 * inches else 0)


def _draw_dots(layout: Layout, looks: dict[str, Look]) -> Figure:
    panels, measures = layout.panels, layout.measures
    counts = [layout.rows._x[layout.rows._panel == panel].nunique() for panel in panels]
    dodged = 1 if layout.x == "method" else len(looks)
    wrap = round(NAME_WIDTH * (layout.size[0] / theme.WIDTH if layout.size else 1))
    names = {tick: typeset(tick, wrap) for tick in layout.rows._tick}
    row = max(0.075 * dodged, theme.text_height(names.values()) + 0.08)
    height = max(sum(counts) * row, 1.3) + 0.7 + 0.5 * len(panels)
    figure = new_figure(*layout.size or (theme.WIDTH, height))
    grid = figure.subplots(
        len(panels), len(measures), squeeze=False, sharex="col", sharey="row", height_ratios=counts
    )
    for look in looks.values():
        look["linestyle"] = "none"
    for panel, axes in zip(panels, grid, strict=True):
        rows = layout.rows[layout.rows._panel == panel]
        rows = rows.assign(_x=rows._x.rank(method="dense") - 1)
        ticks = rows.drop_duplicates("_x")
        for axis, measure in zip(axes, measures, strict=True):
            for index, (name, look) in enumerate(looks.items()):
                if len(own := rows[rows._line == name]):
                    value, interval = scales.estimates(own, measure.name)
                    offset = 0.8 * ((index % dodged + 0.5) / dodged - 0.5)
                    axis.errorbar(value, own._x + offset, xerr=interval, elinewidth=0.8, **look)
            for place in range(1, len(ticks), 2):
                axis.axhspan(place - 0.5, place + 0.5, color="0.95", zorder=0, linewidth=0)
            scales.scale(axis, "x", measure, layout, rows)
            axis.set_title(typeset(panel))
            axis.set_xlabel(scales.title(measure, layout.rows) if panel == panels[-1] else "")
        axes[0].set_yticks(ticks._x, [names[tick] for tick in ticks._tick])
        axes[0].set_ylim(len(ticks) - 0.5, -0.5)
    return figure
