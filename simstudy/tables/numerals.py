"""Numbers as people write them: 1234.5, 1,234.5, 1.234,5 or 1 234,5."""

import re
from collections.abc import Iterable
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
HABIT = 3  # numbers such as 1,234 that it takes to rule out a mistyped decimal mark


def tidied(text: str) -> str:
    return normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ").strip()


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark under which more cells are numbers; None if they do not tell."""
    plain = [_plain(cell) for cell in cells]
    points = sum(bool(NUMBER.fullmatch(cell)) for cell in plain)
    commas = sum(bool(NUMBER.fullmatch(cell.translate(SWAP_MARKS))) for cell in plain)
    return None if points == commas else ",."[points > commas]


def parsed(cells: Array, mark: str | None) -> Array:
    """Each cell as a number if it can only be one, as NaN if it is a hole, or else as text."""
    codes, distinct = pd.factorize(cells.ravel())
    texts = np.array([str(cell) for cell in distinct], object)
    pointed = [text.translate(SWAP_MARKS) for text in texts] if mark == "," else texts
    values = np.append(pd.to_numeric(pointed, errors="coerce"), np.nan)  # the code of a hole is −1
    result, odd = values.astype(object), np.flatnonzero(np.isnan(values[:-1]))
    words = [tidied(text) for text in texts[odd]]
    result[odd] = np.array([MEANINGS.get(word, word) for word in words], object)

    spelled = {i: text for i in odd if NUMBER.fullmatch(text := _plain(pointed[i]))}
    grouped = [text for text in spelled.values() if "," in text]
    doubtful = [text for text in grouped if EITHER_WAY.fullmatch(text)]
    trusted = len(doubtful) < len(grouped) or (mark is not None and len(doubtful) >= HABIT)
    for i, text in spelled.items():
        if trusted or "," not in text:
            result[i] = float(re.sub("[, ']", "", text))
    return np.asarray(result[codes].reshape(cells.shape))


def looks_like_number(text: str) -> bool:
    return any(NUMBER.fullmatch(_plain(form)) for form in (text, text.translate(SWAP_MARKS)))


def _plain(text: str) -> str:
    return normalize("NFKC", text).strip().replace("−", "-").replace("’", "'")
