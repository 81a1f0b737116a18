"""The SQLite file of a run's folder. Fits are only ever added; docs/results.md has the format."""

import json
import os
import shutil
import sqlite3
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from urllib.parse import quote

from simstudy.errors import StudyError
from simstudy.seeds import digest
from simstudy.study.code.objects import Packed
from simstudy.study.code.provenance import Provenance
from simstudy.study.code.targets import Code
from simstudy.study.manifest import Manifest
from simstudy.study.store import migration
from simstudy.study.store.locks import claimed, has_locks
from simstudy.study.store.record import Record, Status

FILE_NAME = "results.sqlite"
FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"sims")
SCHEMA = f"""
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, started TEXT DEFAULT CURRENT_TIMESTAMP, manifest TEXT NOT NULL
);
CREATE TABLE fits (
    id INTEGER PRIMARY KEY, cell TEXT, method TEXT, alpha REAL, rep INTEGER, status TEXT,
    seconds REAL, message TEXT, inputs TEXT, outcome BLOB
);
CREATE INDEX fits_by_replicate ON fits (cell, method, alpha, rep);
CREATE TABLE inputs (id TEXT PRIMARY KEY, states BLOB);
CREATE TABLE accepted (run INTEGER, inputs TEXT, PRIMARY KEY (run, inputs)) WITHOUT ROWID;
CREATE TABLE measured (
    fit INTEGER, measure TEXT, setting TEXT, value REAL, PRIMARY KEY (fit, measure, setting)
) WITHOUT ROWID;
CREATE TABLE shown (manifest TEXT NOT NULL);
CREATE TABLE outputs (path TEXT, digest TEXT, PRIMARY KEY (path, digest)) WITHOUT ROWID;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION}
"""
# Made on first use. No fit depends on them, so a store without them has the same format.
LATER_TABLES = (
    "provenance (run INTEGER PRIMARY KEY, facts TEXT)",
    "objects (fingerprint TEXT PRIMARY KEY, content BLOB)",
)
OBJECT_FIELDS = ("packed", "set_in_memory")
# A retried fit has several rows. With max(id), SQLite takes the other columns from the latest.
LATEST = """FROM fits WHERE cell = ? AND method = ? AND alpha = ?
    AND rep < ? AND rep % ? = ?
    AND (inputs = '' OR inputs IN (SELECT inputs FROM accepted WHERE run = ?))
    GROUP BY rep ORDER BY rep"""
Series = tuple[str, str, float]  # a cell's key, a method's key and the stored α


class Store:
    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        self._db, self._folder = connection, folder.resolve()
        self.inputs = cache(self._inputs)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the writes inside, or none. It can be nested."""
        if self._db.in_transaction:
            yield
            return
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            yield

    def create(self) -> None:
        with self.transaction():
            for statement in SCHEMA.split(";"):
                self._db.execute(statement)

    def add_run(self, manifest: Manifest, code: Code, accepted: Iterable[str] = ()) -> Manifest:
        """One that is about to be fitted, with a record of its code."""
        made = Provenance.of(manifest, code, self._folder)
        manifest = replace(manifest, versions=manifest.versions | code.r_versions)
        with self.transaction():
            manifest = self.insert_run(manifest, accepted)
            self.add_provenance(manifest.run, made)
        return manifest

    def insert_run(self, manifest: Manifest, accepted: Iterable[str] = ()) -> Manifest:
        """`accepted` are the ids of the inputs whose fits count in this run."""
        with self.transaction():
            number = self._db.execute("INSERT INTO runs (manifest) VALUES ('')").lastrowid
            self.update_run(manifest := replace(manifest, run=number or 0))
            self._db.executemany(
                "INSERT INTO accepted VALUES (?, ?)", [(number, id_) for id_ in accepted]
            )
            self._db.execute("DELETE FROM shown")
        return manifest

    def update_run(self, manifest: Manifest, started: str | None = None) -> None:
        self._db.execute(
            "UPDATE runs SET manifest = ?, started = coalesce(?, started) WHERE id = ?",
            [json.dumps(asdict(manifest)), started, manifest.run],
        )

    def runs(self) -> dict[int, tuple[str, str]]:
        """When each run started, and its command."""
        rows = self._db.execute("SELECT id, started, manifest FROM runs ORDER BY id")
        return {id_: (started, json.loads(text)["command"]) for id_, started, text in rows}

    def manifest(self, run: int | None = None) -> Manifest:
        """That of the latest run, unless another is named."""
        query = "SELECT manifest FROM runs WHERE id = coalesce(?, (SELECT max(id) FROM runs))"
        if not (row := self._db.execute(query, [run]).fetchone()):
            raise StudyError(f"there is no run {run or 1}: the store holds {len(self.runs())}")
        return self._manifest(row[0])

    def _manifest(self, text: str) -> Manifest:
        """A bundle's folders are relative to its store."""
        manifest = Manifest.from_plain(json.loads(text))
        folders = [
            os.path.normpath(self._folder / folder) if folder.startswith(".") else folder
            for folder in manifest.folders
        ]
        return replace(manifest, folders=folders)

    def latest(self) -> Manifest:
        """The latest run, with any measures that `report` has added to it."""
        latest, shown = self.manifest(), self.shown()
        return replace(latest, measures=shown.measures) if shown.run == latest.run else latest

    def shown(self) -> Manifest:
        """What the folder's files describe: the latest run, as any `report` has changed it."""
        row = self._db.execute("SELECT manifest FROM shown").fetchone()
        return self._manifest(row[0]) if row else self.manifest()

    def show(self, manifest: Manifest) -> None:
        with self.transaction():
            self._db.execute("DELETE FROM shown")
            self._db.execute("INSERT INTO shown VALUES (?)", [json.dumps(asdict(manifest))])

    def add_provenance(self, run: int, made: Provenance) -> None:
        facts = asdict(made)
        with self.transaction():
            for table in LATER_TABLES:
                self._db.execute(f"CREATE TABLE IF NOT EXISTS {table}")
            for item in (item for field in OBJECT_FIELDS for item in facts[field].values()):
                row = (item["fingerprint"], item.pop("content"))
                self._db.execute("INSERT OR REPLACE INTO objects VALUES (?, ?)", row)
            self._db.execute("INSERT INTO provenance VALUES (?, ?)", (run, json.dumps(facts)))

    def provenance(self, run: int) -> Provenance | None:
        """A merged run has none, nor one from an earlier version."""
        is_kept = self._db.execute("SELECT 1 FROM sqlite_master WHERE name = 'provenance'")
        query = "SELECT facts FROM provenance WHERE run = ?"
        if not (row := is_kept.fetchone() and self._db.execute(query, [run]).fetchone()):
            return None
        facts, query = json.loads(row[0]), "SELECT content FROM objects WHERE fingerprint = ?"
        for field in OBJECT_FIELDS:
            facts[field] = {
                name: Packed(*self._db.execute(query, [item["fingerprint"]]).fetchone(), **item)
                for name, item in facts[field].items()
            }
        return Provenance(**facts)

    def add(self, records: Iterable[Record], run: int) -> int:
        """Returns the id of the last."""
        last = 0
        with self.transaction():
            for r in records:
                inputs = self._accept(r.inputs, run) if r.inputs else ""
                row = (r.cell, r.method, r.alpha, r.rep, r.status, r.seconds, r.message, inputs)
                query = f"INSERT INTO fits VALUES (NULL{', ?' * 9})"
                last = self._db.execute(query, (*row, r.packed)).lastrowid or 0
        return last

    def _accept(self, states: dict[str, str], run: int) -> str:
        id_ = digest(states)
        if self._db.execute("INSERT OR IGNORE INTO accepted VALUES (?, ?)", (run, id_)).rowcount:
            packed = zlib.compress(json.dumps(states).encode())
            self._db.execute("INSERT OR IGNORE INTO inputs VALUES (?, ?)", (id_, packed))
        return id_

    def _inputs(self, id_: str) -> dict[str, str]:
        row = self._db.execute("SELECT states FROM inputs WHERE id = ?", [id_]).fetchone()
        return dict(json.loads(zlib.decompress(row[0]))) if row else {}

    def accepted(self, run: int) -> list[str]:
        return [
            id_ for (id_,) in self._db.execute("SELECT inputs FROM accepted WHERE run = ?", [run])
        ]

    def all_input_ids(self) -> list[str]:
        return [id_ for (id_,) in self._db.execute("SELECT id FROM inputs")]

    def input_ids(self, cell: str, method: str) -> list[str]:
        """The latest last."""
        if not self._db.execute("SELECT 1 FROM inputs").fetchone():
            return []
        query = """SELECT inputs FROM fits WHERE cell = ? AND method = ? AND inputs != ''
            GROUP BY inputs ORDER BY max(id)"""
        return [id_ for (id_,) in self._db.execute(query, (cell, method))]

    def cells_fitted(self) -> set[str]:
        return {cell for (cell,) in self._db.execute("SELECT DISTINCT cell FROM fits")}

    def size(self) -> int:
        return int(self._db.execute("SELECT coalesce(max(id), 0) FROM fits").fetchone()[0])

    def statuses(self, series: Series, reps: range, run: int) -> list[tuple[int, str, float]]:
        return [row[1:] for row in self._latest("rep, status, seconds", series, reps, run)]

    def records(self, series: Series, reps: range, run: int) -> list[Record]:
        rows = self._latest("rep, status, seconds, message, outcome, inputs", series, reps, run)
        return [
            Record(*series, rep, Status(status), seconds, message, packed, self.inputs(inputs), id_)
            for id_, rep, status, seconds, message, packed, inputs in rows
        ]

    def _latest(self, columns: str, series: Series, reps: range, run: int) -> sqlite3.Cursor:
        where = (*series, reps.stop, reps.step, reps.start, run)
        return self._db.execute(f"SELECT max(id), {columns} {LATEST}", where)

    def measured(self, fit: int) -> dict[tuple[str, str], float | None]:
        """The kept values of a user's measures, by the measure's key and the setting."""
        rows = self._db.execute("SELECT measure, setting, value FROM measured WHERE fit = ?", [fit])
        return {(measure, setting): value for measure, setting, value in rows}

    def add_measured(self, rows: Iterable[tuple[int, str, str, float | None]]) -> None:
        with self.transaction():
            self._db.executemany("INSERT OR REPLACE INTO measured VALUES (?, ?, ?, ?)", rows)

    def outputs(self) -> set[tuple[str, str]]:
        """The path and digest of each file that a report from this store has written."""
        return set(self._db.execute("SELECT path, digest FROM outputs"))

    def set_outputs(self, outputs: Iterable[tuple[str, str]]) -> None:
        with self.transaction():
            self._db.execute("DELETE FROM outputs")
            self._db.executemany("INSERT INTO outputs VALUES (?, ?)", outputs)


@contextmanager
def open_store(folder: Path, write: bool = False, create: bool = False) -> Iterator[Store]:
    """Without `write`, nothing in the folder changes."""
    path = folder / FILE_NAME
    if not (create or path.is_file()):
        raise StudyError(f"{folder} holds no {FILE_NAME}; give a folder that a run wrote")
    try:
        with ExitStack() as stack:
            if _format(path) != FORMAT_VERSION:
                path = _prepare(path, stack, write or create, create)
            connection = stack.enter_context(_connect(path))
            if not (write or create):
                connection.execute("PRAGMA query_only = ON")
            pages, size = (_pragma(connection, name) for name in ("page_count", "page_size"))
            if path.stat().st_size < pages * size:
                raise sqlite3.DatabaseError("it is cut short")
            yield Store(connection, folder)
    except sqlite3.OperationalError as error:
        raise StudyError(
            f"cannot use {folder / FILE_NAME}: {error}. Saved fits are kept; once that is put "
            "right, the same command resumes"
        ) from None
    except (sqlite3.DatabaseError, zlib.error, json.JSONDecodeError) as error:
        raise StudyError(
            f"{folder / FILE_NAME} is damaged ({error}); copy it again, or choose another folder"
        ) from None


def _format(path: Path) -> int | None:
    """From the header alone, because SQLite can write to a file merely by opening it."""
    if not (path.exists() and path.stat().st_size):
        return 0
    with closing(sqlite3.connect(f"{_uri(path.resolve())}?immutable=1", uri=True)) as peek:
        peek.execute("PRAGMA writable_schema = ON")  # lets it read a header that is being written
        try:
            version, mark = _pragma(peek, "user_version"), _pragma(peek, "application_id")
        except sqlite3.DatabaseError as error:
            raise StudyError(f"{path} is not a simstudy store: {error}") from None
    if mark != APPLICATION_ID and (mark or version > 1):
        raise StudyError(f"{path} is not a simstudy store")
    if version > FORMAT_VERSION:
        raise StudyError(
            f"{path} has format version {version}, and this simstudy reads up to "
            f"{FORMAT_VERSION}; upgrade simstudy"
        )
    return version if mark else None


def _prepare(path: Path, stack: ExitStack, write: bool, create: bool) -> Path:
    """Make a new store, or migrate one of format 1. Returns the file to open."""
    folder = path.parent
    if _format(path) == 0:
        if not create:
            raise StudyError(f"{path} is empty")
        with _connect(path) as connection:
            connection.execute("PRAGMA page_size = 512")  # a fit is a few kB, and fills them well
            Store(connection, folder).create()
        return path

    copy = Path(stack.enter_context(tempfile.TemporaryDirectory()), FILE_NAME)
    for suffix in ("", "-wal", "-journal"):  # a killed run of format 1 left its fits in the log
        if Path(f"{path}{suffix}").exists():
            shutil.copyfile(f"{path}{suffix}", f"{copy}{suffix}")
    with _connect(copy) as connection:
        if not migration.is_format_1(connection):
            raise StudyError(f"{path} is not a simstudy store")
        if copy.stat().st_size % _pragma(connection, "page_size"):
            raise sqlite3.DatabaseError("it is cut short")
    with ExitStack() as held:
        if write and not create:  # a run holds the folder already
            held.enter_context(claimed(folder, "run"))
        connection = held.enter_context(_connect(path if write else copy))
        migration.migrate(connection, Store(connection, folder), folder)
    return path if write else copy


def _connect(path: Path) -> closing[sqlite3.Connection]:
    """With SQLite's rollback journal, each commit is in the one file, on any file system."""
    address = _uri(path.resolve()) + ("" if has_locks(path.parent) else "?nolock=1")
    return closing(sqlite3.connect(address, timeout=600, isolation_level=None, uri=True))


def _uri(path: os.PathLike[str]) -> str:
    """With its slashes escaped too, since SQLite refuses the host in `file://server/share`."""
    return f"file:{quote(os.fsencode(path), safe='')}"


def _pragma(connection: sqlite3.Connection, name: str) -> int:
    return int(connection.execute(f"PRAGMA {name}").fetchone()[0])
