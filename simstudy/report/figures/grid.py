"""Many methods in many cells: a shaded table, where dots or lines would be a thicket."""

import numpy as np
import pandas as pd
from matplotlib import colormaps, colors
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simstudy.measures.control import MARKS, Control
from simstudy.measures.measure import Measure
from simstudy.report.figures import scales, style
from simstudy.report.figures.layout import Layout

NAME_WIDTH = 44  # characters
SHADES = {Control.HELD: "#ffffff", Control.UNDECIDED: "#e4e4e4", Control.VIOLATED: "#f3b08c"}
DARKEST = 0.55  # of the colour map, on which black digits can still be read


def draw_grid(layout: Layout) -> Figure:
    rows = layout.rows
    names = [", ".join(filter(None, pair)) for pair in zip(rows._panel, rows._tick, strict=True)]
    down, cells = pd.factorize(pd.Series(names))
    across, methods = pd.factorize(rows._line)
    labels = [style.typeset(cell, wrap=NAME_WIDTH) for cell in cells]
    height = len(layout.measures) * (len(cells) * (0.85 * style.text_height(labels) + 0.04) + 0.3)
    figure = style.new_figure(
        *layout.size or (style.WIDTH, height + 0.05 * max(map(len, methods)) + 0.2)
    )
    axes = figure.subplots(len(layout.measures), squeeze=False, sharex=True).ravel()
    for axis, measure in zip(axes, layout.measures, strict=True):
        _fill(axis, rows, measure, across, down)
        axis.set_title(scales.title(measure, rows))
        axis.set_yticks(range(len(cells)), labels, linespacing=0.9)
        axis.set(xlim=(-0.5, len(methods) - 0.5), ylim=(len(cells) - 0.5, -0.5))
        axis.tick_params(length=0)
        axis.spines[:].set_visible(False)
    titles = list(map(style.typeset, methods))
    axes[-1].set_xticks(range(len(titles)), titles, rotation=55, ha="right", rotation_mode="anchor")
    return figure


def _fill(
    axis: Axes, rows: pd.DataFrame, measure: Measure, across: np.ndarray, down: np.ndarray
) -> None:
    values = rows[measure.name].to_numpy(float)
    verdicts = rows.fdr_verdict if measure.name == "fdr" else pd.Series([None] * len(rows))
    if measure.name == "fdr":
        shades = colors.to_rgba_array([SHADES.get(verdict, "white") for verdict in verdicts])
    else:
        top = 1 if measure.is_share else np.nanmax([*np.abs(values), 0]) or 1
        shades = colormaps["Blues"](DARKEST * np.abs(values) / top)  # clear where there is none
    faces = np.ones((down.max() + 1, across.max() + 1, 4))
    faces[down, across] = shades
    edges = (np.arange(count + 1) - 0.5 for count in faces.shape[1::-1])
    axis.pcolormesh(*edges, faces, edgecolor="0.8", linewidth=0.3)
    for x, y, value, verdict in zip(across, down, values, verdicts, strict=True):
        if not np.isnan(value):
            text = f"{value:.2f}" if measure.stretch != 0 else f"{value:.2g}"
            text += MARKS.get(verdict, "")
            axis.text(x, y, text, size=style.SMALLEST, ha="center", va="center", in_layout=False)
