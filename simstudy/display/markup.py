"""Users' text is text, except between <tex> and </tex>, where it is LaTeX."""

import re
import textwrap
from collections.abc import Callable
from functools import cache

SPAN = re.compile(r"<tex>(.*?)</tex>", re.DOTALL)
PLACEHOLDERS = 0xF0000  # private-use letters, which stand in for LaTeX while text is wrapped


def convert(text: str, of_text: Callable[[str], str], of_latex: Callable[[str], str]) -> str:
    pieces = enumerate(SPAN.split(text))
    return "".join(of_latex(" ".join(p.split())) if i % 2 else of_text(p) for i, p in pieces)


def plain(text: str) -> str:
    """For where there is no TeX: `<tex>$\\hat\\beta$</tex>` becomes β̂."""
    return convert(text, str, as_unicode)


@cache
def as_unicode(latex: str) -> str:
    from pylatexenc.latex2text import LatexNodes2Text

    try:
        return str(LatexNodes2Text().latex_to_text(latex.replace(r"\|", "‖"))) or latex
    except (AttributeError, LookupError, TypeError):  # a command without its arguments
        return latex


def wrap(text: str, width: int, break_long_words: bool = True) -> list[str]:
    """As textwrap's, but LaTeX stays whole, and counts for as many letters as it shows."""
    spans: dict[str, str] = {}

    def hide(span: re.Match[str]) -> str:
        spans[letters := chr(PLACEHOLDERS + len(spans)) * max(len(plain(span[0])), 1)] = span[0]
        return letters

    hidden = SPAN.sub(hide, text)
    lines = textwrap.wrap(hidden, max(width, 1), break_long_words=break_long_words and not spans)
    for letters, span in spans.items():
        lines = [line.replace(letters, span) for line in lines]
    return lines
