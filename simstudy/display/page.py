"""Self-contained HTML pages. A template extends `skeleton.html.jinja`, and its text is escaped."""

import base64
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from simstudy.display.markup import plain


@dataclass(frozen=True)
class Picture:
    png: bytes
    inches: float  # its width, so that type is the same size in every picture
    caption: str

    @property
    def address(self) -> str:
        return f"data:image/png;base64,{base64.b64encode(self.png).decode()}"


def render_page(template: Path, **context: object) -> str:
    environment = Environment(
        loader=FileSystemLoader([template.parent, Path(__file__).parent]),
        autoescape=True,
        finalize=lambda value: plain(value) if type(value) is str else value,  # not what is HTML
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template.name).render(context)
