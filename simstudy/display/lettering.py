"""Text in figures: users' names stay text, and no letter is drawn as a box."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import matplotlib
from anyascii import anyascii
from matplotlib import font_manager, patheffects
from matplotlib.ft2font import FT2Font
from matplotlib.mathtext import MathTextParser
from matplotlib.text import Text

from simstudy.display import markup

# STIX matches a journal's text, and embeds in a PDF three times as fast as DejaVu, which supplies
# most of the letters that it lacks. Both come with matplotlib.
FAMILIES = ["STIXGeneral", "DejaVu Sans"]
MATHEMATICS = {"σ_w": r"$\sigma_w$", "Σ_w": r"$\Sigma_w$", "s₀": "$s_0$", "|β|": "∣β∣"}
FORMULA = re.compile(r"((?<!\\)\$.+?(?<!\\)\$)")


def literal(text: str, wrap: int | None = None) -> str:
    """Letters that no installed font has are spelt in Latin ones."""
    return _escaped(_spelt(text, wrap))


def typeset(text: str, wrap: int | None = None) -> str:
    """As `literal`, but our own subscripts, and any LaTeX, become mathematics."""
    text = _spelt(text, wrap)
    if _lacking(text.replace("s₀", ""), FAMILIES[:1]):  # mathematics has no second font
        return literal(markup.plain(text))
    return markup.convert(text, _with_subscripts, _mathtext)


def _spelt(text: str, wrap: int | None) -> str:
    text = "".join(" " if letter.isspace() and letter != "\n" else letter for letter in text)
    for letter in _lacking(text, [*FAMILIES, *_lenders(text)]):
        latin = anyascii(letter) if letter.isprintable() else ""
        text = text.replace(letter, latin or f"<U+{ord(letter):04X}>")
    return "\n".join(markup.wrap(text, wrap)) if wrap else text


def _escaped(text: str) -> str:
    return text.replace("$", r"\$")


def _with_subscripts(text: str) -> str:
    text = _escaped(text)
    for plain, maths in MATHEMATICS.items():
        text = text.replace(plain, maths)
    return text


@cache
def _mathtext(latex: str) -> str:
    """matplotlib sets the formulas that it can, and the rest becomes text."""
    pieces = []
    for place, piece in enumerate(FORMULA.split(latex)):
        is_set = place % 2 and _can_set(piece)
        pieces.append(piece if is_set else literal(markup.as_unicode(piece)))
    return "".join(pieces)


def _can_set(formula: str) -> bool:
    try:
        MathTextParser("path").parse(formula)
    except ValueError:
        return False
    return True


def lend_fonts(texts: Iterable[Text]) -> None:
    """Gives installed fonts to the texts that need them, as Chinese, Japanese and Korean do."""
    for text in texts:
        if lenders := _lenders(text.get_text()):
            text.set_fontfamily([*FAMILIES, *lenders])
            # As outlines: many such fonts are not TrueType, and would make a PDF invalid.
            text.set_path_effects([patheffects.Normal()])


def _lenders(text: str) -> list[str]:
    """The fewest installed families that supply what ours lack."""
    lacking, lenders = _lacking(text, FAMILIES), []
    while lacking:
        supplied = {
            name: {letter for letter in lacking if ord(letter) in _code_points(path)}
            for name, path in _installed().items()
        }
        if not any(supplied.values()):
            break
        lenders.append(best := max(supplied, key=lambda name: len(supplied[name])))
        lacking -= supplied[best]
    return lenders


def _lacking(text: str, families: list[str]) -> set[str]:
    letters = {letter for letter in text if not " " <= letter <= "~"} - {"\n"}
    for family in families:
        letters = {letter for letter in letters if ord(letter) not in _code_points(_file(family))}
    return letters


def _file(family: str) -> str:
    return _own_file(family) if family in FAMILIES else _installed()[family]


@cache
def _own_file(family: str) -> str:
    upright = font_manager.FontProperties(family=[family], style="normal", weight="normal")
    return font_manager.findfont(upright)


@cache
def _installed() -> dict[str, str]:
    """The file of each upright family of ordinary weight, but for matplotlib's own symbols."""
    manager = font_manager.fontManager
    # matplotlib lists the fonts once, and misses those that are installed later.
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        with suppress(OSError, RuntimeError, ValueError):
            manager.addfont(path)
    return {
        font.name: font.fname
        for font in sorted(manager.ttflist, key=lambda font: (font.name, font.weight == 400))
        if font.style == "normal" and font.weight in (400, 500)
        if not Path(font.fname).is_relative_to(matplotlib.get_data_path())
        if "lastresort" not in font.name.lower().replace(" ", "")  # it has a box for every letter
    }


@cache
def _code_points(path: str) -> frozenset[int]:
    try:
        return frozenset(FT2Font(path).get_charmap())
    except (OSError, RuntimeError):  # removed since matplotlib listed it
        return frozenset()
