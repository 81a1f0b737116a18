"""Kinds of outcome. A file here that defines one makes it known by the file's name."""

import pkgutil
from importlib import import_module

import numpy as np

from simstudy.arrays import Array
from simstudy.errors import blamed_on
from simstudy.home import imported
from simstudy.model.outcomes.outcome import LONGEST_STEP as LONGEST_STEP
from simstudy.model.outcomes.outcome import Outcome as Outcome

NAMES = tuple(file.name for file in pkgutil.iter_modules(__path__) if file.name != "outcome")


def kind_named(name: object) -> type[Outcome]:
    """A built-in one's name; or a class of the user's, or its dotted name."""
    if isinstance(name, str) and "." in name:
        with blamed_on(f"outcome {name!r}"):
            name = imported(name)
    if isinstance(name, type) and issubclass(name, Outcome):
        return name
    if name not in NAMES:
        raise ValueError(f"`outcome` must be {', '.join(NAMES)} or an Outcome class, not {name!r}")
    module = import_module(f"{__name__}.{name}")
    kind: type[Outcome] = getattr(module, str(name).title().replace("_", ""))
    return kind


def outcome_of(
    y: Array, kind: object = None, event: Array | None = None, offset: Array | None = None
) -> Outcome:
    """Unless `kind` is given, an `event` means times, an `offset` counts, and two values cases."""
    given = {name: v for name, v in (("event", event), ("offset", offset)) if v is not None}
    if kind is None and given:
        kind = "survival" if event is not None else "count"
    elif kind is None:
        kind = "binary" if len(np.unique(y)) == 2 else "continuous"
    found = kind_named(kind)
    if extra := given.keys() - found.__dataclass_fields__:
        raise ValueError(f"a {found.name} outcome has no `{extra.pop()}`")
    return found(y, **given)
