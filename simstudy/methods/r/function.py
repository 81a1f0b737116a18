"""An R function as a Python one, with a signature and attributes that say what it takes."""

import os
import re
import sys
from collections.abc import Iterable
from dataclasses import replace
from inspect import Parameter, Signature
from pathlib import Path
from typing import Any

import numpy as np

from simstudy.methods.protocol import Fit
from simstudy.methods.r.result import as_fit
from simstudy.methods.r.session import ask

# Audit events, for what Python's own do not show.
OPENED, LOADED, LOOKED_UP = "simstudy.r.opened", "simstudy.r.loaded", "simstudy.r.looked_up"
INDICES = ("keep", "cluster")
# A connection that is made with no mode may be read or written later.
FLAGS = {"r": os.O_RDONLY, "w": os.O_WRONLY, "a": os.O_WRONLY, "": os.O_RDWR}


def names_r(target: object) -> bool:
    return isinstance(target, str) and bool(re.match(r"[^#]*(::|\.[Rr]:)", target))


class _Argument(Parameter):
    """Its name may be a keyword of Python's, as `lambda` is."""

    def __init__(self, name: str, default: Any = Parameter.empty) -> None:
        super().__init__("argument", Parameter.KEYWORD_ONLY, default=default)
        self._own_name = name

    @property
    def name(self) -> str:
        return self._own_name


class RFunction:
    def __init__(self, target: str, folders: Iterable[str]) -> None:
        """`target` is FILE::NAME, and the file is looked for in each of `folders`."""
        file, _, name = target.rpartition("::")
        if not (file.lower().endswith(".r") and name):
            raise ValueError("name an R function with its file, as in my_file.R::my_method")
        places = list(dict.fromkeys(Path(folder, file) for folder in folders))
        if not (path := next(filter(Path.is_file, places), None)):
            raise ValueError(f"there is no file {' or '.join(map(str, places))}")
        loaded = _ask_and_tell("load", str(path), name).value
        defaults = {key: text.item() for key, text in dict(loaded["defaults"]).items()}
        defaults.pop("...", None)
        if "rng" in defaults:
            raise ValueError("it needs no `rng`: R's own generator is seeded for every fit")

        for key, value in dict(loaded["declared"]).items():
            is_one = len(value) == 1 and value.dtype.kind != "U"
            setattr(self, key, value.item() if is_one else tuple(value.tolist()))
        self.files: list[str] = loaded["files"].tolist()  # its own, then those that it sourced
        self.versions = {key: text.item() for key, text in loaded["versions"].items()}
        self._method = loaded["method"]
        source = path.read_text(encoding="utf-8", errors="replace")
        roxygen = re.search(rf"((?:^#'.*\n)+){re.escape(name)}\s*(<-|=)", source, re.MULTILINE)
        self.__doc__ = re.sub(r"(?m)^#'( *@.*)?", "", roxygen[1]) if roxygen else ""
        # On the command line a dot would nest the setting.
        self._r_names = {key.replace(".", "_"): key for key in defaults}
        arguments = {key: _Argument(key) for key in ("Z", "rng")}
        for key, r_name in self._r_names.items():
            text = defaults[r_name]
            arguments[key] = _Argument(key, {"": Parameter.empty, "NULL": None}.get(text, text))
        self.__name__, self.__signature__ = name, Signature(list(arguments.values()))

    def __call__(self, /, *, rng: np.random.Generator, **given: Any) -> Fit:
        arguments = {
            self._r_names[key]: value + 1 if key in INDICES and value is not None else value
            for key, value in given.items()
            if key in self._r_names
        }
        result, warnings = _ask_and_tell("call", self._method, arguments, rng.integers(2**31))
        fit = as_fit(result, given["Z"].shape[1])
        return replace(fit, notes=(*fit.notes, *(f"R warning: {text}" for text in warnings)))


def _ask_and_tell(step: str, *arguments: Any) -> Any:
    try:
        return ask(step, *arguments)
    finally:
        news = ask("news").value
        for path, modes in dict(news["opened"]).items():
            for mode in modes.tolist():
                sys.audit(OPENED, path, mode, FLAGS.get(mode[:1], os.O_RDWR))
        for event, names in ((LOADED, news["packages"]), (LOOKED_UP, news["variables"])):
            for name in names.tolist():
                sys.audit(event, name)


def watch_files() -> None:
    """From now on, R's files raise audit events. It changes base R, so it is for workers."""
    ask("watch")


def version(name: str) -> str | None:
    """Of a package, named as in `RFunction.versions`."""
    found = ask("versions", name.removeprefix("R:")).value
    return found[name].item() if name in found else None
