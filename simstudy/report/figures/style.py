"""The look of figures. A method keeps its colour, marker and dashes everywhere."""

import colorsys
import io
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colors, rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image

from simstudy.study.manifest import Manifest

WIDTH = 7.2  # inches: a journal's full text width
TALLEST = 9.5  # and its height
LARGE, SMALL, SMALLEST = 9.5, 8.5, 7.5  # sizes of type
LINE = 0.15  # inches, for a line of small type
DPI = 180
VIOLATED = "#C44E00"
RC: Any = {
    # It matches a journal's text, and embeds in a PDF three times as fast as DejaVu, which
    # supplies the letters that it lacks.
    "font.family": ["STIXGeneral", "DejaVu Sans"],
    "mathtext.fontset": "stix",
    "mathtext.default": "regular",
    **dict.fromkeys(["font.size", "axes.titlesize", "axes.labelsize"], LARGE),
    **dict.fromkeys(["xtick.labelsize", "ytick.labelsize"], SMALL),
    **dict.fromkeys(["legend.fontsize", "legend.title_fontsize"], SMALL),
    "axes.titley": 1.0,  # or each drawing measures the whole panel to place it
    "lines.linewidth": 1.2,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,
}
# Okabe and Ito's colour-blind-safe palette, with Tol's muted one. Markers carry it in greyscale.
LOOKS = {
    "dcocolasso": ("#0072B2", "o", "-"),
    "dcocolasso_plus": ("#D55E00", "s", "-"),
    "dcocolasso_cv": ("#56B4E9", "p", "-."),
    "dcocolasso_known": ("#332288", "h", ":"),
    "bayes_calibrated": ("#332288", "8", "-"),
    "bayes_groups": ("#56B4E9", "H", "--"),
    "bayes_limit": ("#000000", "_", ":"),
    "dlasso": ("#E69F00", "^", "--"),
    "dlasso_clean": ("#999933", "<", ":"),
    "oracle_precision": ("#000000", "*", ":"),
    "lasso": ("#888888", "v", "--"),
    "cocolasso": ("#882255", "X", "-."),
    "knockoff": ("#009E73", "D", "--"),
    "knockoff_estimated": ("#44AA99", "d", ":"),
    "knockoff_calibrated": ("#CC79A7", "P", "-."),
    "knockoff_calibrated_estimated": ("#AA4499", ">", ":"),
    "bayes_blind": ("#6699CC", "H", ":"),
    "corrected_lasso": ("#8C510A", "<", "--"),
    "mu_selector": ("#444444", ">", "-."),
    "data_splitting": ("#999933", "p", "--"),
    "data_splitting_single": ("#999933", "x", ":"),
    "data_splitting_corrected": ("#117733", "h", "-"),
    "data_splitting_corrected_single": ("#117733", "+", ":"),
    "stability_selection": ("#661100", "*", "-."),
}
SPARE_COLOURS = ("#000000", "#EE3377", "#0099AA", "#7733CC", "#77AA00")  # with hollow markers
MARKERS = ("o", "s", "^", "D", "v", "P")
DASHES = ("-", "--", "-.", ":")
MATHEMATICS = {"$": r"\$", "σ_w": r"$\sigma_w$", "Σ_w": r"$\Sigma_w$", "s₀": "$s_0$", "|β|": "∣β∣"}
CHARACTERS_PER_INCH = 17  # of the legend's text


class StyledFigure(Figure):
    """Keeps the style when it is saved, and shows in a notebook without pyplot."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with rc_context(RC):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=110)
        return buffer.getvalue()


def new_figure(width: float, height: float) -> Figure:
    return StyledFigure((width, height), layout="constrained")


def look(manifest: Manifest, variant: str, place: int = 0, count: int = 1) -> dict[str, Any]:
    """The `count` lines of one label share its hue, and differ in shade, marker and dashes."""
    label = manifest.methods[variant].label
    streams = {spec.label: spec.stream for spec in manifest.methods.values()}
    # A built-in method keeps its look under another label, unless it runs under two.
    names = {k: s if list(streams.values()).count(s) == 1 else k for k, s in streams.items()}
    if names[label] in LOOKS:
        colour, marker, dashes = LOOKS[names[label]]
        face = {}
    else:
        spare = [k for k, name in names.items() if name not in LOOKS].index(label)
        colour, dashes = SPARE_COLOURS[spare % len(SPARE_COLOURS)], "-"
        marker, face = MARKERS[spare % len(MARKERS)], {"markerfacecolor": "white"}
    if count > 1:
        colour = with_lightness(colour, 0.55 - 0.4 * place / (count - 1))
        marker, dashes = MARKERS[place % len(MARKERS)], DASHES[place % len(DASHES)]
    size = 6.0 if marker in "*_" else 4.0
    shape = {"color": colour, "marker": marker, "linestyle": dashes, "markersize": size, **face}
    return shape | {"zorder": 3 if variant == manifest.baseline else 2}  # never hidden by others


def variant_look(manifest: Manifest, variant: str) -> dict[str, Any]:
    label = manifest.methods[variant].label
    siblings = [name for name, spec in manifest.methods.items() if spec.label == label]
    return look(manifest, variant, siblings.index(variant), len(siblings))


def with_lightness(colour: str, lightness: float) -> str:
    hue, _, saturation = colorsys.rgb_to_hls(*colors.to_rgb(colour))
    return colors.to_hex(colorsys.hls_to_rgb(hue, lightness, min(saturation, 0.7)))


def typeset(text: str, wrap: int | None = None) -> str:
    """Only our own subscripts become mathematics."""
    text = textwrap.fill(text, wrap) if wrap else text
    for plain, maths in MATHEMATICS.items():
        text = text.replace(plain, maths)
    return text


def text_height(texts: Iterable[str]) -> float:
    """Of the tallest, in inches."""
    return LINE * max(text.count("\n") + 1 for text in texts)


def add_legend(figure: Figure, looks: dict[str, dict[str, Any]], title: str = "") -> None:
    fitting = figure.get_figwidth() * CHARACTERS_PER_INCH // (max(map(len, looks)) + 6)
    legend = figure.legend(
        [Line2D([], [], **look) for look in looks.values()],
        ["."] * len(looks),  # matplotlib would drop a name that starts with _
        loc="outside lower center",
        ncols=int(min(max(fitting, 1), 4)),
        frameon=False,
        title=title or None,
    )
    for text, name in zip(legend.get_texts(), looks, strict=True):
        text.set_text(typeset(name))


def save(figure: Figure, stem: Path) -> None:
    """Lays it out once and draws it once for each format, where savefig would do both twice."""
    canvas = FigureCanvasAgg(figure)
    figure.set_dpi(DPI)
    with rc_context(RC):
        canvas.draw()
    figure.set_layout_engine(None)
    # A palette makes the file, and the page that embeds it, a third of the size.
    picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    picture.quantize(256, Image.Quantize.MAXCOVERAGE).save(f"{stem}.png")
    figure.savefig(f"{stem}.pdf", metadata={"CreationDate": None})
