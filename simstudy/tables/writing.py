"""Writing a table so that its text stays text."""

from pathlib import Path
from typing import Any

import pandas as pd


def write_csv(table: pd.DataFrame, path: Path, **options: Any) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        risky = [value for value in table[name].dropna().unique() if _inert(value) is not value]
        safe[name] = table[name].replace({value: _inert(value) for value in risky})
    safe.rename(columns=_inert).to_csv(path, index=False, **options)


def _inert(value: Any) -> Any:
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
