"""`simstudy key=value ...`: plan a study, run what is missing, and report."""

import itertools
import shlex
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import yaml

from simstudy.cli import completion
from simstudy.cli.arguments import CFG, SWITCHES, TAKING_VALUES, Parser
from simstudy.cli.help import help_text
from simstudy.errors import StudyError, unknown
from simstudy.study.config.files import PRIMARY, ConfigFiles

if TYPE_CHECKING:
    from simstudy.study.config.plan import Plan


def main(arguments: list[str]) -> int:
    arguments, from_shell = completion.split(arguments)
    parser = Parser("simstudy", add_help=False)
    parser.add_argument("overrides", nargs="*")
    for names in (*SWITCHES, *TAKING_VALUES):
        parser.add_argument(*names, action="store_true" if names in SWITCHES else "store")
    args = parser.parse_intermixed_args(list(_without_job(arguments)))
    if args.version:
        from importlib.metadata import version

        print("simstudy", version("simstudy"))
        return 0
    if args.shell_completion:
        print(completion.answer(args.shell_completion, from_shell))
        return 0
    folder = Path(args.config_dir) if args.config_dir else None
    if args.help or not (args.overrides or args.config_name):
        print(help_text(ConfigFiles(folder)), end="")
        return 0
    if args.resolve and not args.cfg:
        parser.error("--resolve goes with --cfg job")

    from simstudy.study.config.overrides import apply_overrides
    from simstudy.study.config.plan import make_plan, new_code
    from simstudy.study.config.request import Request

    flags = ["--config-dir", args.config_dir] if args.config_dir else []
    request = Request()
    if args.config_name:
        flags += ["--config-name", args.config_name]
        folder, request.groups["study"] = _named_config(folder, args.config_name)
    command = shlex.join(["python", "-m", "simstudy", *flags, *args.overrides])
    request, code = apply_overrides(args.overrides, request), new_code(folder)
    with code.importable():
        plan = make_plan(request, code, command)
        if args.cfg:
            print(_describe(plan), end="")
            return 0

        # Only now, so that a slip in the settings is named quickly.
        from simstudy.cli.terminal import show_screen
        from simstudy.workflow import run_for_terminal

        screen = run_for_terminal(plan)
    return show_screen(screen, plan.out)


def _without_job(arguments: list[str]) -> Iterator[str]:
    """Hydra's --cfg takes a word. Here it is optional, since all of the config is the job's."""
    for before, word in itertools.pairwise(["", *arguments]):
        flag, _, part = word.partition("=") if word.startswith("-") else (before, "", word)
        if flag in CFG and part == "hydra":
            raise StudyError("simstudy has no `hydra` settings to show; use --cfg job")
        if flag not in CFG or part not in ("job", "all"):
            yield word
        elif word != part:
            yield flag


def _named_config(folder: Path | None, name: str) -> tuple[Path | None, list[str]]:
    """The config folder, and the study that `--config-name` stands for."""
    name, home = name.removesuffix(".yaml"), folder or Path()
    primaries = ConfigFiles(home).primaries()
    if PRIMARY + name in primaries:
        return home, [PRIMARY + name]
    if name == "simstudy":  # the defaults, which every run has
        return folder, []
    studies = ConfigFiles(folder).files("study")
    if name.removeprefix("study/") not in studies:
        raise unknown("config", name, [*(path.stem for path in primaries.values()), *studies])
    return folder, [name.removeprefix("study/")]


def _describe(plan: "Plan") -> str:
    manifest = plan.manifest
    scenarios = {}
    for scenario in manifest.scenarios:
        axes, cells = scenario.axes, [cell.values for cell in scenario.cells]
        scenarios[scenario.name] = scenario.fixed | {
            "reps": max(scenario.reps.values()),
            "methods": list(scenario.methods),
            "cells": [{key: cell[key] for key in axes if key in cell} for cell in cells],
        }
    content = asdict(plan.options) | {"scenarios": scenarios}
    for kind, specs in (("method", manifest.methods), ("measure", manifest.measures)):
        content[kind] = {k: {"_target_": spec.target, **spec.settings} for k, spec in specs.items()}
    return str(yaml.safe_dump(content, sort_keys=False, allow_unicode=True))
