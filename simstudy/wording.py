"""Naming columns, rows and options in messages. An option is written in backquotes."""

from collections.abc import Hashable, Iterable

import numpy as np


def listing(names: Iterable[Hashable], most: int = 5) -> str:
    shown = [repr(name.item() if isinstance(name, np.generic) else name) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def counted(count: int | np.integer, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def span(values: np.ndarray) -> str:
    low, high = values.min(), values.max()
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"
