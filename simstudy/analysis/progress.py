"""Progress of long work, on standard error."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
LOG_EVERY_SECONDS = 10


def tracked(items: Iterable[T], total: int, what: str, shown: bool) -> Iterator[T]:
    from rich.console import Console
    from rich.progress import track

    console, logged = Console(stderr=True, force_jupyter=False, quiet=not shown), time.monotonic()
    live = track(
        items, what, total, console=console, transient=True, disable=not console.is_terminal
    )
    for done, item in enumerate(live):
        yield item
        # A log file cannot show a live bar.
        if not console.is_terminal and time.monotonic() - logged > LOG_EVERY_SECONDS:
            console.print(f"{what}: {done + 1} of {total}")
            logged = time.monotonic()
