"""The command line's `key=value` words, in Hydra's grammar."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal
from functools import cache
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser, create_functions
from hydra.core.override_parser.types import ChoiceSweep, QuotedString
from hydra.errors import HydraException

from simstudy.errors import StudyError
from simstudy.study.config.request import GROUPS, SWEEP, Request, as_list, check_count

# These may hold characters that the grammar rejects, and are never sweeps.
VERBATIM = ("out", "dask", "baseline", "scenario.path")


def apply_overrides(words: Iterable[str], request: Request) -> Request:
    """A leading + makes no difference: every key is checked against the known ones later."""
    for word in words:
        key, value = _parse(word)
        head, _, rest = key.partition(".")
        if key in GROUPS:
            request.groups.setdefault(key, []).extend(map(str, as_list(value)))
        elif head == "scenario":
            request.scenario[rest] = value
        elif head in ("method", "measure"):
            *path, last = rest.split(".")
            if not (path or isinstance(value, dict)):
                raise StudyError(f"write {key}._target_=my_file.my_{head}, not {word}")
            node: dict[str, Any] = getattr(request, head)
            for step in path:
                node = node.setdefault(step, {})
            node[last] = value
        else:
            request.options[key] = value
    return request


def _parse(word: str) -> tuple[str, Any]:
    key, equals, text = word.lstrip("+").partition("=")
    if not equals or key.startswith("~"):
        raise StudyError(f"expected key=value, such as +scenario=toeplitz, not {word!r}")
    if key in VERBATIM or key.endswith(".display_name"):
        return key, None if text == "null" else text.strip("'\"")
    try:
        override = _parser().parse_override(word)
        if not override.is_sweep_override():
            return key, override.value()
        values = [v.text if isinstance(v, QuotedString) else v for v in override.sweep_iterator()]
    except (HydraException, ValueError, ArithmeticError) as error:
        cause = re.sub(r"^\w+ while evaluating '.*?': ", "", str(error).splitlines()[0])
        raise StudyError(f"cannot parse {word!r}: {cause}") from None
    if key.startswith("measure."):
        raise StudyError(f"{key} cannot be swept; give each setting a name of its own")
    return key, {SWEEP: values} if key.startswith("method.") else values


@cache
def _parser() -> OverridesParser:
    functions = create_functions()
    functions.functions["range"] = _range
    return OverridesParser(functions)


def _range(start: float, stop: float | None = None, step: float = 1) -> ChoiceSweep:
    """The decimals that were typed. Hydra's adds binary fractions, and sorts a range wrongly."""
    start, stop = (0, start) if stop is None else (start, stop)
    if not step:
        raise ValueError("its step is 0")
    first, end, stride = (Decimal(str(number)) for number in (start, stop, step))
    count = math.ceil((end - first) / stride)
    check_count(count, "it")
    kind = int if all(isinstance(number, int) for number in (start, stop, step)) else float
    return ChoiceSweep(list=[kind(first + i * stride) for i in range(count)])
