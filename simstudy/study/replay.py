"""Rerunning one stored fit in this process, with today's code."""

import contextlib
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from simstudy.methods.protocol import TRUTHS, Data
from simstudy.study.fitting import CellRunner
from simstudy.study.manifest import ANY_ALPHA, Manifest
from simstudy.study.plan import identify_cell, identify_method
from simstudy.study.problems import StudyError, blamed_on, unknown
from simstudy.study.record import Record
from simstudy.study.targets import load_method


@dataclass
class Replay:
    manifest: Manifest
    cell_name: str | None
    label: str
    rep: int

    def __post_init__(self) -> None:
        manifest = self.manifest
        cells = {cell.name: cell for cell in manifest.cells}
        if self.cell_name is None and len(cells) > 1:
            raise StudyError(f"give --cell, from summary.csv: one of {', '.join(cells)}")
        if self.cell_name is not None and self.cell_name not in cells:
            raise unknown("cell", self.cell_name, cells)
        if self.label not in manifest.methods:
            raise unknown("method", self.label, manifest.methods)
        if not 0 <= self.rep < (reps := max(e.reps for e in manifest.experiments)):
            raise StudyError(f"--rep must be from 0 to {reps - 1}, not {self.rep}")
        self.cell, self.spec = (
            cells[self.cell_name or next(iter(cells))],
            manifest.methods[self.label],
        )

        sys.path[:0] = [*manifest.folders[::-1], str(Path.cwd())]
        with self._as_in_the_run(), blamed_on(f"replaying {self.label!r}"):
            spec = self.spec
            self._adapter = load_method(spec.target, spec.settings)
            self.code_changed = (self.cell.key, spec.key) != (
                identify_cell(self.cell.values, manifest.seed, {}).key,
                identify_method(spec.label, spec.target, spec.settings, {}),
            )
        with self._as_in_the_run():
            self._runner = CellRunner(self.cell, manifest.seed)
            self._replicate = self._runner.draw(self.rep)

    def export(self, path: Path) -> None:
        data = Data(self._replicate, TRUTHS)
        arrays = {name: getattr(data, name) for name in ("Z", "y", "error_cov", *TRUTHS)}
        with path.open("xb") as file:
            np.savez(file, **arrays)

    def fit(self, alpha: float) -> Record:
        with self._as_in_the_run():
            stored = alpha if self.spec.per_alpha else ANY_ALPHA
            return self._runner.fit(self._replicate, self.rep, self.spec, self._adapter, stored)

    def _as_in_the_run(self) -> contextlib.ExitStack:
        stack = contextlib.ExitStack()
        if Path(self.manifest.folders[0]).is_dir():
            stack.enter_context(contextlib.chdir(self.manifest.folders[0]))
        stack.enter_context(threadpool_limits(1))
        return stack
