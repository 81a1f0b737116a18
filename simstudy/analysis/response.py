"""The response: which rows have one, and its two values if it has no more, which may be text."""

from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from simstudy.analysis.holes import BELOW_LIMIT, NO_LABEL, UNKNOWN, spelled
from simstudy.analysis.wording import listing
from simstudy.stats.sample import Array

# Labels that mean "not a case", whatever their place in the alphabet.
CONTROLS = (
    "control",
    "ctrl",
    "healthy",
    "normal",
    "well",
    "none",
    "-",
    "no",
    "n",
    "false",
    "negative",
    "alive",
    "absent",
)


def answered(column: pd.Series) -> Array:
    """Among labels, such words as `none`, `ND` and `-` are answers too."""
    has_numbers = pd.to_numeric(column.astype(object), errors="coerce").notna().any()
    if has_numbers and spelled(column, BELOW_LIMIT).any():
        raise ValueError("y has values below a detection limit; leaving them out would bias it")
    return np.asarray(column.notna() & ~spelled(column, UNKNOWN if has_numbers else NO_LABEL))


def coded(column: pd.Series, case: Any) -> tuple[pd.Series, list[str]]:
    """1 for a case and 0 otherwise, with a sentence to say so. Any other response is unchanged."""
    if column.dtype.kind == "O" and column.dtype != "category":
        trimmed = column.map(
            lambda value: normalize("NFC", value.strip()) if isinstance(value, str) else value
        )
        parsed = pd.to_numeric(trimmed, errors="coerce")
        column = parsed if parsed.notna().all() else trimmed
    labels = list(
        column.drop_duplicates().sort_values(
            key=None if column.dtype.kind != "O" or column.dtype == "category" else _texts
        )
    )
    if len(labels) != 2:
        if case is not None:
            raise ValueError(f"case names one of two values, and y has {len(labels)}")
        if len(labels) > 2 and pd.to_numeric(pd.Series(labels), errors="coerce").isna().all():
            raise ValueError(
                f"y has {len(labels)} labels, {listing(labels)}; it must be numbers, or two labels"
            )
        return column, []
    if case is None:
        case = labels[str(labels[1]).lower() not in CONTROLS]
    if not (matches := [label for label in labels if _same(label, case)]):
        raise ValueError(f"case must be one of {listing(labels)}, not {case!r}")
    is_case, other = np.array(column == matches[0]), labels[labels[0] == matches[0]]
    said = (
        f"The case is {listing(matches)} ({is_case.sum():,} rows), against {listing([other])} "
        f"({(~is_case).sum():,}). Estimates are log odds ratios for a unit of the true value."
    )
    return pd.Series(is_case.astype(float), column.index, name=column.name), [said]


def _texts(labels: pd.Series) -> pd.Series:
    return labels.astype(str).str.lower()


def _same(label: Any, case: Any) -> bool:
    """A command line gives text, whatever the column holds."""
    return bool(
        label == case
        or str(label) == str(case)
        or (isinstance(label, float) and f"{label:g}" == case)
    )
