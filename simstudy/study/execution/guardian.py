"""Ending every process that a run started, however the run itself ends.

A guardian is a small process in a session of its own. It waits for the run's end of a pipe to
close, which the system sees to even after SIGKILL. It runs this file by its path, to start quickly.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

import psutil

# Inherited even by a process that leaves its group and outlives its parent.
MARK = "SIMSTUDY_WORKER"


def end_processes(mark: str, groups: list[int]) -> None:
    """Kill those in `groups`, and those whose mark starts with `mark`."""
    for group in groups if hasattr(os, "killpg") else []:
        with suppress(OSError):
            os.killpg(group, signal.SIGKILL)
    ended: set[int] = set()
    while marked := [p for p in psutil.process_iter() if p.pid not in ended and _has(p, mark)]:
        for process in marked:  # any of which may have forked meanwhile
            ended.add(process.pid)
            with suppress(psutil.Error):
                process.kill()


def _has(process: psutil.Process, mark: str) -> bool:
    try:
        return bool(process.environ().get(MARK, "").startswith(mark))
    except (psutil.Error, OSError):
        return False


class Guardian:
    """Guards the processes whose mark starts with its `token`, and a scratch folder."""

    def __init__(self) -> None:
        self.token = uuid.uuid4().hex
        self.scratch = Path(tempfile.mkdtemp(prefix="simstudy-")).resolve()
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__, self.token, str(self.scratch)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )

    def toggle(self, group: int) -> None:
        """Start guarding a process group, or stop once it has ended and its number is free."""
        assert self._process.stdin is not None
        with suppress(OSError, ValueError):
            self._process.stdin.write(b"%d\n" % group)

    def close(self) -> None:
        self.toggle(0)  # a fork of the caller may hold the pipe open
        assert self._process.stdin is not None
        self._process.stdin.close()
        self._process.wait()


def _guard(token: str, scratch: str) -> None:
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):  # a scheduler signals every process of a job
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    groups: set[int] = set()
    while group := int(sys.stdin.readline() or 0):
        groups ^= {group}
    end_processes(token, list(groups))
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    _guard(*sys.argv[1:])
