"""Which of a user's rows and columns play which part."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simstudy.analysis.checks.summary_rows import check_rows_are_observations
from simstudy.analysis.given import Given
from simstudy.analysis.read.beside import stated_repeats, stated_sds
from simstudy.analysis.read.choosing import (
    ChosenRows,
    Conditions,
    Names,
    as_list,
    choose_rows,
    columns_named,
    named_in,
)
from simstudy.analysis.read.error_file import stated_error
from simstudy.analysis.read.events import check_is_no_time, events_in
from simstudy.analysis.read.sample_sheet import join, with_sheet
from simstudy.tables.reading import WITH_PARTS, Reader, Source
from simstudy.tables.table import DataTable
from simstudy.wording import counted, listing

TEXT_OPTIONS = ("sep", "decimal", "encoding")
FILES = {
    "data": "the data",
    "samples": "the sample sheet",
    "repeats": "the repeats",
    "error_file": "the error file",
    "value_sds": "the SDs",
}
LIKE_DATA = ("data", "value_sds")
MODELLED = ("response", "event", "offset", "adjust", "cluster", "weights")
MOST_IDS = 30  # unused columns in which to look for subjects
Roles = dict[str, list[Hashable]]
PerFile = str | Iterable[str] | Mapping[str, str] | None


class RowName(str):
    """Such as 5 (s005), which needs no quotes in a message."""

    __repr__ = str.__str__


class Beside(NamedTuple):
    columns: list[Hashable]  # that are among the variables, whatever `columns` says
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Arrangement:
    """The arguments of `analyse` that are about tables and their columns."""

    data: Source
    response: Hashable
    event: Conditions = None
    offset: Hashable | None = None
    outcome: Any = None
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
    keep: Names = None
    cluster: Hashable | None = None
    weights: Hashable | None = None
    repeated: Mapping[Hashable, Names] | None = None
    validated: Mapping[Hashable, Hashable] | None = None
    qc: Conditions = None
    repeats: Source | None = None
    repeat_id: Hashable | None = None
    error_file: Source | None = None
    error_column: Hashable | None = None
    value_sds: Source | Mapping[Hashable, Hashable] | None = None
    sep: PerFile = None
    decimal: PerFile = None
    encoding: PerFile = None
    skip_rows: int | None = None

    def __post_init__(self) -> None:
        ways = ("qc", "repeats", "error_file", "value_sds")
        if len(given := [way for way in ways if self._source(way) is not None]) > 1:
            raise ValueError(f"`{given[0]}` and `{given[1]}` both state the error; give one")
        for option, needs in (
            ("id", ["samples"]),
            ("repeat_id", ["repeats", "qc"]),
            ("error_column", ["error_file"]),
        ):
            if getattr(self, option) is not None and all(getattr(self, n) is None for n in needs):
                raise ValueError(f"`{option}` names a column of `{needs[0]}`, which was not given")
        if self.sheet is not None and not WITH_PARTS.fullmatch(str(self.data)[-300:]):
            raise ValueError("`sheet` is for a workbook, such as an .xlsx file, or an .rda file")

    @property
    def sources(self) -> list[Source]:
        return [source for file in FILES if (source := self._source(file)) is not None]

    def _source(self, option: str) -> Any:
        """A dict of `value_sds` names columns, and no table."""
        value = getattr(self, option)
        return None if option == "value_sds" and isinstance(value, Mapping) else value

    def given(self, further: dict[str, Any]) -> Given:
        """`further` has those of `select`'s arguments that name no table or column."""
        own = self._like_data("data")
        sheet = None if self.samples is None else self._read("samples")
        joined = None if sheet is None else join(own, sheet, self.id)
        table, key = (own, _row_names(own)) if joined is None else (joined.table, joined.keys[0])
        events = None if self.event is None else events_in(table, self.event)
        roles, chosen = (
            self._roles(table, events.columns if events else []),
            choose_rows(table, self.qc, self.where),
        )
        if events is None and self.outcome is None and self.offset is None:
            check_is_no_time(table, roles["response"][0])
        rows, facts, warnings = chosen.analysed, chosen.facts, []
        if joined is not None:
            joined.check([name for names in roles.values() for name in names])
            if self.subject is None and own.find(self.response) is None:
                joined.check_one_row_each(rows)
            rows, facts = rows & joined.matched, facts + joined.facts()
            warnings = joined.warnings(rows=~chosen.is_qc)
        features, left_out = self._features(own, table, roles, chosen, key)
        beside = self._beside(table)
        if both := [
            name for name in beside.columns if any(name in roles[role] for role in MODELLED)
        ]:
            raise ValueError(
                f"column {listing(both)} is named as a variable, and has another part too"
            )
        wanted = {*features, *beside.columns}
        features = [name for name in table.frame.columns if name in wanted]
        check_rows_are_observations(table.frame[[*features, *roles["response"]]], own.name)

        names = _named_rows(table, key, self.transpose)
        frame = table.frame.set_axis(names)
        labels = partial(_labels, table, names)
        unused = frame.columns.difference(
            [*features, *(name for role in MODELLED for name in roles[role])], False
        )
        ids = pd.DataFrame({name: labels(name) for name in unused[:MOST_IDS]}, names)
        arguments = {
            "Z": frame.loc[rows, features],
            "y": frame.loc[rows, roles["response"][0]],
            "covariates": frame.loc[rows, roles["adjust"]],
            "categorical": columns_named(table, self.categorical),
            "counts": frame.loc[rows, roles["counts"]] if roles["counts"] else self.counts,
            "subject": labels(self.subject)[rows] if roles["subject"] else None,
            **beside.arguments,
            "cluster": labels(self.cluster)[rows]
            if roles["cluster"]
            else None
            if self.cluster is None
            else False,
            "weights": frame.loc[rows, roles["weights"]] if roles["weights"] else None,
            "outcome": self.outcome,
            "event": events.values.set_axis(names)[rows] if events else None,
            "event_condition": events.condition if events else "",
            "offset": frame.loc[rows, roles["offset"][0]] if roles["offset"] else None,
            "unused": ids.mask(ids == "")[rows],
        }
        if self.qc is not None:
            pools = labels(chosen.labelling[0] if self.repeat_id is None else self.repeat_id)
            arguments["repeats"] = frame.loc[chosen.is_qc, [*features, *roles["adjust"]]]
            arguments["repeat_ids"] = pools[chosen.is_qc].str.casefold()
        elif self.repeats is not None:
            described = partial(with_sheet, sheet=sheet, id=joined and joined.keys[1])
            repeats = self._read("repeats")
            arguments |= stated_repeats(
                repeats, features, roles["adjust"], self.repeat_id, described
            )
        elif self.error_file is not None:
            errors = self._read("error_file")
            arguments |= stated_error(errors, features, roles["adjust"], self.error_column)
        elif self._source("value_sds") is not None:
            spreads = stated_sds(self._like_data("value_sds"), own, features)
            arguments["error_sd"] = spreads.set_axis(names)[rows]
        if twice := [name for name in arguments if further.get(name) is not None]:
            raise ValueError(f"`{twice[0]}` is given twice: as itself, and by a table")
        facts += left_out
        return Given(**further | arguments, facts=tuple(facts), warnings=tuple(warnings))

    def _has_no_clusters(self, table: DataTable) -> bool:
        is_denied = self.cluster is False or (self.cluster == "none" and table.find("none") is None)
        return self.cluster is None or is_denied

    def _beside(self, table: DataTable) -> Beside:
        """The arguments that name variables, with those names as the table spells them."""
        repeated = {
            name: columns_named(table, words) for name, words in (self.repeated or {}).items()
        }
        pairs = {
            way: {
                table.require([name])[0]: table.require([other])[0] for name, other in named.items()
            }
            for way, named in (("validated", self.validated), ("value_sds", self.value_sds))
            if isinstance(named, Mapping)
        }
        words = [
            part
            for word in as_list(self.keep)
            for part in (
                word.split(",") if isinstance(word, str) and table.find(word) is None else [word]
            )
        ]
        keep = columns_named(table, [word for word in words if word not in repeated])
        columns = [
            *keep,
            *chain(*repeated.values(), *chain(*(named.items() for named in pairs.values()))),
        ]
        keep += [word for word in words if word in repeated]
        return Beside(columns, {"keep": keep, "repeated": repeated, **pairs})

    def _read(self, file: str) -> DataTable:
        source = getattr(self, file)
        settings: dict[str, Any] = {
            option: value
            for option in TEXT_OPTIONS
            if (value := _per_file(option, getattr(self, option)).get(file)) is not None
        }
        if settings.get("sep") in ("\\t", "tab"):
            settings["sep"] = "\t"
        settable = list(TEXT_OPTIONS)
        if file in LIKE_DATA:
            settings["skip_rows"] = self.skip_rows
            settable.append("skip_rows")
        if file == "data":
            source = source if self.sheet is None else f"{source}:{self.sheet}"
            settable.append("sheet")
        prefix = "" if file == "data" else f"{file}="
        ids = [*str(self.id).split("="), *as_list(self.subject), *as_list(self.repeat_id)]
        ids += [
            *as_list(self.cluster or None),
            "variable",
            *named_in(self.where),
            *named_in(self.qc),
        ]
        reader = Reader(**settings, settable=tuple(settable), prefix=prefix)
        return reader.read(source, FILES[file], ids)

    def _like_data(self, file: str) -> DataTable:
        table = self._read(file)
        if not self.transpose:
            return table
        check_rows_are_observations(table.frame.iloc[:, 1:], table.name)
        return table.transposed()

    def _roles(self, table: DataTable, event: list[Hashable]) -> Roles:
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
            "event": event,
            "offset": table.require(as_list(self.offset)),
            "cluster": [] if self._has_no_clusters(table) else table.require([self.cluster]),
            "weights": table.require(as_list(self.weights)),
            "subject": table.require(as_list(self.subject)),
            "counts": table.require([self.counts] if isinstance(self.counts, str) else []),
            "adjust": columns_named(table, self.adjust),
        }
        uses = Counter(name for role, names in roles.items() if role != "cluster" for name in names)
        if twice := [name for name, count in uses.items() if count > 1]:
            parts = [f"`{role}`" for role, names in roles.items() if twice[0] in names]
            raise ValueError(f"column {twice[0]!r} cannot be both {' and '.join(parts)}")
        return roles

    def _features(
        self, own: DataTable, table: DataTable, roles: Roles, chosen: ChosenRows, key: Hashable
    ) -> tuple[list[Hashable], list[str]]:
        """The variables, and a sentence on the columns that have no part at all."""
        for role in ("response", "adjust"):
            if both := [name for name in as_list(self.exclude) if table.find(name) in roles[role]]:
                raise ValueError(f"column {listing(both)} cannot be both `{role}` and `exclude`")
        taken = {
            key,
            _row_names(own),
            *own.id_columns,
            *(name for names in roles.values() for name in names),
        }
        taken |= {*table.require(as_list(self.repeat_id) if self.qc else [])}
        offered = [name for name in own.frame.columns if name not in taken]
        wanted = set(offered if self.columns is None else columns_named(own, self.columns))
        wanted |= {*self._beside(table).columns}
        wanted -= {*columns_named(table, self.exclude), *chosen.labelling}
        features = [name for name in offered if name in wanted]
        if "" in features:
            raise ValueError(f"{own.name} has a column with no name; name it, or `exclude` ''")
        _check_no_counter(own, features)
        others = [name for name in offered if name not in wanted]
        sentence = f"Left out {counted(len(others), 'column')} as asked: {listing(others)}."
        return features, [sentence] if others else []


def _per_file(option: str, stated: PerFile) -> dict[str, str]:
    """utf-16 is for the data and what is laid out like them; samples=utf-16 is for that file."""
    if isinstance(stated, Mapping):
        stated = [f"{file}={value}" for file, value in stated.items()]
    plain, named = {}, {}
    for word in as_list(stated):
        file, _, value = word.partition("=")
        if not value:
            plain = dict.fromkeys(LIKE_DATA, word)
        elif (file := file.replace("-", "_")) in FILES:
            named[file] = value
        else:
            raise ValueError(f"`{option}` names the file {file!r}; choose from {', '.join(FILES)}")
    return plain | named


def _check_no_counter(table: DataTable, features: list[Hashable]) -> None:
    top = table.frame.iloc[:3][features].select_dtypes("number")
    steps = np.diff(top.to_numpy(float, na_value=np.nan), axis=0)
    for name in top.columns[(steps == 1).all(axis=0)]:
        if table.counts_rows(name):
            raise ValueError(f"column {name!r} counts the rows; `exclude` it, or `adjust` for it")


def _labels(table: DataTable, index: pd.Index, name: Hashable) -> pd.Series:
    return table.labels(*table.require([name])).set_axis(index)


def _row_names(table: DataTable) -> Hashable | None:
    """The first column, if it never repeats and is unnamed, text, or padded with zeros."""
    first = table.frame.columns[0]
    labels = table.labels(first)
    is_label = first == "" or table.is_text(first) or labels.str.fullmatch(r"0\d+").any()
    return first if is_label and labels[labels != ""].is_unique else None


def _named_rows(table: DataTable, key: Hashable | None, transposed: bool) -> pd.Index:
    if key is None:
        return table.frame.index
    ids = table.labels(key)
    names = (
        name if transposed else f"{row} ({name})" if name else row for row, name in ids.items()
    )
    return pd.Index([RowName(name) for name in names], object)
