"""The time that a run has left, which weighs each cell by what it has cost."""

import bisect
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

SET_UPS = 2  # of a cell by each worker: for its pilot replicates, and for the rest


@dataclass
class Cost:
    """Of some fits that are alike: those of one job in one cell."""

    left: int
    workers: int
    awaited: bool  # some of them run at the start, so no forecast is made without them
    fits: int = 0
    seconds: float = 0.0
    slowest: list[tuple[float, int]] = field(default_factory=list)  # tasks, ascending

    def add(self, fits: int, seconds: float) -> None:
        bisect.insort(self.slowest, (seconds, fits))
        if len(self.slowest) > SET_UPS * self.workers:
            seconds, count = self.slowest.pop(0)
            self.fits, self.seconds = self.fits + count, self.seconds + seconds
        self.left -= fits

    @property
    def per_fit(self) -> float | None:
        """The slowest tasks are left out, as those that also set the cell up."""
        seconds, fits = (self.seconds, self.fits) if self.fits else [*self.slowest, (0, 0)][0]
        return seconds / fits if fits else None


class Forecast:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._costs: dict[Hashable, Cost] = {}
        self._clock, self._start = clock, clock()
        self._busy = self._elapsed = 0.0  # the workers' seconds, and the clock's, at the last task

    def expect(self, share: Hashable, fits: int, workers: int, awaited: bool) -> None:
        self._costs[share] = Cost(fits, workers, awaited)

    def record(self, share: Hashable, fits: int, seconds: float) -> None:
        self._costs[share].add(fits, seconds)
        self._busy, self._elapsed = self._busy + seconds, self._clock() - self._start

    def seconds_left(self) -> float | None:
        """Fits that have not been timed are taken to cost the mean of those that have."""
        costs = [(cost, cost.per_fit) for cost in list(self._costs.values())]
        known = [each for _, each in costs if each is not None]
        if not self._busy or any(cost.awaited and each is None for cost, each in costs):
            return None
        usual = sum(known) / max(len(known), 1)
        work = sum(cost.left * (usual if each is None else each) for cost, each in costs)
        return work * self._elapsed / self._busy  # so the number of workers need not be known
