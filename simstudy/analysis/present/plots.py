"""Figures of one analysis."""

import io
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

MOST_ROWS = 40
SELECTED: dict[str, Any] = {
    "color": "#0072B2",
    "marker": "o",
    "linestyle": "none",
    "label": "selected",
}
PASSED_OVER = SELECTED | {"color": "0.5", "markerfacecolor": "white", "label": "not selected"}
STUDIES: list[dict[str, Any]] = [
    {"color": "0.1", "marker": "o"},
    {"color": "#0072B2", "marker": "s", "linestyle": "--"},
    {"color": "#D55E00", "marker": "^", "linestyle": ":"},
]


def selection_figure(table: pd.DataFrame, alpha: float) -> Figure:
    """`table` has the strongest evidence first."""
    ranked, count = table.reset_index(drop=True), int(table.selected.sum())
    top = ranked.head(min(count + 5, MOST_ROWS))
    figure, (left, right) = plt.subplots(1, 2, figsize=(9, _height(len(top))), layout="constrained")
    for look, rows in ((SELECTED, top[top.selected]), (PASSED_OVER, top[~top.selected])):
        if len(rows):
            reach = [rows.estimate - rows.ci_low, rows.ci_high - rows.estimate]
            left.errorbar(rows.estimate, rows.index, xerr=reach, **look)
    left.axvline(0, color="0.2", linewidth=0.7)
    left.set_yticks(top.index, _labels(top.variable), parse_math=False)
    left.invert_yaxis()
    left.set(xlabel="Coefficient, with 95% interval", title=f"The leading {len(top)}")

    levels = ranked.q_value.to_numpy()[: max(2 * count, 20)]
    right.plot(np.arange(1, len(levels) + 1), levels, ".-", color="0.2")
    right.axhline(alpha, color="#D55E00", linestyle="--", label=f"α = {alpha:g}")
    if count:
        right.plot(count, levels[count - 1], **SELECTED | {"label": None})
    right.xaxis.set_major_locator(MaxNLocator(integer=True))
    right.set(
        xlabel="Number selected", ylabel="q-value: the α that it takes", title=f"{count} selected"
    )
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def sensitivity_figure(levels: pd.DataFrame, alpha: float) -> Figure:
    shown = levels.head(MOST_ROWS)
    figure, axis = plt.subplots(figsize=(7, _height(len(shown))), layout="constrained")
    for look, mask in ((SELECTED, shown <= alpha), (PASSED_OVER, shown > alpha)):
        rows, columns = np.nonzero(mask.to_numpy())
        axis.plot(shown.columns[columns], rows, **look)
    axis.axvline(1, color="0.2", linewidth=0.7, zorder=0)
    axis.set_xticks(list(shown.columns), [f"{scale:g}" for scale in shown.columns])
    axis.set_yticks(range(len(shown)), _labels(shown.index), parse_math=False)
    axis.invert_yaxis()
    which = (
        f"{len(shown)} of the {len(levels)}" if len(shown) < len(levels) else f"The {len(shown)}"
    )
    title = f"{which} variables ever selected at α = {alpha:g}"
    axis.set(xlabel=r"Multiple of the stated $\Sigma_w$", title=title)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def marginal_figure(table: pd.DataFrame, marginal: pd.DataFrame) -> Figure:
    figure, axis = plt.subplots(figsize=(5.5, 3.6), layout="constrained")
    alone = -np.log10(marginal.p_value.clip(1e-300))
    is_bayes = "probability" in table
    jointly = table.probability if is_bayes else -np.log10(table.p_value.clip(1e-300))
    for look, rows in ((PASSED_OVER, ~table.selected), (SELECTED, table.selected)):
        axis.plot(alone[rows], jointly[rows], markersize=5, rasterized=True, **look)
    axis.set_xlabel("Marginal: −log₁₀ p")
    axis.set_ylabel("Adjusted: probability" if is_bayes else "Adjusted: −log₁₀ p")
    if is_bayes:
        axis.set_ylim(-0.04, 1.04)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def power_figure(power: pd.DataFrame, unit: str) -> Figure:
    figure, axis = plt.subplots(figsize=(5.5, 3.8), layout="constrained")
    for look, (study, rows) in zip(STUDIES, power.groupby("study", sort=False), strict=False):
        axis.errorbar(rows.effect, rows.power, 2 * rows.power_mcse, label=study, capsize=2, **look)
    axis.set(xlabel=unit.capitalize().replace(" sd ", " SD "), ylabel="Power", ylim=(-0.02, 1.02))
    axis.set_xlim(left=0)
    figure.legend(loc="outside lower center", ncols=3, frameon=False, columnspacing=1)
    return figure


def saved(figure: Figure, *formats: str) -> dict[str, bytes]:
    """The figure in each format. It is then closed."""
    files = {kind: io.BytesIO() for kind in formats}
    for kind, file in files.items():
        figure.savefig(file, format=kind, dpi=200)
    plt.close(figure)
    return {kind: file.getvalue() for kind, file in files.items()}


def _height(rows: int) -> float:
    return max(3.2, 0.22 * rows + 1.4)


def _labels(names: Iterable[object]) -> list[str]:
    return [text if len(text) <= 40 else f"{text[:24]}…{text[-15:]}" for text in map(str, names)]
