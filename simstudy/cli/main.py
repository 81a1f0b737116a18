"""The `simstudy` command."""

import sys
from importlib import import_module

from simstudy.study.problems import StudyError

COMMANDS = ("report", "replay", "select", "example")
BAD_INPUT = 2
INTERRUPTED = 130


def main() -> int:
    arguments = sys.argv[1:]
    command = arguments.pop(0) if arguments and arguments[0] in COMMANDS else "run"
    try:
        # Each command imports only what it needs, which keeps --help and config errors quick.
        code: int = import_module(f"simstudy.cli.{command}").main(arguments)
        return code
    except (StudyError, OSError) as error:
        return fail(error)
    except KeyboardInterrupt:
        resume = (
            " Finished fits are saved, and the same command resumes." if command == "run" else ""
        )
        print(f"\nInterrupted.{resume}", file=sys.stderr)
        return INTERRUPTED


def fail(error: Exception) -> int:
    print(f"simstudy: error: {' '.join(str(error).split())}", file=sys.stderr)
    return BAD_INPUT
