"""report.html: one self-contained page."""

import base64
import shlex
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from simstudy.report import findings, labels
from simstudy.report.glossary import glossary
from simstudy.report.results import Results
from simstudy.report.tables import VIOLATION, Table
from simstudy.report.verdicts import verdicts
from simstudy.study.manifest import Experiment

RULE_NAMES = {
    "bh": "the estimated FDP, which equals Benjamini–Hochberg",
    "by": "Benjamini–Yekutieli",
    "holm": "Holm",
    "lr": "Lehmann and Romano's step-down",
}


@dataclass(frozen=True)
class Section:
    experiment: Experiment
    figures: list[tuple[Path, str]]  # each PNG with its caption
    tables: list[Table]


def render(results: Results, sections: list[Section]) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    manifest = results.manifest
    return environment.get_template("page.html.jinja").render(
        manifest=manifest,
        sections=sections,
        anchors={section.experiment.name: f"s{i}" for i, section in enumerate(sections)},
        verdicts=verdicts(results),
        overview=findings.overview(results),
        caveats=findings.caveats(results),
        command=shlex.join(["python", "-m", "simstudy", *manifest.arguments]),
        rules=[f"{RULE_NAMES[rule]} ({rule})" for rule in manifest.rules],
        labels=labels,
        violation=VIOLATION,
        swept=_swept,
        glossary=glossary(manifest),
        embed=lambda path: base64.b64encode(path.read_bytes()).decode(),
    )


def _swept(experiment: Experiment) -> str:
    lines = []
    for key in experiment.axes:
        values = [labels.value_text(c.values[key]) for c in experiment.cells if key in c.values]
        lines.append(f"{labels.SYMBOLS.get(key, key)} ∈ {{{', '.join(dict.fromkeys(values))}}}")
    return "; ".join(lines)
