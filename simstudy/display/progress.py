"""Progress of long work, on standard error: a bar in a terminal, and lines in a log."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Protocol, TypeVar

T = TypeVar("T")
LOG_EVERY_SECONDS = 10.0
LOG_SLOWING = 0.05  # of the time so far, added to each pause, so that hours fill few lines


class Advance(Protocol):
    def __call__(self, steps: int = 1, /) -> None: ...


@contextmanager
def working(
    what: str,
    total: int | None,
    shown: bool,
    seconds_left: Callable[[], float | None] | None = None,
) -> Iterator[Advance]:
    """Gives a function that counts steps of `total`, which is None if that is not known.

    Work with a forecast is long, so it leaves a last line that says what it took.
    """
    from rich import progress
    from rich.console import Console
    from rich.text import Text

    def status(forecast: bool = True) -> str:
        parts = [f"{bar.tasks[0].completed:.0f} of {total}"] if total else []
        parts.append(f"{_clock(time.monotonic() - start)} elapsed")
        if forecast and seconds_left and (left := seconds_left()) is not None:
            parts.append(f"{_clock(left)} left")
        return ", ".join(parts)

    class Status(progress.ProgressColumn):
        def render(self, task: progress.Task) -> Text:
            return Text(status(), no_wrap=True)

    def log() -> None:
        while not done.wait(LOG_EVERY_SECONDS + LOG_SLOWING * (time.monotonic() - start)):
            console.print(f"{what}: {status()}")

    console = Console(stderr=True, force_jupyter=False, quiet=not shown, highlight=False)
    bar = progress.Progress(
        what,
        progress.BarColumn(24),
        Status(),
        console=console,
        transient=True,
        refresh_per_second=4,
        disable=not console.is_terminal,
    )
    start, done = time.monotonic(), threading.Event()
    task = bar.add_task("", total=total)
    if shown and not console.is_terminal:
        threading.Thread(target=log, daemon=True).start()
    try:
        with bar:
            yield lambda steps=1: bar.advance(task, steps)
    finally:
        done.set()
        if seconds_left:
            console.print(f"{what}: {status(forecast=False)}")


def tracked(items: Iterable[T], total: int, what: str, shown: bool) -> Iterator[T]:
    with working(what, total, shown) as advance:
        for item in items:
            yield item
            advance()


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
