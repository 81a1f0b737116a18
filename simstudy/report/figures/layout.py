"""Where each estimate goes in a figure: its panel, its line and its place along the axis."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from simstudy.errors import StudyError, unknown
from simstudy.measures.measure import Measure
from simstudy.report.view import SWEPT, View

FDR_AXES = ("compressed", "linear")
MOST_PANELS = 24  # of one measure
MOST_ALONG = 3  # keys that move together along x
MOST_LINES = 8  # methods that one panel can tell apart
KINDS = ("auto", "grid", "loops", "zip", "leaderboard")


@dataclass(frozen=True)
class Layout:
    """`rows` has the columns `_x`, `_tick`, `_panel` and `_line`, which place each estimate."""

    view: View
    rows: pd.DataFrame
    measures: list[Measure]
    x: str
    x_title: str | None  # None for rows of dots
    size: Sequence[float] | None
    fdr_axis: str
    is_grid: bool = False
    # For a nested-loop plot: the keys of each loop, whose levels are in `_loop0` and so on.
    loops: Sequence[Sequence[str]] = ()

    @property
    def panels(self) -> list[str]:
        return list(self.rows._panel.dropna().unique())


def choose_x(view: View) -> str:
    """The numeric key with the most levels, if the cells form a grid along it."""
    keys = view.varying(["alpha"])
    numeric = [key for key in keys if _is_numeric(view.rows[key]) and view.rows[key].notna().all()]
    if not numeric:
        return "cell"
    x = max(numeric, key=lambda key: (view.levels(key), key == "n"))
    along = _along(view, x, keys)
    others = [key for key in keys if key not in along]
    is_grid = view.levels("cell") == view.levels(x) * view.levels(*others)
    return x if is_grid and len(along) <= MOST_ALONG else "cell"


def lay_out(
    view: View,
    x: str | None,
    y: list[str],
    facets: Sequence[str] = (),
    size: Sequence[float] | None = None,
    fdr_axis: str = "compressed",
    grid: bool = False,
) -> Layout:
    check_choices(y, size, fdr_axis)
    measures, facets = list(map(view.measure, y)), list(map(view.key, facets))
    facets = [*view.scenario_key([x or "cell", *facets]), *facets]
    view = view.once_each([x or "", *facets])
    x = choose_x(view) if x is None else view.key(x)
    rest, rows = view.varying([x, *facets]), view.rows
    if rows[x].isna().all():
        raise StudyError(f"none of those methods and cells has {x}")
    if _is_numeric(rows[x]) and not grid:
        along = _along(view, x, rest)
        facets += [key for key in rest if key not in along]
        ticks = list(map("\n".join, zip(*(view.texts(key, []) for key in along), strict=True)))
        title = " / ".join(map(view.heading, along)) if along[1:] else view.axis_title(x)
        places = rows[x].to_numpy(float, na_value=np.nan)
    else:
        along, title = [x, *rest], None
        ticks = view.titles(along, [x, *facets])
        places = pd.factorize(np.array(ticks))[0]
    shown = [*along, *facets]
    panels = pd.Series(view.titles(facets, shown), rows.index, object)
    lacking = [key for key in facets if key.startswith(SWEPT)]
    rows = rows.assign(_x=places, _tick=ticks, _line=view.method_names(shown))
    # A method without the swept setting appears in each of its panels.
    shared = rows[lacking].isna().any(axis=1)
    others = pd.Series(
        view.titles([key for key in facets if key not in lacking], shown), rows.index
    )
    copies = [
        rows[shared & (others == other)].assign(_panel=panel)
        for panel, other in dict(zip(panels[~shared], others[~shared], strict=True)).items()
    ]
    rows = pd.concat([rows[~shared].assign(_panel=panels), *copies]).sort_index(kind="stable")
    grid |= title is None and x != "method" and rows._line.nunique() > MOST_LINES
    layout = Layout(view, rows, measures, x, title, size, fdr_axis, grid)
    if not 0 < len(layout.panels) <= MOST_PANELS:
        raise StudyError(
            f"that makes {len(layout.panels)} panels, by {', '.join(facets)}; choose at most "
            f"{MOST_PANELS} with `where`, or use x='cell'"
        )
    return layout


def lay_out_loops(
    view: View,
    y: list[str],
    outermost: Sequence[str] = (),
    size: Sequence[float] | None = None,
    fdr_axis: str = "compressed",
) -> Layout:
    """Keys with fewer levels go outside, so that the longest sweep shows as a trend."""
    check_choices(y, size, fdr_axis)
    view, first = view.once_each([]), list(map(view.key, outermost))
    rank = {key: place for place, key in enumerate(first)}
    loops = sorted(
        _axes(view, [*first, *view.varying(first)]),
        key=lambda keys: (rank.get(keys[0], len(rank)), view.levels(keys[0]), keys[0] == "n"),
    )
    if not loops:
        raise StudyError("a nested-loop plot needs a key that varies")
    levels = {
        f"_loop{depth}": pd.factorize(column, _is_numeric(column), use_na_sentinel=False)[0]
        for depth, column in enumerate(view.rows[keys[0]] for keys in loops)
    }
    rows = view.rows.assign(**levels, _panel="", _line=view.method_names(first))
    rows = rows.assign(_x=rows.groupby(list(levels)).ngroup())
    return Layout(view, rows, list(map(view.measure, y)), "cell", None, size, fdr_axis, loops=loops)


def crossed_axes(view: View) -> list[list[str]]:
    """None if the cells were picked one by one. A part that lacks a key leaves some gaps."""
    axes = _axes(view, view.varying(["alpha"]))
    return (
        axes if math.prod(view.levels(keys[0]) for keys in axes) <= 2 * view.levels("cell") else []
    )


def _axes(view: View, keys: list[str]) -> list[list[str]]:
    """Keys whose values match one to one, as in p = 2n, make one axis."""
    axes: list[list[str]] = []
    for key in keys:
        levels = view.levels(key)
        twins = (a for a in axes if view.levels(a[0]) == view.levels(a[0], key) == levels)
        if axis := next(twins, None):
            axis.append(key)
        else:
            axes.append([key])
    return axes


def check_choices(y: list[str], size: Sequence[float] | None, fdr_axis: str) -> None:
    if fdr_axis not in FDR_AXES:
        raise unknown("fdr_axis", fdr_axis, FDR_AXES)
    if size is not None and not (np.shape(size) == (2,) and min(size) > 0):
        raise StudyError(f"size must be a width and a height in inches, not {size!r}")
    if not y:
        raise StudyError("y must name a measure")


def _is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "if"


def _along(view: View, x: str, keys: list[str]) -> list[str]:
    return [x, *(key for key in keys if key != x and view.levels(x, key) == view.levels(x))]
