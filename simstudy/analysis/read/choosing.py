"""Choosing rows by conditions, and columns by names or patterns."""

import fnmatch
import operator
import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis.read.missing import NO_LABEL, UNKNOWN, spelled
from simstudy.arrays import Array
from simstudy.tables.table import DataTable, as_word, folded, label
from simstudy.wording import counted, listing

Names = Hashable | Iterable[Hashable] | None
Conditions = str | Iterable[str] | Mapping[Hashable, Any] | None
COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
RELATION = re.compile("!=|<=|>=|==|[=<>]")


@dataclass(frozen=True)
class Condition:
    column: Hashable
    text: str
    holds: Array  # for each row
    lacking: Array  # the rows that fail it for want of a value
    is_label: bool  # whether it takes the column for labels, which cannot be tested too


@dataclass(frozen=True)
class ChosenRows:
    analysed: Array
    is_qc: Array
    labelling: list[Hashable]  # the columns of labels that chose them, those of `qc` first
    facts: list[str]


def choose_rows(table: DataTable, qc: Conditions, where: Conditions) -> ChosenRows:
    marks, filters = conditions(table, qc, "qc"), conditions(table, where, "where")
    is_qc = np.all([np.full(len(table.frame), bool(marks)), *(c.holds for c in marks)], axis=0)
    if marks and not is_qc.any():
        raise ValueError("no row meets all the conditions in `qc`")
    marking, left_out = [condition.column for condition in marks], np.zeros(len(is_qc), bool)
    for condition in filters:
        # A condition on age, say, is not about a pool, though one on its batch is.
        reaches_qc = condition.column not in marking and condition.holds[is_qc].any()
        left_out |= ~condition.holds & (~is_qc | reaches_qc)
    analysed, texts = ~is_qc & ~left_out, " and ".join(condition.text for condition in filters)
    if filters and not analysed.any():
        raise ValueError(
            f"no row is left by `where` {texts}; a missing value, such as NA, fails it"
        )
    facts = []
    if filters:
        lacking = (np.any([condition.lacking for condition in filters], axis=0) & left_out).sum()
        cause = f", {lacking:,} of them for a missing value" if lacking else ""
        facts.append(f"Left out {counted(left_out.sum(), 'row')} not meeting {texts}{cause}.")
    labelling = marking + [condition.column for condition in filters if condition.is_label]
    return ChosenRows(analysed, is_qc & ~left_out, labelling, facts)


def named_in(stated: Conditions) -> list[Hashable]:
    """Whatever may be the name of a column, in conditions whose table is not yet read."""
    if isinstance(stated, Mapping):
        return list(stated)
    return [text[: m.start()] for text in as_list(stated) for m in RELATION.finditer(text)]


def as_list(names: Any) -> list[Any]:
    is_many = isinstance(names, Iterable) and not isinstance(names, str)
    return list(names) if is_many else [] if names is None else [names]


def columns_named(table: DataTable, words: Names) -> list[Hashable]:
    """Commas separate names too, and * and ? are wild, unless a column's own name has them."""
    found: list[Hashable] = []
    for word in as_list(words):
        is_whole = not isinstance(word, str) or table.find(word) is not None
        for part in [word] if is_whole else word.split(","):
            if (name := table.find(part)) is not None:
                found.append(name)
                continue
            pattern = re.compile(fnmatch.translate(str(part)))
            if not (matches := [name for name in table.frame if pattern.match(str(name))]):
                raise table.lacks([part])
            found += matches
    return list(dict.fromkeys(found))


def conditions(table: DataTable, stated: Conditions, option: str) -> list[Condition]:
    if isinstance(stated, Mapping):
        parts = [(name, "=", as_list(values)) for name, values in stated.items()]
    else:
        parts = [_split(table, text, option) for text in as_list(stated)]
    return [_condition(table, *part, option) for part in parts]


def _split(table: DataTable, text: str, option: str) -> tuple[Hashable, str, list[Any]]:
    splits = [(text[: m.start()].strip(), m[0], text[m.end() :]) for m in RELATION.finditer(text)]
    if not splits:
        raise ValueError(f"`{option}` takes a condition such as Class=A,B or age>=40, not {text!r}")
    name, relation, values = next((s for s in splits if table.find(s[0]) is not None), splits[0])
    is_one = folded(values) in set(table.labels(*table.require([name])).str.casefold())
    return name, relation, [values] if is_one else values.split(",")


def _condition(
    table: DataTable, name: Hashable, relation: str, values: list[Any], option: str
) -> Condition:
    (column,), wanted = table.require([name]), [label(value) for value in values]
    text, labels = f"{column}{relation}{','.join(wanted)}", table.labels(column)
    numbers = pd.to_numeric(table.frame[column].astype(object), errors="coerce").to_numpy(float)
    bounds = pd.to_numeric(wanted, errors="coerce")
    # Among labels, such words as `none` and `-` are values too.
    blank = spelled(labels.to_frame(), NO_LABEL if table.is_text(column) else UNKNOWN)[:, 0]
    if relation in COMPARISONS:
        if len(wanted) != 1 or np.isnan(bounds[0]) or table.is_text(column):
            raise ValueError(f"`{option}` {text} must compare a column of numbers with one number")
        if len(odd := labels[np.isnan(numbers) & ~blank]):
            raise ValueError(
                f"`{option}` {text} cannot compare {listing(odd.unique())}; correct it"
            )
        return Condition(column, text, COMPARISONS[relation](numbers, bounds[0]), blank, False)
    holds = np.zeros(len(labels), bool)
    for value, number in zip(wanted, bounds, strict=True):
        rows = (labels.map(as_word) == as_word(value)).to_numpy() if value else blank
        if not rows.any():
            rows = (labels.str.casefold() == value.casefold()).to_numpy() | (numbers == number)
        if value and not rows.any():
            raise ValueError(
                f"`{option}` {text}: no row has {value!r}; the values are "
                f"{listing(labels[~blank].unique(), 8)}"
            )
        holds |= rows
    if relation == "!=":
        return Condition(column, text, ~holds & ~blank, blank, table.is_text(column))
    return Condition(column, text, holds, blank & ~holds, True)
