"""A user's data, and what they say of it, before any of it is checked."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Any

import pandas as pd


@dataclass(frozen=True, eq=False)
class Given:
    """The arguments of `select` that are about the data, which it describes."""

    Z: Any
    y: Any
    outcome: Any = None
    case: Any = None
    event: Any = None
    offset: Any = None
    covariates: Any = None
    categorical: Collection[Hashable] = ()
    subject: Any = None
    counts: Any = None
    keep: Any = None
    cluster: Any = None
    weights: Any = None
    transform: str | None = None
    missing: str | None = None
    zeros: str | None = None

    error_sd: Any = None
    error_cov: Any = None
    reliability: Any = None
    cv: Any = None
    log_error_sd: Any = None
    repeats: Any = None
    repeat_ids: Any = None
    repeated: Any = None
    validated: Any = None
    value_sds: Any = None
    misclassified: Any = None

    # From the reading of tables.
    unused: pd.DataFrame | None = None  # columns that have no part, any of which may group the rows
    event_condition: str = ""  # such as status=2, if `event` was read by one
    facts: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
