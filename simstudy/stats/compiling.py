"""Loading kernels. The first time after installing, that means compiling them."""

import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from importlib import import_module
from typing import Any

NOTICE = "Compiling for this computer. That takes 10 to 20 seconds, and is needed only once."


def load(kernels: Sequence[str], announce: bool = True) -> None:
    """`kernels` are modules of stats/kernels.

    If one must be compiled, `announce` says so, and has another process compile the rest meanwhile.
    """
    names = [f"simstudy.stats.kernels.{name}" for name in dict.fromkeys(kernels)]
    if not (names := [name for name in names if name not in sys.modules]):
        return
    from numba.core import event

    class Compiling(event.Listener):
        has_begun = False

        def on_start(self, _: Any) -> None:
            if announce and not self.has_begun:
                self.has_begun = True
                print(NOTICE, file=sys.stderr, flush=True)
                if names[1:]:
                    _import_elsewhere(names[1:], meanwhile)

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Compiling()):
        while names:
            with ExitStack() as meanwhile:
                import_module(names[0])
            del names[0]


def _import_elsewhere(names: list[str], stack: ExitStack) -> None:
    """Should that fail, they are only compiled here after all."""
    code = f"import sys; sys.path[:] = {list(map(str, sys.path))!r}; import {', '.join(names)}"
    if (os.cpu_count() or 1) > 1 and sys.executable:
        with suppress(OSError):
            quiet = subprocess.DEVNULL
            stack.enter_context(subprocess.Popen([sys.executable, "-c", code], stderr=quiet))
