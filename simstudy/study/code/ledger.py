"""From a worker's journal to the inputs of its fits.

Code can keep what it read for later fits, so a fit depends on all that its process has read. Once
the process may have read unseen, it depends on every file around the plug-in.
"""

import itertools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from glob import escape
from pathlib import Path
from typing import Any

from simstudy.study.code.files import ABSENT, SCRIPTS, Stamp, file_state, files_under
from simstudy.study.code.inputs import (
    FOLDER,
    LISTED,
    MADE,
    NEAR,
    OUTPUT,
    UNSETTLED,
    InputChangedError,
    Inputs,
    matches,
    relative,
    state_of,
)

MOST_FILES = 2000  # under a folder, to be followed one by one and after every task
MOST_CACHES = 100
NUMBER = r"-?\d([\d.e-]*\d)?"


@dataclass(frozen=True)
class Surroundings:
    """Where a job's fits may read, as absolute paths."""

    named: list[str]  # the files and folders that its settings name
    around: list[str]  # those that hold its code, or that the code quotes
    unread: list[str]  # the caller's script and config files, whose effect is in the fits' keys
    outputs: list[str]  # patterns of what earlier runs' fits wrote
    is_compiled: bool  # whether its code imports a package that may read unseen


def _view(root: Path) -> dict[str, Stamp] | None:
    files = dict(itertools.islice(files_under(root), MOST_FILES + 1))
    return files if len(files) <= MOST_FILES else None


# Once for all of a run's workers, since some start when others have written.
_view_at_start = lru_cache(1024)(lambda run, root: _view(root))
_first_state = lru_cache(4096)(lambda run, name: state_of(name))


class Ledger:
    def __init__(self, folder: Path, run: str, working: Path, places: Surroundings) -> None:
        folder.mkdir()
        self._folder, self._run, self._working, self._places = folder, run, working, places
        self._offsets: dict[Path, int] = {}
        self._states: Inputs = {}
        self._views: dict[tuple[Path, str], dict[str, Stamp]] = {}
        self._outputs: set[Path] = set()  # what the fits wrote themselves is not an input
        self._unseen = {"compiled"} if places.is_compiled else set()
        self._folders = {Path(path) for path in places.named if Path(path).is_dir()}
        files = [path for path in places.named if Path(path) not in self._folders]
        self._named = [("read", path, file_state(path), 0) for path in files]
        for root in (*self._folders, *map(Path, places.around)):
            _view_at_start(run, root)

    def settle(self) -> Inputs:
        """All that has been read so far. Call it between tasks, while the worker is idle."""
        self._note_writes()
        uses: dict[str, list[tuple[str, str]]] = {}
        started = None
        for kind, name, state, changed in [*self._named, *self._news(self._folder / "journal")]:
            if kind in ("compiled", "program"):
                self._unseen.add(kind)
                started = started or changed
            elif kind == "folder":
                self._folders.add(Path(name))
            else:
                if started and changed > started and self._may_be_output(name, kind):
                    self._outputs.add(Path(name))
                uses.setdefault(name, []).append((kind, state))
        for name, seen in uses.items():
            self._enter(name, seen)
        self._folders = {folder for folder in self._folders if not self._is_output(folder)}
        self._states |= {LISTED + self._name(folder): "" for folder in self._folders}
        for root in self._folders | set(map(Path, self._places.around if self._unseen else ())):
            self._enter_all(root)
        return dict(sorted(self._states.items()))

    def _note_writes(self) -> None:
        """Every worker's."""
        self._outputs |= {Path(path) for _, path, *_ in self._news(self._folder.parent / "written")}

    def _may_be_output(self, path: str, kind: str) -> bool:
        is_known = self._name(Path(path)) in self._states or path in self._places.named
        return kind != "code" and not (is_known or path.lower().endswith(SCRIPTS))

    def _is_output(self, path: Path) -> bool:
        return not self._outputs.isdisjoint([path, *path.parents])

    def _name(self, path: Path) -> str:
        return relative(path, self._working)

    def _enter(self, given: str, seen: list[tuple[str, str]]) -> None:
        path, name = Path(given), self._name(Path(given))
        kinds, states = ({use[column] for use in seen} for column in (0, 1))
        now = None if kinds == {"code"} else state_of(given)
        if self._is_output(path):
            self._enter_output(path)
        elif len({*states, now, self._states.get(name)} - {None}) == 1:
            self._states[name] = seen[0][1]
        elif self._may_be_output(given, "") and (kinds == {"maybe"} or now == ABSENT):
            self._enter_output(path)
        else:
            raise InputChangedError(name)

    def _enter_all(self, root: Path) -> None:
        """Every file in a folder, as if it had been read."""
        unread = [escape(self._name(Path(path))) for path in self._places.unread]
        unread += [] if "program" in self._unseen else ["*.py"]  # imports are seen
        if (before := _view_at_start(self._run, root)) is None:
            self._states[NEAR + self._name(root)] = _first_state(self._run, f"{NEAR}{root}")
            return
        self._states[FOLDER + self._name(root)] = exempt = json.dumps(unread)
        last, now = self._views.get((root, exempt), {}), dict(files_under(root))
        self._views[root, exempt] = now
        self._note_writes()
        for file in {file for file, _ in now.items() ^ last.items()} | before.keys() - now.keys():
            if matches(name := self._name(path := Path(file)), unread):
                continue
            if file in before and before[file] == now.get(file):
                self._states.setdefault(NEAR + name, state_of(NEAR + file))
            elif file not in before or self._is_output(path):
                self._enter_output(path)
            elif path.suffix.lower() in SCRIPTS:
                raise InputChangedError(NEAR + name)
            elif matches(name, self._places.outputs):
                self._enter_output(path)
            else:  # by a fit or by the user: there is no telling
                self._states[NEAR + name] = UNSETTLED

    def _enter_output(self, path: Path) -> None:
        """One that is written only once may be a cache, and then an edit to it counts."""
        self._outputs.add(path)
        name = self._name(path)
        for known in (name, NEAR + name):
            self._states.pop(known, None)
        if OUTPUT + escape(name) in self._states or (state := file_state(path)) == ABSENT:
            return
        pattern = re.sub(NUMBER, "[-0-9]*", re.sub(r"\btmp\w{8}", "tmp*", escape(name)))
        if pattern != escape(name):
            self._states[OUTPUT + pattern] = ""  # there may be one for every replicate
        has_room = sum(known.startswith(MADE) for known in self._states) < MOST_CACHES
        if _first_state(self._run, str(path)) != state:
            self._states[OUTPUT + escape(name)] = ""
            self._states.pop(MADE + name, None)
        elif has_room:
            self._states[MADE + name] = state

    def _news(self, journal: Path) -> Iterator[Any]:
        offset = self._offsets.get(journal, 0)
        if journal.exists() and journal.stat().st_size > offset:
            with journal.open("rb") as file:
                file.seek(offset)
                text = file.read()
            text = text[: text.rfind(b"\n") + 1]
            self._offsets[journal] = offset + len(text)
            yield from map(json.loads, text.splitlines())
