"""Errors that a user can put right, each said in one line."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class StudyError(ValueError):
    """Bad settings or plug-in code, or a folder, store or cluster that cannot be used."""


def unknown(kind: str, name: object, known: Iterable[str]) -> StudyError:
    choices = sorted(known)
    close = difflib.get_close_matches(str(name), choices, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(choices)}"
    return StudyError(f"unknown {kind} {name!r}; {hint}")


@contextmanager
def blamed_on(subject: str) -> Iterator[None]:
    """Users' code runs inside, so whatever goes wrong is reported as a fault of `subject`."""
    try:
        yield
    except StudyError:
        raise
    except (Exception, SystemExit) as error:
        kind = "" if type(error) in (ValueError, TypeError) else f"{type(error).__name__}: "
        notes = "".join(f" ({note})" for note in getattr(error, "__notes__", []))
        raise StudyError(f"{subject}: {kind}{error}{notes}") from error
