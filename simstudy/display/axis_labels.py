"""A layout that wraps axis labels which would leave a small figure, or run into each other."""

import re
from collections.abc import Iterator
from typing import Any

from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text

WORD = re.compile(r"(?:\\\$|\$.*?\$|\S)+")  # mathematics stays whole
EDGE = 1  # pixels
ROUNDS = 3  # wrapping one label shortens the panels that the others lie along


class WrappingLayout(ConstrainedLayoutEngine):
    def execute(self, fig: Figure) -> Any:
        layout = super().execute(fig)
        for _ in range(ROUNDS):
            crowded = [*_crowded(fig, "x", "y"), *_crowded(fig, "y", "x")]
            if not sum(_wrap(*item) for item in crowded):
                break
            layout = super().execute(fig)
        return layout


def _crowded(figure: Figure, along: str, across: str) -> Iterator[tuple[Text, str, float]]:
    """Each label that lacks room, with its direction and the length of its axis."""
    labels = {axis: getattr(axis, f"{along}axis").label for axis in figure.axes}
    spans = {axis: _span(label, along) for axis, label in labels.items() if label.get_text()}
    rows = {axis: round(_span(axis, across)[0]) for axis in spans}
    for axis, (low, high) in spans.items():
        beside = (spans[other] for other in spans if other != axis and rows[other] == rows[axis])
        is_cut = low < EDGE or high > _span(figure, along)[1] - EDGE
        if is_cut or any(start < high and low < end for start, end in beside):
            yield labels[axis], along, _length(axis, along)


def _wrap(label: Text, along: str, room: float) -> bool:
    """Returns whether it changed."""
    before, lines = label.get_text(), [""]
    for word in WORD.findall(before):
        label.set_text(longer := f"{lines[-1]} {word}".lstrip())
        lines[-1:] = [lines[-1], word] if lines[-1] and _length(label, along) > room else [longer]
    label.set_text("\n".join(lines))
    label.set_linespacing(1)
    return label.get_text() != before


def _span(artist: Any, along: str) -> tuple[float, float]:
    low, high = getattr(artist.get_window_extent(), f"interval{along}")
    return low, high


def _length(artist: Any, along: str) -> float:
    low, high = _span(artist, along)
    return high - low
