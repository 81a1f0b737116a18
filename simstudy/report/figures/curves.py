"""The claims' curves, with a panel for each cell or method."""

import textwrap
from collections.abc import Iterator

import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from simstudy.display import theme
from simstudy.display.figures import add_legend
from simstudy.display.theme import Look
from simstudy.measures.numbers import Numbers
from simstudy.paper.claim import CurveFigure
from simstudy.report.figures import scales
from simstudy.report.figures.layout import MOST_LINES
from simstudy.report.figures.looks import MARKERS, variant_look
from simstudy.report.figures.panels import columns_for, panelled_figures
from simstudy.study.manifest import Scenario
from simstudy.study.naming import cell_names, method_name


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
        if looks := {v: variant_look(manifest, v) for v in methods if v in team}:
            lines = points.assign(panel=points.cell, line=points.variant)
            yield from _curves(lines, curve, cells, methods, looks, rule)


def _shade(place: int, count: int) -> Look:
    """From light to dark, in the cells' order."""
    colour = colormaps["viridis"](0.85 * (1 - place / max(count - 1, 1)))
    return {"color": colour, "marker": MARKERS[place % len(MARKERS)], "markersize": 3.5}


def _curves(
    points: pd.DataFrame,
    curve: CurveFigure,
    panel_names: dict[str, str],
    line_names: dict[str, str],
    looks: dict[str, Look],
    note: str,
) -> Iterator[Figure]:
    points = points[points.line.isin(list(looks))]
    for figure, panels in panelled_figures(panel_names, 1.85, 0.9):
        for axis, panel in panels:
            for name, line in points[points.panel == panel].groupby("line", sort=False):
                look = looks[name] | {"markersize": 0.75 * looks[name]["markersize"]}
                axis.errorbar(line.x, *scales.estimates(line, "y"), elinewidth=0.7, **look)
            if curve.diagonal:
                ends = [points.x.min(), points.x.max()]
                axis.plot(ends, ends, **theme.GUIDE_ON_TOP if curve.by_method else theme.GUIDE)
        columns = columns_for(len(panels))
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
        add_legend(figure, {line_names[name]: look for name, look in looks.items()}, note)
        yield figure
