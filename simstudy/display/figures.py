"""Making and saving figures, without pyplot."""

import io
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from PIL import Image

from simstudy.display.axis_labels import WrappingLayout
from simstudy.display.lettering import lend_fonts, typeset
from simstudy.display.markup import plain
from simstudy.display.theme import Look, themed

DPI = 180
CHARACTERS_PER_INCH = 17  # of the legend's text
TRUETYPE: Any = {"pdf.fonttype": 42, "ps.fonttype": 42}  # journals refuse the usual Type 3


class ThemedFigure(Figure):
    """Keeps the theme whenever it is drawn or saved, and shows in a notebook."""

    def draw(self, renderer: RendererBase) -> None:
        with themed():
            lend_fonts(self.findobj(Text))
            super().draw(renderer)

    def savefig(self, fname: Any, **options: Any) -> None:
        # PdfPages embeds its fonts when it closes, and garbles text written for another type.
        with themed(), rc_context({} if isinstance(fname, PdfPages) else TRUETYPE):
            super().savefig(fname, **options)

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=110)
        return buffer.getvalue()


def new_figure(width: float, height: float) -> Figure:
    """In inches. Make it, and fill it, within `themed`."""
    return FigureCanvasAgg(ThemedFigure((width, height), layout=WrappingLayout())).figure


def add_legend(figure: Figure, looks: Mapping[str, Look], title: str = "") -> None:
    names = map(plain, looks)
    widest = max(sum(1 + (unicodedata.east_asian_width(c) == "W") for c in name) for name in names)
    fitting = figure.get_figwidth() * CHARACTERS_PER_INCH // (widest + 6)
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


def as_png(figure: Figure) -> bytes:
    """Lays it out for good and draws it once, where savefig would draw it twice."""
    canvas = FigureCanvasAgg(figure)
    figure.set_dpi(DPI)
    canvas.draw()
    figure.set_layout_engine(None)
    # A palette makes the file, and the page that embeds it, a third of the size.
    picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    picture.quantize(256, Image.Quantize.MAXCOVERAGE).save(buffer := io.BytesIO(), "png")
    return buffer.getvalue()


def save(figure: Figure, stem: Path) -> bytes:
    """Writes STEM.png and STEM.pdf, and returns the first."""
    Path(f"{stem}.png").write_bytes(png := as_png(figure))
    figure.savefig(f"{stem}.pdf", metadata={"CreationDate": None})
    return png
