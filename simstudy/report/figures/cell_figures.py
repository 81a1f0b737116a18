"""Figures with a panel for each cell or method: the FDP's distribution, and the claims' curves."""

import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from simstudy.measures.numbers import Numbers
from simstudy.paper.claim import CurveFigure
from simstudy.report.figures import scales, style
from simstudy.report.figures.layout import MOST_LINES
from simstudy.study.manifest import Scenario
from simstudy.study.naming import cell_names, method_name

PANELS_PER_FIGURE = 12
BOX = 0.3  # half of its height, in rows


def fdp_figures(results: Numbers, scenario: Scenario) -> Iterator[Figure]:
    manifest, alpha, fits = results.manifest, results.manifest.main_alpha, results.replicates
    fits = results.plain(fits[(fits.scenario == scenario.name) & (fits.alpha == alpha)])
    fdps = {
        key: fdp.to_numpy() for key, fdp in fits.fdp.dropna().groupby([fits.cell, fits.variant])
    }
    methods = [m for m in scenario.methods if any((c.name, m) in fdps for c in scenario.cells)]
    if not methods:
        return
    colours = {method: style.variant_look(manifest, method)["color"] for method in methods}
    names = [style.typeset(method_name(manifest, method), wrap=45) for method in methods]
    for figure, panels in _grids(cell_names(scenario), 0.16 * len(methods) + 0.45, 0.3):
        for axis, cell in panels:
            shown = [(i, m) for i, m in enumerate(methods) if (cell, m) in fdps]
            if shown:
                places = np.array([i for i, _ in shown])
                _boxes(axis, places, [(fdps[cell, m], colours[m]) for _, m in shown])
            axis.axvline(alpha, **scales.GUIDE)
            axis.set(xlim=(-0.03, 1.02), ylim=(len(methods) - 0.5, -0.5), yticks=[])
            axis.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
        for axis, _ in panels[:: _columns(len(panels))]:
            axis.set_yticks(range(len(methods)), names)
        figure.supxlabel(f"FDP at α = {alpha:g}", size=style.LARGE)
        yield figure


def _boxes(axis: Axes, places: np.ndarray, samples: list[tuple[np.ndarray, str]]) -> None:
    colours = [colour for _, colour in samples]
    quantiles = [np.quantile(fdp, [0.05, 0.25, 0.5, 0.75, 0.95]) for fdp, _ in samples]
    low, first, median, third, high = np.transpose(quantiles)
    up, down = places - BOX, places + BOX
    corners = np.array([(first, up), (third, up), (third, down), (first, down)]).transpose(2, 0, 1)
    fills = [style.with_lightness(colour, 0.86) for colour in colours]
    axis.hlines(places, low, high, colours, linewidth=0.8, zorder=1)
    axis.add_collection(PolyCollection(list(corners), facecolors=fills, edgecolors=colours))
    axis.vlines(median, up, down, colours, linewidth=1.5)
    axis.plot([fdp.mean() for fdp, _ in samples], places, "o", color="black", markersize=2.5)


def curve_figures(
    results: Numbers, scenario: Scenario, claim: str, curve: CurveFigure, teams: list[list[str]]
) -> Iterator[Figure]:
    """`teams` are the methods that share a figure, if each is a line."""
    manifest, points, cells = results.manifest, results.curves, cell_names(scenario)
    points = points[(points.scenario == scenario.name) & (points.curve == claim)]
    if points.empty:
        return
    methods = {variant: method_name(manifest, variant) for variant in points.variant.unique()}
    rule = "" if manifest.rules[0] == "bh" else f"Rule: {manifest.rules[0]}"
    if curve.by_method:
        for start in range(0, len(cells), MOST_LINES):
            some = list(cells)[start : start + MOST_LINES]
            looks = {cell: _shade(place, len(some)) for place, cell in enumerate(some)}
            lines = points.assign(panel=points.variant, line=points.cell)
            yield from _curves(lines, curve, methods, cells, looks, rule)
        return
    for team in teams:
        if looks := {v: style.variant_look(manifest, v) for v in methods if v in team}:
            lines = points.assign(panel=points.cell, line=points.variant)
            yield from _curves(lines, curve, cells, methods, looks, rule)


def _shade(place: int, count: int) -> dict[str, Any]:
    """From light to dark, in the cells' order."""
    colour = colormaps["viridis"](0.85 * (1 - place / max(count - 1, 1)))
    return {"color": colour, "marker": style.MARKERS[place % len(style.MARKERS)], "markersize": 3.5}


def _curves(
    points: pd.DataFrame,
    curve: CurveFigure,
    panel_names: dict[str, str],
    line_names: dict[str, str],
    looks: dict[str, dict[str, Any]],
    note: str,
) -> Iterator[Figure]:
    points = points[points.line.isin(list(looks))]
    for figure, panels in _grids(panel_names, 1.85, 0.9):
        for axis, panel in panels:
            for name, line in points[points.panel == panel].groupby("line", sort=False):
                look = looks[name] | {"markersize": 0.75 * looks[name]["markersize"]}
                axis.errorbar(line.x, *scales.estimates(line, "y"), elinewidth=0.7, **look)
            if curve.diagonal:
                ends = [points.x.min(), points.x.max()]
                axis.plot(ends, ends, **scales.GUIDE_ON_TOP if curve.by_method else scales.GUIDE)
        columns = _columns(len(panels))
        for axis, _ in panels[-columns:]:
            axis.set_xlabel(textwrap.fill(curve.x_title, 100 // columns))
        for axis, _ in panels[::columns]:
            axis.set_ylabel(curve.y_title)
        if curve.shared_y:
            for place, (axis, _) in enumerate(panels):
                if place:
                    axis.sharey(panels[0][0])
                axis.tick_params(labelleft=place % columns == 0)
            panels[0][0].autoscale()
        style.add_legend(figure, {line_names[name]: look for name, look in looks.items()}, note)
        yield figure


def _columns(panels: int) -> int:
    return {4: 2, 8: 4}.get(panels, min(panels, 3))


def _grids(
    titles: dict[str, str], panel_height: float, margin: float
) -> Iterator[tuple[Figure, list[tuple[Axes, str]]]]:
    """Figures no taller than a page, each with its panels and their keys in `titles`."""
    size = min(3 * max(int(style.TALLEST / panel_height), 1), PANELS_PER_FIGURE)
    size = -(-len(titles) // -(-len(titles) // size))  # evenly
    for start in range(0, len(titles), size):
        keys = list(titles)[start : start + size]
        columns = _columns(len(keys))
        rows = -(-len(keys) // columns)
        texts = [style.typeset(titles[key], wrap=90 // columns) for key in keys]
        height = panel_height + style.text_height(texts)
        figure = style.new_figure(style.WIDTH, rows * height + margin)
        grid = figure.add_gridspec(rows, columns)
        axes = [figure.add_subplot(grid[place]) for place in range(len(keys))]
        for axis, text in zip(axes, texts, strict=True):
            axis.set_title(text, size=style.SMALL)
        yield figure, list(zip(axes, keys, strict=True))
