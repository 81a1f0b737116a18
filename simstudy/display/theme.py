"""The look of every figure. It holds only while one is made or drawn, never for a user's own."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import seaborn as sns
from matplotlib import rc_context

from simstudy.display.lettering import FAMILIES

Look = dict[str, Any]  # the keywords of a matplotlib line

WIDTH = 7.2  # inches: a journal's full text width
TALLEST = 9.5  # and its height
LARGE, SMALL, SMALLEST = 9.5, 8.5, 7.5  # sizes of type
LINE = 0.15  # inches, for a line of small type
BLUE, VERMILION = "#0072B2", "#D55E00"  # from Okabe and Ito's colour-blind-safe palette
GUIDE: Look = {"color": "0.2", "linewidth": 0.7, "zorder": 1}
GUIDE_ON_TOP: Look = GUIDE | {"zorder": 4}
RC: Any = {
    **sns.axes_style("ticks"),
    **sns.plotting_context("paper"),
    "font.family": FAMILIES,
    "mathtext.fontset": "stix",
    "mathtext.default": "regular",
    "text.usetex": False,  # TeX would read users' names as commands
    "text.parse_math": True,
    **dict.fromkeys(["font.size", "axes.titlesize", "axes.labelsize"], LARGE),
    **dict.fromkeys(["xtick.labelsize", "ytick.labelsize"], SMALL),
    **dict.fromkeys(["legend.fontsize", "legend.title_fontsize"], SMALL),
    **dict.fromkeys(["axes.linewidth", "xtick.major.width", "ytick.major.width"], 0.8),
    **dict.fromkeys(["xtick.major.size", "ytick.major.size"], 3.5),
    "axes.titley": 1.0,  # or each drawing measures the whole panel to place it
    "axes.spines.top": False,
    "axes.spines.right": False,
}


@contextmanager
def themed() -> Iterator[None]:
    """Also a decorator, for a function that returns a figure."""
    with rc_context(RC):
        yield


def text_height(texts: Iterable[str]) -> float:
    """Of the tallest, in inches."""
    return LINE * max(text.count("\n") + 1 for text in texts)
