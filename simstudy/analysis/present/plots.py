"""Figures of one analysis. Of a table's columns, only `variable` and `selected` are certain."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from simstudy.analysis.present.account import SMALLEST_P
from simstudy.display import theme
from simstudy.display.figures import add_legend, new_figure
from simstudy.display.lettering import literal, typeset
from simstudy.display.theme import Look, themed

MOST_ROWS = 40
NARROW = 5.0  # inches, for a figure of one panel
SELECTED: Look = {"color": theme.BLUE, "marker": "o", "linestyle": "none"}
PASSED_OVER: Look = SELECTED | {"color": "0.5", "markerfacecolor": "white"}
KEPT: Look = SELECTED | {"color": theme.VERMILION, "marker": "s"}
KEY = {"selected": SELECTED, "not selected": PASSED_OVER}
TARGET: Look = {"color": theme.VERMILION, "linestyle": "--"}
STUDIES: list[Look] = [
    {"color": "0.1", "marker": "o"},
    {"color": theme.BLUE, "marker": "s", "linestyle": "--"},
    {"color": theme.VERMILION, "marker": "^", "linestyle": ":"},
]


class Evidence(NamedTuple):
    """For each variable of a table: the larger, the stronger."""

    title: str
    values: pd.Series
    ticks: dict[float, str] | None = None  # of a scale that runs from 0 to 1


def has(table: pd.DataFrame, *columns: str) -> bool:
    return all(column in table and table[column].notna().any() for column in columns)


def extent(shown: int, total: int) -> str:
    """Which variables a figure or table has."""
    if shown < total:
        return f"The leading {'variable' if shown == 1 else shown} of {total:,}"
    return {1: "The only variable", 2: "Both variables"}.get(total, f"All {total:,} variables")


@themed()
def selection_figure(table: pd.DataFrame, alpha: float) -> Figure:
    """`table` has any kept variables, and then those tested, with the strongest evidence first.

    Its estimates are for an SD of each column, so that one axis serves for all units.
    """
    count, has_levels = int(table.selected.sum()), has(table, "q_value")
    table = table.assign(kept=table.get("kept", False))
    top = table.sort_values(["kept", "selected"], ascending=False, kind="stable", ignore_index=True)
    top = top.head(min(table.kept.sum() + count + 5, MOST_ROWS))
    figure = new_figure(theme.WIDTH if has_levels else NARROW, _height(len(top)))
    left, *right = figure.subplots(1, 2 if has_levels else 1, squeeze=False)[0]
    if has(top, "estimate") or has(top, "ci_low", "ci_high"):
        _draw_estimates(left, top)
    else:
        evidence = _evidence(top)
        _draw_points(left, evidence.values, top.index.to_series(), top.selected)
        left.set_xlabel(evidence.title[0].upper() + evidence.title[1:])
        if evidence.ticks:
            left.set(xlim=(-0.04, 1.04), xticks=[*evidence.ticks])
            left.set_xticklabels(evidence.ticks.values())
    _name_rows(left, top.variable)
    left.set_title(extent(len(top), len(table)))
    if has_levels:
        _draw_levels(right[0], table.q_value[~table.kept], count, alpha)
    key = ({"kept": KEPT} if table.kept.any() else {}) | ({} if table.kept.all() else KEY)
    add_legend(figure, key | {f"α = {alpha:g}": TARGET} if has_levels else key)
    return figure


def _draw_estimates(axis: Axes, top: pd.DataFrame) -> None:
    has_intervals = has(top, "ci_low", "ci_high")
    numbers = top.reindex(columns=["estimate", "ci_low", "ci_high"]).astype(float)
    numbers = numbers.where(np.isfinite(numbers))
    looks = [
        KEPT if row.kept else SELECTED if row.selected else PASSED_OVER for row in top.itertuples()
    ]
    if has_intervals:  # not as error bars: an estimate can lie outside its interval
        axis.hlines(top.index, numbers.ci_low, numbers.ci_high, [look["color"] for look in looks])
    _draw_points(
        axis, numbers.estimate[~top.kept], top.index.to_series()[~top.kept], top.selected[~top.kept]
    )
    if top.kept.any():
        axis.plot(numbers.estimate[top.kept], top.index[top.kept], **KEPT)
    for row in top.index[numbers.isna().all(axis=1)]:
        colour = looks[row]["color"]
        note = {"color": colour, "size": theme.SMALL, "va": "center", "backgroundcolor": "white"}
        axis.text(0.03, row, "no estimate", transform=axis.get_yaxis_transform(), **note)
    axis.axvline(0, **theme.GUIDE)
    axis.set_xlabel("Coefficient per SD of the column" + ",\nwith 95% interval" * has_intervals)


def _draw_levels(axis: Axes, q_values: pd.Series, count: int, alpha: float) -> None:
    levels = np.sort(q_values.clip(upper=1).to_numpy(float))[: max(2 * count, 20)]
    axis.plot(np.arange(1, len(levels) + 1), levels, ".-", color="0.2")
    axis.axhline(alpha, **TARGET)
    if count:
        axis.plot(count, levels[count - 1], **SELECTED)
    top = np.nanmax([*levels, alpha])
    axis.set(xlim=(0.5, len(levels) + 0.5), ylim=(-0.04 * top, 1.06 * top))
    axis.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
    axis.set(xlabel="Number selected", ylabel="q-value: the α that it takes")
    axis.set_title(f"{count or 'None'} selected")


@themed()
def sensitivity_figure(levels: pd.DataFrame, alpha: float) -> Figure:
    shown = levels.head(MOST_ROWS)
    figure = new_figure(theme.WIDTH, _height(len(shown)))
    axis = figure.subplots()
    for look, mask in ((SELECTED, shown <= alpha), (PASSED_OVER, shown > alpha)):
        rows, columns = np.nonzero(mask.to_numpy())
        axis.plot(shown.columns[columns], rows, **look)
    axis.axvline(1, **theme.GUIDE)
    axis.set_xticks(list(shown.columns), [f"{scale:g}" for scale in shown.columns])
    _name_rows(axis, shown.index)
    which = extent(len(shown), len(levels)) if len(levels) else "No variable was"
    axis.set_title(f"{which} ever selected at α = {alpha:g}")
    axis.set_xlabel(typeset("Multiple of the stated Σ_w"))
    add_legend(figure, KEY)
    return figure


@themed()
def estimates_figure(table: pd.DataFrame) -> Figure:
    """A panel for each variable, in the order of `table`, which has a row for each scale."""
    panels = list(table.groupby("variable", sort=False))
    across = min(len(panels), 3)
    down = -(-len(panels) // across)
    figure = new_figure(max(theme.WIDTH * across / 3, 3.6), 1.7 * down + 0.7)
    for place, (name, rows) in enumerate(panels, 1):
        axis = figure.add_subplot(down, across, place)
        if has(rows, "ci_low", "ci_high"):
            axis.vlines(rows.scale, rows.ci_low, rows.ci_high, theme.BLUE)
        axis.plot(rows.scale, rows.estimate, **SELECTED)
        axis.axhline(0, **theme.GUIDE)
        axis.set_title(_short(name))
    figure.supxlabel(typeset("Multiple of the stated Σ_w"), size=theme.LARGE)
    figure.supylabel("Coefficient", size=theme.LARGE)
    return figure


@themed()
def marginal_figure(table: pd.DataFrame, marginal: pd.DataFrame) -> Figure:
    """`table` has the variables that were tested."""
    figure = new_figure(NARROW, 3.3)
    axis, evidence = figure.subplots(), _evidence(table)
    _draw_points(axis, _surprise(marginal.p_value[table.index]), evidence.values, table.selected)
    axis.set(xlabel="Marginal: −log₁₀ p", ylabel=f"Adjusted: {evidence.title}")
    axis.update_datalim([(0, 0)])
    if evidence.ticks:
        axis.set(ylim=(-0.04, 1.04), yticks=[*evidence.ticks])
        axis.set_yticklabels(evidence.ticks.values())
    add_legend(figure, KEY)
    return figure


@themed()
def power_figure(power: pd.DataFrame, unit: str) -> Figure:
    figure = new_figure(NARROW, 3.4)
    axis, looks = figure.subplots(), dict(zip(power.study.unique(), STUDIES, strict=False))
    for study, look in looks.items():
        rows = power[power.study == study]
        axis.errorbar(rows.effect, rows.power, 2 * rows.power_mcse, elinewidth=0.7, **look)
    axis.set(xlabel=literal(unit[:1].upper() + unit[1:]), ylabel="Power", ylim=(-0.03, 1.03))
    axis.set_xlim(left=0)
    add_legend(figure, looks)
    return figure


def _evidence(table: pd.DataFrame) -> Evidence:
    """The most telling that the method gives."""
    shares = {share: f"{share:g}" for share in (0, 0.25, 0.5, 0.75, 1)}
    if has(table, "probability"):
        return Evidence("probability", table.probability, shares)
    if has(table, "p_value"):
        return Evidence("−log₁₀ p", _surprise(table.p_value))
    if has(table, "z"):
        return Evidence("|z|", table.z.abs())
    if has(table, "q_value"):
        return Evidence("1 − q", 1 - table.q_value.clip(upper=1), shares)
    if has(table, "estimate"):
        return Evidence("size of the coefficient", table.estimate.abs())
    return Evidence("selected", table.selected.astype(float), {0: "no", 1: "yes"})


def _surprise(p_values: pd.Series) -> pd.Series:
    return -np.log10(p_values.clip(SMALLEST_P))


def _draw_points(axis: Axes, x: pd.Series, y: pd.Series, selected: pd.Series) -> None:
    for look, rows in ((PASSED_OVER, ~selected), (SELECTED, selected)):
        axis.plot(x[rows], y[rows], **look)


def _name_rows(axis: Axes, names: Iterable[object]) -> None:
    short = list(map(_short, names))
    axis.set_yticks(range(len(short)), short)
    axis.set_ylim(max(len(short), 1) - 0.5, -0.5)


def _short(name: object) -> str:
    text = str(name).replace("\n", " ")
    return literal(text if len(text) <= 40 else f"{text[:24]}…{text[-15:]}")


def _height(rows: int) -> float:
    return max(2.6, 0.18 * rows + 1.2)
