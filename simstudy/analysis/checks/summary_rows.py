"""Spreadsheets often start or end with totals or means, which would pass for subjects."""

import numpy as np
import pandas as pd

PROBED_COLUMNS = 100
FEWEST_VALUES = 5


def check_rows_are_observations(frame: pd.DataFrame, source: str) -> None:
    probed = frame.iloc[:, :: frame.shape[1] // PROBED_COLUMNS + 1]
    cells = probed.to_numpy(object, copy=True, na_value=np.nan)
    values = pd.to_numeric(cells.ravel(), errors="coerce").reshape(cells.shape).astype(float)
    n = len(values)
    ends = [(row, values[:row]) for row in range(max(n - 5, 0), n)]
    starts = [(row, values[below:]) for below in range(1, min(n, 4)) for row in range(below)]
    # With fewer columns than these, a real row could match by chance.
    for name, summarise, fewest in (("totals", np.nansum, 2), ("means", np.nanmean, 4)):
        for row, body in ends + starts:
            known = np.isfinite(values[row]) & (np.isfinite(body).sum(axis=0) >= FEWEST_VALUES)
            known &= ~np.isinf(body).any(axis=0)
            if known.sum() < fewest:
                continue
            gaps = abs(values[row, known] - summarise(body[:, known], axis=0))
            spreads = np.nanstd(body[:, known], axis=0)
            if (spreads > 0).sum() >= fewest and (gaps <= 0.01 * spreads).all():
                raise ValueError(
                    f"data row {frame.index[row]} of {source} holds the {name} of the others; "
                    "remove it and any other summary rows"
                )
