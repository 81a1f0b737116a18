"""`simstudy merge OUT DIR ...`: join several runs' folders into one report."""

from simstudy.cli.arguments import Parser


def main(arguments: list[str]) -> int:
    parser = Parser("simstudy merge", description="Join the fits of several folders, and report.")
    parser.add_argument("out", metavar="OUT", help="the folder to write")
    parser.add_argument("folders", nargs="+", metavar="DIR", help="they are left as they are")
    args = parser.parse_args(arguments)

    from simstudy.api import merge
    from simstudy.cli.terminal import show

    return show(merge(args.out, *args.folders))
