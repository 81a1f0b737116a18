"""`simstudy bundle DIR OUT.zip`: one archive that reruns on another machine."""

import sys
from pathlib import Path

from simstudy.cli.arguments import Parser
from simstudy.errors import StudyError


def main(arguments: list[str]) -> int:
    parser = Parser("simstudy bundle", description="Pack a run with its code, data and versions.")
    parser.add_argument("folder", type=Path, metavar="DIR", help="its latest run is packed")
    parser.add_argument("archive", type=Path, metavar="OUT.zip", help="a new file")
    for flag, purpose in (("--include", "to add"), ("--exclude", "to leave out")):
        text = f"a file or folder {purpose}; it can be repeated"
        parser.add_argument(flag, type=Path, action="append", default=[], metavar="PATH", help=text)
    args = parser.parse_args(arguments)
    if args.archive.suffix.lower() != ".zip":
        raise StudyError(f"the archive's name must end in .zip, and {args.archive} does not")

    from simstudy.study.bundle.archive import write_bundle

    written = write_bundle(args.folder, args.archive, args.include, args.exclude)
    print(f"Wrote {args.archive}, with these files and their bytes:")
    for name, size in written.members.items():
        print(f"{size:>13,}  {name}")
    for warning in written.warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    return 0
