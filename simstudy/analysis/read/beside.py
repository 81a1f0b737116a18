"""Tables laid out like the data, that state their error: repeats, or an SD for each value."""

from collections.abc import Callable, Hashable
from typing import Any

import pandas as pd

from simstudy.analysis.checks.summary_rows import check_rows_are_observations
from simstudy.tables.table import DataTable


def stated_repeats(
    table: DataTable,
    features: list[Hashable],
    adjusted: list[Hashable],
    repeat_id: Hashable | None,
    described: Callable[[DataTable], DataTable],
) -> dict[str, Any]:
    """`described` adds what a sample sheet says of the rows, such as their batch."""
    first = table.labels(table.frame.columns[0])
    if first.isin(list(map(str, features))).sum() > len(features) / 2:
        table = table.transposed()
    table = described(table)
    values = _of(table, features)
    check_rows_are_observations(values, table.name)
    known = _of(table, [name for name in adjusted if table.find(name) is not None])
    ids = None if repeat_id is None else table.labels(*table.require([repeat_id]))
    return {"repeats": pd.concat([values, known], axis=1), "repeat_ids": ids}


def stated_sds(table: DataTable, data: DataTable, features: list[Hashable]) -> pd.DataFrame:
    spreads = _of(table, features)
    if len(spreads) != len(data.frame):
        raise ValueError(f"{table.name} has {len(spreads)} rows, and the data {len(data.frame)}")
    shared = data.frame.columns.difference(features, sort=False).intersection(table.frame.columns)
    for name in shared:
        if not data.is_measured(name) and not data.labels(name).equals(table.labels(name)):
            raise ValueError(f"{table.name} must have the data's rows in order; {name!r} differs")
    return spreads


def _of(table: DataTable, names: list[Hashable]) -> pd.DataFrame:
    return table.frame[table.require(names)].set_axis(names, axis=1)
