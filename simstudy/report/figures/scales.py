"""A measure's axis: its title, range and target, and a scale that no one method can flatten."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from simstudy.arrays import Array
from simstudy.display import theme
from simstudy.display.lettering import typeset
from simstudy.measures.measure import Measure
from simstudy.report.figures.layout import Layout

FDRS = ("fdr", "group_fdr")
FDR_TICKS = np.array([0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1])
COVERAGE_TICKS = np.array([0, 0.5, 0.8, 0.9, 0.95, 0.98, 1])
WIDE = 8  # distances from a measure's `stretch` end that differ by this factor get a log scale
PAST_ONE = 1.02  # where the scale of a coverage has its pole, so that 1 itself can be shown


def estimates(rows: pd.DataFrame, measure: str) -> tuple[Array, Array]:
    """Values, and the half-widths of their 95% intervals."""
    errors = rows[f"{measure}_mcse"].to_numpy(float)
    return rows[measure].to_numpy(float), 1.96 * np.nan_to_num(errors)


def title(measure: Measure, rows: pd.DataFrame) -> str:
    alpha = f"{rows.alpha.iloc[0]:g}"
    titles = {"FDR": f"FDR at α = {alpha}", "P(FDP > α)": f"P(FDP > {alpha})"}
    return typeset(
        titles.get(measure.label, measure.label) if rows.alpha.nunique() == 1 else measure.label
    )


def scale(axis: Axes, side: str, measure: Measure, layout: Layout, rows: pd.DataFrame) -> None:
    """`rows` are the panel's. The range is that of the whole figure."""
    targets = sorted(set(rows.alpha)) if measure.name in FDRS else [measure.target]
    if measure.name in FDRS and layout.x == "alpha":
        axis.plot(*[np.linspace(targets[0], targets[-1])] * 2, **theme.GUIDE)  # type: ignore[arg-type]
    else:
        for target in (one for one in targets if one is not None):
            (axis.axhline if side == "y" else axis.axvline)(target, **theme.GUIDE)
    value, reach = estimates(layout.rows, measure.name)
    top, known = np.nanmax([*(value + reach), 0]), value[~np.isnan(value)]
    if measure.name in FDRS:
        top = 1.15 * max(top, 1.5 * layout.rows.alpha.max())
        if layout.fdr_axis == "compressed":
            root_scale(axis, side, top)
        else:
            _limits(axis, side, -0.02 * top, top)
    elif measure.is_share:
        _limits(axis, side, -0.03, 1.03)
    elif measure.stretch == 0 and len(known) and 0 < WIDE * known.min() < known.max():
        log_scale(axis, side, known.min(), top)
    elif measure.stretch == 1 and len(known) and 1 - known.min() > WIDE * (1 - 0.95):
        _near_one(axis, side, top)
    elif measure.target is None and not (known < 0).any():
        _limits(axis, side, -0.02 * top, 1.05 * top or 1)


def root_scale(axis: Axes, side: str, top: float) -> None:
    """A square-root scale keeps the range near α legible beside the Lasso's FDR of 0.7."""
    root = (lambda v: np.sign(v) * np.sqrt(np.abs(v)), lambda v: np.sign(v) * v**2)
    getattr(axis, f"set_{side}scale")("function", functions=root)
    ticks = FDR_TICKS[top >= FDR_TICKS]
    crowded = [0.02, 0.05, 0.3, 0.75] if side == "x" and top > 0.4 else []
    _ticks(axis, side, ticks[~np.isin(ticks, crowded)])
    _limits(axis, side, -1e-3 * top, top)


def log_scale(axis: Axes, side: str, least: float, most: float) -> None:
    getattr(axis, f"set_{side}scale")("log")
    axis.minorticks_off()
    margin = max(1.5, np.sqrt(5 * least / most))  # a factor of 5 always holds two ticks
    low, high = least / margin, most * margin
    powers = 10.0 ** np.arange(np.floor(np.log10(low)), np.ceil(np.log10(high)))
    ticks = np.outer(powers, [1] if high > 30 * low else [1, 2, 5]).ravel()
    ticks = ticks[(low <= ticks) & (ticks <= high)]
    room = 15 if side == "x" else 40  # characters in all of the labels
    _ticks(axis, side, ticks[:: 1 + sum(len(f"{tick:g}") for tick in ticks) // room])
    _limits(axis, side, low, high)


def _near_one(axis: Axes, side: str, top: float) -> None:
    """The logarithm of the misses: 0.91 and 0.95 stay apart beside a coverage of 0."""
    misses = (lambda v: -np.log(np.maximum(PAST_ONE - v, 1e-3)), lambda v: PAST_ONE - np.exp(-v))
    getattr(axis, f"set_{side}scale")("function", functions=misses)
    top = float(np.clip(top + 0.005, 0.97, 1.002))
    _ticks(axis, side, COVERAGE_TICKS[top >= COVERAGE_TICKS])
    _limits(axis, side, -0.1, top)


def _ticks(axis: Axes, side: str, ticks: Array) -> None:
    getattr(axis, f"set_{side}ticks")(ticks, [f"{tick:g}" for tick in ticks])


def _limits(axis: Axes, side: str, low: float, high: float) -> None:
    axis.set(**{f"{side}lim": (low, high)})
