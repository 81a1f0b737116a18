"""Several rows of one subject: they are averaged, since they are not independent."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from simstudy.stats.repeats import subject_means
from simstudy.stats.sample import Array
from simstudy.tables.table import label
from simstudy.wording import listing


@dataclass(frozen=True)
class Subjects:
    ids: pd.Series  # of each row; '' if it has none
    codes: Array  # from 0, by first appearance

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Self:
        if frame.shape[1] != 1:
            raise ValueError(f"`subject` must be one column, not {frame.shape[1]}")
        ids = frame.iloc[:, 0].astype(object).map(label)
        return cls(ids, pd.factorize(ids)[0])

    def among(self, rows: Array) -> Self:
        return self.of(self.ids[rows].to_frame())

    def shared(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A value that is given once for a subject holds for all of their rows."""
        if not frame.isna().to_numpy().any():
            return frame
        groups = frame.groupby(self.codes)
        agreed = groups.transform("nunique").eq(1).to_numpy() & (self.ids != "").to_numpy()[:, None]
        return frame.mask(agreed, groups.transform("first"))

    def one_response(self, response: pd.Series) -> pd.Series:
        if (nameless := (self.ids == "").to_numpy()).any():
            raise ValueError(f"`subject` is missing in row {listing(response.index[nameless])}")
        groups = response.groupby(self.codes)
        if (varying := groups.transform("nunique").to_numpy() > 1).any():
            raise ValueError(
                f"the response differs between the rows of subject(s) "
                f"{listing(self.ids[varying].unique())}, so those are not repeats of one "
                "measurement; give each subject one response, such as their mean, or choose one "
                "visit with `where`"
            )
        return response.iloc[np.unique(self.codes, return_index=True)[1]]

    def mean(self, values: Array) -> Array:
        return subject_means(values, self.codes)[0]

    def counts(self, values: Array) -> Array:
        """How many values are behind each mean. A hole stands for the subject's every row."""
        counts = subject_means(values, self.codes)[1]
        return np.where(counts > 0, counts, np.bincount(self.codes)[:, None])

    def any(self, marks: Array) -> Array:
        return np.asarray(self.mean(marks.astype(float)) > 0)
