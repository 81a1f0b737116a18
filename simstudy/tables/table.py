"""A table, and finding its columns by the names that a user gives."""

import difflib
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from simstudy.tables.numerals import are_numbers, tidied
from simstudy.wording import listing


@dataclass(frozen=True)
class DataTable:
    frame: pd.DataFrame  # numbers, text and NaN; rows count from 1
    name: str
    advice: str = ""  # on reading the file another way
    # Columns that may be ids, as they were written: 007 is not 7.
    written: dict[Hashable, pd.Series] = field(default_factory=dict)
    id_columns: tuple[Hashable, ...] = ()  # that were an index or a header, and so surely are ids

    def __post_init__(self) -> None:
        names = self.frame.columns
        if len(twice := names[names.duplicated()].unique()):
            raise ValueError(
                f"{self.name} has several columns with no name; name them{self.advice}"
                if "" in twice
                else f"{self.name} has duplicate column names: {listing(twice)}; rename one"
            )

    @cached_property
    def _by_folded_name(self) -> dict[str, list[Hashable]]:
        names: dict[str, list[Hashable]] = {}
        for name in self.frame.columns:
            names.setdefault(folded(name), []).append(name)
        return names

    def find(self, name: Hashable) -> Hashable | None:
        """The column of that name, or else the only one that differs from it in case alone."""
        if name in self.frame.columns:
            return name
        alike = self._by_folded_name.get(folded(name), [])
        return alike[0] if len(alike) == 1 else None

    def require(self, names: Iterable[Hashable]) -> list[Hashable]:
        found = {name: self.find(name) for name in names}
        if absent := [name for name, column in found.items() if column is None]:
            raise self.lacks(absent)
        return list(found.values())

    def lacks(self, names: list[Hashable]) -> ValueError:
        own = [str(name)[:40] for name in self.frame.columns]
        close = difflib.get_close_matches(str(names[0]), own[:5000], n=1, cutoff=0.65)
        remedy = f"did you mean {close[0]!r}?" if close and len(names) == 1 else None
        return ValueError(
            f"{self.name} has no column {listing(names)}, only {listing(own, 8)}; "
            + (remedy or f"check the name{self.advice}")
        )

    def labels(self, name: Hashable) -> pd.Series:
        """A column as text, with '' for a hole."""
        return as_labels(self.written.get(name, self.frame[name])).rename(name)

    def is_measured(self, name: Hashable) -> bool:
        """Whether a column has fractions, as no id or code does."""
        column = self.frame[name]
        return bool(column.dtype.kind == "f" and (column.dropna() % 1).any())

    def counts_rows(self, name: Hashable) -> bool:
        steps = pd.to_numeric(self.frame[name].astype(object), errors="coerce").diff().iloc[1:]
        return bool(len(steps) > 1 and (steps == 1).all())

    def is_text(self, name: Hashable) -> bool:
        """Whether a column has no numbers."""
        return not are_numbers(self.frame[name]).any()

    def transposed(self) -> "DataTable":
        """The first column of text, or else the first, names the new columns.

        The old names become the first column.
        """
        texts = (name for name, dtype in self.frame.dtypes.items() if dtype.kind == "O")
        named = (
            name for name in texts if self.is_text(name) and self.frame[name].dropna().is_unique
        )
        key = next(named, self.frame.columns[0])
        names, body = self.labels(key), self.frame.drop(columns=[key])
        for row in names.index[names == ""]:  # such as a row of units
            if pd.to_numeric(body.loc[row].astype(object), errors="coerce").notna().any():
                raise ValueError(f"data row {row} of {self.name} has no name in column {key!r}")
        names, body = names[names != ""], body[names != ""]
        rows = pd.RangeIndex(1, body.shape[1] + 1)
        frame = pd.DataFrame(body.to_numpy().T, rows, list(names)).infer_objects()
        ids = pd.Series(body.columns, rows, name="")
        return DataTable(pd.concat([ids, frame], axis=1), self.name, self.advice, id_columns=("",))


def label(value: Any) -> str:
    """12, 12.0 and ' 12' are one label."""
    text = "" if pd.isna(value) else tidied(str(value))
    return text[:-2] if text.endswith(".0") and text[:-2].lstrip("-").isdigit() else text


def as_labels(column: pd.Series) -> pd.Series:
    codes, distinct = pd.factorize(column)
    return pd.Series(np.array([*map(label, distinct), ""], object)[codes], column.index, object)


def folded(value: Any) -> str:
    return label(value).casefold()


def as_word(text: str) -> str:
    """Male and MALE are one level. Codes as short as the genotypes AA and Aa are not."""
    return normalize("NFKC", text).casefold().rstrip(".") if len(text) > 2 else text
