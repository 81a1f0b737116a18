"""What a user's function says of itself, kept in the plan so that it outlasts their code."""

import functools
import inspect
import re
from typing import Any


def docstring(target: Any) -> str:
    """Its first paragraph, on one line. Nothing is inherited, since that describes other code."""
    if type(target).__module__.startswith("simstudy.") and hasattr(target, "function"):
        target = target.function  # that of a Measure
    while isinstance(target, functools.partial):
        target = target.func
    text = inspect.cleandoc(str(target.__doc__ or ""))
    if text.startswith(f"{getattr(target, '__name__', type(target).__name__)}("):
        return ""  # a dataclass's signature
    return " ".join(re.split(r"\n\s*(?:\n|:\w|>>>|Args:|Parameters\n)", text)[0].split())
