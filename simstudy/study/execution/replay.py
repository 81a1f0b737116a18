"""Drawing a stored run's data again, and rerunning one of its fits, with today's code."""

import numpy as np

from simstudy.errors import StudyError, blamed_on, unknown
from simstudy.scenarios.dataset import Dataset
from simstudy.seeds import global_generators_kept, never_a_number
from simstudy.study.code.targets import Code, short_name, targets_in
from simstudy.study.config.cells import identify_cell
from simstudy.study.config.methods import method_key
from simstudy.study.execution.fitting import CellRunner, data_sum
from simstudy.study.execution.jobs import cell_targets
from simstudy.study.manifest import ANY_ALPHA, Cell, Manifest
from simstudy.study.naming import find_variant
from simstudy.study.store.record import StoredFit


def _check_at_hand(manifest: Manifest, code: Code, targets: list[str]) -> None:
    for target in set(targets) & set(manifest.in_script) - {*code.packed, *code.set_in_memory}:
        raise StudyError(
            f"{short_name(target)} was handed over by a script, so it is not at hand; there, "
            "give the measure to simstudy.run, or get a replicate's data from simstudy.simulate"
        )


class Redraw:
    """The data of stored fits, for measures that need more of the truth than β."""

    def __init__(self, manifest: Manifest, code: Code) -> None:
        self._manifest, self._code = manifest, code
        self._runner: CellRunner | None = None

    def __call__(self, cell: Cell, rep: int, kept: StoredFit) -> Dataset:
        _check_at_hand(self._manifest, self._code, cell_targets(cell.values))
        with global_generators_kept():
            if self._runner is None or self._runner.cell != cell:
                self._runner = CellRunner(cell, self._manifest.seed, self._code)
            data = self._runner.dataset(rep)
        same = kept.data_sum is None or np.isclose(
            data_sum(data.Z, data.y), kept.data_sum, rtol=1e-9
        )
        if not (same and np.array_equal(data.beta != 0, kept.is_signal)):
            raise StudyError(f"cell {cell.name} no longer draws the data that were fitted")
        return data


class Replay:
    def __init__(
        self, manifest: Manifest, code: Code, cell_name: str | None, method: str, rep: int
    ) -> None:
        cells = {cell.name: cell for cell in manifest.cells}
        if cell_name is None and len(cells) > 1:
            raise StudyError(f"give --cell, from summary.csv: one of {', '.join(cells)}")
        cell_name = never_a_number(cell_name or next(iter(cells)))
        if cell_name not in cells:
            raise unknown("cell", cell_name, cells)
        if not 0 <= rep < (reps := max(s.reps.get(cell_name, 0) for s in manifest.scenarios)):
            raise StudyError(f"--rep must be from 0 to {reps - 1}, not {rep}")
        self.rep = rep
        self.cell = cell = cells[cell_name]
        self.spec = spec = manifest.methods[find_variant(manifest.methods, method, "method")]
        targets = [spec.target, *targets_in(spec.settings), *cell_targets(cell.values)]
        _check_at_hand(manifest, code, targets)

        with blamed_on(f"replaying {method!r}"):
            code.put_values()
            self._adapter = code.method(spec.target, spec.settings)
            self.code_changed = (cell.key, spec.key) != (
                identify_cell(cell.values, manifest.seed, code).key,
                method_key(spec.stream, spec.target, spec.settings, code),
            )
            self._runner = CellRunner(cell, manifest.seed, code)

    def dataset(self) -> Dataset:
        return self._runner.dataset(self.rep)

    def fit(self, alpha: float) -> StoredFit:
        stored = alpha if self.spec.per_alpha else ANY_ALPHA
        replicate = self._runner.draw(self.rep)
        return self._runner.fit(replicate, self.rep, self.spec, self._adapter, stored)[0]
