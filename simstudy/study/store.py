"""The SQLite file of a run's folder. Rows are only ever added; docs/results.md has the format."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from pathlib import Path

from filelock import FileLock, Timeout

from simstudy.study.manifest import Manifest
from simstudy.study.problems import StudyError
from simstudy.study.record import VECTORS, Record

FILE_NAME = "results.sqlite"
FORMAT_VERSION = 1
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, started TEXT DEFAULT CURRENT_TIMESTAMP, manifest TEXT NOT NULL
);
CREATE TABLE fits (
    id INTEGER PRIMARY KEY, cell TEXT, method TEXT, alpha REAL, rep INTEGER,
    status TEXT, message TEXT, seconds REAL, facts TEXT,
    p_values BLOB, q_values BLOB, scores BLOB, z BLOB
);
CREATE INDEX fits_by_replicate ON fits (cell, method, alpha, rep);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
# A retried fit has several rows. With max(id), SQLite takes the other columns from the latest.
LATEST = "FROM fits WHERE cell = ? AND method = ? AND alpha = ? AND rep < ? GROUP BY rep"


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def add_run(self, manifest: Manifest) -> None:
        with self._db:
            self._db.execute(
                "INSERT INTO runs (manifest) VALUES (?)", [json.dumps(asdict(manifest))]
            )

    def runs(self) -> dict[int, tuple[str, Manifest]]:
        """When each run started, and what it asked for."""
        rows = self._db.execute("SELECT id, started, manifest FROM runs ORDER BY id")
        return {
            id_: (started, Manifest.from_plain(json.loads(text))) for id_, started, text in rows
        }

    def manifest(self, run: int | None = None) -> Manifest:
        """That of the latest run, unless another is named."""
        runs = self.runs()
        if not runs or (run is not None and run not in runs):
            raise StudyError(f"there is no run {run or 1}: the store holds {len(runs)}")
        return runs[run or max(runs)][1]

    def add(self, records: list[Record]) -> None:
        rows = [
            (
                *(r.cell, r.method, r.alpha, r.rep, r.status, r.message, r.seconds),
                json.dumps(r.facts),
                *(r.vectors.get(name) for name in VECTORS),
            )
            for r in records
        ]
        with self._db:
            self._db.executemany(f"INSERT INTO fits VALUES (NULL{', ?' * 12})", rows)

    def size(self) -> int:
        return int(self._db.execute("SELECT coalesce(max(id), 0) FROM fits").fetchone()[0])

    def statuses(
        self, cell: str, method: str, alpha: float, reps: int
    ) -> Iterator[tuple[int, str, float]]:
        query = f"SELECT max(id), rep, status, seconds {LATEST}"
        return (row[1:] for row in self._db.execute(query, (cell, method, alpha, reps)))

    def records(self, cell: str, method: str, alpha: float, reps: int) -> list[Record]:
        query = (
            f"SELECT max(id), rep, status, message, seconds, facts, {', '.join(VECTORS)} {LATEST}"
        )
        records = []
        for _, rep, status, message, seconds, facts, *blobs in self._db.execute(
            f"{query} ORDER BY rep", (cell, method, alpha, reps)
        ):
            vectors = {name: blob for name, blob in zip(VECTORS, blobs, strict=True) if blob}
            records.append(
                Record(
                    cell, method, alpha, rep, status, message, seconds, json.loads(facts), vectors
                )
            )
        return records


@contextmanager
def open_store(folder: Path, write: bool = False) -> Iterator[Store]:
    """With `write`, creates the store if need be, and holds the folder against other runs."""
    path = folder / FILE_NAME
    with ExitStack() as stack:
        if write:
            _claim(folder, stack)
        elif not path.is_file():
            raise StudyError(f"{folder} holds no {FILE_NAME}; give a folder that a run wrote")
        try:
            connection = stack.enter_context(closing(sqlite3.connect(path, timeout=60)))
            _prepare(connection, path, write)
            yield Store(connection)
        except sqlite3.Error as error:
            raise StudyError(
                f"cannot use {path}: {error}. Saved fits are kept; once that is put right, "
                "the same command resumes"
            ) from None


def _claim(folder: Path, stack: ExitStack) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # The operating system drops this lock when its holder dies, however it dies.
        stack.enter_context(FileLock(folder / "run.lock", timeout=0))
    except Timeout:
        raise StudyError(
            f"another run is writing to {folder}; wait, or choose another out="
        ) from None
    except OSError as error:
        raise StudyError(f"cannot write to {folder}: {error.strerror}") from None


def _prepare(connection: sqlite3.Connection, path: Path, write: bool) -> None:
    version = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise StudyError(
            f"{path} has format version {version}, and this simstudy reads up to "
            f"{FORMAT_VERSION}; upgrade simstudy"
        )
    if version == 0 and (not write or connection.execute("SELECT 1 FROM sqlite_master").fetchone()):
        raise StudyError(f"{path} is not a simstudy store")
    if write:
        # A commit then costs no disk flush, and a crash still cannot corrupt the file.
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = NORMAL")
        if version == 0:
            connection.executescript(SCHEMA)
