"""Text as pdflatex takes it with no further package, and how much room it needs there."""

import re
import unicodedata
from functools import cache
from pathlib import Path
from typing import NamedTuple

from anyascii import anyascii

from simstudy.display import markup

_SPELLINGS = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "σ_w": r"$\sigma_w$",
    "Σ_w": r"$\Sigma_w$",
    "–": "--",
    "†": r"$\dagger$",  # the text font's is a bitmap, unless cm-super is installed
    "×": r"$\times$",
    "∅": r"$\emptyset$",
    "⫫": r"$\perp\!\!\!\perp$",
}
# Those of pylatexenc's letters whose commands need no package and no other font encoding.
_IN_LATEX_ITSELF = re.compile(
    "(?![²³¹«»ÐÞðþĄąĐđĘęĮįŉŊŋŲų])"
    "[¡-žΑ-ΡΣ-Ωα-ωϑϕϖϱϵ‒-‖‘’“”†-•…‰′″€ℓ™←-↙↦⇐-⇕∀∂∃∆∇∈∉∏∑−∓∗-√∝∞∣∥∧-∫∼≃≅≈≔≠≡≤≥≪≫⊂⊃⊆⊇⊕⊗⊙⊤⊥⋅⋯⌈-⌋⟨⟩]"
)
# A combining accent's commands: over a Latin letter, and in mathematics.
_ACCENTS = {
    "\u0300": ("`", "grave"),
    "\u0301": ("'", "acute"),
    "\u0302": ("^", "hat"),
    "\u0303": ("~", "tilde"),
    "\u0304": ("=", "bar"),
    "\u0305": ("=", "bar"),
    "\u0306": ("u", "breve"),
    "\u0307": (".", "dot"),
    "\u0308": ('"', "ddot"),
    "\u030c": ("v", "check"),
    "\u20d7": ("", "vec"),
}
_SCRIPTS = {"<sub>": r"\textsubscript", "<super>": r"\textsuperscript"}
_LETTER = re.compile("[σΣ]_w|.[\u0300-\u036f\u20d0-\u20ff]*", re.DOTALL)
_WORD = re.compile(rf"(?:{markup.SPAN.pattern}|\S)+", re.DOTALL)
_UNMEASURED = 0.85  # ems: no Greek letter or sign is much wider
_MATHEMATICS = 1.3  # how much wider LaTeX may be than the text that stands for it


class Size(NamedTuple):
    command: str
    em: float  # in points. Computer Modern's small sizes are wider than their names
    line: float
    padding: int  # at each side of a column


def escape(text: str) -> str:
    """Letters that pdflatex lacks are spelt in Latin ones."""
    return markup.convert(text, _escape, lambda latex: f"{{{latex}}}")


def _escape(text: str) -> str:
    return "".join(map(_letter, _LETTER.findall(unicodedata.normalize("NFC", text))))


@cache
def _letter(letter: str) -> str:
    """One character, with any combining accents."""
    from pylatexenc.latexencode import get_builtin_uni2latex_dict

    if letter in _SPELLINGS or (letter.isascii() and letter.isprintable()):
        return _SPELLINGS.get(letter, letter)
    if letter.isspace():
        return " "
    if _IN_LATEX_ITSELF.fullmatch(letter) and ord(letter) in get_builtin_uni2latex_dict():
        return f"{{{get_builtin_uni2latex_dict()[ord(letter)]}}}"
    base, *accents = list(unicodedata.normalize("NFD", letter))
    if accents:
        return _accented(_letter(base), [_ACCENTS[a] for a in accents if a in _ACCENTS])
    if (simpler := unicodedata.normalize("NFKC", letter)) != letter:
        script = _SCRIPTS.get(unicodedata.decomposition(letter).partition(" ")[0], "")
        return f"{script}{{{_escape(simpler)}}}"
    return _escape(anyascii(letter)) if letter.isprintable() else ""


def _accented(base: str, accents: list[tuple[str, str]]) -> str:
    if base.isalpha() and len(accents) == 1 and accents[0][0]:
        return rf"\{accents[0][0]}{{{base}}}"
    base = base if r"\ensuremath" in base else rf"\mbox{{{base}}}"
    for _, command in accents:
        base = rf"\{command}{{{base}}}"
    return rf"\ensuremath{{{base}}}"


def width(text: str, size: Size) -> float:
    """In points, in LaTeX's own type. It errs on the wide side."""
    pieces = enumerate(markup.SPAN.split(text))
    return size.em * sum(
        _MATHEMATICS * sum(map(_ems, markup.as_unicode(piece))) if i % 2 else sum(map(_ems, piece))
        for i, piece in pieces
    )


@cache
def _ems(letter: str) -> float:
    if letter.isascii():
        return _computer_modern().get(letter, _UNMEASURED)
    if unicodedata.combining(letter):
        return 0
    spelt = sum(map(_ems, anyascii(letter)))
    is_greek = "GREEK" in unicodedata.name(letter, "")
    return _UNMEASURED if is_greek else max(spelt, 0 if letter.isalpha() else 1)


@cache
def _computer_modern() -> dict[str, float]:
    """The widths of its letters, from the copy that comes with matplotlib."""
    from matplotlib import get_data_path
    from matplotlib.ft2font import FT2Font

    font = FT2Font(str(Path(get_data_path(), "fonts", "ttf", "cmr10.ttf")))
    font.set_size(100, 72)

    def advance(letter: str) -> float:
        return font.load_char(ord(letter)).linearHoriAdvance

    letters = set(map(chr, range(32, 127))) - set('<>|\\{}"')  # TeX has others in their places
    return {letter: 0.5 * advance(letter) / advance("0") for letter in letters} | {"_": 0.5}


def paragraph(text: str, room: float, size: Size) -> tuple[str, int]:
    """An entry no wider than `room` points, and about how many lines it takes."""
    if width(text, size) <= room:
        return escape(text), 1
    words = [_pieces(word[0], room, size) for word in _WORD.finditer(text)]
    lines, used = 1, 0.0
    for piece in (piece for word in words for piece in word):
        if used and used + width(piece, size) > room:
            lines, used = lines + 1, 0
        used += width(f"{piece} ", size)
    content = " ".join(r"\allowbreak{}".join(map(escape, word)) for word in words)
    return rf"\parbox[t]{{{room:.0f}pt}}{{\raggedright {content}\strut}}", lines


def _pieces(word: str, room: float, size: Size) -> list[str]:
    """A word that is too long can break after punctuation, or failing that anywhere."""
    if width(word, size) <= room or markup.SPAN.search(word):
        return [word]
    parts = re.split(r"(?<=[_/.,=(-])(?<![σΣ]_)", word)
    return [
        piece
        for part in parts
        for piece in ([part] if width(part, size) <= room else _LETTER.findall(part))
    ]
