"""The paper's claims, judged on the baseline method by fixed rules that each verdict states."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from simstudy.report.findings import distinct
from simstudy.report.labels import cell_names, estimate_text, method_name
from simstudy.report.published import TOLERANCE, compare_with_published
from simstudy.report.results import Results
from simstudy.study.manifest import Experiment

FEWEST_REPS = 50


@dataclass(frozen=True)
class Verdict:
    claim: str
    outcome: str
    evidence: str
    rule: str
    scenario: str


def verdicts(results: Results) -> list[Verdict]:
    found: list[Verdict] = []
    for claim, judge in _JUDGES.items():
        experiments = [e for e in results.manifest.experiments if claim in e.claims]
        rows = results.plain(results.summary[results.summary.alpha == results.main_alpha])
        rows = distinct(rows[rows.scenario.isin([e.name for e in experiments])])
        names = {cell: name for e in experiments for cell, name in cell_names(e).items()}
        rows = rows.assign(name=rows.cell.map(names))
        own = rows[rows.base_method == results.manifest.baseline]
        if len(own) and own.fdr_mcse.notna().all():
            found += [Verdict(*parts, experiments[0].name) for parts in judge(results, own, rows)]
    for experiment in results.manifest.experiments:
        found += _published(results, experiment)
    if (results.summary.reps - results.summary.failed).median() < FEWEST_REPS:
        # Wide standard errors would make almost any FDR "hold".
        return [replace(verdict, outcome="Too few replicates to judge") for verdict in found]
    return found


Parts = Iterator[tuple[str, str, str, str]]


def _outcome(*tests: bool) -> str:
    return "Supported" if all(tests) else "Partly supported" if any(tests) else "Not supported"


def _text(row: pd.Series, measure: str) -> str:
    return estimate_text(row[measure], row[f"{measure}_mcse"])


def _ends(own: pd.DataFrame, key: str, measure: str) -> tuple[pd.Series, pd.Series] | None:
    """The cells with the least and greatest `key`, if they differ and have the measure."""
    if key not in own or own[key].nunique() < 2 or own[measure].isna().any():
        return None
    ordered = own.sort_values(key)
    return ordered.iloc[0], ordered.iloc[-1]


def _fell(first: pd.Series, last: pd.Series, measure: str) -> bool:
    error = np.hypot(first[f"{measure}_mcse"], last[f"{measure}_mcse"])
    return bool(first[measure] - last[measure] > 2 * error)


def _change(first: pd.Series, last: pd.Series, measure: str) -> str:
    return "from " + " to ".join(f"{_text(row, measure)} at {row['name']}" for row in (first, last))


def _others(results: Results, rows: pd.DataFrame, at: pd.Series, measure: str) -> str:
    rivals = rows[(rows.cell == at.cell) & (rows.method != at.method) & rows[measure].notna()]
    listed = [
        f"{method_name(results.manifest, row.base_method)} {row[measure]:.3f}"
        for _, row in rivals.iterrows()
    ]
    return f" Others there: {', '.join(listed)}." if listed else ""


def _normality(results: Results, own: pd.DataFrame, rows: pd.DataFrame) -> Parts:
    if ends := _ends(own, "n", "signal_coverage"):
        first, last = ends
        yield (
            "Lemma 3.5: the debiased estimate is asymptotically normal",
            _outcome(abs(last.null_rejection - 0.05) <= 0.01, last.signal_coverage >= 0.93),
            f"At {last['name']} the 5% test rejects {_text(last, 'null_rejection')} of nulls. "
            f"Coverage of signals goes {_change(first, last, 'signal_coverage')}."
            + _others(results, rows, last, "signal_coverage"),
            "At the largest n: a level within 0.01 of 0.05, and coverage of at least 0.93.",
        )
    if ends := _ends(own, "n", "remainder"):
        first, last = ends
        yield (
            "Lemma 3.6: the remainder vanishes",
            _outcome(_fell(first, last, "remainder"), last.remainder < 0.5),
            f"The largest remainder, in standard errors, goes {_change(first, last, 'remainder')}."
            + _others(results, rows, last, "remainder"),
            "It falls with n, and ends below half a standard error.",
        )


def _ranking(results: Results, own: pd.DataFrame, rows: pd.DataFrame) -> Parts:
    rest = {c.name: repr(c.values | {"amplitude": None}) for c in results.manifest.cells}
    tests, lines = [], []
    for _, sweep in own.groupby(own.cell.map(rest), sort=False):
        if ends := _ends(sweep, "amplitude", "separation"):
            first, last = ends
            tests += [_fell(last, first, "separation"), last.separation >= 0.95]
            lines.append(f"{_change(first, last, 'separation')} (n={last.n}, s₀={last.get('s0')})")
    if tests:
        yield (
            "Theorem 3.7: signals rank ahead of nulls",
            _outcome(*tests),
            f"The chance of perfect separation goes {'; '.join(lines)}.",
            "In each sweep it rises with the signal size, and ends at 0.95 or more.",
        )


def _consistency(results: Results, own: pd.DataFrame, rows: pd.DataFrame) -> Parts:
    if ends := _ends(own, "n", "fdp_error"):
        first, last = ends
        yield (
            "Theorem 3.8: the FDP estimate is consistent",
            _outcome(_fell(first, last, "fdp_error"), last.fdp_error < 0.05),
            f"Its mean absolute error goes {_change(first, last, 'fdp_error')}."
            + _others(results, rows, last, "fdp_error"),
            "The error falls as the problem grows, and ends below 0.05.",
        )


def _control(results: Results, own: pd.DataFrame, rows: pd.DataFrame) -> Parts:
    alpha, worst = results.main_alpha, own.loc[own.fdr.idxmax()]
    yield (
        "Corollary 3.9: the FDR is controlled",
        _outcome(*own.fdr_holds),
        f"At α = {alpha:g} it holds in {own.fdr_holds.sum()} of {len(own)} cells. The largest is "
        f"{_text(worst, 'fdr')} at {worst['name']}." + _others(results, rows, worst, "fdr"),
        "The FDR is at most two standard errors above α in every cell.",
    )
    yield (
        "Corollary 3.9: the FDP itself stays below α",
        _outcome(*(own.fdp_exceed <= 0.1)),
        f"The FDP exceeds {alpha:g} in {own.fdp_exceed.min():.0%} to {own.fdp_exceed.max():.0%} "
        "of data sets, depending on the cell.",
        "P(FDP > α) is at most 0.1 in every cell.",
    )


def _comparison(results: Results, own: pd.DataFrame, rows: pd.DataFrame) -> Parts:
    own, lines, ahead = own.set_index("cell"), [], []
    for label, rival in rows[rows.base_method != results.manifest.baseline].groupby(
        "base_method", sort=False
    ):
        rival = rival.set_index("cell")
        lead = (own.matched_power - rival.matched_power).dropna()
        margin = 2 * np.hypot(own.matched_power_mcse, rival.matched_power_mcse)[lead.index]
        wins, losses = int((lead > margin).sum()), int((lead < -margin).sum())
        held = int(rival.fdr_holds.sum())
        holding = f"holds it in {held} of {len(rival)}" if rival.fdr.count() else "has no FDR"
        spec = results.manifest.methods[label]
        if not ({"X", "beta"} & set(spec.needs) or spec.target.endswith("DCoCoLassoPlus")):
            ahead.append(wins >= losses and own.fdr_holds.mean() >= held / len(rival))
        lines.append(
            f"{method_name(results.manifest, label)} {holding}, and at "
            f"matched FDR is weaker in {wins} and stronger in {losses}"
        )
    if ahead:
        yield (
            "The abstract: it compares well with existing methods",
            _outcome(*ahead),
            f"It holds its FDR in {own.fdr_holds.sum()} of {len(own)} cells. {'; '.join(lines)}.",
            "Against each rival but ours and the oracles, it holds its FDR as often, and is "
            "stronger at matched FDR (by two standard errors) at least as often as it is weaker.",
        )


def _published(results: Results, experiment: Experiment) -> list[Verdict]:
    if (comparison := compare_with_published(results, experiment)) is None:
        return []
    errors = comparison.numbers[comparison.numbers.measure.isin(["PE", "SE"])]
    ratio = errors.ours / errors.published
    close = ((ratio - 1).abs() <= TOLERANCE).groupby(errors.cell).all()
    evidence = (
        f"PE and SE agree in {close.sum()} of {len(close)} rows; ours are {ratio.min():.2f} to "
        f"{ratio.max():.2f} times the published values."
    )
    rule = f"Median PE and SE are within {TOLERANCE:.0%} in every row."
    claim = "The published table is reproduced"
    return [Verdict(claim, _outcome(*close), evidence, rule, experiment.name)]


_JUDGES: dict[str, Callable[[Results, pd.DataFrame, pd.DataFrame], Parts]] = {
    "normality": _normality,
    "ranking": _ranking,
    "consistency": _consistency,
    "control": _control,
    "comparison": _comparison,
}
