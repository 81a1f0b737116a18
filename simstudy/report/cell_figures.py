"""Figures with a panel for each cell: the FDP's distribution, and the claims' curves."""

import textwrap
from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simstudy.measures.numbers import Numbers
from simstudy.paper.claim import CurveFigure
from simstudy.report import style
from simstudy.study.manifest import Cell, Scenario
from simstudy.study.naming import cell_names, method_name

PANELS_PER_FIGURE = 12


def fdp_figures(results: Numbers, scenario: Scenario) -> Iterator[Figure]:
    manifest, alpha, fits = results.manifest, results.manifest.main_alpha, results.replicates
    fits = results.plain(fits[(fits.scenario == scenario.name) & (fits.alpha == alpha)])
    fits = fits[fits.fdp.notna()]
    if fits.empty:
        return
    methods = scenario.methods
    for figure, panels in _grids(scenario, 0.19 * len(methods) + 0.55, 0.4):
        for axis, cell in panels:
            for place, method in enumerate(methods):
                fdp = fits.fdp[(fits.cell == cell.name) & (fits.variant == method)].to_numpy()
                if not len(fdp):
                    continue
                look = style.variant_look(manifest, method)
                low, first, median, third, high = np.quantile(fdp, [0.05, 0.25, 0.5, 0.75, 0.95])
                fill = style.with_lightness(look["color"], 0.86)
                axis.hlines(place, low, high, look["color"], linewidth=0.8, zorder=1)
                axis.barh(place, third - first, 0.6, first, color=fill, edgecolor=look["color"])
                axis.vlines(median, place - 0.3, place + 0.3, look["color"], linewidth=1.5)
                axis.plot(fdp.mean(), place, **look)
            axis.axvline(alpha, color="0.2", linewidth=0.7)
            names = [style.typeset(method_name(manifest, method)) for method in methods]
            axis.set_yticks(range(len(methods)), names)
            axis.set(xlim=(-0.03, 1.0), ylim=(len(methods) - 0.5, -0.5))
            axis.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
        figure.supxlabel(f"FDP at α = {alpha:g}", size=8.5)
        yield figure


def curve_figures(
    results: Numbers, scenario: Scenario, claim: str, curve: CurveFigure
) -> Iterator[Figure]:
    points = results.curves
    points = points[(points.scenario == scenario.name) & (points.curve == claim)]
    if points.empty:
        return
    for figure, panels in _grids(scenario, 2.0, 0.9, share=curve.shared_y):
        for axis, cell in panels:
            for method, line in points[points.cell == cell.name].groupby("variant", sort=False):
                look = style.variant_look(results.manifest, method)
                look["markersize"] *= 0.75
                axis.errorbar(line.x, line.y, 1.96 * line.y_mcse.fillna(0), elinewidth=0.7, **look)
            if curve.diagonal:
                ends = [points.x.min(), points.x.max()]
                axis.plot(ends, ends, color="0.2", linewidth=0.7, zorder=1)
        columns = _columns(len(panels))
        for axis, _ in panels[-columns:]:
            axis.set_xlabel(textwrap.fill(curve.x_title, 100 // columns))
            axis.tick_params(labelbottom=True)
        for axis, _ in panels[::columns]:
            axis.set_ylabel(curve.y_title)
        manifest = results.manifest
        looks = {
            method_name(manifest, v): style.variant_look(manifest, v)
            for v in points.variant.unique()
        }
        style.add_legend(
            figure, looks, "" if manifest.rules[0] == "bh" else f"Rule: {manifest.rules[0]}"
        )
        yield figure


def _columns(panels: int) -> int:
    return {4: 2, 8: 4}.get(panels, min(panels, 3))


def _grids(
    scenario: Scenario, panel_height: float, margin: float, share: bool = True
) -> Iterator[tuple[Figure, list[tuple[Axes, Cell]]]]:
    names = cell_names(scenario)
    for start in range(0, len(scenario.cells), PANELS_PER_FIGURE):
        cells = scenario.cells[start : start + PANELS_PER_FIGURE]
        columns = _columns(len(cells))
        rows = -(-len(cells) // columns)
        figure = style.new_figure(style.WIDTH, rows * panel_height + margin)
        axes = figure.subplots(rows, columns, squeeze=False, sharey=share).ravel()
        for axis in axes[len(cells) :]:
            axis.remove()
        for axis, cell in zip(axes, cells, strict=False):
            axis.set_title(style.typeset(textwrap.fill(names[cell.name], 75 // columns)), size=7.5)
        yield figure, list(zip(axes, cells, strict=False))
