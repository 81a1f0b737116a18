"""Sorting a plan's fits into jobs, each for processes of its own."""

import sys
import uuid

from simstudy.scenarios.parts import SLOTS, own_parts
from simstudy.study.code import sources
from simstudy.study.code.ledger import named_paths
from simstudy.study.code.targets import Code, plug_ins, targets_in
from simstudy.study.execution.worker import Job, stated_outcome
from simstudy.study.manifest import Cell, Manifest, MethodSpec
from simstudy.study.seeds import digest

# Keys whose text is a choice among ours, even if a folder happens to have that name.
CHOICES = (*SLOTS, "signs")


def cell_targets(values: dict[str, object]) -> list[str]:
    return [*own_parts(values).values(), *targets_in(values)]


class Jobs:
    def __init__(self, manifest: Manifest, code: Code) -> None:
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
        return targets, named_paths(spec.settings) if targets else []

    def job(self, cell: Cell, family: str | None = None) -> Job:
        """For the methods of `family` in `cell`, or with none for a trial of the cell."""
        specs = self._families[family] if family else []
        targets, named = self._uses(specs[0]) if specs else ([], [])
        targets += cell_targets(cell.values)
        named += named_paths({k: v for k, v in cell.values.items() if k not in CHOICES})
        outcome = stated_outcome(cell.values)
        name = digest(family, targets, named, outcome)
        if name not in self._jobs:
            self._jobs[name] = Job(
                run=self.run,
                name=name,
                seed=self._manifest.seed,
                timeout=self._manifest.timeout,
                methods={spec.key: spec for spec in specs},
                code=self._code.for_workers(targets),
                path=list(sys.path),
                named=named,
                outcome=outcome,
                watched=bool(targets),
                own_code=(sources.own_bytes(), sources.own_fingerprint()),
            )
        return self._jobs[name]
