"""Self-contained HTML pages. A template extends `skeleton.html.jinja`, and its text is escaped."""

import base64
import io
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from PIL import Image, features

from simstudy.display.markup import plain

LONGEST_WEBP, SMALLEST_AREA = 16383, 100  # pixels
SHADE = 51  # six to a channel


@dataclass(frozen=True)
class Picture:
    png: bytes  # with a palette
    inches: float  # its width, so that type is the same size in every picture
    caption: str

    @property
    def address(self) -> str:
        kind, content = _compact(self.png)
        return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _compact(png: bytes) -> tuple[str, bytes]:
    """About two fifths of the size. Areas keep their colours; smoothed edges get fewer shades."""
    picture = Image.open(io.BytesIO(png))
    if max(picture.size) > LONGEST_WEBP or not features.check("webp"):
        return "png", png
    pixels, palette = np.asarray(picture), np.reshape(picture.getpalette() or [], (-1, 3))
    corner = pixels[1:, 1:]
    is_flat = (corner == pixels[1:, :-1]) & (corner == pixels[:-1, 1:])
    is_edge = np.bincount(corner[is_flat], minlength=len(palette)) < SMALLEST_AREA
    palette[is_edge] = (palette[is_edge] / SHADE).round() * SHADE
    picture.putpalette(palette.ravel().tolist())
    picture.save(buffer := io.BytesIO(), "webp", lossless=True, method=1, quality=25)
    return "webp", buffer.getvalue()


def render_page(template: Path, **context: object) -> str:
    return _environment(template.parent).get_template(template.name).render(context)


@cache
def _environment(folder: Path) -> Environment:
    return Environment(
        loader=FileSystemLoader([folder, Path(__file__).parent]),
        autoescape=True,
        finalize=lambda value: plain(value) if type(value) is str else value,  # not what is HTML
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
