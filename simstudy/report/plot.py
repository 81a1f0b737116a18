"""Measures against one key: as lines if it is a number, and otherwise as rows of dots."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simstudy.measures.measure import Measure
from simstudy.report import style
from simstudy.report.layout import Layout

FDRS = ("fdr", "group_fdr")
FDR_TICKS = np.array([0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1])
MOST_COLUMNS = 4
MOST_TICKS = 8


def draw(layout: Layout) -> Figure:
    manifest, rows = layout.view.numbers.manifest, layout.rows
    shown = rows[rows[[measure.name for measure in layout.measures]].notna().any(axis=1)]
    lines = (shown if len(shown) else rows).drop_duplicates("_line")
    looks = {}
    for name, variant, label in zip(lines._line, lines.variant, lines.base_method, strict=True):
        siblings = list(lines._line[lines.base_method == label])
        looks[name] = style.look(manifest, variant, siblings.index(name), len(siblings))
        if rows._x[rows._line == name].isna().all():  # it is drawn level, with no points
            looks[name]["marker"] = ""
    with rc_context(style.RC):
        figure = (_draw_lines if layout.x_title else _draw_dots)(layout, looks)
        rules = set(rows.rule) - {""}
        if layout.x != "method":
            style.add_legend(
                figure,
                looks,
                f"Rule: {min(rules)}" if len(rules - {"bh"}) == len(rules) == 1 else "",
            )
    return figure


def _draw_lines(layout: Layout, looks: dict[str, dict[str, Any]]) -> Figure:
    panels, measures = layout.panels, layout.measures
    columns = len(measures) if panels == [""] else len(panels)
    columns = -(-columns // -(-columns // MOST_COLUMNS))
    bands = -(-len(panels) // columns)
    height = -(-len(measures) // columns) if panels == [""] else bands * len(measures)
    size = layout.size or (style.WIDTH, 2.2 * height + 0.9)
    figure = style.new_figure(*size)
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
            _scale(axis, "y", measure, layout, rows)
            if panels == [""] or i == len(measures) - 1:
                axis.set_xlabel(style.typeset(layout.x_title or ""))
            if i == 0:
                axis.set_title(style.typeset(textwrap.fill(panel, int(14 * size[0] / columns))))
            if panels == [""] or column == 0:
                axis.set_ylabel(_title(measure, layout.rows))
            else:
                axis.tick_params(labelleft=False)
    return figure


def _line(axis: Axes, rows: pd.DataFrame, measure: str, look: dict[str, Any]) -> None:
    value, (down, up) = _estimates(rows, measure)
    placed = rows._x.notna().to_numpy()
    if placed.any():
        reach = [down[placed], up[placed]]
        axis.errorbar(rows._x[placed], value[placed], reach, capsize=1.5, elinewidth=0.7, **look)
    for i in np.flatnonzero(~placed & ~np.isnan(value)):  # it has no such setting, so it is level
        axis.axhline(value[i], **look)
        low, high = value[i] - down[i], value[i] + up[i]
        axis.axhspan(low, high, color=look["color"], alpha=0.12, linewidth=0)


def _x_axis(axis: Axes, rows: pd.DataFrame, inches: float) -> None:
    ticks = rows.drop_duplicates("_x").sort_values("_x")
    if len(ticks) and ticks._x.min() > 0 and ticks._x.max() >= 8 * ticks._x.min():
        axis.set_xscale("log")
        axis.minorticks_off()
    ticks = ticks[:: max(-(-len(ticks) // MOST_TICKS), 1)]
    widths = sum(len(tick.partition("\n")[0]) for tick in ticks._tick)
    labels = [style.typeset(tick) for tick in ticks._tick]
    axis.set_xticks(ticks._x, labels, rotation=60 if widths > 7 * inches else 0)


def _draw_dots(layout: Layout, looks: dict[str, dict[str, Any]]) -> Figure:
    panels, measures = layout.panels, layout.measures
    counts = [layout.rows._x[layout.rows._panel == panel].nunique() for panel in panels]
    dodged = 1 if layout.x == "method" else len(looks)
    height = max(sum(counts) * max(0.075 * dodged, 0.36), 1.3) + 0.7 + 0.5 * len(panels)
    figure = style.new_figure(*layout.size or (style.WIDTH, height))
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
                    value, interval = _estimates(own, measure.name)
                    offset = 0.8 * ((index % dodged + 0.5) / dodged - 0.5)
                    axis.errorbar(value, own._x + offset, xerr=interval, elinewidth=0.8, **look)
            for place in range(1, len(ticks), 2):
                axis.axhspan(place - 0.5, place + 0.5, color="0.95", zorder=0, linewidth=0)
            _scale(axis, "x", measure, layout, rows)
            axis.set_title(style.typeset(panel))
            axis.set_xlabel(_title(measure, layout.rows) if panel == panels[-1] else "")
        axes[0].set_yticks(ticks._x, [style.typeset(textwrap.fill(t, 32)) for t in ticks._tick])
        axes[0].set_ylim(len(ticks) - 0.5, -0.5)
    return figure


def _estimates(rows: pd.DataFrame, measure: str) -> tuple[Any, Any]:
    """Values, and the distances down and up to the ends of their 95% intervals."""
    value = rows[measure].to_numpy(float)
    reach = 1.96 * rows[f"{measure}_mcse"].fillna(0).to_numpy(float)
    return value, [reach, reach]


def _title(measure: Measure, rows: pd.DataFrame) -> str:
    alpha = f"{rows.alpha.iloc[0]:g}"
    titles = {"FDR": f"FDR at α = {alpha}", "P(FDP > α)": f"P(FDP > {alpha})"}
    return style.typeset(
        titles.get(measure.label, measure.label) if rows.alpha.nunique() == 1 else measure.label
    )


def _scale(axis: Axes, side: str, measure: Measure, layout: Layout, rows: pd.DataFrame) -> None:
    targets = sorted(set(rows.alpha)) if measure.name in FDRS else [measure.target]
    guide: dict[str, Any] = {"color": "0.2", "linewidth": 0.7, "zorder": 1}
    if measure.name in FDRS and layout.x == "alpha":
        axis.plot(*[np.linspace(targets[0], targets[-1])] * 2, **guide)  # type: ignore[arg-type]
    else:
        for target in filter(None, targets):
            (axis.axhline if side == "y" else axis.axvline)(target, **guide)
    value, (reach, _) = _estimates(layout.rows, measure.name)
    top = np.nanmax([*(value + reach), 0])
    if measure.name in FDRS:
        top = 1.15 * max(top, 1.5 * layout.rows.alpha.max())
        if layout.fdr_axis == "compressed":
            _compress(axis, side, top)
        axis.set(**{f"{side}lim": (-3e-4 if layout.fdr_axis == "compressed" else -0.02 * top, top)})
    elif measure.is_share:
        axis.set(**{f"{side}lim": (-0.03, 1.03)})
    elif measure.target is None and not (value < 0).any():
        axis.set(**{f"{side}lim": (-0.02 * top, 1.05 * top or 1)})


def _compress(axis: Axes, side: str, top: float) -> None:
    """A square-root scale keeps the range near α legible beside the Lasso's FDR of 0.7."""
    root = (lambda v: np.sign(v) * np.sqrt(np.abs(v)), lambda v: np.sign(v) * v**2)
    getattr(axis, f"set_{side}scale")("function", functions=root)
    ticks = FDR_TICKS[top >= FDR_TICKS]
    ticks = ticks[~np.isin(ticks, [0.02, 0.3, 0.75])] if side == "x" and top > 0.4 else ticks
    getattr(axis, f"set_{side}ticks")(ticks, [f"{tick:g}" for tick in ticks])
