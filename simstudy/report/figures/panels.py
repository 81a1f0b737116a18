"""Sharing many titled panels between figures."""

from collections.abc import Iterator

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simstudy.display import theme
from simstudy.display.figures import new_figure
from simstudy.display.lettering import typeset

PANELS_PER_FIGURE = 12


def columns_for(panels: int) -> int:
    return {4: 2, 8: 4}.get(panels, min(panels, 3))


def panelled_figures(
    titles: dict[str, str], panel_height: float, margin: float
) -> Iterator[tuple[Figure, list[tuple[Axes, str]]]]:
    """Figures no taller than a page, each with its panels and their keys in `titles`."""
    size = min(3 * max(int(theme.TALLEST / panel_height), 1), PANELS_PER_FIGURE)
    size = -(-len(titles) // -(-len(titles) // size))  # evenly
    for start in range(0, len(titles), size):
        keys = list(titles)[start : start + size]
        columns = columns_for(len(keys))
        rows = -(-len(keys) // columns)
        texts = [typeset(titles[key], wrap=90 // columns) for key in keys]
        height = panel_height + theme.text_height(texts)
        figure = new_figure(theme.WIDTH, rows * height + margin)
        grid = figure.add_gridspec(rows, columns)
        axes = [figure.add_subplot(grid[place]) for place in range(len(keys))]
        for axis, text in zip(axes, texts, strict=True):
            axis.set_title(text, size=theme.SMALL)
        yield figure, list(zip(axes, keys, strict=True))
