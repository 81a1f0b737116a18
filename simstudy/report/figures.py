"""Which figures a scenario gets, and their captions."""

import itertools
from collections.abc import Iterator

from matplotlib.figure import Figure

from simstudy.report.cell_figures import curve_figures, fdp_figures
from simstudy.report.layout import choose_x, lay_out
from simstudy.report.plot import draw
from simstudy.report.results import Results
from simstudy.report.view import View
from simstudy.study.manifest import Scenario

BARS = "Bars are 95% Monte Carlo intervals."
PANELS_PER_FIGURE = 3
CELLS_PER_FIGURE = 20
MOST_PARTS = 12  # of one kind; a sweep that needs more is read from the tables


def scenario_figures(results: Results, scenario: Scenario) -> Iterator[tuple[str, str, Figure]]:
    """Each figure with its name and caption."""
    manifest, groups = results.manifest, []

    def view(alpha: float) -> View:
        return View(results, results.plain(results.rows(scenario, alpha)), {})

    main = view(manifest.main_alpha)
    for name in (name for name in scenario.claims if name in results.claims):
        claim = results.claims[name]
        if claim.curve:
            curves = curve_figures(results, scenario, name, claim.curve)
            groups.append((name, claim.curve.caption, curves))
        drawn = _paged(main, [measure.name for measure in claim.drawn])
        groups.append((f"{name}-summary", f"{claim.caption} {BARS}", drawn))
    for alpha in manifest.alpha:
        name = "performance" if alpha == manifest.main_alpha else f"performance-alpha{alpha:g}"
        caption = f"FDR, on a square-root scale with a line at its target, and power. {BARS}"
        groups.append((name, caption, _paged(view(alpha), ["fdr", "power"])))
    caption = f"The measures that this study adds, at α = {manifest.main_alpha:g}. {BARS}"
    groups.append(("measures", caption, _paged(main, list(manifest.measures))))
    if main.rows.gives_groups.any():
        caption = f"The FDR over groups, and power that counts a true group as 1 / its size. {BARS}"
        groups.append(("groups", caption, _paged(main, ["group_fdr", "adjusted_power"])))
    for key in main.swept():
        if main.rows[key].nunique() > 1:
            caption = f"FDR and power against the setting {main.heading(key)}. {BARS}"
            groups.append((key, caption, _paged(main, ["fdr", "power"], key)))
    caption = (
        "The FDP over replicates: quartiles, 5th to 95th percentile, and a marker at the mean. "
        "The line is the target."
    )
    groups.append(("fdp", caption, fdp_figures(results, scenario)))

    for name, caption, figures in groups:
        for part, figure in enumerate(itertools.islice(figures, MOST_PARTS), 1):
            more = " Any further cells are only in the tables." * (part == MOST_PARTS)
            yield (name if part == 1 else f"{name}-{part}"), caption + more, figure


def _paged(view: View, measures: list[str], x: str | None = None) -> Iterator[Figure]:
    """As many figures as it takes to keep each legible."""
    if not (measures := [measure for measure in measures if view.rows[measure].notna().any()]):
        return
    x = x or choose_x(view)
    others = [key for key in view.varying([x]) if view.levels(x, key) > view.levels(x)]
    panels = view.rows.groupby(
        others or ["cell" if x == "cell" else "alpha"], sort=False, dropna=False
    ).ngroup()
    size = CELLS_PER_FIGURE if x == "cell" else 2 if panels.nunique() == 4 else PANELS_PER_FIGURE
    for _, rows in view.rows.groupby(panels // size):
        yield draw(lay_out(view.of(rows), x, measures, others))
