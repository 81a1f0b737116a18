"""Successive halving (Karnin, Koren and Somekh, 2013), as a few ordinary runs into one folder."""

import math
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import pandas as pd

from simstudy import workflow
from simstudy.errors import StudyError, unknown
from simstudy.measures.aggregate import OF_A_CELL
from simstudy.measures.standard import STANDARD
from simstudy.report.results import Results
from simstudy.scenarios.keys import whole
from simstudy.search import space
from simstudy.search.finding import Challenge, Values, to_type
from simstudy.seeds import digest
from simstudy.study.code.targets import Code
from simstudy.study.config.cells import expand
from simstudy.study.config.plan import Plan, config_files, make_plan
from simstudy.study.config.request import Request, as_list
from simstudy.study.config.settings import load_config, sweeps
from simstudy.study.execution import trials
from simstudy.wording import counted

BUDGET = 2400  # fits, of which each round and the confirmation get an equal share
ROUNDS = 3
FIRST_REPS = 4
KEPT_SHARE = 1 / 4
CONFIRMED = 3
MOST_CELLS = 5000
SPARE_POINTS = 4  # for each cell, since some are impossible and some are the same
# Which end of a measure is the bad one, by a word in its name.
BAD_ENDS = {"fdr": "highest", "fdp": "highest", "power": "lowest", "coverage": "lowest"}


@dataclass(frozen=True)
class Aim:
    measure: str = "fdr"
    worst: str | None = None
    budget: int = BUDGET

    def __post_init__(self) -> None:
        try:
            whole(None, 100).check("budget", self.budget)
        except ValueError as error:
            raise StudyError(str(error)) from None
        if self.bad_end not in ("highest", "lowest"):
            raise StudyError(
                f"set `worst` to highest or lowest, to say which {self.measure} is bad"
            )

    @property
    def bad_end(self) -> str | None:
        ends = (BAD_ENDS.get(word) for word in reversed(self.measure.split("_")))
        return self.worst or next(filter(None, ends), None)


class Search:
    """Call it where the user's code is importable."""

    def __init__(self, request: Request, aim: Aim, code: Code, command: str) -> None:
        if "study" in request.groups or len(request.groups.get("scenario", [])) > 1:
            raise StudyError("a challenge takes one scenario, and no study")
        for name in {"reps", "target_mcse", "share", "only"} & request.options.keys():
            raise StudyError(f"a challenge chooses its own replicates; set `budget`, not `{name}`")
        request = replace(request, options={"methods": []} | request.options)
        if request.unfiled is None and "scenario" not in request.groups:
            request.unfiled = {}
        files = config_files(code)
        if aim.measure not in STANDARD and aim.measure in files.files("measure"):
            request.options["measures"] = [
                *as_list(request.options.get("measures", [])),
                aim.measure,
            ]
        config = load_config(request, files)
        (entry,) = config.scenarios.values()
        self._aim, self._code, self._command = aim, code, command
        self._options, self._stated = config.options, config.scenario_overrides
        self._sweeps = self._space(entry)
        self._methods = entry["methods"]
        self._request = replace(
            request,
            groups={k: v for k, v in request.groups.items() if k != "scenario"},
            scenario={},
            options=request.options | {k: getattr(config.options, k) for k in ("alpha", "rules")},
        )

    def _space(self, entry: dict[str, Any]) -> list[space.Sweep]:
        own = sweeps(entry, self._stated)
        values = (
            (key, one) for sweep in own for key, value in sweep.items() for one in as_list(value)
        )
        listed = any(isinstance(v, list) and k != "beta" for k, v in self._stated.items())
        if listed or any(space.range_in(*pair) for pair in values):
            return own
        if any(sweep.get("generator") for sweep in own):
            raise StudyError("give ranges for the generator's keys, such as scenario.n=50..500")
        return [sweep | broad | self._stated for sweep in own for broad in space.BROAD]

    def run(
        self, rerun: Callable[[Values, dict[str, Any]], str], report: bool, progress: bool
    ) -> Challenge:
        """`rerun` writes the command for a cell's keys and a run's options."""
        share, seed = self._aim.budget // (ROUNDS + 1), self._options.seed
        cells, skipped = self._spread(min(share // FIRST_REPS, MOST_CELLS))
        tried, reps, rounds, failures = len(cells), 0, [], []
        for number in range(1, ROUNDS + 1):
            reps += share // len(cells)
            if progress:
                print(f"Round {number} of {ROUNDS}: ", end="", file=sys.stderr)
            results = workflow.run_plan(self._plan(cells, reps, seed), False, progress)
            failures += list(results.failures.message[:1])
            rounds.append(rows := self._ranked(results))
            kept = CONFIRMED if number == ROUNDS else math.ceil(KEPT_SHARE * len(cells))
            values = {cell.name: cell.values for cell in results.manifest.cells}
            cells = [values[name] for name in rows.cell[: max(kept, CONFIRMED)]]

        # The search's own figures are biased, since it kept the unluckiest. Another seed is not.
        reps, label = share // len(cells), results.measures[self._aim.measure].label
        text = (
            f"The {counted(len(cells), 'cell')} with the {self._aim.bad_end} {label} in a search "
            f"of {tried}, in its order, on replicates that the search did not see."
        )
        if progress:
            print("Confirming with another seed: ", end="", file=sys.stderr)
        plan = self._plan(cells, reps, seed + 1, text)
        results = workflow.run_plan(plan, report, progress, explain=False)
        options, usual = asdict(plan.options), config_files(self._code).defaults()
        stated = {
            k: options[k]
            for k in ("measures", "alpha", "rules", "delta")
            if as_list(options[k]) != as_list(usual[k])
        }
        worst = to_type(cells[0])
        return Challenge(
            **{field.name: getattr(results, field.name) for field in fields(results)},
            measure=self._aim.measure,
            worst=worst,
            command=rerun(
                worst, {"methods": self._methods, **stated, "seed": seed + 1, "reps": reps}
            ),
            searched=pd.concat(rounds[::-1]).drop_duplicates("cell").reset_index(drop=True),
            skipped=skipped,
            first_failure=next(iter(failures), ""),
        )

    def _spread(self, count: int) -> tuple[list[Values], list[str]]:
        """Distinct cells that can be drawn, and why each of the points between them cannot."""
        cells: dict[str, Values] = {}
        read, skipped = set(), []
        for point in space.points(self._sweeps, SPARE_POINTS * count, self._options.seed):
            try:
                (cell,), keys = expand([point], asdict(self._options), self._code)
            except StudyError as error:
                skipped.append(str(error))
                continue
            read |= keys
            cells.setdefault(digest(cell), cell)
            if len(cells) == count:
                break
        problems = {}
        if cells:
            for key in {k for k, v in self._stated.items() if v is not None} - read:
                raise StudyError(f"scenario.{key} has no effect: no part of this scenario takes it")
            plan = self._plan(list(cells.values()), 1, self._options.seed)
            self._check(plan)
            problems = {digest(c.values): problem for c, problem in trials.impossible(plan)}
        skipped += problems.values()
        if len(problems) == len(cells):
            raise StudyError(f"no cell in these ranges can be drawn: {skipped[0]}")
        return [cell for key, cell in cells.items() if key not in problems], skipped

    def _check(self, plan: Plan) -> None:
        if len(names := list(plan.manifest.methods)) != 1:
            raise StudyError(f"a challenge takes one method, not {', '.join(names)}")
        known = {*STANDARD, *(one.name for one in OF_A_CELL), *plan.manifest.measures}
        if self._aim.measure not in known:
            raise unknown("measure", self._aim.measure, known)

    def _plan(self, cells: list[Values], reps: int, seed: int, text: str | None = None) -> Plan:
        options = {"description": text} | self._request.options | {"reps": reps, "seed": seed}
        unfiled = {"name": f"challenge-{self._methods[0]}", "cells": cells}
        request = replace(self._request, unfiled=unfiled, options=options)
        return make_plan(request, self._code, self._command)

    def _ranked(self, results: Results) -> pd.DataFrame:
        """Worst first. Cells in which the measure has no value come last."""
        rows, name = results.summary, self._aim.measure
        rows = results.plain(rows[rows.alpha == results.manifest.main_alpha])
        if rows[name].isna().all():
            cause = f": {results.failures.message.iloc[0]}" if len(results.failures) else ""
            raise StudyError(f"{rows.variant.iloc[0]} has no {name} in any cell{cause}")
        return rows.sort_values(name, ascending=self._aim.bad_end == "lowest", kind="stable")
