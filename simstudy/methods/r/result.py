"""From what an R function returned to a `Fit`. R counts columns from 1."""

from dataclasses import fields
from typing import Any

import numpy as np

from simstudy.arrays import Array
from simstudy.errors import unknown
from simstudy.methods.protocol import Fit

FIELDS = [field.name for field in fields(Fit) if field.name != "remainder"]


def as_fit(result: Any, p: int) -> Fit:
    if isinstance(result, list):
        raise ValueError("a list that is returned needs names, as in list(p_values = ...)")
    given = result if isinstance(result, dict) else {"selected": result}
    for name in given:
        if name not in FIELDS:
            raise ValueError(f"the result has an {unknown('field', name, FIELDS)}")
    # To R, an empty c() is NULL.
    stated = {k: v for k, v in given.items() if v is not None or k == "selected"}
    return Fit(**{name: _field(name, value, p) for name, value in stated.items()})


def _field(name: str, value: Any, p: int) -> Any:
    if name == "selected":
        return _columns(value, p)
    if name == "groups":
        return [_columns(g, p) for g in (value.values() if isinstance(value, dict) else value)]
    if name == "notes":
        return tuple(np.ravel(value).tolist())
    if name == "converged":
        return bool(np.all(np.equal(value, True)))
    return value if name == "false_counts" else _vector(value)


def _vector(value: Any) -> Array:
    """`%*%` and `cor` give a matrix of one column."""
    return np.atleast_1d(np.squeeze(value))


def _columns(value: Any, p: int) -> Array:
    columns = _vector([] if value is None else value)
    if columns.dtype != float:
        return columns
    if np.isnan(columns).any():
        raise ValueError("the selection contains NA")
    if len(wrong := columns[~np.isin(columns, np.arange(1, p + 1))]):
        raise ValueError(f"{wrong[0]:g} is no column's index: in R they run from 1 to {p}")
    return columns.astype(int) - 1
