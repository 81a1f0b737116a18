"""The table of replicates, kept in parts: in full it repeats a cell's keys millions of times."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from simstudy.arrays import Array


@dataclass(frozen=True, repr=False, eq=False)
class Replicates:
    names: pd.DataFrame  # this and `keys` have a row for each of the summary's
    fits: pd.DataFrame  # this and `scores` have one for each replicate
    scores: pd.DataFrame
    keys: pd.DataFrame
    rows: Array  # the summary's row for each replicate

    def table(self, chosen: Array | slice = slice(None), keys: bool = True) -> pd.DataFrame:
        fits, rows = self.fits.iloc[chosen], self.rows[chosen]
        before, *after = (
            part.take(rows).set_axis(fits.index) for part in [self.names, *[self.keys] * keys]
        )
        return pd.concat([before, fits, self.scores.iloc[chosen], *after], axis=1)

    def behind(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Those behind some rows of the summary, without the keys."""
        places = self.names.reset_index().merge(rows[list(self.names)])["index"]
        return self.table(np.isin(self.rows, places), keys=False)
