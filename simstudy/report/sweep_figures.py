"""Measures against a scenario's swept key, or cell by cell where there is no such key."""

import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simstudy.report import labels, style
from simstudy.report.results import Results
from simstudy.study.manifest import Cell, Experiment

FACETS_PER_FIGURE = 3
CELLS_PER_FIGURE = 20
FDR_TICKS = np.array([0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1])
TARGETS = {"signal_coverage": 0.95, "null_coverage": 0.95, "null_rejection": 0.05}
SHARES = ("power", "matched_power", "separation", "fdp_exceed")


def sweep_axes(experiment: Experiment) -> tuple[list[str], dict[str, list[Cell]]] | None:
    """The keys along x, which move together, and the cells of each panel; None if not a grid."""
    cells, axes = experiment.cells, experiment.axes

    def levels(*keys: str) -> int:
        return len({repr([cell.values.get(key) for key in keys]) for cell in cells})

    numeric = [k for k in axes if all(isinstance(c.values.get(k), int | float) for c in cells)]
    if not numeric:
        return None
    x = max(numeric, key=lambda key: (levels(key), key == "n"))
    along = [x, *(key for key in axes if key != x and levels(x, key) == levels(x))]
    others = [key for key in axes if key not in along]
    panels: dict[str, list[Cell]] = {}
    for cell in sorted(cells, key=lambda cell: cell.values[x]):
        panels.setdefault(labels.settings_text(cell.values, others), []).append(cell)
    is_grid = len(cells) == levels(x) * len(panels) and len(along) <= 3
    return (along, panels) if is_grid else None


def measure_figures(
    results: Results, experiment: Experiment, alpha: float, measures: list[str]
) -> Iterator[Figure]:
    rows = results.plain(results.rows(experiment, alpha))
    measures = [measure for measure in measures if rows[measure].notna().any()]
    if not measures:
        return
    methods = [m for m in experiment.methods if rows[rows.base_method == m][measures].count().any()]
    sweep = sweep_axes(experiment)
    if sweep is None:
        for start in range(0, len(experiment.cells), CELLS_PER_FIGURE):
            cells = experiment.cells[start : start + CELLS_PER_FIGURE]
            yield _by_cell(results, experiment, cells, rows, methods, measures, alpha)
        return
    along, panels = sweep
    per_figure = 2 if len(panels) == 4 else FACETS_PER_FIGURE
    for start in range(0, len(panels), per_figure):
        shown = dict(list(panels.items())[start : start + per_figure])
        yield _by_key(results, along, shown, rows, methods, measures, alpha)


def _by_key(
    results: Results,
    along: list[str],
    panels: dict[str, list[Cell]],
    rows: pd.DataFrame,
    methods: list[str],
    measures: list[str],
    alpha: float,
) -> Figure:
    side_by_side = list(panels) == [""]
    shape = (1, len(measures)) if side_by_side else (len(measures), len(panels))
    figure = Figure((style.WIDTH, 2.2 * shape[0] + 0.9), layout="constrained")
    grid = figure.subplots(*shape, squeeze=False, sharey=False if side_by_side else "row")
    for measure, axes in zip(measures, grid.T if side_by_side else grid, strict=True):
        for axis, (title, cells) in zip(axes, panels.items(), strict=True):
            x = np.array([cell.values[along[0]] for cell in cells], float)
            for method in methods:
                value, interval = _estimates(rows, method, cells, measure)
                look = style.look(results.manifest, method)
                axis.errorbar(x, value, interval, capsize=1.5, elinewidth=0.7, **look)
            if x.min() > 0 and x.max() >= 8 * x.min():
                axis.set_xscale("log")
                axis.minorticks_off()
            ticks = ["\n".join(labels.value_text(c.values.get(k)) for k in along) for c in cells]
            every = -(-len(x) // 8)
            crowded = len(along) == 1 and shape[1] * sum(map(len, ticks[::every])) > 50
            axis.set_xticks(x[::every], ticks[::every], rotation=60 if crowded else 0)
            names = [labels.SYMBOLS.get(key, key) for key in along]
            name = (
                labels.AXIS_TITLES.get(along[0], along[0]) if len(along) == 1 else " / ".join(names)
            )
            axis.set_xlabel(style.typeset(name))
            axis.set_title(style.typeset(textwrap.fill(title, 100 // len(panels))))
            _scale(axis, "y", measure, rows, alpha)
        axes[0].set_ylabel(_title(measure, alpha))
    style.add_legend(figure, results.manifest, methods)
    return figure


def _by_cell(
    results: Results,
    experiment: Experiment,
    cells: list[Cell],
    rows: pd.DataFrame,
    methods: list[str],
    measures: list[str],
    alpha: float,
) -> Figure:
    height = max(len(cells) * max(0.075 * len(methods), 0.36), 1.3) + 1.2
    figure = Figure((style.WIDTH, height), layout="constrained")
    axes = figure.subplots(1, len(measures), squeeze=False, sharey=True)[0]
    places = np.arange(len(cells))
    for axis, measure in zip(axes, measures, strict=True):
        for index, method in enumerate(methods):
            value, interval = _estimates(rows, method, cells, measure)
            offset = 0.8 * ((index + 0.5) / len(methods) - 0.5)
            look = style.look(results.manifest, method) | {"linestyle": "none"}
            axis.errorbar(value, places + offset, xerr=interval, elinewidth=0.8, **look)
        for place in places[1::2]:
            axis.axhspan(place - 0.5, place + 0.5, color="0.95", zorder=0, linewidth=0)
        _scale(axis, "x", measure, rows, alpha)
        axis.set_xlabel(_title(measure, alpha))
    names = labels.cell_names(experiment)
    axes[0].set_yticks(places, [style.typeset(textwrap.fill(names[c.name], 32)) for c in cells])
    axes[0].set_ylim(len(cells) - 0.5, -0.5)
    style.add_legend(figure, results.manifest, methods, lines=False)
    return figure


def _estimates(rows: pd.DataFrame, method: str, cells: list[Cell], measure: str) -> tuple[Any, Any]:
    """Values, and the distances down and up to the ends of their 95% intervals."""
    own = rows[rows.base_method == method].set_index("cell").loc[[cell.name for cell in cells]]
    value = own[measure].to_numpy(float)
    reach = 1.96 * own[f"{measure}_mcse"].fillna(0).to_numpy(float)
    return value, [np.fmin(reach, value), reach]


def _title(measure: str, alpha: float) -> str:
    titles = {"fdr": f"FDR at α = {alpha:g}", "fdp_exceed": f"P(FDP > {alpha:g})"}
    return titles.get(measure, labels.MEASURES[measure])


def _scale(axis: Axes, side: str, measure: str, rows: pd.DataFrame, alpha: float) -> None:
    target = alpha if measure == "fdr" else TARGETS.get(measure)
    if target is not None:
        draw = axis.axhline if side == "y" else axis.axvline
        draw(target, color="0.2", linewidth=0.7, zorder=1)
    if measure == "fdr":
        # A square-root scale keeps the range near α legible beside the Lasso's FDR of 0.7.
        top = 1.15 * max((rows.fdr + 2 * rows.fdr_mcse.fillna(0)).max(), 1.5 * alpha)
        root = (lambda v: np.sign(v) * np.sqrt(np.abs(v)), lambda v: np.sign(v) * v**2)
        getattr(axis, f"set_{side}scale")("function", functions=root)
        ticks = FDR_TICKS[top >= FDR_TICKS]
        ticks = ticks[~np.isin(ticks, [0.02, 0.3, 0.75])] if side == "x" and top > 0.4 else ticks
        getattr(axis, f"set_{side}ticks")(ticks, [f"{tick:g}" for tick in ticks])
        axis.set(**{f"{side}lim": (-3e-4, top)})
    elif measure in SHARES:
        axis.set(**{f"{side}lim": (-0.03, 1.03)})
    elif target is None:
        top = (rows[measure] + 2 * rows[f"{measure}_mcse"].fillna(0)).max()
        axis.set(**{f"{side}lim": (0, 1.05 * top or 1)})
