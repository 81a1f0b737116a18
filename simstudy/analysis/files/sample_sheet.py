"""Joining a sample sheet to the data, by id and never by position."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from simstudy.stats.sample import Array
from simstudy.tables.table import Table
from simstudy.wording import counted, listing

Keys = tuple[Hashable, Hashable]  # the data's column of ids, and the sheet's
MOST_TRIED = 20  # of a sheet's columns


@dataclass(frozen=True)
class Joined:
    table: Table  # the data's rows, with the columns of both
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
        key = self.keys[0] or self.keys[1]
        lacking = f"The data lack {counted(len(self.spare), 'id')} of the sample sheet"
        return [
            f"The sample sheet is joined by {repr(key) if key else 'row names'}.",
            *[f"{lacking}: {listing(self.spare, 10)}."] * bool(self.spare),
        ]

    def doubts(self, rows: Array) -> list[str]:
        lost = self._ids[rows & ~self.matched].unique()
        sentence = f"Left out {counted(len(lost), 'id')} that the sample sheet lacks"
        return [f"{sentence}: {listing(lost, 10)}."] * bool(len(lost))


def join(data: Table, sheet: Table, id: Hashable | None, subject: Hashable | None) -> Joined:
    keys = _named(data, sheet, id) if id is not None else _evident(data, sheet, subject)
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
        and (data.labels(own) != spread(sheet.labels(name)))[matched].any()
    ]
    table = Table(
        pd.concat([data.frame, *(spread(sheet.frame[name]) for name in added)], axis=1),
        f"{data.name} with {sheet.name}",
        data.advice,
        data.written | {n: spread(sheet.written[n]) for n in added if n in sheet.written},
    )
    return Joined(table, keys, matched, list(spare), disputed)


def with_sheet(table: Table, sheet: Table | None, id: Hashable) -> Table:
    """`table`, joined to the sheet's column `id` if that has all of its rows."""
    if sheet is None:
        return table
    ours = table.labels(_named(table, sheet, id)[0])
    return join(table, sheet, id, None).table if ours.isin(sheet.labels(id)).all() else table


def _places(ours: pd.Series, theirs: pd.Series) -> Array:
    """The row of `theirs` for each of `ours`, or −1. Case matters only where it tells ids apart."""
    if theirs.str.casefold().nunique() == theirs.nunique():
        ours, theirs = ours.str.casefold(), theirs.str.casefold()
    rows = {name: row for row, name in enumerate(theirs) if name}
    return np.array([rows.get(name, -1) for name in ours], int)


def _named(data: Table, sheet: Table, id: Hashable) -> Keys:
    """A table that lacks the name has its ids first, as a transposed one does."""
    ours, theirs = data.find(id), sheet.find(id)
    if ours is None and theirs is None:
        raise sheet.lacks([id])
    return (
        data.frame.columns[0] if ours is None else ours,
        sheet.frame.columns[0] if theirs is None else theirs,
    )


def _evident(data: Table, sheet: Table, subject: Hashable | None) -> Keys:
    """Of the columns that share a name or stand first, those whose values match."""
    first, names = data.frame.columns[0], list(sheet.frame.columns[:MOST_TRIED])
    shared = [(own, name) for name in names if name != "" and (own := data.find(name)) is not None]
    leading = [(first, name) for name in names if not _counts_rows(sheet.labels(name))]
    found = {}
    for keys in dict.fromkeys(shared + leading):
        theirs = sheet.labels(keys[1])
        places = _places(data.labels(keys[0]), theirs)
        if (
            theirs[theirs != ""].is_unique
            and len(set(places) - {-1}) > min(len(theirs), len(places)) / 2
        ):
            found[keys] = places
    if not found:
        named = [keys for keys in shared if subject is not None and keys[1] == sheet.find(subject)]
        if fallback := named or shared or [keys for keys in leading if keys[1] == names[0]]:
            return fallback[0]  # for `join` to say what is wrong with it
        raise ValueError(
            f"no column of {sheet.name} plainly holds the ids of {data.name}; name it with `id`"
        )
    best = max(found, key=lambda keys: (found[keys] >= 0).sum())
    for keys, places in found.items():
        if ((places != found[best]) & (places >= 0) & (found[best] >= 0)).any():
            raise ValueError(
                f"the columns {best[1]!r} and {keys[1]!r} of {sheet.name} could both be ids, and "
                "they pair the rows differently; choose one with `id`"
            )
    return best


def _counts_rows(labels: pd.Series) -> bool:
    return bool((pd.to_numeric(labels, errors="coerce").diff().iloc[1:] == 1).all())
