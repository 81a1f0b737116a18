"""Which of a user's rows and columns play which part."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis.files.beside import stated_repeats, stated_sds
from simstudy.analysis.files.choosing import Conditions, Names, as_list, columns_named, conditions
from simstudy.analysis.files.error_file import stated_error
from simstudy.analysis.files.sample_sheet import Joined, join, with_sheet
from simstudy.analysis.files.summary_rows import check_rows_are_observations
from simstudy.stats.sample import Array
from simstudy.tables.reading import WORKBOOK, Reader, Source
from simstudy.tables.table import Table
from simstudy.wording import counted, listing

SHARED_OPTIONS = ("sep", "decimal", "encoding")
MOST_IDS = 30  # unused columns in which to look for subjects


class RowName(str):
    """Such as 5 (s005), which needs no quotes in a message."""

    __repr__ = str.__str__


@dataclass
class Arranged:
    arguments: dict[str, Any] = field(default_factory=dict)  # for `pose`
    facts: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Layout:
    """The arguments of `analyse` that are about tables."""

    data: Source
    response: Hashable
    sheet: str | None = None
    transpose: bool = False
    samples: Source | None = None
    id: Hashable | None = None
    columns: Names = None
    exclude: Names = None
    where: Conditions = None
    adjust: Names = None
    categorical: Names = None
    subject: Hashable | None = None
    counts: Hashable | None = None
    qc: Conditions = None
    repeats: Source | None = None
    repeat_id: Hashable | None = None
    error_file: Source | None = None
    error_column: Hashable | None = None
    value_sds: Source | None = None
    sep: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    skip_rows: int | None = None

    def __post_init__(self) -> None:
        ways = ("qc", "repeats", "error_file", "value_sds")
        if len(given := [way for way in ways if getattr(self, way) is not None]) > 1:
            raise ValueError(f"`{given[0]}` and `{given[1]}` both state the error; give one")
        for option, needs in (
            ("id", ["samples"]),
            ("repeat_id", ["repeats", "qc"]),
            ("error_column", ["error_file"]),
        ):
            if getattr(self, option) is not None and all(getattr(self, n) is None for n in needs):
                raise ValueError(f"`{option}` names a column of `{needs[0]}`, which was not given")
        if self.sheet is not None and not WORKBOOK.fullmatch(str(self.data)[-300:]):
            raise ValueError("`sheet` is for a workbook, such as an .xlsx file")

    @property
    def sources(self) -> list[Source]:
        given = (self.data, self.samples, self.repeats, self.error_file, self.value_sds)
        return [source for source in given if source is not None]

    def arranged(self) -> Arranged:
        found, own = Arranged(), self._like_data(self.data, "the data", self.sheet)
        sheet = None if self.samples is None else self._read(self.samples, "the sample sheet")
        joined = sheet and join(own, sheet, self.id, self.subject)
        table = joined.table if joined else own
        roles = self._roles(table)
        is_qc, rows, chosen_by = self._rows(table, found)
        if joined:
            rows = self._matched(joined, own, roles, rows, is_qc, found)
        key = joined.keys[0] if joined else _row_names(own)
        features = self._features(own, table, roles, [*chosen_by, key], found)
        check_rows_are_observations(table.frame[[*features, *roles["response"]]], own.name)

        names = _named_rows(table, key, self.transpose)
        frame, taken = (
            table.frame.set_axis(names),
            {*features, *roles["adjust"], *roles["response"]},
        )
        unused = [name for name in table.frame.columns if name not in taken][:MOST_IDS]
        labels = pd.DataFrame({name: table.labels(name) for name in unused}, table.frame.index)
        labels = labels.set_axis(names)
        found.arguments = {
            "Z": frame.loc[rows, features],
            "y": frame.loc[rows, roles["response"][0]],
            "covariates": frame.loc[rows, roles["adjust"]],
            "categorical": columns_named(table, self.categorical),
            "counts": frame.loc[rows, roles["counts"]] if roles["counts"] else self.counts,
            "subject": _labels(table, self.subject, names)[rows] if roles["subject"] else None,
            "ids": labels.mask(labels == "")[rows],
        }
        if self.qc is not None:
            by = chosen_by[0] if self.repeat_id is None else self.repeat_id
            found.arguments["repeats"] = frame.loc[is_qc, [*features, *roles["adjust"]]]
            found.arguments["repeat_ids"] = _labels(table, by, names)[is_qc].str.casefold()
        elif self.repeats is not None:
            described = partial(with_sheet, sheet=sheet, id=joined and joined.keys[1])
            repeats = self._read(self.repeats, "the repeats")
            found.arguments |= stated_repeats(
                repeats, features, roles["adjust"], self.repeat_id, described
            )
        elif self.error_file is not None:
            errors = self._read(self.error_file, "the error file")
            found.arguments |= stated_error(errors, features, roles["adjust"], self.error_column)
        elif self.value_sds is not None:
            spreads = stated_sds(self._like_data(self.value_sds, "the SDs"), own, features)
            found.arguments["error_sd"] = spreads.set_axis(names)[rows]
        return found

    def _read(self, source: Source, role: str, **own: Any) -> Table:
        sep = "\t" if self.sep in ("\\t", "tab") else self.sep
        reader = Reader(sep, self.decimal, self.encoding, settable=SHARED_OPTIONS)
        ids = [name for name in (self.id, self.subject, self.repeat_id) if name is not None]
        return replace(reader, **own).read(source, role, ["variable", *ids])

    def _like_data(self, source: Source, role: str, sheet: str | None = None) -> Table:
        settable = (*SHARED_OPTIONS, "skip_rows", *["sheet"] * (source is self.data))
        source = source if sheet is None else f"{source}:{sheet}"
        table = self._read(source, role, skip_rows=self.skip_rows, settable=settable)
        if not self.transpose:
            return table
        check_rows_are_observations(table.frame.iloc[:, 1:], table.name)
        return table.transposed()

    def _roles(self, table: Table) -> dict[str, list[Hashable]]:
        if table.find(self.response) is None and self.samples is None:
            if str(self.response) in set(table.labels(table.frame.columns[0])):
                raise ValueError(
                    f"{self.response!r} is a row of {table.name}, not a column; "
                    f"{'leave out' if self.transpose else 'set'} `transpose`"
                )
            if self.transpose:
                raise ValueError(
                    f"{table.name} has no row {self.response!r}; if it is in a sample sheet, give "
                    "that as `samples`"
                )
        roles = {
            "response": table.require([self.response]),
            "subject": table.require(as_list(self.subject)),
            "counts": table.require([self.counts] if isinstance(self.counts, str) else []),
            "adjust": columns_named(table, self.adjust),
        }
        uses = Counter(name for names in roles.values() for name in names)
        if twice := [name for name, count in uses.items() if count > 1]:
            parts = [f"`{role}`" for role, names in roles.items() if twice[0] in names]
            raise ValueError(f"column {twice[0]!r} cannot be both {' and '.join(parts)}")
        return roles

    def _rows(self, table: Table, found: Arranged) -> tuple[Array, Array, list[Hashable]]:
        """Quality-control rows, those to analyse, and the columns that chose them."""
        marks, filters = conditions(table, self.qc, "qc"), conditions(table, self.where, "where")
        is_qc = np.all([np.full(len(table.frame), bool(marks)), *(c.holds for c in marks)], axis=0)
        rows, left_out = ~is_qc, np.zeros(len(is_qc), bool)
        if marks and not is_qc.any():
            raise ValueError("no row meets all the conditions in `qc`")
        for condition in filters:
            failed = rows & ~condition.holds
            # A condition on age, say, is not about a pool, though one on its batch is.
            if condition.column not in [c.column for c in marks] and condition.holds[is_qc].any():
                failed |= is_qc & ~condition.holds
            rows, is_qc, left_out = rows & ~failed, is_qc & ~failed, left_out | failed
        if filters:
            texts = " and ".join(condition.text for condition in filters)
            if not rows.any():
                raise ValueError(f"no row is left by `where` {texts}")
            found.facts.append(f"Left out {counted(left_out.sum(), 'row')} not meeting {texts}.")
        return is_qc, rows, [condition.column for condition in marks + filters]

    def _matched(
        self,
        joined: Joined,
        own: Table,
        roles: dict[str, list[Hashable]],
        rows: Array,
        is_qc: Array,
        found: Arranged,
    ) -> Array:
        ids, key = own.labels(joined.keys[0]), joined.keys[0] or joined.keys[1]
        if disputed := [
            name for names in roles.values() for name in names if name in joined.disputed
        ]:
            raise ValueError(
                f"column {listing(disputed)} differs between the data and the sample sheet; "
                "remove it from one"
            )
        rows, repeated = rows & joined.matched, ids[rows & joined.matched]
        if not roles["subject"] and own.find(self.response) is None and not repeated.is_unique:
            raise ValueError(
                "the data have several rows for "
                f"{listing(repeated[repeated.duplicated()].unique())}, "
                f"which share one response; counted as independent, they give false discoveries. "
                f"Give {key!r} as `subject`, and they are averaged"
            )
        found.facts.append(f"The sample sheet is joined by {repr(key) if key else 'row names'}.")
        if len(lost := ids[~joined.matched & ~is_qc].unique()):
            found.doubts.append(
                f"Left out {counted(len(lost), 'id')} that the sample sheet lacks: "
                f"{listing(lost, 10)}."
            )
        if joined.spare:
            found.facts.append(
                f"The data lack {counted(len(joined.spare), 'id')} of the sample sheet: "
                f"{listing(joined.spare, 10)}."
            )
        return rows

    def _features(
        self,
        own: Table,
        table: Table,
        roles: dict[str, list[Hashable]],
        ids: list[Hashable],
        found: Arranged,
    ) -> list[Hashable]:
        """`ids` name or choose rows. Of them, only a measurement may be tested too."""
        taken, excluded = (
            {n for names in roles.values() for n in names},
            columns_named(table, self.exclude),
        )
        for role in ("response", "adjust"):
            if both := [name for name in as_list(self.exclude) if table.find(name) in roles[role]]:
                raise ValueError(f"column {listing(both)} cannot be both `{role}` and `exclude`")
        taken |= {name for name in ids if name is not None and not table.is_measured(name)}
        taken |= {*table.require(as_list(self.repeat_id) if self.qc else [])}
        offered = [name for name in own.frame.columns if name not in taken]
        wanted = set(offered if self.columns is None else columns_named(own, self.columns))
        wanted -= set(excluded)
        features = [name for name in offered if name in wanted]
        if others := [name for name in offered if name not in wanted]:
            found.facts.append(
                f"Left out {counted(len(others), 'column')} as asked: {listing(others)}."
            )
        if "" in features:
            raise ValueError(f"{own.name} has a column with no name; name it, or `exclude` ''")
        top = own.frame.iloc[:3][features].select_dtypes("number")
        for name in top.columns[
            (np.diff(top.to_numpy(float, na_value=np.nan), axis=0) == 1).all(axis=0)
        ]:
            if len(own.frame) > 2 and (own.frame[name].diff().iloc[1:] == 1).all():
                raise ValueError(
                    f"column {name!r} counts the rows; `exclude` it, or `adjust` for it"
                )
        return features


def _labels(table: Table, name: Hashable, index: pd.Index) -> pd.Series:
    return table.labels(*table.require([name])).set_axis(index)


def _row_names(table: Table) -> Hashable | None:
    """The first column, if it is evidently row labels: unnamed, or text that never repeats."""
    first = table.frame.columns[0]
    labels = table.labels(first)
    return (
        first if (first == "" or table.is_text(first)) and labels[labels != ""].is_unique else None
    )


def _named_rows(table: Table, key: Hashable | None, transposed: bool) -> pd.Index:
    if key is None:
        return table.frame.index
    ids = table.labels(key)
    names = (
        name if transposed else f"{row} ({name})" if name else row for row, name in ids.items()
    )
    return pd.Index([RowName(name) for name in names], object)
