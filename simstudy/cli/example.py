"""`simstudy example FILE`: write a data set to try `select` on."""

import shlex
from pathlib import Path

from simstudy.cli.arguments import Parser
from simstudy.outputs import new_file


def main(arguments: list[str]) -> int:
    parser = Parser("simstudy example", description="Write a data set to try `select` on.")
    parser.add_argument("file", type=Path, help="a CSV file that does not exist yet")
    path = parser.parse_args(arguments).file

    from simstudy.analysis.example import EFFECTS, ERROR_SD, example_data

    with new_file(path) as scratch:
        example_data().to_csv(scratch, index=False)
    print(f"Wrote {path}, in which y depends on age and on {', '.join(EFFECTS)}. Try:")
    print(
        f"  python -m simstudy select {shlex.quote(str(path))} --response y --exclude id "
        f"--adjust age --error-sd {ERROR_SD}"
    )
    return 0
