"""The `simstudy` command."""

import atexit
import codecs
import gc
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from typing import Any

from simstudy.errors import StudyError

COMMANDS = ("report", "replay", "merge", "bundle", "challenge", "select", "example")
BAD_INPUT = 2
SIGNALLED = 128  # plus the signal's number, as a shell reports it
SIGPIPE = 13
# New objects between searches for garbage. At Python's 700, those take a tenth of a short command.
COLLECT_AFTER = 100_000
# Our symbols, for an output whose encoding lacks them.
SPELLED = {"α": "alpha", "β": "beta", "δ": "delta", "ρ": "rho", "σ": "sigma", "Σ": "Sigma"}
SPELLED |= {
    "₀": "0",
    "⁻": "^-",
    "¹": "1",
    "≤": "<=",
    "≥": ">=",
    "−": "-",
    "–": "-",
    "─": "-",
    "†": "!",
    "×": "x",
}


def main() -> int:
    arguments = sys.argv[1:]
    command = arguments.pop(0) if arguments and arguments[0] in COMMANDS else "run"
    gc.set_threshold(COLLECT_AFTER)
    atexit.register(gc.freeze)  # and no search at all of what is about to go anyway
    codecs.register_error("simstudy", _spell)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="simstudy")
    try:
        with _stopped_in_order():
            # Each command imports only what it needs, which keeps --help and config errors quick.
            code: int = import_module(f"simstudy.cli.{command}").main(arguments)
            sys.stdout.flush()
        return code
    except BrokenPipeError:  # the reader has seen enough, as `head` has
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return SIGNALLED + SIGPIPE
    except (StudyError, OSError) as error:
        print(f"simstudy: error: {' '.join(str(error).split())}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt as stop:
        resume = " Finished fits are saved, and the same command resumes." * (
            command in ("run", "challenge")
        )
        with suppress(OSError):  # after SIGHUP there is no terminal
            print(f"\nInterrupted.{resume}", file=sys.stderr)
        return SIGNALLED + int(stop.args[0] if stop.args else signal.SIGINT)


def _spell(error: Any) -> tuple[str, int]:
    letters = error.object[error.start : error.end]
    return "".join(SPELLED.get(letter, ascii(letter)[1:-1]) for letter in letters), error.end


@contextmanager
def _stopped_in_order() -> Iterator[None]:
    """SIGTERM and SIGHUP act as Ctrl-C does, so that no write is cut short."""

    def stop(number: int, frame: Any) -> None:
        raise KeyboardInterrupt(number)

    with ExitStack() as stack:
        for number in (getattr(signal, name, None) for name in ("SIGTERM", "SIGHUP")):
            is_main = threading.current_thread() is threading.main_thread()
            if number and is_main and signal.getsignal(number) == signal.SIG_DFL:  # not under nohup
                stack.callback(signal.signal, number, signal.signal(number, stop))
        yield
