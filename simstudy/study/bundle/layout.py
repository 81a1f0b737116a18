"""Where things lie in a bundle, and a run's records with their paths changed to match.

Files keep their places relative to the working folder, so the code finds them as it did.
"""

import json
import os
import shlex
from dataclasses import replace
from glob import escape
from pathlib import Path

from simstudy.study.bundle.contents import Contents, located
from simstudy.study.code.files import ABSENT
from simstudy.study.code.inputs import (
    FOLDER,
    LISTED,
    MADE,
    NEAR,
    OUTPUT,
    PACKAGE_PREFIX,
    UNSETTLED,
    VARIABLE,
    Inputs,
    matches,
    parts_of,
    relative,
)
from simstudy.study.code.provenance import Provenance
from simstudy.study.manifest import Manifest

PROJECT = "project"
OWN_OUT = "bundled_run"  # for a command whose folder was elsewhere
PLACING_KEYS = ("out", "dask")


class Layout:
    def __init__(self, manifest: Manifest, made: Provenance, contents: Contents) -> None:
        self._manifest, self._made, self._contents = manifest, made, contents
        self.working = working = contents.working
        self.out = located(made.out, working)
        if not (manifest.is_from_python or self.out.is_relative_to(working)):
            self.out = working / OWN_OUT
        self.folders = [*map(Path, manifest.folders), self.out]
        self._root = Path(os.path.commonpath([*self.folders, *contents.files]))
        self._places = {
            p for path in (*self.folders, *contents.files) for p in (path, *path.parents)
        }

    def in_archive(self, path: Path) -> str:
        return Path(PROJECT, path.relative_to(self._root)).as_posix()

    def name(self, path: str | Path) -> str:
        """As seen from the working folder."""
        return Path(os.path.relpath(located(path, self.working), self.working)).as_posix()

    def manifest(self) -> Manifest:
        paths = (Path(os.path.relpath(folder, self.out)) for folder in self._manifest.folders)
        folders = [f"./{path.as_posix()}" for path in paths]
        return replace(self._manifest, folders=folders, command=self._command())

    def _command(self) -> str:
        if self._manifest.is_from_python:
            return self._manifest.command
        words = shlex.split(self._manifest.command)
        if "--config-dir" in words:
            words[words.index("--config-dir") + 1] = self.name(self._manifest.folders[1])
        words = [word for word in words if word.lstrip("+").partition("=")[0] not in PLACING_KEYS]
        return shlex.join([*words, f"out={self.name(self.out)}"])

    def provenance(self) -> Provenance:
        made, files = self._made, self._contents.files
        code = {self.name(name): state for name, state in made.code.items()}
        script = [self.name(word) if word in made.code else word for word in made.script[:1]]
        return replace(
            made,
            out=self.name(self.out),
            script=[*script, *made.script[1:]],
            code=code,
            data={self.name(p): state for p, state in files.items() if self.name(p) not in code},
            import_roots=list(map(self.name, made.import_roots)),
            packed={k: replace(item, home="") for k, item in made.packed.items()},
            set_in_memory={k: replace(item, home="") for k, item in made.set_in_memory.items()},
        )

    def inputs(self, inputs: Inputs) -> Inputs:
        """Files that are left out are forgotten, or no fit would be reused without them."""
        files, moved = self._contents.files, {}
        for name, state in inputs.items():
            kind, rest = parts_of(name)
            path = located(rest, self.working)
            if kind in (PACKAGE_PREFIX, VARIABLE) or state == UNSETTLED:
                moved[name] = state
            elif kind == "":
                moved[self.name(path) if path in files or state == ABSENT else name] = state
            elif kind == NEAR and path in self._places:  # by content, since dates do not travel
                within = [path] if path in files else (f for f in files if path in f.parents)
                moved |= {self.name(file): files[file] for file in within}
            elif kind == FOLDER and path in self._places:
                moved[FOLDER + self.name(path)] = json.dumps(self._exempt(json.loads(state)))
            elif kind == LISTED and path in self._places:
                moved[LISTED + self.name(path)] = state
            elif kind in (MADE, OUTPUT):
                moved[OUTPUT + (escape(self.name(path)) if kind == MADE else self.name(path))] = ""
        if inputs:
            moved |= {self.name(path): files[path] for path in self._contents.added}
        return dict(sorted(moved.items()))

    def _exempt(self, patterns: list[str]) -> list[str]:
        general = [pattern for pattern in patterns if pattern.startswith("*")]
        named = [pattern for pattern in patterns if pattern not in general]
        held = (
            path for path in self._contents.files if matches(relative(path, self.working), named)
        )
        return [*general, *(escape(self.name(path)) for path in held)]
