"""How `FDPSelector` tells the next step of a pipeline which columns it kept.

scikit-learn passes on nothing but the data, so the data carry it.
"""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simstudy.tables.frames import is_frame

KEY = "simstudy.origin"  # in a DataFrame's `attrs`


class Origin(NamedTuple):
    names: list[Hashable]  # of the selected columns
    places: list[int]
    width: int  # of the data that they were selected from

    def narrowed(self, parameter: str, error: Any) -> Any:
        """An error that was given by position for all the columns, for the selected ones."""
        is_named = isinstance(error, Mapping | pd.Series) or is_frame(error)
        if is_named or np.shape(error)[-1:] != (self.width,):
            return error
        error = np.asarray(error)[..., self.places]
        return error[self.places] if parameter == "error_cov" and error.ndim == 2 else error


class _Selected(np.ndarray):
    """Its slices, copies and functions have no `origin`, as their columns may be others."""

    origin: Origin | None = None

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else np.asarray(array)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def marked(kept: Any, table: pd.DataFrame) -> Any:
    """`kept` has the columns that `table` selects."""
    places = np.flatnonzero(table.selected).tolist()
    origin = Origin(table.variable[places].tolist(), places, len(table))
    if isinstance(kept, np.ndarray):
        kept = kept.view(_Selected)
        kept.origin = origin
    elif isinstance(kept, pd.DataFrame):
        kept.attrs[KEY] = list(kept.columns), origin
    return kept


def origin_of(X: Any) -> Origin | None:
    if isinstance(X, pd.DataFrame):
        columns, origin = X.attrs.get(KEY, (None, None))
        return Origin(*origin) if columns == list(X.columns) else None
    return X.origin if isinstance(X, _Selected) else None


def nothing_selected(X: Any) -> bool:
    """scikit-learn requires estimators to refuse other arrays of no columns."""
    return isinstance(X, _Selected | pd.DataFrame) and X.shape[1] == 0
