"""The look of figures. A method keeps its colour, marker and dashes everywhere."""

import io
from pathlib import Path
from typing import Any

import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image

from simstudy.report.labels import method_name
from simstudy.study.manifest import Manifest

WIDTH = 7.2  # inches: a journal's full text width
RC: Any = {
    **sns.axes_style("ticks"),
    **sns.plotting_context("paper"),
    "font.family": "DejaVu Sans",
    "axes.titlesize": 8.5,
    "axes.labelsize": 8.5,
    "xtick.labelsize": 7.5,
    "ytick.labelsize": 7.5,
    "legend.fontsize": 7.5,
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
    "dlasso": ("#E69F00", "^", "--"),
    "dlasso_clean": ("#999933", "<", ":"),
    "oracle_precision": ("#000000", "*", ":"),
    "lasso": ("#888888", "v", "--"),
    "cocolasso": ("#882255", "X", "-."),
    "knockoff": ("#009E73", "D", "--"),
    "knockoff_estimated": ("#44AA99", "d", ":"),
    "knockoff_calibrated": ("#CC79A7", "P", "-."),
    "knockoff_calibrated_estimated": ("#AA4499", ">", ":"),
}
SPARE_COLOURS = ("#117733", "#661100", "#6699CC", "#DDCC77", "#CC6677")
SPARE_MARKERS = ("x", "+", "1", "2", "3", "4")


def look(manifest: Manifest, label: str) -> dict[str, Any]:
    if label in LOOKS:
        colour, marker, dashes = LOOKS[label]
    else:
        place = sorted(manifest.methods.keys() - LOOKS.keys()).index(label)
        colour, dashes = SPARE_COLOURS[place % len(SPARE_COLOURS)], "-"
        marker = SPARE_MARKERS[place % len(SPARE_MARKERS)]
    size = 6.0 if marker in ("*", *SPARE_MARKERS) else 4.0
    return {"color": colour, "marker": marker, "linestyle": dashes, "markersize": size}


def typeset(text: str) -> str:
    """Only our own subscripts become mathematics."""
    return text.replace("$", r"\$").replace("σ_w", r"$\sigma_w$").replace("Σ_w", r"$\Sigma_w$")


def add_legend(figure: Figure, manifest: Manifest, labels: list[str], lines: bool = True) -> None:
    rule = "" if manifest.rules[0] == "bh" else f"Rule for p-values: {manifest.rules[0]}"
    hidden: dict[str, Any] = {} if lines else {"linestyle": "none"}
    handles = [Line2D([], [], **look(manifest, label) | hidden) for label in labels]
    names = [typeset(method_name(manifest, label)) for label in labels]
    columns = 3 if max(map(len, names), default=0) <= 34 else 2
    figure.legend(
        handles, names, loc="outside lower center", ncols=columns, frameon=False, title=rule or None
    )


def save(figure: Figure, stem: Path) -> None:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=180, pil_kwargs={"compress_level": 0})
    figure.set_layout_engine("none")  # laid out once is enough
    figure.savefig(f"{stem}.pdf", metadata={"CreationDate": None})
    # A palette makes the file, and the page that embeds it, a third of the size.
    Image.open(buffer).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(f"{stem}.png")
