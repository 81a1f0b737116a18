"""Several rows of one subject: they are averaged, since they are not independent."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import special

from simstudy.analysis.checks.suspects import is_constant
from simstudy.arrays import Array
from simstudy.stats.repeats import censored_means, clear_of_limit, subject_means, within_subjects
from simstudy.tables.table import as_labels, as_word
from simstudy.wording import listing

MOST_OCCASIONS = 5  # after the first; later ones count as the last
FALSE_SHIFTS = 0.001
MOST_ROWS_BACK = 12  # in search of the row from which a value was copied
# Repeats agree this many times more often than strangers do only where the error is negligible.
BEYOND_CHANCE, LEAST_COPIED = 10, 0.2
AS_CLUSTER = "If each row has its own outcome, give that column as `cluster`, not `subject`"


@dataclass(frozen=True)
class Subjects:
    ids: pd.Series  # of each row; '' if it has none
    codes: Array  # from 0, by first appearance

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Self:
        if frame.shape[1] != 1:
            raise ValueError(f"`subject` must be one column, not {frame.shape[1]}")
        ids = as_labels(frame.iloc[:, 0])
        distinct = ids.drop_duplicates()
        if len(twins := distinct[distinct.map(as_word).duplicated(keep=False)]):
            raise ValueError(f"the subjects {listing(twins)} differ only in case; write them alike")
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

    def responses(self, response: pd.Series, may_average: bool) -> tuple[pd.Series, list[str]]:
        """Each one's response, and whose are means because their rows differ."""
        if (nameless := (self.ids == "").to_numpy()).any():
            raise ValueError(f"`subject` is missing in row {listing(response.index[nameless])}")
        groups, first = response.groupby(self.codes), np.unique(self.codes, return_index=True)[1]
        if not (varying := list(self.ids[groups.transform("nunique").to_numpy() > 1].unique())):
            return response.iloc[first], []
        if not may_average or response.dtype.kind not in "fiu" or response.nunique() == 2:
            raise ValueError(
                f"the response differs between the rows of subject(s) {listing(varying)}; give "
                "each subject one, or choose one visit with `where`. " + AS_CLUSTER
            )
        return groups.transform("mean").iloc[first], varying

    def copied(self, values: Array) -> Array:
        """Where a value is an earlier one of the same subject, copied and not measured again.

        That is so in a column where they all agree, or far more do than chance would have.
        """
        equal, shares = self._agreement(values)
        suspect = np.flatnonzero(shares > LEAST_COPIED)
        chance = self._agreement(np.random.default_rng(0).permutation(values[:, suspect]))[1]
        is_copied = shares == 1
        is_copied[suspect] |= shares[suspect] > BEYOND_CHANCE * chance
        # A column of one value is set aside as constant.
        return np.asarray(equal & (is_copied & ~is_constant(values.clip(-1e300))))

    def _agreement(self, values: Array) -> tuple[Array, Array]:
        """Which values equal an earlier one of their subject; and their share of the later ones."""
        order, seen = np.argsort(self.codes, kind="stable"), ~np.isnan(values)
        equal, later = np.zeros((2, *values.shape), bool)
        for lag in range(1, min(np.bincount(self.codes).max(), MOST_ROWS_BACK + 1)):
            same = self.codes[order[lag:]] == self.codes[order[:-lag]]
            rows, earlier = order[lag:][same], order[:-lag][same]
            equal[rows] |= values[rows] == values[earlier]
            later[rows] |= seen[rows] & seen[earlier]
        return equal, equal.sum(axis=0) / np.maximum(later.sum(axis=0), 1)

    def measurements(self, values: Array, censored: Array) -> tuple[Array, Array]:
        """Each one's means, and which are below a detection limit."""
        means = self.mean(values)
        below = np.zeros(means.shape, bool)
        if (cut := censored.any(axis=0) & ~np.isnan(values).all(axis=0)).any():
            means[:, cut], below[:, cut] = censored_means(
                values[:, cut], censored[:, cut], self.codes
            )
        return means, below

    def deviations(
        self, values: Array, censored: Array, terms: Array | None
    ) -> tuple[Array, Array, bool]:
        """As `within_subjects`; and whether first, second and later rows were found to differ.

        Such a shift is in every subject's mean alike, and so is not error.
        """
        if (cut := censored.any(axis=0)).any():
            values = values.copy()
            values[:, cut] = clear_of_limit(values[:, cut], censored[:, cut], self.codes)
        plain, dfs = within_subjects(values, self.codes, terms)
        turns = pd.Series(self.codes).groupby(self.codes).cumcount().to_numpy()
        occasions = np.minimum(turns, MOST_OCCASIONS)[:, None] == np.arange(1, MOST_OCCASIONS + 1)
        more = np.hstack([occasions] if terms is None else [terms, occasions], dtype=float)
        rest, left = within_subjects(values, self.codes, more)
        before, after = (np.square(part).sum(axis=0) for part in (plain, rest))
        tested = (left > 0) & (left < dfs) & (before > 0)
        chances = special.betainc(
            left[tested] / 2,
            (dfs - left)[tested] / 2,
            (after[tested] / before[tested]).clip(0, 1),
        )
        if (chances < FALSE_SHIFTS / len(before)).any():
            return rest, left, True
        return plain, dfs, False

    def mean(self, values: Array) -> Array:
        return subject_means(values, self.codes)[0]

    def counts(self, values: Array) -> Array:
        """How many values are behind each mean. A missing one stands for all its subject's."""
        counts = subject_means(values, self.codes)[1]
        return np.where(counts > 0, counts, np.bincount(self.codes)[:, None])
