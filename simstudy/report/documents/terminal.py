"""A run's results as text for an 80-column terminal."""

import io
import textwrap

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from simstudy.display.markup import plain
from simstudy.report.folder.saved import WIDTH, Screen
from simstudy.report.prose import findings, standings
from simstudy.report.results import Results
from simstudy.report.tables.formats import without_latex
from simstudy.report.tables.standard import KEY, performance_table

MOST_ROWS = 120
ADDED_PER_TABLE = 3
COUNTS = {"FDR held": "held", "violated": "†", "undecided": "?"}
COUNTS_KEY = "Cells by their FDR: held, violated (†) or undecided (?)"


def screen(results: Results) -> Screen:
    console = Console(
        file=(buffer := io.StringIO()),
        width=WIDTH,
        markup=False,
        highlight=False,
        emoji=False,
        force_terminal=False,
        force_jupyter=False,
        color_system=None,
    )
    manifest, is_short = results.manifest, len(results.summary) <= MOST_ROWS
    has_board = len(manifest.cells) > 1 and bool(results.leaderboards)
    if has_board:
        _print_board(console, results)
    if is_short:
        _print_cells(console, results)
    elif not has_board or manifest.alpha[1:] or manifest.rules[1:]:
        overview = findings.overview(results).drop(columns="Largest P(FDP > α)")
        _print_table(console, overview.rename(columns=COUNTS), COUNTS_KEY)
    for verdict in results.verdicts:
        console.print(f'{verdict.outcome}: "{plain(verdict.claim)}".')
        if verdict.evidence:
            console.print(textwrap.indent(textwrap.fill(plain(verdict.evidence), WIDTH - 2), "  "))
    for caveat in findings.caveats(results):
        console.print(plain(caveat))
    if results.failures.empty:
        return Screen(buffer.getvalue())
    first = results.failures.iloc[0]
    failure = (
        f"First failure: {first.variant}, cell {first.cell}, replicate {first.rep} "
        f"({first.status}): {textwrap.shorten(first.message, 300)}"
    )
    replay = ["--method", first.variant, "--cell", first.cell, "--rep", str(first.rep)]
    replay += ["--alpha", str(first.alpha)]
    return Screen(buffer.getvalue(), results.hopeless(), failure, replay)


def _print_table(console: Console, frame: pd.DataFrame, title: str | None = None) -> None:
    """Names fold onto a second line; numbers never do."""
    frame = without_latex(frame)
    table = Table(
        title=title and plain(title),
        title_justify="left",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=(0, 1, 0, 0) if len(frame.columns) <= 6 else 0,
    )
    for name in frame.columns:
        least = None if name == "Method" else max(map(len, "\n".join(frame[name]).split("\n")))
        table.add_column(name, overflow="fold", min_width=least)
    for row in frame.itertuples(index=False):
        table.add_row(*row)
    console.print(table)
    console.print()


def _print_board(console: Console, results: Results) -> None:
    board = results.leaderboards[0]
    words = standings.describe(results, board)
    table = words.table.drop(columns=["Power in all cells", "Power at matched FDR"])
    if board.limit:
        table["Share of limit"] = table["Share of limit"].str.split().str[0]
    short = {"Largest FDR": "Max\nFDR", "Delivered power": "Delivered\npower"}
    short |= {"Share of limit": "Of\nlimit"}
    table = table.drop(columns="Failed", errors="ignore").rename(columns=COUNTS | short)
    console.print(plain(words.advice), end="\n\n")
    console.print(f"Leaderboard: {words.scope}")
    _print_table(console, table)
    notes = [f"{COUNTS_KEY}.", standings.KEY, *words.notes, *standings.beyond(results, board)]
    console.print(plain(" ".join(notes)), end="\n\n")


def _print_cells(console: Console, results: Results) -> None:
    for scenario in results.manifest.scenarios:
        text = performance_table(results, scenario).text.drop(columns="Selected")
        text["P(FDP > α)"] = text["P(FDP > α)"].str.split().str[0]
        if "FDR bounds" in text:
            text["FDR"] += text.pop("FDR bounds").map(lambda b: f"\n[{b}]" if b else "")
        text = text.rename(columns={"P(FDP > α)": "P(FDP>α)"})
        added = list(text.columns[6:-1])  # they get a table of their own, to fit the width
        for (cell, alpha), rows in text.groupby(["Cell", "α"], sort=False):
            title = f"{scenario.name}: {cell}, α={alpha}"
            _print_table(console, rows.drop(columns=["Cell", "α", *added]), title)
            for start in range(0, len(added), ADDED_PER_TABLE):
                _print_table(console, rows[["Method", *added[start : start + ADDED_PER_TABLE]]])
    console.print(KEY)
