"""How a result is shown: what was used, then what undermines it, then what was found."""

import html
import textwrap
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import pandas as pd

SMALLEST_P = 1e-300  # a p-value soon underflows below this
SMALLEST_Q = 1e-12  # the default method resolves none below this
Part: TypeAlias = str | pd.DataFrame


@dataclass(frozen=True, repr=False, eq=False)
class Account:
    used: tuple[str, ...]  # subjects, columns and error
    facts: tuple[str, ...]  # what was left out or assumed
    warnings: tuple[str, ...]  # what undermines the result

    @property
    def notes(self) -> tuple[str, ...]:
        return self.facts + self.warnings

    def findings(self) -> list[Part]:
        raise NotImplementedError

    def _parts(self) -> list[Part]:
        opening = "\n".join([*self.used, *self.facts])
        return [opening, *(f"Warning: {warning}" for warning in self.warnings), *self.findings()]

    def __repr__(self) -> str:
        return as_text(self._parts())

    def _repr_html_(self) -> str:
        return "".join(
            f"<p>{html.escape(part)}</p>" if isinstance(part, str) else part.to_html(**_shown(part))
            for part in self._parts()
        )


def _shown(table: pd.DataFrame) -> dict[str, Any]:
    def bounded(least: float, value: float) -> str:
        return f"<{least:g}" if value < least else f"{value:.3g}"

    bounds = {"p_value": SMALLEST_P, "q_value": SMALLEST_Q}
    formatters = {name: partial(bounded, least) for name, least in bounds.items() if name in table}
    return {
        "index": False,
        "float_format": "{:.3g}".format,
        "formatters": formatters,
        "na_rep": "-",
    }


def as_text(parts: list[Part]) -> str:
    return "\n\n".join(
        "\n".join(textwrap.fill(line, 80, break_on_hyphens=False) for line in part.split("\n"))
        if isinstance(part, str)
        else part.to_string(**_shown(part))
        for part in parts
    )
