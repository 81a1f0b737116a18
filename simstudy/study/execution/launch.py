"""Starting a worker's process: on Linux from a template, and elsewhere afresh."""

import ast
import atexit
import os
import pickle
import re
import signal
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from simstudy.home import PACKAGE
from simstudy.study.code.sources import imports
from simstudy.study.code.targets import plug_ins
from simstudy.study.execution.guardian import MARK
from simstudy.study.execution.template import ROOM_FOR_MARK, Order
from simstudy.study.execution.worker import Job

# Results differ in their last bits with the number of BLAS threads, and a plug-in that iterates
# over a set of names depends on the hash seed.
REPRODUCIBLE = {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")
} | {"VECLIB_MAXIMUM_THREADS": "1", "PYTHONHASHSEED": "0"}
CAN_FORK = sys.platform == "linux"  # the system libraries of macOS do not survive it


def python_command(statement: str, *arguments: str) -> list[str]:
    """Runs `statement` with this copy of simstudy, and nothing of the working folder, in reach."""
    setup = (
        "import sys; from importlib import machinery, util; "
        f"spec = machinery.PathFinder.find_spec('simstudy', [{str(PACKAGE.parent)!r}]); "
        "spec.loader.exec_module(sys.modules.setdefault('simstudy', util.module_from_spec(spec)))"
    )
    return [sys.executable, "-P", "-c", f"{setup}; {statement}", *arguments]


def _start(
    module: str, arguments: Any, working: str, mark: str, **streams: Any
) -> "subprocess.Popen[bytes]":
    serve = f"from simstudy.study.execution.{module} import serve; serve(*{arguments!a})"
    return subprocess.Popen(
        python_command(f"import gc; gc.disable(); {serve}"),  # loading makes no garbage
        cwd=working,
        env=os.environ | REPRODUCIBLE | {MARK: mark},
        start_new_session=True,  # Ctrl-C goes to the parent alone
        **streams,
    )


class Forked:
    """A template's child, with as much of `subprocess.Popen` as a sandbox needs."""

    def __init__(self, orders: socket.socket, order: Order) -> None:
        self.returncode: int | None = None
        self._ended = threading.Event()
        with ExitStack() as ours:
            with ExitStack() as theirs:
                (requests, asking), (hearing, replies), (news, telling) = (
                    os.pipe() for _ in range(3)
                )
                for end in (requests, replies, telling):
                    theirs.callback(os.close, end)
                self.stdin = ours.enter_context(os.fdopen(asking, "wb"))
                self.stdout = ours.enter_context(os.fdopen(hearing, "rb"))
                self._news = ours.enter_context(os.fdopen(news, "rb"))
                socket.send_fds(orders, [pickle.dumps(order)], [requests, replies, 2, telling])
            if not (line := self._news.readline()):
                raise ConnectionError("the template has ended")
            ours.pop_all()
        self.pid = int(line)
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        with self._news:  # a worker whose template was killed counts as killed too
            self.returncode = int(self._news.readline() or -signal.SIGKILL)
        self._ended.set()

    def poll(self) -> int | None:
        return self.returncode

    def wait(self, timeout: float) -> None:
        if not self._ended.wait(timeout):
            raise subprocess.TimeoutExpired("worker", timeout)

    def kill(self) -> None:
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)


class _Template:
    def __init__(self, with_numba: bool, own_code: tuple[str, str], working: str) -> None:
        self._owner = os.getpid()
        self.orders, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            arguments, none = (with_numba, own_code), subprocess.DEVNULL
            self.process = _start(
                "template",
                arguments,
                working,
                ROOM_FOR_MARK,
                stdin=theirs,
                stdout=none,
                stderr=none,
            )
        threading.Thread(target=self.process.wait, daemon=True).start()

    def close(self) -> None:
        self.orders.close()
        if os.getpid() == self._owner:
            self.process.kill()
            self.process.wait()


_templates: dict[Any, _Template] = {}


@atexit.register
def close_templates() -> None:
    while _templates:
        _templates.popitem()[1].close()


def _inherited() -> list[Any]:
    """What a new process takes from this one. A template serves only while that stays the same."""
    status = Path("/proc/self/status").read_bytes()
    return [
        os.getpid(),
        os.getpriority(os.PRIO_PROCESS, 0),
        Path("/proc/self/limits").read_bytes(),
        *re.findall(rb"(?m)^(?:Umask|Uid|Gid|Groups|Cpus_allowed):.*", status),
        *sorted(os.environ.items()),
    ]


def _of_scipy(job: Job) -> tuple[str, ...]:
    """The parts that its code imports. SciPy itself is in every worker, so no journal differs."""
    texts = [text for _, text, _ in job.code.sources.values() if b"scipy" in text]
    names = [name for text in texts for name in imports(ast.walk(ast.parse(text)), "")]
    names += [name for item in job.code.packed.values() for name in item.modules]
    parts = {".".join(name.split(".")[:2]) for name in names if name.startswith("scipy.")}
    return tuple(sorted(parts - {"scipy.io"}))  # whose import does count


def launch(job: Job, order: Order) -> "Forked | subprocess.Popen[bytes]":
    """Call it from one thread at a time."""
    if CAN_FORK:
        for key in [key for key, one in _templates.items() if one.process.returncode is not None]:
            _templates.pop(key).close()
        # numba stays out of a plug-in's process, whose journal notes the packages it imports.
        with_numba = bool(job.methods) and not plug_ins([m.target for m in job.methods.values()])
        with suppress(OSError):  # a new process will say what is wrong, if anything is
            if (key := (with_numba, job.own_code, *_inherited())) not in _templates:
                _templates[key] = _Template(with_numba, job.own_code, order.working)
            return Forked(_templates[key].orders, order._replace(modules=_of_scipy(job)))
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    return _start("worker", [order.folder], order.working, order.mark, **pipes)
