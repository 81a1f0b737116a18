"""Joining a sample sheet to the data, by id and never by position."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from simstudy.arrays import Array
from simstudy.tables.table import DataTable
from simstudy.wording import counted, listing

Keys = tuple[Hashable, Hashable]  # the data's column of ids, and the sheet's
MOST_TRIED = 20  # of a sheet's columns
BOTH = "name the data's column of ids and the sheet's, as in `id` patient=code"


@dataclass(frozen=True)
class Joined:
    table: DataTable  # the data's rows, with the columns of both
    keys: Keys
    matched: Array  # which rows the sheet has
    spare: list[str]  # the sheet's ids that the data lack
    disputed: list[Hashable]  # columns that both have, with different values

    @property
    def _ids(self) -> pd.Series:
        return self.table.labels(self.keys[0])

    def check(self, used: list[Hashable]) -> None:
        if disputed := [name for name in used if name in self.disputed]:
            raise ValueError(
                f"column {listing(disputed)} differs between the data and the sample sheet; "
                "remove it from one"
            )

    def check_one_row_each(self, rows: Array) -> None:
        if not (ids := self._ids[rows & self.matched]).is_unique:
            raise ValueError(
                f"the data have several rows for {listing(ids[ids.duplicated()].unique())}, which "
                "share one response; counted as independent, they give false discoveries. Give "
                f"{self.keys[0] or self.keys[1]!r} as `subject`, and they are averaged"
            )

    def facts(self) -> list[str]:
        keys = " = ".join(dict.fromkeys(repr(key) if key else "row names" for key in self.keys))
        lacking = f"The data lack {counted(len(self.spare), 'id')} of the sample sheet"
        return [
            f"The sample sheet is joined by {keys}.",
            *([f"{lacking}: {listing(self.spare, 10)}."] if self.spare else []),
        ]

    def warnings(self, rows: Array) -> list[str]:
        lost = self._ids[rows & ~self.matched].unique()
        sentence = f"Left out {counted(len(lost), 'id')} that the sample sheet lacks"
        return [f"{sentence}: {listing(lost, 10)}."] if len(lost) else []


def join(data: DataTable, sheet: DataTable, id: Hashable | None) -> Joined:
    keys = _named(data, sheet, id) if id is not None else _evident(data, sheet)
    ours, theirs = data.labels(keys[0]), sheet.labels(keys[1])
    if len(twice := theirs[theirs.duplicated() & (theirs != "")].unique()):
        raise ValueError(
            f"{sheet.name} has several rows for {listing(twice)} in its column {keys[1]!r}; a "
            "sample sheet has one row for each id: remove the others, or set `id` to another column"
        )
    places = _places(ours, theirs)
    spare = theirs[~np.isin(np.arange(len(theirs)), places) & (theirs != "")]
    if (matched := places >= 0).sum() < min(len(ours), len(theirs)) / 2:
        raise ValueError(
            f"most ids do not match: {data.name} has {listing(ours[~matched].unique(), 3)}, "
            f"and {sheet.name} has {listing(spare, 3)}. "
            "Write them alike, or set `id` to the column of ids; if the data's "
            "columns are the samples, set `transpose`"
        )

    def spread(values: pd.Series) -> pd.Series:
        return values.reset_index(drop=True).reindex(places).set_axis(data.frame.index)

    names = [name for name in sheet.frame.columns if name != ""]
    added = [name for name in names if data.find(name) is None]
    disputed = [
        own
        for name in names
        if (own := data.find(name)) is not None
        and (data.labels(own).str.casefold() != spread(sheet.labels(name).str.casefold()))[
            matched
        ].any()
    ]
    table = DataTable(
        pd.concat([data.frame, *(spread(sheet.frame[name]) for name in added)], axis=1),
        f"{data.name} with {sheet.name}",
        data.advice,
        data.written | {n: spread(sheet.written[n]) for n in added if n in sheet.written},
    )
    return Joined(table, keys, matched, list(spare), disputed)


def with_sheet(table: DataTable, sheet: DataTable | None, id: Hashable) -> DataTable:
    """`table`, joined to the sheet's column `id` if that has all of its rows."""
    if sheet is None:
        return table
    key = table.frame.columns[0] if table.find(id) is None else table.find(id)
    is_described = table.labels(key).isin(sheet.labels(id)).all() and not table.counts_rows(key)
    return join(table, sheet, id).table if is_described else table


def _places(ours: pd.Series, theirs: pd.Series) -> Array:
    """The row of `theirs` for each of `ours`, or −1. Case matters only where it tells ids apart."""
    if theirs.str.casefold().nunique() == theirs.nunique():
        ours, theirs = ours.str.casefold(), theirs.str.casefold()
    rows = {name: row for row, name in enumerate(theirs) if name}
    return np.array([rows.get(name, -1) for name in ours], int)


def _named(data: DataTable, sheet: DataTable, id: Hashable) -> Keys:
    """`a=b` names both. A table that lacks a lone name has its ids first."""
    if data.find(id) is None and sheet.find(id) is None:
        if "=" not in str(id):
            raise sheet.lacks([id])
        ours, theirs = str(id).split("=", 1)
        return data.require([ours])[0], sheet.require([theirs])[0]

    def key(table: DataTable) -> Hashable:
        if (name := table.find(id)) is not None:
            return name
        if (first := table.frame.columns[0]) == "" and _may_be_row_numbers(table, first):
            raise ValueError(
                f"{table.name} has no column {id!r}, and starts with row numbers; {BOTH}"
            )
        return first

    return key(data), key(sheet)


def _evident(data: DataTable, sheet: DataTable) -> Keys:
    """Of the columns that share a name or stand first in the data, those whose values match."""
    first, names = data.frame.columns[0], list(sheet.frame.columns[:MOST_TRIED])
    shared = [(own, name) for name in names if name != "" and (own := data.find(name)) is not None]
    found = {}
    for keys in dict.fromkeys([*shared, *((first, name) for name in names)]):
        theirs = sheet.labels(keys[1])
        places = _places(data.labels(keys[0]), theirs)
        enough = len(set(places) - {-1}) > min(len(theirs), len(places)) / 2
        # Row numbers match any others, so they are never taken for ids of another name.
        is_sure = keys in shared or not (data.counts_rows(keys[0]) or sheet.counts_rows(keys[1]))
        if enough and theirs[theirs != ""].is_unique:
            found[keys] = places, is_sure
    if not found:  # for `join` to say what is wrong
        return [*shared, (first, names[0])][0]
    best = max(found, key=lambda keys: (found[keys][1], (found[keys][0] >= 0).sum()))
    pairing, is_sure = found[best]
    if not is_sure:
        raise ValueError(f"no column of {sheet.name} plainly holds the ids of {data.name}; {BOTH}")
    for keys, (places, _) in found.items():
        is_rival = keys in shared or best not in shared or found[keys][1]
        if is_rival and ((places != pairing) & (places >= 0) & (pairing >= 0)).any():
            raise ValueError(
                f"the columns {best[1]!r} and {keys[1]!r} of {sheet.name} could both be ids, and "
                "they pair the rows differently; choose one with `id`"
            )
    return best


def _may_be_row_numbers(table: DataTable, name: Hashable) -> bool:
    return name not in table.id_columns and table.counts_rows(name)
