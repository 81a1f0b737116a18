"""The time left, on a simulated clock."""

import heapq
from types import SimpleNamespace

import numpy as np
import pytest

from simstudy.study.execution.forecast import Forecast
from simstudy.study.execution.runner import Pending, _in_order


def shares(reps, jobs="a", cells=("cheap", "middling", "dear")):
    missing = {("method", 0.0): np.ones(reps, bool)}
    named = [SimpleNamespace(name=name) for name in jobs]
    return [(job, Pending(cell, missing)) for job in named for cell in cells]


@pytest.mark.parametrize("workers", [1, 2])
def test_cheap_cells_first_and_a_slow_set_up_do_not_mislead_it(workers):
    now, cost, work = 0.0, {"cheap": 0.1, "middling": 1, "dear": 10}, shares(100)
    forecast = Forecast(lambda: now)
    for _, pending in work:
        forecast.expect(pending.cell, pending.fits, workers, awaited=True)
    free, ends = [(0.0, worker, "") for worker in range(workers)], []
    for _, task in _in_order(work):
        start, worker, last = heapq.heappop(free)
        seconds = cost[task.cell] * (1 if last == task.cell else 4)
        heapq.heappush(free, (start + seconds, worker, task.cell))
        ends.append((start + seconds, task.cell, seconds))
    said = []
    for now, cell, seconds in sorted(ends):
        forecast.record(cell, 1, seconds)
        said.append((now, forecast.seconds_left()))
    assert said[0][1] is None and said[-1][1] == 0
    for time, left in said[len(said) // 2 : -30]:
        assert left == pytest.approx(now - time, rel=0.25)


@pytest.mark.parametrize(("reps", "starts"), [(5, 2), (30, 3)])
def test_every_task_runs_once_and_a_short_run_restarts_no_process(reps, starts):
    order = [(job.name, task.cell, task.rep) for job, task in _in_order(shares(reps, "ab"))]
    assert len(set(order)) == len(order) == 6 * reps
    assert sum(i == 0 or order[i - 1][0] != order[i][0] for i in range(len(order))) == starts
