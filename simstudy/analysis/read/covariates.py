"""Error-free covariates as numbers. A category gets a 0/1 column for each level but one."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from simstudy.analysis.checks.suspects import check_codes, check_outliers, check_zeros, is_constant
from simstudy.analysis.frames import numbers, place
from simstudy.analysis.read.missing import NO_LABEL, spelled
from simstudy.arrays import Array
from simstudy.tables.numerals import are_numbers
from simstudy.tables.table import as_labels, as_word
from simstudy.wording import listing

WHAT = "the covariates"
SPARE_ROWS = 10
CODE_LEVELS = range(3, 7)  # so few whole numbers may well be a code


@dataclass(frozen=True)
class Covariates:
    values: Array
    owners: pd.Index  # the user's column behind each of those in `values`
    terms: pd.Index  # a name for each: its column's, with any level
    levels: dict[Hashable, list[str]]  # of each category
    warnings: tuple[str, ...]

    def described(self) -> str:
        return ", ".join(
            f"{name} ({_levels(self.levels[name])})" if name in self.levels else str(name)
            for name in self.owners.unique()
        )


def without_blanks(frame: pd.DataFrame) -> pd.DataFrame:
    """Among codes such as EU and AS, NA may well be one too."""
    blank = spelled(frame, NO_LABEL)
    for j in np.flatnonzero(blank.any(axis=0)):
        labels = frame.iloc[:, j].dropna().astype(str).str.strip()
        if (labels == "NA").any() and labels[labels != ""].str.fullmatch("[A-Z]{2}").all():
            raise ValueError(
                f"in covariate {frame.columns[j]!r}, NA might be a level or a missing value; "
                "rename it, or blank it"
            )
    return frame.mask(blank)


def code(
    frame: pd.DataFrame, categorical: Collection[Hashable], zeros: str | None, what: str = WHAT
) -> Covariates:
    if (lacking := frame.isna().to_numpy()).any():
        row, column = np.argwhere(lacking)[0]
        raise ValueError(
            f"{place(frame, what, row, column, 'a missing value')}; fill it in, or remove the row"
        )
    blocks, owners, terms, levels, warnings = [], [], list[Hashable](), {}, []
    for name in frame.columns:
        column = frame[name]
        if name in categorical or _is_text(column):
            labels = as_labels(column)
            codes = pd.factorize(labels.map(as_word), sort=True)[0]
            names = labels.groupby(codes).first()
            if what == WHAT and len(names) > max(len(column) / 2, SPARE_ROWS):
                raise ValueError(
                    f"covariate {name!r} has {len(names):,} levels in {len(column):,} rows, too "
                    "many to adjust for; if it names subjects, give it as `subject`"
                )
            levels[name] = list(names)
            terms += [f"{name}={level}" for level in names[int(len(names) > 1) :]]
            block = codes[:, None] == np.arange(len(names) > 1, len(names))
        else:
            try:
                block = numbers(column.to_frame(), what)
            except ValueError as error:
                raise ValueError(
                    f"{error}. If it has levels, list it under `categorical`"
                ) from None
            terms.append(name)
            check_codes(block, column.to_frame(), what)
            check_zeros(block, column.to_frame(), what, zeros)
            warnings += check_outliers(block, column.to_frame(), what) + _may_be_code(name, block)
        blocks.append(block)
        owners += [name] * block.shape[1]
    return Covariates(
        np.hstack(blocks, dtype=float), pd.Index(owners), pd.Index(terms), levels, tuple(warnings)
    )


def independent(values: Array, owners: pd.Index) -> Array:
    """Which of `values` to keep: not the levels that others imply, as batches imply their site."""
    n, constant = len(values), is_constant(values)
    if len(idle := owners[constant].difference(owners[~constant])):
        raise ValueError(
            f"constant covariate(s): {listing(idle)}; an intercept is fitted, so leave them out"
        )
    basis, needed = np.empty((min(len(owners), n) + 1, n)), np.zeros(len(owners), bool)
    basis[0] = n**-0.5
    for j in np.flatnonzero(~constant):
        centred, known = values[:, j] - values[:, j].mean(), basis[: needed.sum() + 1]
        rest = centred - (known @ centred) @ known
        if np.linalg.norm(rest) > 1e-8 * np.linalg.norm(centred) and len(known) < len(basis):
            basis[len(known)], needed[j] = rest / np.linalg.norm(rest), True
    if n - (count := needed.sum()) < SPARE_ROWS:
        raise ValueError(f"too few rows: {count} covariate(s) need {count + SPARE_ROWS}, not {n}")
    if len(redundant := owners[~needed].difference(owners[needed])):
        raise ValueError(
            f"covariate(s) {listing(redundant)} are collinear with earlier ones; leave them out"
        )
    return needed


def _is_text(column: pd.Series) -> bool:
    """A few words among numbers are slips, not levels."""
    if column.dtype == "category" or column.dtype.kind != "O":
        return bool(column.dtype == "category")
    return bool(are_numbers(column).mean() < 0.5)


def _may_be_code(name: Hashable, values: Array) -> list[str]:
    if (values % 1).any() or len(distinct := np.unique(values)) not in CODE_LEVELS:
        return []
    return [
        f"Covariate {name!r} has only the values {listing(distinct.astype(int), 6)}, and is taken "
        "as a quantity. If it is a code, list it under `categorical`."
    ]


def _levels(levels: list[str]) -> str:
    return ", ".join(levels) if len(levels) <= 4 else f"{len(levels)} levels"
