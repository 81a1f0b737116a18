"""Which figures a report gets, and their captions."""

import itertools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from simstudy.measures.leaderboard import Leaderboard
from simstudy.measures.numbers import Numbers
from simstudy.paper.claim import Claim
from simstudy.report.figures import fdp, leaderboard, zip_plot
from simstudy.report.figures.curves import curve_figures
from simstudy.report.figures.layout import (
    MOST_LINES,
    choose_x,
    crossed_axes,
    lay_out,
    lay_out_loops,
)
from simstudy.report.figures.plot import draw
from simstudy.report.view import View
from simstudy.study.manifest import Scenario

BARS = "Bars are 95% Monte Carlo intervals."
GRID = "† and orange mark an FDR that is violated; ? and grey, one that is undecided."
CAPTIONS = {  # by kind
    "auto": BARS,
    "grid": GRID,
    "loops": f"Nested-loop plot: every cell, in the order that the staircases give. {BARS}",
    "zip": zip_plot.CAPTION,
    "leaderboard": leaderboard.CAPTION,
}
PANELS_PER_FIGURE = 3
CELLS_PER_FIGURE = 24
FEWEST_LOOPS = 3
MOST_LOOPED_CELLS = 400  # a step is then about a point wide
MOST_PARTS = 12  # of one kind; a sweep that needs more is read from the tables


class Captioned(NamedTuple):
    name: str
    caption: str
    figure: Figure


def lead_figures(results: Numbers, boards: list[Leaderboard]) -> Iterator[Captioned]:
    """That of the first leaderboard, if there is one."""
    for board in boards[:1]:
        view = View(results, board.rows, {})
        yield Captioned("leaderboard", leaderboard.CAPTION, leaderboard.draw_board(view, board))


def scenario_figures(
    results: Numbers, boards: list[Leaderboard], scenario: Scenario, claims: Mapping[str, Claim]
) -> Iterator[Captioned]:
    """They are drawn one by one as they are asked for, which must be within `themed`."""
    manifest = results.manifest

    def view(alpha: float) -> View:
        return View(results, results.plain(results.rows(scenario, alpha)), {})

    main = view(manifest.main_alpha)
    x = choose_x(main)
    is_grid = x == "cell" and main.levels("variant") > MOST_LINES and len(scenario.cells) > 1
    bars = "" if is_grid else f" {BARS}"
    order = _ranked(boards, scenario)

    def paged(view: View, measures: list[str], x: str = x) -> Iterator[Figure]:
        return _paged(view, measures, x, order)

    if len(scenario.axes) >= FEWEST_LOOPS and len(scenario.cells) <= MOST_LOOPED_CELLS:
        yield from _parts("loops", CAPTIONS["loops"], _looped(main, order))
    for name in (name for name in scenario.claims if name in claims):
        claim = claims[name]
        if curve := claim.curve:
            traced = set(results.curves.variant[results.curves.curve == name])
            teams = _teams(results, [variant for variant in order if variant in traced])
            curves = curve_figures(results, scenario, name, curve, teams)
            yield from _parts(name, curve.caption, curves)
        drawn = paged(main, [measure.name for measure in claim.drawn])
        yield from _parts(f"{name}-summary", claim.caption + bars, drawn)
        if claim.zipped:
            yield from _parts(f"{name}-zip", zip_plot.CAPTION, _zipped(main))
    for alpha in manifest.alpha:
        name = "performance" if alpha == manifest.main_alpha else f"performance-alpha{alpha:g}"
        caption = f"FDR, on a square-root scale with a line at its target, and power. {BARS}"
        caption = f"FDR and power. {GRID}" if is_grid else caption
        yield from _parts(name, caption, paged(view(alpha), ["fdr", "power"]))
    caption = f"The measures that this study adds, at α = {manifest.main_alpha:g}.{bars}"
    yield from _parts("measures", caption, paged(main, list(manifest.measures)))
    if main.rows.gives_groups.any():
        caption = f"The FDR over groups, and power that counts a true group as 1 / its size.{bars}"
        yield from _parts("groups", caption, paged(main, ["group_fdr", "adjusted_power"]))
    for key in main.swept():
        if main.rows[key].nunique() > 1:
            caption = f"FDR and power against the setting {main.heading(key)}. {BARS}"
            yield from _parts(key, caption, paged(main, ["fdr", "power"], key))
    yield from _parts("fdp", fdp.CAPTION, fdp.fdp_figures(results, scenario))


def _parts(name: str, caption: str, figures: Iterator[Figure]) -> Iterator[Captioned]:
    for part, figure in enumerate(itertools.islice(figures, MOST_PARTS), 1):
        more = " Any further cells are only in the tables." if part == MOST_PARTS else ""
        if part == 1:
            yield Captioned(name, caption + more, figure)
        else:
            yield Captioned(
                f"{name}-{part}", f"{caption}{more} Part {part} of this figure.", figure
            )


def _ranked(boards: list[Leaderboard], scenario: Scenario) -> list[str]:
    """The scenario's methods in the order of the leaderboards, which is the same for each."""
    listed = [variant for board in boards for variant in board.table.variant]
    return [v for v in dict.fromkeys([*listed, *scenario.methods]) if v in scenario.methods]


def _teams(results: Numbers, variants: list[str]) -> list[list[str]]:
    """As few figures as keep their lines apart: the leaders first, and the baseline in each."""
    if len(variants) <= MOST_LINES:
        return [variants]
    baseline = [v for v in variants if v == results.manifest.baseline]
    rest = [v for v in variants if v not in baseline]
    size = -(-len(rest) // -(-len(rest) // (MOST_LINES - len(baseline))))
    return [[*baseline, *rest[start : start + size]] for start in range(0, len(rest), size)]


def _by_team(view: View, order: list[str]) -> Iterator[View]:
    present = set(view.rows.variant)
    for team in _teams(view.numbers, [variant for variant in order if variant in present]):
        yield view.of(view.rows[view.rows.variant.isin(team)])


def _paged(view: View, measures: list[str], x: str, order: list[str]) -> Iterator[Figure]:
    """As many figures as it takes to keep each legible."""
    if not (measures := [measure for measure in measures if view.rows[measure].notna().any()]):
        return
    blank = view.rows[measures].isna().all(axis=1).groupby(view.rows.variant).transform("all")
    view = view.of(view.rows[~blank])
    if x == "cell" and view.levels("cell") == 1 and view.levels("variant") > MOST_LINES:
        yield draw(lay_out(view, "method", measures))
        return
    others = [key for key in view.varying([x]) if view.levels(x, key) > view.levels(x)]
    # A grid takes all methods, and a swept setting's variants share a line.
    is_whole = x == "cell" or x in view.swept()
    for team in [view] if is_whole else _by_team(view, order):
        panels = team.rows.groupby(
            others or ["cell" if x == "cell" else "alpha"], sort=False, dropna=False
        ).ngroup()
        count = panels.nunique()
        size = CELLS_PER_FIGURE if x == "cell" else 2 if count == 4 else PANELS_PER_FIGURE
        for _, rows in team.rows.groupby(panels // size):
            yield draw(lay_out(view.of(rows), x, measures, others))


def _looped(view: View, order: list[str]) -> Iterator[Figure]:
    if len(crossed_axes(view)) >= FEWEST_LOOPS:
        for team in _by_team(view.of(view.rows[view.rows.fdr.notna()]), order):
            if len(team.rows):
                yield draw(lay_out_loops(team, ["fdr", "power"]))


def _zipped(view: View) -> Iterator[Figure]:
    rows = zip_plot.with_intervals(view).rows
    sizes = (("cell", zip_plot.MOST_CELLS), ("variant", zip_plot.MOST_METHODS))
    for _, part in rows.groupby([pd.factorize(rows[key])[0] // size for key, size in sizes]):
        yield zip_plot.draw_zip(view.of(part))
