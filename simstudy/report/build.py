"""Writing a run's report into its folder."""

import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock

from simstudy.report import formats
from simstudy.report.results import Results, aggregate
from simstudy.report.tables import experiment_tables
from simstudy.study.manifest import Experiment, Manifest
from simstudy.study.seeds import digest
from simstudy.study.store import Store

INDEX = "run.json"


def write_report(folder: Path, store: Store, manifest: Manifest, reuse: bool = False) -> Results:
    """With `reuse`, files that already show exactly these results are left as they are."""
    with FileLock(folder / "report.lock"):
        config = {key: value for key, value in asdict(manifest).items() if key != "folders"}
        state = digest(config, store.size())
        results = aggregate(store, manifest)
        previous = _read_index(folder)
        intact = all((folder / name).exists() for name in previous["files"])
        if reuse and intact and previous["state"] == state:
            return results

        # Marked stale first, so that a report cut short is never mistaken for a finished one.
        _write_index(folder, previous | {"state": None})
        files = sorted(path.relative_to(folder).as_posix() for path in _write(folder, results))
        for name in set(previous["files"]) - set(files):
            if Path(name).parent.name in ("figures", "tables") and len(Path(name).parts) == 2:
                (folder / name).unlink(missing_ok=True)
        _write_index(folder, config | {"state": state, "files": files})
    return results


def _read_index(folder: Path) -> dict[str, Any]:
    try:
        return {"files": [], "state": None} | dict(json.loads((folder / INDEX).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {"files": [], "state": None}


def _write_index(folder: Path, content: dict[str, Any]) -> None:
    (folder / INDEX).write_text(json.dumps(content, indent=1) + "\n")


def _write(folder: Path, results: Results) -> list[Path]:
    from matplotlib import rc_context

    from simstudy.report import page, style
    from simstudy.report.figures import experiment_figures

    files = [folder / name for name in ("summary.csv", "replicates.csv", "report.html")]
    formats.write_csv(results.summary, files[0], float_format="%.12g")
    formats.write_csv(results.replicates, files[1], float_format="%.12g")
    for name in ("figures", "tables"):
        (folder / name).mkdir(exist_ok=True)

    sections = []
    for experiment in results.manifest.experiments:
        prefix, figures = _file_prefix(experiment), []
        with rc_context(style.RC):
            for name, caption, figure in experiment_figures(results, experiment):
                stem = folder / "figures" / f"{prefix}-{name}"
                style.save(figure, stem)
                files += [Path(f"{stem}.pdf"), Path(f"{stem}.png")]
                figures.append((files[-1], caption))
        tables = experiment_tables(results, experiment)
        for table in tables:
            stem = folder / "tables" / f"{prefix}-{table.name}"
            files += [Path(f"{stem}.{suffix}") for suffix in ("csv", "md", "tex")]
            formats.write_csv(table.numbers, files[-3], float_format="%.6g")
            files[-2].write_text(formats.markdown(table.text, table.caption), encoding="utf-8")
            files[-1].write_text(formats.latex(table.text, table.caption), encoding="utf-8")
        sections.append(page.Section(experiment, figures, tables))
    files[2].write_text(page.render(results, sections), encoding="utf-8")
    return files


def _file_prefix(experiment: Experiment) -> str:
    safe = re.sub(r"[^\w-]", "_", experiment.name)
    return safe if safe == experiment.name else f"{safe}-{digest(experiment.name)[:6]}"
