"""A process that has loaded all that a worker needs, and forks one whenever it is asked.

Loading takes half a second and forking a few milliseconds. A template runs none of the user's
code, so each worker is as clean as a new process. multiprocessing's fork server would not do: it
can be given no environment, and it imports the caller's script.
"""

import ctypes
import importlib
import os
import pickle
import select
import signal
import socket
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from simstudy.study.code import sources
from simstudy.study.execution import worker
from simstudy.study.execution.guardian import MARK

IDLE_SECONDS = 15  # with no worker; the next run of a script or a search still finds it
ROOM_FOR_MARK = "-" * 64
LONGEST_MESSAGE = 2**16


class Order(NamedTuple):
    """It comes with the worker's three standard streams, and a pipe for its id and exit code."""

    folder: str
    working: str
    mark: str
    modules: tuple[str, ...] = ()  # for the template to load first, and so only once


def serve(with_numba: bool, own_code: tuple[str, str]) -> None:
    """Orders come over the standard input, which is a socket."""
    worker.check_copy(own_code)
    for cached in (sources.own_bytes, sources.own_fingerprint):
        cached.cache_clear()  # each worker checks again, since it imports more
    if with_numba:
        importlib.import_module("numba.core.registry").cpu_target.target_context.refresh()
    os.chdir("/")
    order = _fork_on_demand()
    os.chdir(order.working)
    _set_mark(order.mark)
    importlib.invalidate_caches()
    np.random.seed()
    worker.serve(order.folder)


def _fork_on_demand() -> Order:
    """Only the workers return."""
    pipes: dict[int, int] = {}  # by process id

    def reap(*_: Any) -> None:
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if (pipe := pipes.pop(ended[0], None)) is not None:
                    _tell(pipe, os.waitstatus_to_exitcode(ended[1]))
                    os.close(pipe)

    signal.signal(signal.SIGCHLD, reap)
    with socket.socket(fileno=os.dup(0)) as orders:
        while (is_asked := select.select([orders], [], [], IDLE_SECONDS)[0]) or pipes:
            if not is_asked:
                continue
            message, descriptors, *_ = socket.recv_fds(orders, LONGEST_MESSAGE, 4)
            if not message:
                break
            order: Order = pickle.loads(message)
            for name in order.modules:
                with suppress(ImportError):
                    importlib.import_module(name)
            *streams, pipe = descriptors
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])  # until it is in `pipes`
            if pid := os.fork():
                pipes[pid] = pipe
            else:
                os.setsid()  # Ctrl-C goes to the caller alone
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                _tell(pipe, os.getpid())
                for place, stream in enumerate(streams):
                    os.dup2(stream, place)
                streams += [pipe, *pipes.values()]
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
            for stream in streams:
                os.close(stream)
            if not pid:
                return order
    os._exit(0)


def _tell(pipe: int, number: int) -> None:
    with suppress(BrokenPipeError):
        os.write(pipe, b"%d\n" % number)


def _set_mark(mark: str) -> None:
    """Also over the environment that the process started with, which is the one that others see."""
    getenv, text = ctypes.CDLL(None).getenv, mark.encode() + b"\0"
    getenv.restype = ctypes.c_void_p
    assert len(text) <= len(ROOM_FOR_MARK)
    ctypes.memmove(getenv(MARK.encode()), text, len(text))
    os.environ[MARK] = mark
