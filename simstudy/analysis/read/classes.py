"""Columns of two classes that are misread. They are labels, and no amounts to be transformed."""

from collections.abc import Hashable, Iterable, Mapping

import numpy as np
import pandas as pd

from simstudy.analysis.read.missing import blanked
from simstudy.analysis.read.response import answered, in_order, trimmed, usual_case
from simstudy.arrays import Array
from simstudy.tables.numerals import are_numbers
from simstudy.wording import listing


def read_classes(
    frame: pd.DataFrame, misclassified: Iterable[Hashable], validated: Mapping[Hashable, Hashable]
) -> tuple[pd.DataFrame, list[Hashable], list[str]]:
    """`frame` with two words as 0 and 1; the columns of classes; and which words are positive."""
    names, facts = list(misclassified), []
    for pair in validated.items():
        if all(_labels(frame[name])[1].nunique() == 2 for name in pair):
            names += pair
    frame = frame.copy() if names else frame
    for name in names:
        seen, labels = _labels(frame[name])
        if are_numbers(labels).any():
            continue
        if len(words := in_order(labels)) != 2:
            raise ValueError(
                f"{name!r} has the values {listing(words)}, and a misclassified column has two"
            )
        values, positive = np.full(len(frame), np.nan), usual_case(words)
        values[seen] = labels == positive
        frame[name] = values
        words.remove(positive)
        facts.append(f"In {name}, {positive!r} is positive and read as 1, and {words[0]!r} as 0.")
    return frame, names, facts


def _labels(column: pd.Series) -> tuple[Array, pd.Series]:
    """The rows that have one, and theirs."""
    if are_numbers(column).any():
        column = blanked(column.to_frame())[0].iloc[:, 0]
    seen = answered(column)
    return seen, trimmed(column[seen])
