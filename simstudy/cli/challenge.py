"""`simstudy challenge key=value ...`: search for the cell in which a method does worst."""

import json
import shlex
from argparse import RawDescriptionHelpFormatter
from pathlib import Path
from typing import Any

from simstudy.cli.arguments import Parser

DESCRIPTION = """\
Search for the cell in which one method does worst, and confirm it on fresh replicates.

  simstudy challenge methods=[dlasso]
  simstudy challenge +method.mine._target_=my_file.my_method +scenario=toeplitz \\
      scenario.n=50..500 scenario.error_sd=0.1..1.0 scenario.design=toeplitz,block

LOW..HIGH is a range, and commas make a list. With neither, it searches a broad built-in space.
It takes a run's keys, such as alpha, seed, n_jobs and out, and these:

  measure=NAME          what to search by (fdr)
  worst=highest|lowest  which end of it is bad; known for FDRs, powers and coverages
  budget=FITS           in all (2400)"""
AIM = ("measure", "worst", "budget")


def main(arguments: list[str]) -> int:
    parser = Parser(
        "simstudy challenge", description=DESCRIPTION, formatter_class=RawDescriptionHelpFormatter
    )
    parser.add_argument("overrides", nargs="+", metavar="key=value")
    parser.add_argument("-cd", "--config-dir", type=Path, help="a folder of your own config files")
    args = parser.parse_intermixed_args(arguments)

    from simstudy.search.halving import Aim, Search
    from simstudy.study.config.overrides import apply_overrides
    from simstudy.study.config.plan import new_code
    from simstudy.study.config.request import Request

    request, code = apply_overrides(args.overrides, Request()), new_code(args.config_dir)
    aim = {key: request.options.pop(key) for key in AIM if key in request.options}
    if named := request.groups.pop("measure", None):
        aim["measure"] = named[-1]
    program = ["python", "-m", "simstudy"]
    flags = ["--config-dir", str(args.config_dir)] if args.config_dir else []

    def rerun(keys: dict[str, Any], options: dict[str, Any]) -> str:
        kept = (w for w in args.overrides if w.lstrip("+").startswith(("method.", "measure.")))
        given = {f"scenario.{key}": value for key, value in keys.items()} | options
        return shlex.join(
            [*program, *flags, *kept, *(f"{k}={_typed(v)}" for k, v in given.items())]
        )

    with code.importable():
        search = Search(request, Aim(**aim), code, shlex.join([*program, "challenge", *arguments]))
        found = search.run(rerun, report=True, progress=True)
    print(f"{found}\nTables, figures and report: {found.folder / 'report.html'}")
    return 0


def _typed(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_typed, value))}]"
    if isinstance(value, dict):
        return f"{{{','.join(f'{key}:{_typed(item)}' for key, item in value.items())}}}"
    is_word = isinstance(value, str) and all(map(str.isidentifier, value.split(".")))
    return value if is_word else json.dumps(value, ensure_ascii=False)
