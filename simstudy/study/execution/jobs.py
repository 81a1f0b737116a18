"""Sorting a plan's fits into jobs, each for processes of its own."""

import os
import sys
import uuid
from collections.abc import Sequence
from pathlib import Path

from simstudy.scenarios.parts import SLOTS, own_parts
from simstudy.seeds import digest
from simstudy.study.code import sources
from simstudy.study.code.files import SEEN, existing, quoted
from simstudy.study.code.ledger import Surroundings
from simstudy.study.code.targets import Code, plug_ins, targets_in, texts_in
from simstudy.study.config.request import GROUPS
from simstudy.study.execution.worker import Job
from simstudy.study.manifest import Cell, Manifest, MethodSpec

# Keys whose text is a choice among ours, even if a folder happens to have that name.
CHOICES = (*SLOTS, "signs")


def cell_targets(values: dict[str, object]) -> list[str]:
    return [*own_parts(values).values(), *targets_in(values)]


def _surroundings(
    code: Code, is_watched: bool, named: list[str], outputs: list[str]
) -> Surroundings:
    packed = [*code.packed.values(), *code.set_in_memory.values()]
    homes = {Path(file).parent for item in packed for file in existing(item.files)}
    texts = {text for item in packed for text in item.texts}
    for name, (path, text, is_package) in code.sources.items():
        homes.add(Path(path).parents[name.count(".") + is_package])
        texts.update(quoted(text.decode(errors="replace")))
    for file in map(Path, code.r_files):
        homes.add(file.parent)
        texts.update(quoted(file.read_text("utf-8", "replace")))
    texts |= {os.environ[name] for name in texts.intersection(os.environ)}
    texts |= {f"{home}/{text}" for home in homes for text in texts if text.startswith("..")}
    unread = [getattr(sys.modules["__main__"], "__file__", "")]
    for folder in code.folders[1:]:
        unread += [str(file) for group in GROUPS for file in Path(folder, group).glob("*.yaml")]
    around = sorted({code.folders[0], *map(str, homes), *existing(texts)}) if is_watched else []
    is_compiled = bool(code.r_files) or not set(SEEN).issuperset(code.installed)
    return Surroundings(named, around, existing(unread), outputs, is_compiled)


class Jobs:
    def __init__(self, manifest: Manifest, code: Code, outputs: Sequence[str] = ()) -> None:
        self._outputs = list(outputs)
        self.run, self._manifest, self._code = uuid.uuid4().hex, manifest, code
        self._families: dict[str, list[MethodSpec]] = {}
        self._jobs: dict[str, Job] = {}
        self.family: dict[str, str] = {}  # by a method's key
        for spec in manifest.methods.values():
            self.family[spec.key] = family = digest(*self._uses(spec))
            self._families.setdefault(family, []).append(spec)

    @staticmethod
    def _uses(spec: MethodSpec) -> tuple[list[str], list[str]]:
        targets = plug_ins([spec.target, *targets_in(spec.settings)])
        return targets, existing(texts_in(spec.settings)) if targets else []

    def job(self, cell: Cell, family: str | None = None) -> Job:
        """For the methods of `family` in `cell`, or with none for a trial of the cell."""
        specs = self._families[family] if family else []
        targets, named = self._uses(specs[0]) if specs else ([], [])
        targets += cell_targets(cell.values)
        named += existing(texts_in([v for k, v in cell.values.items() if k not in CHOICES]))
        name = digest(family, targets, named)
        if name not in self._jobs:
            code = self._code.for_workers(targets)
            self._jobs[name] = Job(
                run=self.run,
                name=name,
                seed=self._manifest.seed,
                timeout=self._manifest.timeout,
                methods={spec.key: spec for spec in specs},
                code=code,
                path=list(sys.path),
                surroundings=_surroundings(code, bool(targets), named, self._outputs),
                watched=bool(targets),
                own_code=(sources.own_bytes(), sources.own_fingerprint()),
            )
        return self._jobs[name]
