"""How the rows were sampled: their clusters, and their survey weights."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from simstudy.analysis.checks.suspects import check_codes
from simstudy.analysis.frames import aligned, numbers
from simstudy.analysis.given import Given
from simstudy.analysis.problem import Problem
from simstudy.analysis.read.missing import NO_LABEL, UNKNOWN, spelled
from simstudy.analysis.read.subjects import Subjects
from simstudy.tables.table import as_labels, as_word
from simstudy.wording import span

FEWEST_CLUSTERS, FEWEST_CHECKED_CLUSTERS = 6, 20


@dataclass(frozen=True)
class Sampling:
    parts: pd.DataFrame  # with the columns cluster and weight, if they were given

    @classmethod
    def of(cls, given: Given, index: pd.Index, guide: Any) -> Self:
        """A weight of 0 becomes a missing one, since either leaves its row out."""
        parts = pd.DataFrame(index=index)
        if given.cluster is not None and given.cluster is not False:
            frame = _one_column(given.cluster, "cluster", index, guide)
            parts["cluster"] = as_labels(frame.iloc[:, 0]).map(as_word).to_numpy()
            parts = parts.mask(spelled(parts, NO_LABEL))
        if given.weights is not None:
            frame = _one_column(given.weights, "weights", index, guide)
            weights = numbers(frame.mask(spelled(frame, UNKNOWN)), "the weights", may_miss=True)
            check_codes(weights, frame, "the weights")
            if (weights < 0).any():
                raise ValueError(f"the weights cannot be negative, as {np.nanmin(weights):g} is")
            parts["weight"] = np.where(weights > 0, weights, np.nan)[:, 0]
        return cls(parts)

    def applied_to(self, problem: Problem, subjects: Subjects | None, fewest_rows: int) -> Problem:
        parts, observed, facts, warnings = self.parts, problem.observed, [], []
        if subjects is not None and parts.shape[1]:
            if (parts.groupby(subjects.codes).nunique() > 1).any(axis=None):
                raise ValueError(
                    "a subject's rows must share one `cluster` and one of the `weights`"
                )
            parts = parts.groupby(subjects.codes).first()
        if "cluster" in parts:
            sizes = np.bincount(codes := pd.factorize(parts.cluster)[0])
            if len(sizes) < FEWEST_CLUSTERS:
                raise ValueError(
                    f"{len(sizes)} clusters are too few to show how clusters vary; `adjust` for "
                    "them instead, as `categorical`"
                )
            observed = replace(observed, cluster=codes)
            facts.append(
                f"Subjects are in {len(sizes):,} clusters of {span(sizes)}, which is allowed for."
            )
            if len(sizes) < FEWEST_CHECKED_CLUSTERS:
                warnings.append(
                    f"Error rates were not checked with under {FEWEST_CHECKED_CLUSTERS} clusters."
                )
        if "weight" in parts:
            observed = replace(
                observed, weights=(weights := parts.weight.to_numpy() / parts.weight.mean())
            )
            if (worth := round(len(weights) / np.mean(weights**2))) < fewest_rows:
                raise ValueError(
                    f"the `weights` are so uneven that the subjects are worth about {worth} of a "
                    f"simple random sample, and {fewest_rows} are needed; the largest is "
                    f"{weights.max() / weights.sum():.0%} of their sum"
                )
            facts.append(
                "Subjects have survey weights, which make them worth about "
                f"{worth:,} of a simple random sample."
            )
        return replace(
            problem,
            observed=observed,
            facts=(*problem.facts, *facts),
            warnings=(*problem.warnings, *warnings),
        )


def _one_column(values: Any, what: str, index: pd.Index, guide: Any) -> pd.DataFrame:
    if isinstance(values, str):
        raise ValueError(f"`{what}` takes a value for each row; to name a column, use `analyse`")
    if (frame := aligned(values, what, len(index), guide)).shape[1] != 1:
        raise ValueError(f"`{what}` must be one column, not {frame.shape[1]}")
    return frame
