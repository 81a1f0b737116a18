"""The response: which rows have one, and its two values if it has no more, which may be text."""

from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis.read.missing import BELOW_LIMIT, NO_LABEL, UNKNOWN, spelled
from simstudy.methods.limits import check_choice
from simstudy.stats.sample import Array
from simstudy.tables.numerals import are_numbers, tidied
from simstudy.tables.table import as_word, label
from simstudy.wording import listing

OUTCOMES = ("continuous", "binary")
FEW_VALUES = (3, 4)  # as likely two classes and a code for "unknown" as a quantity
# Labels that mean "not a case", whatever their place in the alphabet.
CONTROLS = (
    "control",
    "controls",
    "ctrl",
    "ctl",
    "hc",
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
    has_numbers = are_numbers(column).any()
    cells = column.to_frame()
    if has_numbers and spelled(cells, BELOW_LIMIT).any():
        raise ValueError(
            "the response has values below a detection limit; leaving them out would bias it"
        )
    return np.asarray(column.notna() & ~spelled(cells, UNKNOWN if has_numbers else NO_LABEL)[:, 0])


def trimmed(column: pd.Series) -> pd.Series:
    """As numbers if it can be, and otherwise with each label spelled in one way."""
    if column.dtype.kind != "O" or column.dtype == "category":
        return column
    labels = column.map(lambda value: tidied(value) if isinstance(value, str) else value)
    parsed = pd.to_numeric(labels, errors="coerce")
    if parsed.notna().all():
        return parsed
    words = labels.map(lambda value: as_word(value) if isinstance(value, str) else value)
    return labels.groupby(pd.factorize(words)[0]).transform("first")


def check_kind(column: pd.Series, outcome: str | None) -> None:
    """Refuse values that do not suit `outcome`, or that do not tell what it is."""
    if outcome is not None:
        check_choice("outcome", outcome, *OUTCOMES)
    counts = column.value_counts().loc[lambda counts: counts > 0]
    if outcome == "continuous" and len(counts) == 2:
        raise ValueError("the response has only two values, so its `outcome` is binary")
    is_unsaid = outcome is None and len(counts) in FEW_VALUES and column.dtype.kind in "fiu"
    if not (is_unsaid or (outcome == "binary" and len(counts) > 2)):
        return
    values = [label(value) for value in sorted(counts.index, key=str)]
    if len(values) > max(FEW_VALUES):
        raise ValueError(f"the response has {len(values):,} values, and a binary `outcome` two")
    name = column.name if isinstance(column.name, str) else "y"
    raise ValueError(
        f"the response has only the values {', '.join(values)}. If they are two classes and a code "
        f"for unknown, blank the code, or leave its rows out as `where` '{name}!=CODE' does. If "
        "they are amounts, set `outcome` to continuous"
    )


def as_outcome(column: pd.Series, case: Any) -> tuple[pd.Series, list[str]]:
    """1 for a case and 0 otherwise, with a sentence to say so. Any other response is unchanged."""
    labels = list(
        column.drop_duplicates().sort_values(
            key=None if column.dtype.kind != "O" or column.dtype == "category" else _texts
        )
    )
    if len(labels) != 2:
        if case is not None:
            raise ValueError(f"`case` names one of two values, and the response has {len(labels)}")
        if len(labels) == 1:
            raise ValueError(f"the response is constant: every row has {listing(labels)}")
        if not are_numbers(pd.Series(labels)).any():
            raise ValueError(
                f"the response has {len(labels)} labels, {listing(labels)}; it must be numbers, or "
                "two labels: choose the rows of two, as `where` does"
            )
        return column, []
    labels = [int(v) if isinstance(v, float) and v.is_integer() else v for v in labels]
    if case is None:
        case = labels[str(labels[1]).lower() not in CONTROLS]
    if not (matches := [value for value in labels if _same(value, case)]):
        raise ValueError(f"case must be one of {listing(labels)}, not {case!r}")
    is_case, other = np.array(column == matches[0]), labels[labels[0] == matches[0]]
    said = (
        f"The case is {listing(matches)} ({is_case.sum():,} subjects), against {listing([other])} "
        f"({(~is_case).sum():,}); `case` chooses. Estimates are log odds ratios for a unit of the "
        "true value."
    )
    return pd.Series(is_case.astype(float), column.index, name=column.name), [said]


def _texts(labels: pd.Series) -> pd.Series:
    return labels.astype(str).str.lower()


def _same(value: Any, case: Any) -> bool:
    """A command line gives text, whatever the column holds."""
    return bool(value == case or as_word(str(value)) == as_word(str(case)) or f"{value}.0" == case)
