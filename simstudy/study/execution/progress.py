"""A progress bar on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LOG_EVERY_SECONDS = 30


@contextmanager
def progress_bar(total: int, shown: bool) -> Iterator[Callable[[int], None]]:
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True, force_jupyter=False, quiet=not shown)
    columns = (
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        "elapsed,",
        progress.TimeRemainingColumn(),
        "left",
    )
    with progress.Progress(*columns, console=console, refresh_per_second=2) as bar:
        task, logged = bar.add_task("", total=total), time.monotonic()

        def advance(count: int) -> None:
            nonlocal logged
            bar.advance(task, count)
            # A log file cannot show a live bar.
            if not console.is_terminal and time.monotonic() - logged > LOG_EVERY_SECONDS:
                console.print(bar.get_renderable())
                logged = time.monotonic()

        yield advance
