"""Rewrite the study results in the README and the docs from the files in results/.

Usage: python scripts/result_tables.py

A page marks the place with the two lines `<!-- results: NAME -->` and `<!-- end -->`. What stands
between them is replaced by the output of the function NAME below.
"""

import html
import json
import re
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from simstudy.measures.control import MARKS
from simstudy.measures.numbers import distinct
from simstudy.paper.published import COLUMNS, JUDGED, Agreement
from simstudy.study.naming import settings_text

ROOT = Path(__file__).resolve().parent.parent
MARKED = re.compile(r"(<!-- results: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
ALPHA = 0.1
DEFAULT, PLUS, PAPERS, LIMIT = "bayes_calibrated", "dcocolasso_plus", "dcocolasso", "bayes_limit"
OUR_STUDIES = ("validity", "stress", "wide")
VERDICTS = ("held", "undecided", "violated")
# Defaults, which would only lengthen a cell's name.
UNSAID = {"signal": "random", "amplitude": 1, "noise_law": "gaussian", "noise_sd": 1, "totals": 1}
UNSAID |= {"outcome": "linear", "missingness": "random", "design_seed": 0, "own_share": 0.15}
UNSAID |= {"min_frequency": 0.01, "max_frequency": 0.05}
BLOCKS: dict[str, Callable[[], str]] = {}


def block(function: Callable[[], str]) -> Callable[[], str]:
    BLOCKS[function.__name__] = function
    return function


# Reading


@cache
def config(study: str) -> dict:
    return json.loads((ROOT / "results" / study / "run.json").read_bytes())


@cache
def summary(study: str) -> pd.DataFrame:
    """With `name`, which tells a cell from the others of its scenario."""
    rows = pd.read_csv(
        ROOT / "results" / study / "summary.csv", dtype={"given": object}, low_memory=False
    ).copy()
    names = {
        (s["name"], c["name"]): name(c, s) for s in config(study)["scenarios"] for c in s["cells"]
    }
    keys = zip(rows.scenario, rows.cell, strict=True)
    return rows.assign(study=study, name=[names[key] for key in keys], given=rows.given.fillna(""))


def name(cell: dict, scenario: dict) -> str:
    """Its design and sizes, and each value that most cells of its scenario do not share."""
    values, cells = cell["values"], scenario["cells"]
    keys = [
        key
        for key, value in values.items()
        if key in ("design", "n", "p", "s0")
        or 2 * sum(other["values"].get(key) == value for other in cells) <= len(cells)
    ]
    return settings_text(values, [key for key in keys if UNSAID.get(key) != values[key]])


def at_alpha(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows.alpha == ALPHA]


def sound() -> pd.DataFrame:
    """The cells of our methods' studies in which Σ_w is right, or estimated from repeats."""
    rows = pd.concat([summary(study) for study in OUR_STUDIES], ignore_index=True)
    return rows[rows.error_cov_factor == 1]


def shared(study: str) -> pd.DataFrame:
    """The rows of the methods that ran wherever the default did."""
    rows = distinct(at_alpha(summary(study)))
    rows = rows[rows.cell.isin(rows.cell[rows.method == DEFAULT])]
    return rows[rows.groupby("method").cell.transform("size") == rows.cell.nunique()]


# Writing


def table(heads: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    def line(cells: Iterable[object]) -> str:
        return "| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |"

    heads = list(heads)
    return "\n".join([line(heads), "|" + "---|" * len(heads), *map(line, rows)])


def number(value: float, digits: int = 2) -> str:
    return "–" if pd.isna(value) else f"{value:.{digits}f}"


def fdr(row: pd.Series) -> str:
    return number(row.fdr, 3) + MARKS.get(row.fdr_verdict, "")


def counts(rows: pd.DataFrame) -> str:
    found = (str((rows.fdr_verdict == verdict).sum()) for verdict in VERDICTS)
    return "/".join(found) if len(rows) else "–"


def titled(row: pd.Series) -> str:
    return f"`{row.method}`" + (f", given {row.given}" if row.given else "")


def place(row: pd.Series) -> str:
    return f"`{row.scenario}`: {row['name']}"


def leaders(rows: pd.DataFrame) -> list[pd.DataFrame]:
    groups = (own for _, own in rows.groupby("method"))
    return sorted(groups, key=lambda own: (-own.delivered_power.mean(), own.fdr.max()))


def leaderboard(groups: list[pd.DataFrame], matched: bool = True) -> str:
    heads = ["method", "cells held/undecided/violated", "largest FDR", "delivered power"]
    lines = (
        [titled(own.iloc[0]), counts(own), number(own.fdr.max(), 3)]
        + [number(own.delivered_power.mean())]
        + [number(own.matched_power[own.power.notna()].mean(skipna=False))] * matched
        for own in groups
    )
    return table(heads + ["power at matched FDR"] * matched, lines)


# The paper


@block
def paper_headline() -> str:
    own = shared("paper").query("method == @PAPERS")
    return (
        f"With a target FDR of {ALPHA}, the paper's method is significantly above the target in "
        f"{(own.fdr_verdict == 'violated').sum()} of {len(own)} simulated settings.\n"
        f"Its FDR reaches {own.fdr.max():.3f}."
    )


@block
def paper_claims() -> str:
    """The verdicts need each replicate, which the summary lacks, so they come from the report."""
    page = (ROOT / "results/paper/report.html").read_text(encoding="utf-8")
    found = re.findall(r"<strong>([^<]*)\.</strong> <a [^>]*>(.*?)</a></p>\s*<p>(.*?)</p>", page)
    if not found:
        raise ValueError("results/paper/report.html has no verdicts in the form that is expected")
    lines = (
        map(html.unescape, (claim, verdict, seen))
        for verdict, claim, seen in sorted(found, key=_cited)
    )
    return table(["claim", "verdict", "evidence"], lines)


def _cited(verdict: tuple[str, ...]) -> str:
    return next(iter(re.findall(r"\d\.\d+", verdict[1])), "last")


@block
def paper_exceedance() -> str:
    own = at_alpha(summary("paper")).query("scenario == 'consistency' and method == @PAPERS")
    row = own.loc[own.n.idxmax()]
    return (
        f"Even with n = {row.n:,} and p = {row.p:,}, the FDP exceeds {ALPHA} in "
        f"{row.fdp_exceed:.0%} of the data sets."
    )


@block
def paper_leaderboard() -> str:
    return leaderboard(leaders(shared("paper")))


@block
def paper_variations() -> str:
    rows = at_alpha(summary("paper"))
    cases = {
        "Our default penalty, at three error levels": ("tuning", PAPERS, 1),
        "A cross-validated penalty, in the same cells": ("tuning", "dcocolasso_cv", 1),
        "The right Σ_w, with n = 600 and σ_w = 0.75": ("misspecified", PAPERS, 1),
        "Half of the right Σ_w, on the same data": ("misspecified", PAPERS, 0.5),
        "1.5 times the right Σ_w, on the same data": ("misspecified", PAPERS, 1.5),
        "Errors and noise from t, with 3 to 10 degrees of freedom": ("heavy_tails", PAPERS, 1),
    }
    found = rows.groupby(["scenario", "method", "error_cov_factor"]).fdr.agg(["min", "max"])
    spans = (" to ".join(dict.fromkeys(map(number, found.loc[case]))) for case in cases.values())
    return table(["`dcocolasso` with", "FDR"], zip(cases, spans, strict=True))


# Published tables


def published() -> pd.DataFrame:
    """Each entry of a published table that is judged, beside ours."""
    frames = []
    for study in ("sorensen", "datta_zou"):
        for scenario in config(study)["scenarios"]:
            theirs, entries = scenario["published"], []
            columns = theirs.get("columns", {short: COLUMNS[short] for short in JUDGED})
            rows = summary(study)[summary(study).scenario == scenario["name"]]
            for row in theirs["rows"]:
                wanted = row["cell"] | {"method": row.get("method", theirs["method"])}
                ours = rows[(rows[list(wanted)] == pd.Series(wanted)).all(axis=1)].iloc[0]
                cell = f"{scenario['name']}, {settings_text(row['cell'])}"
                entries += [
                    (cell, ours.method, short, ours[column], ours[f"{column}_mcse"], *row[short])
                    for short, column in columns.items()
                ]
            heads = ["cell", "method", "measure", "ours", "ours_mcse", "published", "published_se"]
            frame = pd.DataFrame(entries, columns=heads)
            agrees = Agreement(list(columns), **theirs.get("agreement", {})).holds(frame)
            frames.append(frame.assign(source=theirs["source"], agrees=agrees.astype(bool)))
    return pd.concat(frames)


@block
def published_agreement() -> str:
    tables = published().groupby("source", sort=False).agrees
    lines = ((source, f"{agrees.sum()} of {len(agrees)}") for source, agrees in tables)
    return table(["published table", "entries that agree"], lines)


@block
def published_misses() -> str:
    lines = (
        [
            e.cell,
            f"`{e.method}`",
            e.measure,
            f"{e.ours:.2f} ({e.ours_mcse:.2f})",
            f"{e.published:.2f} ({e.published_se:.2f})",
        ]
        for e in published().query("not agrees").itertuples()
    )
    return table(["cell", "method", "measure", "ours", "published"], lines)


# The benchmark


def losses() -> list[tuple[pd.Series, pd.Series]]:
    """For each cell in which the default is beaten: its row, and that of the best other method."""
    found = []
    for _, rows in shared("benchmark").groupby("cell", sort=False):
        own = rows[rows.method == DEFAULT].iloc[0]
        others = rows[(rows.fdr_verdict == "held") & ~rows.method.isin([DEFAULT, LIMIT])]
        if own.fdr_verdict != "violated":  # the differences are from the default
            others = others[others.power_diff > np.fmax(2 * others.power_diff_mcse, 0.02)]
        if len(others):
            found.append((own, others.sort_values("power", ascending=False, kind="stable").iloc[0]))
    return found


@block
def benchmark_headline() -> str:
    """Our two methods, the two best rivals, the paper's method and its error-blind form."""
    ranked, specs = leaders(shared("benchmark")), config("benchmark")["methods"]
    names = [own.method.iloc[0] for own in ranked]
    rivals = [name for name in names if not {"ours", "limit"} & set(specs[name]["tags"])]
    shown = {DEFAULT, PLUS, PAPERS, "dlasso", *rivals[:2]}
    board = leaderboard([own for own in ranked if own.method.iloc[0] in shown], matched=False)
    return (
        f"{board}\n\nIn {len(losses())} of these {len(ranked[0])} cells, another method holds its "
        f"FDR and [does better than our default](docs/benchmark.md#where-our-default-loses)."
    )


@block
def benchmark_leaderboard() -> str:
    return leaderboard(leaders(shared("benchmark")))


@block
def benchmark_losses() -> str:
    lines = [
        (
            place(own),
            f"{fdr(own)}, {number(own.power)}",
            titled(best),
            f"{fdr(best)}, {number(best.power)}",
        )
        for own, best in losses()
    ]
    heads = ["cell", "default's FDR, power", "best other method", "its FDR, power"]
    return table(heads, lines) if lines else "There is no such cell."


# Our two methods


@block
def validity_headline() -> str:
    own = distinct(at_alpha(sound())).query("method == @DEFAULT")
    held, undecided, violated = counts(own).split("/")
    return (
        f"In {len(own)} cells where the error is stated correctly or estimated, the default's FDR "
        f"at a target of {ALPHA} is\nheld in {held}, undecided in {undecided} and violated in "
        f"{violated}."
    )


@block
def validity_levels() -> str:
    lines = (
        [alpha, *(counts(rows[rows.method == method]) for method in (DEFAULT, PLUS))]
        for alpha, rows in distinct(sound()).groupby("alpha")
    )
    return table(["α", f"`{DEFAULT}`", f"`{PLUS}`"], lines)


@block
def validity_scenarios() -> str:
    lines = []
    for (study, scenario), rows in at_alpha(sound()).groupby(["study", "scenario"], sort=False):
        own, plus = (rows[rows.method == method] for method in (DEFAULT, PLUS))
        if len(own) and scenario != "misspecified":
            about = next(
                s["description"] for s in config(study)["scenarios"] if s["name"] == scenario
            )
            lines.append(
                [
                    f"`{scenario}`: {about}".rstrip(": "),
                    counts(own),
                    fdr(own.loc[own.fdr.idxmax()]),
                    number(own.power.mean()),
                    counts(plus),
                    number(plus.power.mean()),
                ]
            )
    heads = ["scenario", "cells", "largest FDR", "mean power", f"`{PLUS}`: cells", "mean power"]
    return table(heads, lines)


@block
def validity_violations() -> str:
    rows, lines = distinct(sound()), []
    for method in (DEFAULT, "bayes_groups", PLUS):
        for _, own in rows[rows.method == method].groupby("cell", sort=False):
            if (own.fdr_verdict == "violated").any():
                levels = (fdr(row) for _, row in own.sort_values("alpha").iterrows())
                lines.append([f"`{method}`", place(own.iloc[0]), *levels])
    return table(["method", "cell", *(f"α = {a:g}" for a in sorted(rows.alpha.unique()))], lines)


@block
def validity_rules() -> str:
    rows, lines = distinct(summary("validity")), []
    delta = config("validity")["delta"]
    for rule, rate, column in (
        ("by", "FDR ≤ α", "fdr"),
        ("holm", "P(FDP > α) ≤ α", "fdp_exceed"),
        ("lr", f"P(FDP > α) ≤ {delta:g}", "fdp_exceed"),
    ):
        own = rows[rows.method == f"{DEFAULT}+{rule}"]
        target = delta if rule == "lr" else own.alpha
        over = own[column] > target + 2 * own[f"{column}_mcse"]
        largest = number(at_alpha(own)[column].max(), 3)
        lines.append([f"`{rule}`", rate, largest, f"{over.sum()} of {len(own)}"])
    heads = ["rule", "checked", f"largest rate at α = {ALPHA}", "over two standard errors too high"]
    return table(heads, lines)


@block
def validity_power() -> str:
    rows = at_alpha(summary("validity")).query("scenario == 'power'")
    power = rows.groupby(["name", "method"], sort=False).power.first().unstack(sort=False)
    power = power[[DEFAULT, PLUS, LIMIT]]
    lines = [[cell, *map(number, values)] for cell, values in power.iterrows()]
    shares = power.div(power[LIMIT], axis=0).mean()
    lines.append(["**Mean share of the limit**", *(f"**{number(share)}**" for share in shares)])
    return table(["cell", *(f"`{method}`" for method in power)], lines)


@block
def validity_groups() -> str:
    rows = at_alpha(summary("validity")).query("method == 'bayes_groups'")
    measures = ["group_fdr", "group_power", "adjusted_power", "power"]
    lines = (
        [row["name"], number(row.group_fdr, 3), *map(number, row[measures[1:]])]
        for _, row in rows.iterrows()
    )
    return table(["cell", *(f"`{measure}`" for measure in measures)], lines)


@block
def wrong_error() -> str:
    rows, lines = at_alpha(summary("stress")).query("scenario == 'misspecified'"), []
    methods = [DEFAULT, PLUS, PAPERS, "knockoff_calibrated"]
    for factor, cell in rows.groupby("error_cov_factor"):
        own = cell.set_index("method")
        lines.append([f"{factor:g} × Σ_w", *(fdr(own.loc[method]) for method in methods)])
        if "no_interval" in rows:
            lines[-1].append(number(own.signal_coverage[DEFAULT]))
    heads = ["methods are told", *(f"`{method}`" for method in methods), "default's coverage"]
    return table(heads[: len(lines[0])], lines)


def intervals() -> pd.DataFrame:
    """The default's rows in the studies that measured its intervals, with the oracle's width."""
    rows = distinct(at_alpha(sound()))
    rows = rows[rows.study.isin([s for s in OUR_STUDIES if "no_interval" in summary(s)])]
    oracle = rows[rows.method == "oracle_support"].groupby("cell").signal_width.first()
    own = rows[rows.method == DEFAULT]
    return own.assign(width=own.signal_width / own.cell.map(oracle))


@block
def coverage() -> str:
    lines = (
        [f"`{study}`", len(own)]
        + [number(own[f"{kind}_coverage"].min()) for kind in ("signal", "null", "total")]
        + [f"{own.width.median():.1f} ({own.width.min():.1f} to {own.width.max():.1f})"]
        for study, own in intervals().groupby("study", sort=False)
    )
    heads = ["study", "cells", "least coverage of signals", "of nulls", "of totals"]
    return table([*heads, "width over the oracle's: median (range)"], lines)


@block
def coverage_misses() -> str:
    own = intervals()
    own = own[
        (own.signal_coverage < 0.92) | (own.selected_coverage < 0.9) | (own.no_interval > 0.1)
    ]
    measures = ["signal_coverage", "selected_coverage", "no_interval", "power"]
    lines = ([place(row), *map(number, row[measures])] for _, row in own.iterrows())
    heads = [
        "cell",
        "coverage of signals",
        "of selected signals",
        "share with no interval",
        "power",
    ]
    return table(heads, lines)


def pages() -> list[Path]:
    return [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def rewritten(text: str) -> str:
    return MARKED.sub(lambda found: f"{found[1]}\n{BLOCKS[found[2]]()}\n\n{found[3]}", text)


def main() -> None:
    for page in pages():
        if (new := rewritten(old := page.read_text(encoding="utf-8"))) != old:
            page.write_text(new, encoding="utf-8")
            print(f"Rewrote {page.relative_to(ROOT)}")


if __name__ == "__main__":
    main()
