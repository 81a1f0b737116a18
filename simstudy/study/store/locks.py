"""One writer at a time, also on the cluster file systems that have no locks of their own."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, SoftFileLock, Timeout

from simstudy.errors import StudyError


def is_writable(folder: Path) -> bool:
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def has_locks(folder: Path) -> bool:
    """False too where nothing can be written, and so nothing needs guarding from us."""
    if os.name == "nt":
        return True
    import fcntl

    try:
        for lock in (fcntl.flock, fcntl.lockf):  # ours, then SQLite's
            with tempfile.TemporaryFile(dir=folder) as file:
                lock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


@contextmanager
def claimed(folder: Path, job: str, wait_seconds: float = 0) -> Iterator[None]:
    """Hold `folder` against others with the same `job`. A holder's death lets go of it."""
    with ExitStack() as stack:
        advice = ""
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if has_locks(folder):
                stack.enter_context(FileLock(folder / f"{job}.lock", timeout=wait_seconds))
            else:
                marker = folder / f"{job}.pid"
                advice = f" (if it died on another machine, delete {marker})"
                stack.enter_context(SoftFileLock(marker, timeout=wait_seconds + 1))
        except Timeout:
            raise StudyError(
                f"another {job} is writing to {folder}{advice}; wait, or choose another out="
            ) from None
        except OSError as error:
            raise StudyError(f"cannot write to {folder}: {error.strerror}") from None
        yield
