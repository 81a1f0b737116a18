"""`simstudy key=value ...`: plan a study, run what is missing, and report."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import yaml

from simstudy.cli.arguments import Parser
from simstudy.cli.help import help_text
from simstudy.study.config.files import ConfigFiles

if TYPE_CHECKING:
    from simstudy.study.config.plan import Plan


def main(arguments: list[str]) -> int:
    parser = Parser("simstudy", add_help=False)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("-h", "--help", action="store_true")
    parser.add_argument("-m", "--multirun", action="store_true")  # commas sweep with or without
    parser.add_argument("-cd", "--config-dir", type=Path)
    parser.add_argument("--cfg", action="store_true")
    parser.add_argument("--version", action="store_true")
    args = parser.parse_intermixed_args(arguments)
    if args.version:
        from importlib.metadata import version

        print("simstudy", version("simstudy"))
        return 0
    if args.help or not args.overrides:
        print(help_text(ConfigFiles(args.config_dir)), end="")
        return 0

    from simstudy.study.config.overrides import apply_overrides
    from simstudy.study.config.plan import make_plan, new_code
    from simstudy.study.config.request import Request

    words = [word for word in args.overrides if not (args.cfg and word == "job")]  # as in Hydra
    flags = ["--config-dir", str(args.config_dir)] if args.config_dir else []
    command = shlex.join(["python", "-m", "simstudy", *flags, *words])
    request, code = apply_overrides(words, Request()), new_code(args.config_dir)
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
