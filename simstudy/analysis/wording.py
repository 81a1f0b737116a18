"""Naming columns and rows in messages."""

from collections.abc import Hashable, Iterable

import numpy as np


def listing(names: Iterable[Hashable]) -> str:
    shown = [repr(name.item() if isinstance(name, np.generic) else name) for name in names]
    return ", ".join(shown[:5]) + (f" and {len(shown) - 5} more" if len(shown) > 5 else "")
