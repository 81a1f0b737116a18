"""Bringing a store of format 1 up to date, in one transaction, with every run and fit."""

import json
import shlex
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from simstudy.methods.protocol import Fit
from simstudy.seeds import never_a_number
from simstudy.study.code.files import file_state
from simstudy.study.manifest import Manifest
from simstudy.study.store.record import Record, Status, StoredFit, storable

if TYPE_CHECKING:
    from simstudy.study.store.database import Store

VECTORS = ("p_values", "q_values", "scores", "z")
COLUMNS = ("id", "cell", "method", "alpha", "rep", "status", "message", "seconds", "facts")
FOLDERS = (".", "figures", "tables")
TAGS = {
    "simstudy.methods.plus.DCoCoLassoPlus": ["ours"],
    "simstudy.methods.knockoff.Knockoff": ["knockoff"],
}


def is_format_1(db: sqlite3.Connection) -> bool:
    columns = tuple(row[1] for row in db.execute("PRAGMA table_info(fits)"))
    return columns == COLUMNS + VECTORS and db.execute("PRAGMA user_version").fetchone() == (1,)


def migrate(db: sqlite3.Connection, store: "Store", folder: Path) -> None:
    db.execute("PRAGMA journal_mode = DELETE")
    with store.transaction():
        runs = db.execute("SELECT started, manifest FROM runs ORDER BY id").fetchall()
        db.execute("DROP TABLE runs")
        db.execute("DROP INDEX fits_by_replicate")
        db.execute("ALTER TABLE fits RENAME TO old_fits")
        store.create()
        widths: dict[str, int] = {}
        plain = [json.loads(text) for _, text in runs]
        for (started, _), old in zip(runs, plain, strict=True):
            manifest = store.insert_run(_manifest(old))
            store.update_run(manifest, started)
            widths |= {cell.key: cell.values["p"] for cell in manifest.cells}
        rows = db.execute("SELECT * FROM old_fits ORDER BY id")
        store.add((_record(row, widths[row[1]]) for row in rows), run=0)
        db.execute("DROP TABLE old_fits")
        store.set_outputs((name, file_state(folder / name)) for name in _outputs(folder, plain))
    with suppress(sqlite3.OperationalError):  # it only gives back the old table's space
        db.execute("VACUUM")


def _manifest(old: dict[str, Any]) -> Manifest:
    plain = {key: value for key, value in old.items() if key not in ("arguments", "experiments")}
    plain["command"] = shlex.join(["python", "-m", "simstudy", *old["arguments"]])
    plain["scenarios"] = [
        scenario
        | {
            "cells": [
                cell | {"name": never_a_number(cell["name"]), "stream": cell["name"]}
                for cell in scenario["cells"]
            ],
            "reps": {never_a_number(cell["name"]): scenario["reps"] for cell in scenario["cells"]},
        }
        for scenario in old["experiments"]
    ]
    plain["methods"] = {
        label: spec
        | {"swept": {}, "stream": label, "display_name": label}
        | {"tags": TAGS.get(spec["target"], [])}
        for label, spec in old["methods"].items()
    }
    plain["claims"] = {
        claim: f"simstudy.paper.{claim}.CLAIM" for s in old["experiments"] for claim in s["claims"]
    }
    return Manifest.from_plain(plain)


def _record(row: tuple[Any, ...], p: int) -> Record:
    _, cell, method, alpha, rep, status, message, seconds, text, *blobs = row
    packed, facts = None, json.loads(text)
    if status == Status.OK:
        vectors: dict[str, Any] = {
            name: np.frombuffer(blob, "<f8")
            for name, blob in zip(VECTORS, blobs, strict=True)
            if blob
        }
        fit = Fit(
            **vectors,
            selected=facts.pop("selected", None),
            converged=facts.pop("converged"),
            notes=tuple(map(storable, facts.pop("warnings"))),
        )
        is_signal = np.isin(np.arange(p), facts.pop("signals"))
        packed = StoredFit(fit, is_signal, None, scored=facts).pack()
    return Record(cell, method, alpha, rep, Status(status), seconds, message, packed)


def _outputs(folder: Path, manifests: list[dict[str, Any]]) -> list[str]:
    """Format 1 listed a report's files in run.json. That counts if it describes this store."""
    with suppress(OSError, ValueError, TypeError, KeyError):
        index = json.loads((folder / "run.json").read_bytes())
        if any(index["experiments"] == old["experiments"] for old in manifests):
            inside = [n for n in index["files"] if Path(n).parent.as_posix() in FOLDERS]
            return ["run.json", *inside]
    return []
