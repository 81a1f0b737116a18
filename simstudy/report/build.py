"""Writing a run's report into its folder."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from anyascii import anyascii

from simstudy.errors import StudyError
from simstudy.outputs import files_in
from simstudy.report.documents import terminal
from simstudy.report.folder import saved
from simstudy.report.folder.ownership import FOLDERS, check_free, replace_report
from simstudy.report.prose import standings
from simstudy.report.results import Results
from simstudy.report.tables import formats
from simstudy.report.tables.replicates import DIGITS, write_replicates
from simstudy.report.tables.standard import scenario_tables
from simstudy.seeds import digest
from simstudy.study.store.database import Store
from simstudy.study.store.locks import claimed
from simstudy.tables.writing import write_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure

INDEX = "run.json"
LEAD = "leaderboard"
SCRATCH = ".staged-report"
WAIT_SECONDS = 3600  # for another report into the same folder


def write_report(results: Results, store: Store) -> saved.Screen:
    """Returns what the terminal shows of it."""
    folder, scratch, manifest = results.folder, results.folder / SCRATCH, results.manifest
    with claimed(folder, "report", WAIT_SECONDS):
        check_free(folder, store)
        shutil.rmtree(scratch, ignore_errors=True)  # of a report that was killed
        try:
            _write(scratch, results)
            index = saved.portable(manifest) | {"files": files_in(scratch)}
            (scratch / INDEX).write_text(json.dumps(index, indent=1) + "\n")
            saved.save(scratch, store, manifest, results.stored, screen := terminal.screen(results))
            replace_report(folder, store, scratch)
        except OSError as error:
            raise StudyError(
                f"cannot write the report in {folder}: {error.strerror or error}. The fits and "
                "any earlier report are kept"
            ) from None
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
        store.show(manifest)
    return screen


def _write(folder: Path, results: Results) -> None:
    from simstudy.display import figures
    from simstudy.display.page import Picture
    from simstudy.display.theme import themed
    from simstudy.report.documents import page
    from simstudy.report.figures.standard import CAPTIONS, lead_figures, scenario_figures

    for name in FOLDERS:
        (folder / name).mkdir(parents=True)
    write_csv(results.summary, folder / "summary.csv", float_format=DIGITS)
    write_replicates(results.by_replicate, folder / "replicates.csv")

    def save(name: str, caption: str, figure: "Figure") -> Picture:
        png = figures.save(figure, _free_stem(folder / "figures", name, "png"))
        return Picture(png, figure.get_figwidth(), caption)

    labels: set[str] = set()

    def unique(label: str) -> str:
        while label in labels:
            label += "-again"
        labels.add(label)
        return label

    def save_table(name: str, caption: str, numbers: pd.DataFrame, text: pd.DataFrame) -> None:
        # With the run's name, so that one manuscript can take tables from several runs.
        label = re.sub(r"[^\w:.-]", "_", anyascii(f"tab:{manifest.name}:{name}"))
        latex = formats.latex(text, caption, unique(label))
        _write_table(folder, name, numbers, formats.markdown(text, caption), latex)

    manifest, boards, sections = results.manifest, results.leaderboards, []
    lead = []
    if LEAD not in manifest.figures:  # the study's own takes its place
        with themed():
            lead = [save(*drawn) for drawn in lead_figures(results, boards)]
    if LEAD not in manifest.tables:
        for board in boards[:1]:
            words = standings.describe(results, board)
            caption = " ".join([words.scope, standings.KEY, *words.notes])
            save_table(LEAD, caption, board.table, words.table)
    for scenario in manifest.scenarios:
        with themed():
            pictures = [
                save(f"{_safe(scenario.name)}-{name}", caption, figure)
                for name, caption, figure in scenario_figures(
                    results, boards, scenario, results.claims
                )
            ]
        listings = scenario_tables(results, scenario, results.claims)
        for item in listings:
            save_table(f"{_safe(scenario.name)}-{item.name}", item.caption, item.numbers, item.text)
        sections.append(page.Section(scenario, pictures, listings))

    chosen: list[Picture] = []
    for name, choices in manifest.figures.items():
        caption = f"{name}. {CAPTIONS[choices.get('kind', 'auto')]}"
        (lead if name == LEAD else chosen).append(save(name, caption, results.plot(**choices)))
    tables = []
    for name, choices in manifest.tables.items():
        labelled: dict[str, Any] = {"label": f"tab:{name}"}
        table = results.table(**labelled | choices)
        tables.append(table := replace(table, label=unique(table.label)))
        _write_table(folder, name, table.flat_numbers(), table.to_markdown(), table.to_latex())
    (folder / "report.html").write_text(
        page.render(results, lead, sections, chosen, tables),
        encoding="utf-8",
        errors="backslashreplace",
    )


def _write_table(folder: Path, name: str, numbers: pd.DataFrame, markdown: str, latex: str) -> None:
    stem = _free_stem(folder / "tables", name, "csv")
    write_csv(numbers, Path(f"{stem}.csv"), float_format="%.6g")
    for suffix, content in (("md", markdown), ("tex", latex)):
        Path(f"{stem}.{suffix}").write_text(content, encoding="utf-8")


def _free_stem(folder: Path, name: str, suffix: str) -> Path:
    stem = folder / _safe(name, ".")
    if Path(f"{stem}.{suffix}").exists():
        raise StudyError(f"two of the report's {folder.name} would be called {stem.name}")
    return stem


def _safe(name: str, also: str = "") -> str:
    safe = re.sub(rf"[^\w{also}-]", "_", name)
    return safe if safe == name else f"{safe}-{digest(name)[:6]}"
