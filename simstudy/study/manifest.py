"""What a run asked for: all that the runner, the report and `replay` need to know."""

from dataclasses import dataclass, replace
from typing import Any, Self

# The α under which a method that fits once, for every α, is stored.
ANY_ALPHA = 0.0


@dataclass(frozen=True)
class Cell:
    name: str  # a digest of `values`
    values: dict[str, Any]
    key: str  # also covers the seed, the code and any file, so stale rows never match


@dataclass(frozen=True)
class MethodSpec:
    label: str
    target: str
    settings: dict[str, Any]
    description: str
    needs: list[str]
    per_alpha: bool
    key: str

    def stored_alphas(self, alphas: list[float]) -> list[float]:
        return alphas if self.per_alpha else [ANY_ALPHA]


@dataclass(frozen=True)
class Experiment:
    """One scenario of a study, with its sweep."""

    name: str
    description: str
    cells: list[Cell]
    methods: list[str]
    reps: int
    claims: list[str]
    published: dict[str, Any] | None

    @property
    def axes(self) -> list[str]:
        return varying_keys(self.cells)

    @property
    def fixed(self) -> dict[str, Any]:
        axes = self.axes
        return {k: v for cell in self.cells for k, v in cell.values.items() if k not in axes}


@dataclass(frozen=True)
class Manifest:
    name: str
    description: str
    arguments: list[str]
    seed: int
    alpha: list[float]
    rules: list[str]
    delta: float
    baseline: str
    timeout: float | None
    experiments: list[Experiment]
    methods: dict[str, MethodSpec]
    versions: dict[str, str]
    folders: list[str]  # the working folder, then the config folder: where plug-ins live

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        experiments = [
            Experiment(**entry | {"cells": [Cell(**cell) for cell in entry["cells"]]})
            for entry in plain["experiments"]
        ]
        methods = {label: MethodSpec(**entry) for label, entry in plain["methods"].items()}
        return replace(cls(**plain), experiments=experiments, methods=methods)

    @property
    def cells(self) -> list[Cell]:
        return list({cell.key: cell for e in self.experiments for cell in e.cells}.values())


def varying_keys(cells: list[Cell]) -> list[str]:
    """A key that only comes and goes with a part, as block_size does, is not one of them."""
    keys = dict.fromkeys(key for cell in cells for key in cell.values)
    return [k for k in keys if len({repr(c.values[k]) for c in cells if k in c.values}) > 1]
