"""What a run asked for: all that the runner, the report and `replay` need to know."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

# The α under which a method that fits once, for every α, is stored.
ANY_ALPHA = 0.0


@dataclass(frozen=True)
class Cell:
    name: str  # a digest of `values`
    values: dict[str, Any]
    stream: str  # seeds its data; cells that differ only in what methods are told share it
    key: str  # also covers the seed and the code, so stale fits never match
    docstrings: dict[str, str] = field(default_factory=dict)  # of the user's parts, by slot


@dataclass(frozen=True)
class MethodSpec:
    """A method at one point of its sweep."""

    label: str
    swept: dict[str, Any]  # the settings that tell it from the label's other variants
    target: str
    settings: dict[str, Any]
    stream: str  # seeds its own draws, whatever its label and settings
    key: str
    display_name: str
    description: str
    tags: list[str]
    needs: list[str]
    per_alpha: bool
    takes_missing: bool = False
    docstring: str = ""

    def stored_alphas(self, alphas: list[float]) -> list[float]:
        return alphas if self.per_alpha else [ANY_ALPHA]


@dataclass(frozen=True)
class MeasureSpec:
    target: str
    settings: dict[str, Any]
    key: str
    display_name: str
    summary: str
    description: str = ""
    over: str | int | None = None  # the variables that it is averaged over


@dataclass(frozen=True)
class Scenario:
    """A sweep of cells, and how it is studied."""

    name: str
    description: str
    cells: list[Cell]
    methods: list[str]  # names of variants
    reps: dict[str, int]  # by cell name
    claims: list[str]
    published: dict[str, Any] | None
    holed: list[str] = field(default_factory=list)  # names of the cells with missing values
    extras: list[str] = field(default_factory=list)  # the names of those that its data have

    @property
    def axes(self) -> list[str]:
        """A key that only comes and goes with a part, as block_size does, is not one of them."""
        levels: dict[str, set[str]] = {}
        for cell in self.cells:
            for key, value in cell.values.items():
                levels.setdefault(key, set()).add(repr(value))
        return [key for key, values in levels.items() if len(values) > 1]

    @property
    def fixed(self) -> dict[str, Any]:
        axes = self.axes
        return {k: v for cell in self.cells for k, v in cell.values.items() if k not in axes}


@dataclass(frozen=True)
class Manifest:
    name: str
    description: str
    command: str  # what to type to run it again
    seed: int
    alpha: list[float]
    rules: list[str]
    delta: float
    baseline: str
    timeout: float | None
    scenarios: list[Scenario]
    methods: dict[str, MethodSpec]  # by the variant's name: its label, and any swept settings
    versions: dict[str, str]
    folders: list[str]  # the working folder, then any config folder: where plug-ins live
    claims: dict[str, str]  # the target of each
    measures: dict[str, MeasureSpec] = field(default_factory=dict)
    figures: dict[str, dict[str, Any]] = field(default_factory=dict)
    tables: dict[str, dict[str, Any]] = field(default_factory=dict)
    study: str | None = None
    share: list[int] = field(default_factory=lambda: [1, 1])  # which, and of how many
    target_mcse: float | None = None
    in_script: list[str] = field(default_factory=list)  # targets that no file can supply
    run: int = 0  # its number in the store

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        return replace(
            cls(**plain),
            scenarios=[
                Scenario(**entry | {"cells": [Cell(**cell) for cell in entry["cells"]]})
                for entry in plain["scenarios"]
            ],
            methods={name: MethodSpec(**entry) for name, entry in plain["methods"].items()},
            measures={k: MeasureSpec(**entry) for k, entry in plain.get("measures", {}).items()},
        )

    @property
    def cells(self) -> list[Cell]:
        return list({cell.name: cell for s in self.scenarios for cell in s.cells}.values())

    @property
    def is_from_python(self) -> bool:
        return self.command.startswith("simstudy.run(")

    @property
    def main_alpha(self) -> float:
        """The α of the figures and verdicts that show only one."""
        return min(self.alpha, key=lambda alpha: abs(alpha - 0.1))

    @property
    def judges_the_paper(self) -> bool:
        """Whether this is the paper's study, whose file tags its method, with that as baseline."""
        spec = self.methods[self.baseline]
        return "paper" in spec.tags and spec.label == spec.stream

    def is_filled(self, variant: str, cell: str | None = None) -> bool:
        """Whether a method gets column means in place of holes: in a cell, or in any."""
        holed = [name for s in self.scenarios if variant in s.methods for name in s.holed]
        return not self.methods[variant].takes_missing and (cell in holed if cell else bool(holed))

    def replicates(self, scenario: Scenario, cell: Cell) -> range:
        """The numbers of those that fall to this run."""
        return range(self.share[0] - 1, scenario.reps[cell.name], self.share[1])
