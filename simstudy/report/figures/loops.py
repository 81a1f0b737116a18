"""The nested-loop plot of Rücker and Schwarzer (2014): a factorial study's cells along one axis."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simstudy.display import theme
from simstudy.display.figures import new_figure
from simstudy.display.lettering import typeset
from simstudy.display.theme import Look
from simstudy.report.figures import scales
from simstudy.report.figures.layout import Layout

MOST_MARKED = 48  # cells; past that, markers run together


def draw_loops(layout: Layout, looks: dict[str, Look]) -> Figure:
    rows, measures = layout.rows, layout.measures
    count, heights = int(rows._x.max()) + 1, [2.0] * len(measures) + [0.4 * len(layout.loops)]
    figure = new_figure(*layout.size or (theme.WIDTH, sum(heights) + 0.6))
    *axes, key = figure.subplots(len(heights), sharex=True, height_ratios=heights)
    cells, edges = rows.drop_duplicates("_x").sort_values("_x"), np.arange(count + 1) - 0.5
    outer = cells[layout.loops[0][0]].astype(str).to_numpy()
    for axis, measure in zip(axes, measures, strict=True):
        for place, (name, look) in enumerate(looks.items()):
            own, values = rows[rows._line == name], np.full(count, np.nan)
            values[own._x.to_numpy(int)] = own[measure.name]
            steps = look | {"marker": "", "linewidth": 0.9}
            axis.plot(np.repeat(edges, 2)[1:-1], np.repeat(values, 2), **steps)
            if count <= MOST_MARKED:  # staggered, so that equal values hide no method
                value, reach = scales.estimates(own, measure.name)
                at = own._x + 0.7 * ((place + 0.5) / len(looks) - 0.5)
                dots = look | {"linestyle": "none", "markersize": 0.7 * look["markersize"]}
                axis.errorbar(at, value, reach, elinewidth=0.5, **dots)
        for edge in edges[1:-1][outer[1:] != outer[:-1]]:
            axis.axvline(edge, color="0.8", linewidth=0.6, zorder=0)
        scales.scale(axis, "y", measure, layout, rows)
        axis.set_ylabel(scales.title(measure, rows))
        axis.set_xticks([])
    _draw_key(key, replace(layout, rows=cells), edges)
    return figure


def _draw_key(axis: Axes, layout: Layout, edges: np.ndarray) -> None:
    """A staircase for each loop, the outermost first. `layout` has one row for each cell."""
    view = layout.view.of(layout.rows)
    for depth, keys in enumerate(layout.loops):
        places = layout.rows[f"_loop{depth}"].to_numpy(float)
        texts = [
            " / ".join(parts) for parts in zip(*(view.texts(k, []) for k in keys), strict=True)
        ]
        levels = [text or "none" for _, text in sorted(set(zip(places, texts, strict=True)))]
        heights = 0.4 * places / max(places.max(), 1) - depth
        axis.stairs(heights, edges, baseline=None, color="0.3", linewidth=0.9)
        heading = " / ".join(map(view.axis_title, keys))
        label = typeset(f"{heading}: {', '.join(levels)}")
        axis.text(edges[0], 0.5 - depth, label, size=theme.SMALL, va="bottom", in_layout=False)
    axis.set(xlim=edges[[0, -1]], ylim=(0.9 - len(layout.loops), 0.95))
    axis.set_axis_off()
