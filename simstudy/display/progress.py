"""Progress of long work, on standard error."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
LOG_EVERY_SECONDS = 10.0


@contextmanager
def working(what: str, total: int | None, shown: bool) -> Iterator[Callable[[], None]]:
    """Gives a function that counts one step of `total`, which is None if that is not known."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True, force_jupyter=False, quiet=not shown)
    columns: list[str | progress.ProgressColumn] = [
        what,
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
    ]
    columns += [progress.MofNCompleteColumn()] if total else []
    bar = progress.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    )
    task, start, done = bar.add_task("", total=total), time.monotonic(), threading.Event()

    def log() -> None:
        """A log file cannot show a live bar."""
        while not (console.is_terminal or done.wait(LOG_EVERY_SECONDS)):
            steps = f"{bar.tasks[0].completed:.0f} of {total}, " if total else ""
            console.print(f"{what}: {steps}{time.monotonic() - start:.0f} s")

    threading.Thread(target=log, daemon=True).start()
    try:
        with bar:
            yield lambda: bar.advance(task)
    finally:
        done.set()


def tracked(items: Iterable[T], total: int, what: str, shown: bool) -> Iterator[T]:
    with working(what, total, shown) as advance:
        for item in items:
            yield item
            advance()
