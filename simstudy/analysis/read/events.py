"""Which of a table's times ended in the event."""

import re
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from simstudy.analysis.read.choosing import Conditions, conditions
from simstudy.analysis.read.response import check_event_name
from simstudy.tables.table import DataTable, folded

TIME = r"t|os|pfs|dfs|rfs|fu|(.*[ _.])?(time|days|weeks|months|years)|.*(time|surv|follow).*"
STATUS = r"d|delta|.*(status|event|dead|death|died|cens|cnsr|alive|survived|fustat).*"


class Events(NamedTuple):
    columns: list[Hashable]  # that they were read from
    values: pd.Series
    condition: str


def events_in(table: DataTable, stated: Conditions) -> Events:
    """A column's name, or a condition such as status=2."""
    if isinstance(stated, str | int) and (
        table.find(stated) is not None or not re.search("[=<>]", str(stated))
    ):
        (name,) = table.require([stated])
        check_event_name(table.frame[name], name)
        return Events([name], table.frame[name], "")
    found = conditions(table, stated, "event")
    holds = np.all([condition.holds for condition in found], axis=0)
    lacking = np.any([condition.lacking for condition in found], axis=0)
    return Events(
        list(dict.fromkeys(condition.column for condition in found)),
        pd.Series(np.where(lacking, np.nan, holds)),
        " and ".join(condition.text for condition in found),
    )


def check_is_no_time(table: DataTable, response: Hashable) -> None:
    """Refuse what is evidently a censored time, which would be fitted as a quantity."""
    if not re.fullmatch(TIME, folded(response)) or table.frame[response].nunique() <= 2:
        return
    for name in table.frame.columns.drop(response):
        if re.fullmatch(STATUS, folded(name)) and table.frame[name].nunique() in (2, 3):
            raise ValueError(
                f"{response!r} looks like a time, and {name!r} as if it said which times were "
                f"censored. If so, give `event` {name!r}; if not, set `outcome` to continuous"
            )
