"""A table that states each variable's error: a column of sizes, or a covariance matrix."""

import re
from collections.abc import Hashable
from typing import Any

import pandas as pd

from simstudy.analysis.frames import check_names, from_percent
from simstudy.analysis.read.missing import UNKNOWN, spelled
from simstudy.tables.table import DataTable, folded
from simstudy.wording import listing

# `select`'s argument for each word in a column's name. The first that is found counts.
KINDS = {
    "cv": r"cv|rsd|rel(ative)? sd|sd (percent|pct)|percent sd",
    "reliability": r"reliability|icc",
    "error_cov": r"var(iance)?",
    "error_sd": r"sd",
}
KNOWN_NAMES = "sd, variance, reliability, cv or rsd"
MOST_TRIED = 20  # columns, in search of the variables' names


def stated_error(
    table: DataTable, features: list[Hashable], adjusted: list[Hashable], column: Hashable | None
) -> dict[str, Any]:
    ours = {folded(name): name for name in features + adjusted}
    exact = {str(name): name for name in features + adjusted}

    def spelled_as_ours(names: Any) -> list[Hashable]:
        return [exact.get(str(name), ours.get(folded(name), name)) for name in names]

    key = table.find("variable")
    if key is None:
        tried = table.frame.columns[:MOST_TRIED]
        hits = [table.labels(name).str.casefold().isin(ours).sum() for name in tried]
        if not any(hits):
            raise ValueError(
                f"no column of {table.name} names the variables, such as {listing(features, 3)}; "
                f"it needs a row for each, with its name and its {KNOWN_NAMES}{table.advice}"
            )
        key = tried[hits.index(max(hits))]
    values = table.frame.drop(columns=[key]).set_axis(spelled_as_ours(table.labels(key)))
    rates, own = _misclassification(table, values), dict[str, Any]()
    if rates is not None:
        values, pairs = values.drop(index=rates.index), _of_ours(rates, features, adjusted, table)
        own = {"misclassified": pairs} if pairs else {}
        if values.empty or values.shape[1] == 2:
            if not pairs:
                raise ValueError(
                    f"{table.name} has a sensitivity for none of the variables, such as "
                    f"{listing(features, 3)}"
                )
            return own
    named = values.set_axis(spelled_as_ours(values.columns), axis=1)
    if column is None and named.columns.isin(features).sum() > max(len(features) / 2, 1):
        kind, stated = "error_cov", named.loc[:, named.columns.isin(named.index)]
    else:
        column, kind = _measure(table, column)
        stated = _sizes(values[column], kind, table.name)
    for name in stated.index.intersection(adjusted):
        exact_value = 1 if kind == "reliability" else 0
        if (stated.loc[[name]].fillna(exact_value) != exact_value).to_numpy().any():
            raise _not_exact(table, name)
    return {kind: stated} | own


def _not_exact(table: DataTable, name: Hashable) -> ValueError:
    return ValueError(f"{table.name} gives {name!r} an error, but `adjust` takes it as exact")


def _of_ours(
    rates: pd.DataFrame, features: list[Hashable], adjusted: list[Hashable], table: DataTable
) -> dict[Hashable, Any]:
    """Rows for anything but the variables are passed over, as they are for other errors."""
    for name, pair in rates[rates.index.isin(adjusted)].iterrows():
        if (pd.to_numeric(pair.map(from_percent), errors="coerce") != 1).any():
            raise _not_exact(table, name)
    rates = rates[rates.index.isin(features)]
    check_names(rates.index, rates.index, table.name)
    return {name: tuple(pair) for name, pair in rates.iterrows()}


def _misclassification(table: DataTable, values: pd.DataFrame) -> pd.DataFrame | None:
    """Of the variables that have a sensitivity or a specificity."""
    columns = [table.find(name) for name in ("sensitivity", "specificity")]
    if columns == [None, None]:
        return None
    if None in columns:
        raise ValueError(f"{table.name} needs both a sensitivity and a specificity")
    return values[columns].mask(spelled(values[columns], UNKNOWN)).dropna(how="all")


def _words(name: Hashable) -> str:
    return " ".join(re.findall("[a-z]+", folded(name).replace("%", " percent ")))


def _measure(table: DataTable, column: Hashable | None) -> tuple[Hashable, str]:
    """Unless it is chosen, its name must say nothing more: `total_sd` is not the error's SD."""
    names = table.frame.columns if column is None else table.require([column])
    form = r"(error |qc |percent )?({})( percent| pct)?" if column is None else r"(.* )?({})( .*)?"
    found = {}
    for name in names:
        if kinds := [
            k for k, word in KINDS.items() if re.fullmatch(form.format(word), _words(name))
        ]:
            found[name] = kinds[0]
    if len(found) > 1:
        raise ValueError(f"{table.name} has {listing(found)}; choose one with `error_column`")
    if not found:
        choice = ", or choose one with such a word by `error_column`" if column is None else ""
        raise ValueError(
            f"nothing says which of {listing(names, 8)} in {table.name} is an error, or of what "
            f"kind; name it {KNOWN_NAMES}{choice}"
        )
    return found.popitem()


def _sizes(values: pd.Series, kind: str, source: str) -> pd.Series:
    if not re.search("percent|pct", _words(values.name)):
        return values
    if kind == "error_cov":
        raise ValueError(f"column {values.name!r} of {source} is in percent, as no variance is")
    numbers = pd.to_numeric(values, errors="coerce")
    if numbers.max() < 1:  # a spreadsheet stores 15% as 0.15
        raise ValueError(
            f"column {values.name!r} of {source} is named as percentages but is all below 1; give "
            "fractions, and no % in the name"
        )
    return values.astype(object).where(numbers.isna(), numbers.map("{!r}%".format))
