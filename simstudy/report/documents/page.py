"""report.html: one self-contained page."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from simstudy.display.page import Picture, render_page
from simstudy.measures.control import RULE, VIOLATION
from simstudy.report.prose import design, findings, standings
from simstudy.report.results import Results
from simstudy.report.tables.pivot import Table
from simstudy.report.tables.standard import Listing
from simstudy.stats.thresholds import RULES
from simstudy.study import naming
from simstudy.study.manifest import Manifest, Scenario


@dataclass(frozen=True)
class Section:
    scenario: Scenario
    figures: list[Picture]
    tables: list[Listing]


def render(
    results: Results,
    lead: list[Picture],
    sections: list[Section],
    figures: list[Picture],
    tables: list[Table],
) -> str:
    """`figures` and `tables` are those that the study chose."""
    manifest, boards = results.manifest, results.leaderboards
    return render_page(
        Path(__file__).with_name("page.html.jinja"),
        manifest=manifest,
        lead=lead,
        boards=[standings.describe(results, board) for board in boards],
        beyond=standings.beyond(results, boards[0]) if boards else [],
        board_key=standings.KEY,
        sections=sections,
        chosen_figures=figures,
        chosen_tables=tables,
        anchors={section.scenario.name: f"s{i}" for i, section in enumerate(sections)},
        verdicts=results.verdicts,
        overview=findings.overview(results),
        caveats=findings.caveats(results),
        control_rule=RULE,
        rules=[f"{RULES[rule].title} ({rule})" for rule in manifest.rules],
        naming=naming,
        violation=VIOLATION,
        swept=_swept,
        replicates=partial(_replicates, manifest),
        design=design.sections(results),
    )


def _swept(scenario: Scenario) -> str:
    lines = []
    for key in scenario.axes:
        values = [naming.value_text(c.values[key]) for c in scenario.cells if key in c.values]
        lines.append(f"{naming.SYMBOLS.get(key, key)} ∈ {{{', '.join(dict.fromkeys(values))}}}")
    return "; ".join(lines)


def _replicates(manifest: Manifest, scenario: Scenario) -> str:
    counts = [len(manifest.replicates(scenario, cell)) for cell in scenario.cells]
    return " to ".join(map(str, sorted({min(counts), max(counts)})))
