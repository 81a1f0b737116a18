"""Methods side by side, on cells in which all of them ran."""

from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd

from simstudy.arrays import Array
from simstudy.measures.control import Control, chance_of_violation
from simstudy.measures.numbers import Numbers, distinct

LIMIT = "limit"  # the tag of a method whose power is the most that can be had
VERDICTS = [verdict.value for verdict in Control]


@dataclass(frozen=True)
class Mean:
    """A mean over cells, with its error in parts, so that differences and ratios are paired."""

    value: float
    terms: Array  # what each replicate adds to the error
    doubt: float = 0.0  # the variance from FDR verdicts that another seed could reverse

    @property
    def error(self) -> float:
        if (count := len(self.terms)) < 2:
            return np.nan
        return float(np.sqrt(self.terms @ self.terms * count / (count - 1) + self.doubt))

    def __sub__(self, other: "Mean") -> "Mean":
        return Mean(self.value - other.value, self.terms - other.terms, self.doubt + other.doubt)

    def share_of(self, other: "Mean") -> "Mean":
        scale = other.value or np.nan
        share = self.value / scale
        return Mean(share, (self.terms - share * other.terms) / scale, self.doubt / scale**2)


@dataclass(frozen=True, eq=False)
class Leaderboard:
    table: pd.DataFrame  # a row for each variant, by falling delivered power
    rows: pd.DataFrame  # those of the summary behind it
    delivered: dict[str, Mean]
    limit: str | None  # the variant that shares are of
    limit_cells: int  # the cells with signals in which it ran

    @property
    def cells(self) -> int:
        return int(self.rows.cell.nunique())

    @property
    def alpha(self) -> float:
        return float(self.rows.alpha.iloc[0])


def leaderboards(numbers: Numbers, rows: pd.DataFrame | None = None) -> list[Leaderboard]:
    """The board that makes the most comparisons, then others until no method's cell is left out.

    `rows` are of the summary, at one α and under one rule for each method.
    """
    manifest, summary = numbers.manifest, numbers.summary
    if rows is None:
        rows = numbers.plain(summary[summary.alpha == manifest.main_alpha])
    rows = distinct(rows[rows.reps > 0])
    limits = [v for v in rows.variant.unique() if LIMIT in manifest.methods[v].tags]
    # A limit that ran in only some cells must not shrink the board.
    limit = limits[0] if limits and rows.variant.nunique() > 2 else None
    ran: dict[str, frozenset[str]] = {}
    for cell, variant in zip(rows.cell, rows.variant, strict=True):
        ran[cell] = ran.get(cell, frozenset()) | {variant} - {limit}
    return [
        _board(numbers, rows[rows.cell.isin(cells)], methods, next(iter(limits), None))
        for methods, cells in common_cells(ran)
    ]


def common_cells(ran: dict[str, frozenset[str]]) -> list[tuple[frozenset[str], list[str]]]:
    """Sets of methods, each with the cells in which all of it ran. `ran` is by cell."""
    kinds = combinations_with_replacement(dict.fromkeys(ran.values()), 2)
    sets = [both for both in dict.fromkeys(one & other for one, other in kinds) if len(both) > 1]
    cells = {methods: [cell for cell in ran if methods <= ran[cell]] for methods in sets}
    left, chosen = dict(ran), []

    def comparisons(methods: frozenset[str]) -> int:
        return sum(min(len(methods & left[cell]), len(methods) - 1) for cell in cells[methods])

    while sets and comparisons(best := max(sets, key=comparisons)):
        chosen.append((best, cells[best]))
        left |= {cell: left[cell] - best for cell in cells[best]}
    return chosen


def _board(
    numbers: Numbers, rows: pd.DataFrame, methods: frozenset[str], limit: str | None
) -> Leaderboard:
    fits = numbers.by_replicate.behind(rows[rows.delivered_power.notna()])
    places, reps = pd.factorize(fits.rep)
    cells, variants = fits.cell.to_numpy(), fits.variant.to_numpy()
    power = fits.power.fillna(0).to_numpy(float)  # a failed fit finds nothing
    delivered = fits.delivered_power.to_numpy(float)
    with_signals = set(rows.cell[rows.power.notna()])

    def mean(values: Array, variant: str, among: set[str]) -> Mean:
        """A cell in which every fit failed counts as 0."""
        own = (variants == variant) & fits.cell.isin(among).to_numpy()
        if not own.any():
            return Mean(np.nan, np.full(len(reps), np.nan))
        codes = pd.factorize(cells[own])[0]
        sizes = np.bincount(codes)
        means = np.bincount(codes, values[own]) / sizes
        terms = (values[own] - means[codes]) / sizes[codes] / len(among)
        return Mean(means.sum() / len(among), np.bincount(places[own], terms, len(reps)))

    def delivered_mean(own: pd.DataFrame, among: set[str]) -> Mean:
        found, own = mean(delivered, own.variant.iloc[0], among), own[own.cell.isin(among)]
        low, error = own.fdr_lower_bound.to_numpy(float), own.fdr_mcse.to_numpy(float)
        chance = chance_of_violation(low, error, rows.alpha.iloc[0])
        at_stake = np.nan_to_num(own.power.to_numpy(float)) / max(len(among), 1)
        return replace(found, doubt=float(chance * (1 - chance) @ at_stake**2))

    bounded = set(rows.cell[(rows.variant == limit) & rows.power.notna()])
    if (rows.variant == limit).sum() == rows.cell.nunique():
        methods |= {str(limit)}
    rows, lines, means = rows[rows.variant.isin(methods)], [], {}
    most = mean(power, str(limit), bounded)
    for variant, own in rows.groupby("variant", sort=False):
        means[variant] = delivered_mean(own, with_signals)
        estimates = {
            "power": mean(power, variant, with_signals),
            "delivered_power": means[variant],
            "share_of_limit": delivered_mean(own, bounded).share_of(most),
        }
        line = {"variant": variant, "rule": own.rule.iloc[0], "given": own.given.iloc[0]}
        verdicts = own.fdr_verdict.tolist()
        line |= {verdict: verdicts.count(verdict) for verdict in VERDICTS}
        line["largest_fdr"] = own.fdr.max()
        for name, estimate in estimates.items():
            line |= {name: estimate.value, f"{name}_mcse": estimate.error}
        ranked = own.matched_power[own.cell.isin(with_signals) if with_signals else slice(None)]
        line |= {"matched_power": ranked.mean(skipna=False), "seconds": own.seconds.mean()}
        lines.append(line | {"failed": own.failed.sum(), "fits": own.reps.sum()})
    table = pd.DataFrame(lines).sort_values(
        ["delivered_power", "violated", "largest_fdr"], ascending=[False, True, True], kind="stable"
    )
    return Leaderboard(
        table.reset_index(drop=True), rows, means, limit if bounded else None, len(bounded)
    )
