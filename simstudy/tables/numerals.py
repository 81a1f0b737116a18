"""Numbers as people write them: 1234.5, 1,234.5, 1.234,5 or 1 234,5."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np
import pandas as pd

from simstudy.arrays import Array

COMMON_HOLES = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan"]  # other words for it stay text
MEANINGS = dict.fromkeys(COMMON_HOLES, np.nan) | {
    spell(str(truth)): truth for truth in (True, False) for spell in (str, str.upper, str.lower)
}
SWAP_MARKS = str.maketrans(",.", ".,")
# Both are for a decimal point. Text with a decimal comma has its marks swapped first.
NUMBER = re.compile(r"[-+]?((\d+|[1-9]\d{0,2}([, ']\d{3})+)(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
REWRITE = "it could have decimals or thousands: rewrite it"


@dataclass(frozen=True)
class Unclear:
    """A number whose marks are in doubt. It is an error only if it is used as a number.

    As text, pandas would later read 1.234 with a decimal point, whatever its file meant.
    """

    text: str
    remedy: str

    def __repr__(self) -> str:
        return self.text


def tidied(text: str) -> str:
    return normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ").strip()


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark under which more cells are numbers; None if they do not tell."""
    plain = [_plain(cell) for cell in cells]
    points = sum(bool(NUMBER.fullmatch(cell)) for cell in plain)
    commas = sum(bool(NUMBER.fullmatch(cell.translate(SWAP_MARKS))) for cell in plain)
    return None if points == commas else ",."[points > commas]


def parsed(cells: Array, mark: str, is_stated: bool = False, advice: str = "") -> Array:
    """Each cell of a table as a number, NaN, text or `Unclear`. `mark` is the decimal mark.

    1,234 has thousands only if its column shows such a use of the comma, as 1,234.5 does. In a
    column of whole numbers it is enough that another column does, or that the mark `is_stated`.
    """
    codes, distinct = pd.factorize(cells.ravel())
    codes, texts = codes.reshape(cells.shape), np.array([str(cell) for cell in distinct], object)
    pointed = [text.translate(SWAP_MARKS) for text in texts] if mark == "," else texts
    values = np.append(pd.to_numeric(pointed, errors="coerce"), np.nan)  # the code of NaN is −1
    result, values = values.astype(object), values.astype(float)
    grouped, either_way = np.zeros((2, len(values)), bool)
    for i in np.flatnonzero(np.isnan(values[:-1])):
        word, text = tidied(texts[i]), _plain(pointed[i])
        if NUMBER.fullmatch(text):
            result[i] = values[i] = float(re.sub("[, ']", "", text))
            grouped[i] = "," in text
            either_way[i] = grouped[i] and bool(EITHER_WAY.fullmatch(text))
        elif looks_like_number(text):
            result[i] = Unclear(word, f"its file's decimal mark is {mark!r}, so correct it")
        else:
            result[i] = MEANINGS.get(word, word)
    result = result[codes]
    if either_way.any():
        shown = (grouped & ~either_way)[codes].any(axis=0)
        whole = (np.trunc(values) == values) | np.isnan(values)
        whole = whole[codes].all(axis=0)
        doubted = either_way[codes] & ~(shown | (whole & (is_stated or shown.any())))
        for where, remedy in ((doubted & whole, REWRITE + advice), (doubted & ~whole, REWRITE)):
            used, places = np.unique(codes[where], return_inverse=True)
            result[where] = np.array([Unclear(tidied(text), remedy) for text in texts[used]])[
                places
            ]
    return np.asarray(result)


def looks_like_number(text: str) -> bool:
    return any(NUMBER.fullmatch(_plain(form)) for form in (text, text.translate(SWAP_MARKS)))


def are_numbers(column: pd.Series) -> Array:
    """Which cells are numbers, clear or not."""
    cells = column.astype(object)
    unclear = np.array([isinstance(cell, Unclear) for cell in cells], bool)
    return np.asarray(pd.to_numeric(cells, errors="coerce").notna().to_numpy() | unclear)


def _plain(text: str) -> str:
    return normalize("NFKC", text).strip().replace("−", "-").replace("’", "'")
