"""The R that is embedded in this process, and the values that pass to and from it."""

import atexit
import os
import sys
import warnings
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from simstudy.errors import StudyError

LIBRARY_PATH = "LD_LIBRARY_PATH"


class RError(Exception):
    """With R's message."""


class Reply(NamedTuple):
    value: Any  # a vector is an array, and a list is a dict if it has names
    warnings: list[str]


@cache
def _rpy2() -> Any:
    try:
        from rpy2 import rinterface
        from rpy2.rinterface_lib import callbacks
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        raise StudyError(
            "a method in R needs R on the PATH (`apt install r-base-core r-base-dev`, or from "
            f"r-project.org), and then `pip install 'simstudy[r]'`. Here: {error}"
        ) from error
    if not rinterface.embedded.isinitialized():  # as the caller may have done
        rinterface.embedded.set_initoptions(("simstudy", "--quiet", "--no-save", "--no-restore"))
        libraries = {key: os.environ[key] for key in [LIBRARY_PATH] if key in os.environ}
        with warnings.catch_warnings(action="ignore"):  # of each variable that R's start-up sets
            rinterface.initr()
        # With R's path, a Python that is started later can load another Python's library.
        os.environ.pop(LIBRARY_PATH, None)
        os.environ.update(libraries)
        atexit.register(rinterface.endr, 0)  # which removes its temporary folder
        callbacks.consolewrite_warnerror = lambda text: print(text, end="", file=sys.stderr)
    return rinterface


@cache
def _bridge() -> dict[str, Any]:
    text = Path(__file__).with_name("bridge.R").read_text("utf-8")
    # Its names are looked up in base R first, whatever a user's code defines.
    return dict(_from_r(_rpy2().evalr(f"local({{{text}}}, new.env(parent = baseenv()))")))


def ask(step: str, *arguments: Any) -> Reply:
    """Call one of the functions at the end of bridge.R."""
    reply = _from_r(_bridge()[step](*map(_to_r, arguments)))
    if "interrupted" in reply:
        raise KeyboardInterrupt
    said = reply["warnings"].tolist()
    if "error" in reply:
        # Often only the warning has the cause, as when a file cannot be opened.
        raise RError(reply["error"].item() + "".join(f" (warning: {w})" for w in said[-1:]))
    return Reply(reply["value"], said)


def _to_r(value: Any) -> Any:
    r = _rpy2()
    if value is None or isinstance(value, r.Sexp):
        return r.NULL if value is None else value
    if isinstance(value, Mapping):
        named = r.ListSexpVector(list(map(_to_r, value.values())))
        named.names = r.StrSexpVector(list(map(str, value)))
        return named
    if isinstance(value, list | tuple):
        kinds = {float if type(item) is int else type(item) for item in value}
        if len(kinds) > 1 or not kinds <= {bool, float, str}:
            return r.ListSexpVector(list(map(_to_r, value)))
    array = np.asarray(value)
    flat = array.ravel(order="F")
    if array.dtype.kind in "fiu":
        vector = r.FloatSexpVector.from_memoryview(flat.astype(float).data)
    elif array.dtype.kind in "bU":
        vector = (r.BoolSexpVector if array.dtype == bool else r.StrSexpVector)(flat.tolist())
    else:
        raise TypeError(f"a {type(value).__name__} cannot be handed to R")
    if array.ndim > 1:
        vector.do_slot_assign("dim", r.IntSexpVector(array.shape))
    return vector


def _from_r(value: Any) -> Any:
    r = _rpy2()
    if value is r.NULL:
        return None
    if isinstance(value, r.ListSexpVector):
        items = list(map(_from_r, value))
        return items if value.names is r.NULL else dict(zip(value.names, items, strict=True))
    if isinstance(value, r.StrSexpVector):
        return np.array(list(map(str, value)), str)
    if isinstance(value, r.FloatSexpVector | r.IntSexpVector | r.BoolSexpVector):
        kind = bool if isinstance(value, r.BoolSexpVector) else float
        return np.array(value.memoryview() if len(value) else [], kind)
    return value
