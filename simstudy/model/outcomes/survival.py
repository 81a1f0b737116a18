"""Right-censored times, by Cox's partial likelihood with Efron's treatment of ties."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit, kl_div

from simstudy.arrays import Array
from simstudy.model.outcomes.outcome import Outcome, exponential, refuse


@dataclass(frozen=True, eq=False)
class Survival(Outcome):
    """y is the time, and `event` is 1 where it ended in the event and 0 where it was censored."""

    event: Array = None  # type: ignore[assignment]
    weights: Array | None = field(default=None, repr=False)
    name = "survival"
    effect = "log hazard"
    ratio = "hazard ratio"
    fewest_events = 10

    def __post_init__(self) -> None:
        if self.event is None:
            raise ValueError("a survival outcome needs `event`, which says whose time ended in it")
        refuse(self.y < 0, self.y, "the response", "a time cannot be negative")
        refuse(~np.isin(self.event, (0, 1)), self.event, "`event`", "it must be 0 or 1")

    @cached_property
    def _sets(self) -> "_RiskSets":
        return _RiskSets(
            self.y, self.event, np.ones(len(self.y)) if self.weights is None else self.weights
        )

    def derivatives(self, index: Array) -> tuple[Array, Array]:
        """The martingale residuals, and the expected numbers of events."""
        risks, _, hazards = self._sets.at(index)
        expected = risks * self._sets.accumulated(hazards)
        return self._sets.weights * self.event - expected, expected

    def least_variance(self, squares: Array, variances: Array) -> Array:
        """That which turns the log-rank statistic into the root of the likelihood ratio's.

        Early events in a few rows raise their score and cut their expected number at once.
        """
        seen, expected = squares @ (self._sets.weights * self.event), np.maximum(variances, 1e-300)
        seen = np.maximum(seen, 1.001 * expected)  # fewer need no allowance, and as many give 0/0
        return np.asarray((seen - expected) ** 2 / (2 * kl_div(seen, expected)))

    def weighted(self, weights: Array) -> Self:
        return replace(self, weights=weights if self.weights is None else self.weights * weights)

    def information(self, index: Array) -> Callable[[Array], Array]:
        sets, (risks, totals, hazards) = self._sets, self._sets.at(index)
        expected = risks * sets.accumulated(hazards)
        return lambda change: (
            expected * change
            - risks * sets.accumulated(hazards * sets.sums(risks * change) / totals)
        )

    def deviance(self, index: Array) -> float:
        totals = self._sets.at(index)[1]
        least = np.log(self._sets.sizes * (1 - self._sets.shares)).sum()
        return float(2 * (np.log(totals).sum() - self.event @ (index - index.max()) - least))

    def corrected(self, index: Array, variance: Array) -> tuple[Array, Array]:
        """The conditional score of Tsiatis and Davidian."""
        risks, _, hazards, events, own = self._conditional(index, variance)
        return events - risks * self._sets.accumulated(hazards), events * (1 - own)

    def shared_terms(self, column: Array, index: Array, variance: Array) -> Array:
        """A row's score is measured from the means of those at risk beside it."""
        sets, (risks, totals, hazards, events, _) = self._sets, self._conditional(index, variance)
        means = sets.sums(risks * column) / totals
        return risks * sets.accumulated(hazards * means) - events * sets.at_own_event(means)

    def _conditional(self, index: Array, variance: Array) -> tuple[Array, ...]:
        """As `at`; then the weight of each row's event, and its share of the risk then."""
        sets = self._sets
        risks, totals, _ = sets.at(index - variance / 2)
        own = np.abs(risks) * sets.at_own_event((1 - sets.shares) / totals)
        events = sets.weights * self.event / (1 + own * (exponential(variance) - 1))
        return risks, totals, sets.hazards(events, totals), events, own

    def redrawn(self, index: Array, rng: np.random.Generator) -> Self:
        """The same times and events, dealt out afresh: an event goes to a row by its hazard."""
        by_hazard = iter(np.argsort(rng.exponential(size=len(index)) * np.exp(-index)))
        by_chance, source = iter(rng.permutation(len(index))), np.full(len(index), -1)
        for slot in np.lexsort((-self.event, self.y)):
            queue = by_hazard if self.event[slot] else by_chance
            source[next(row for row in queue if source[row] < 0)] = slot
        return replace(self, y=self.y[source], event=self.event[source])

    @property
    def events(self) -> int:
        return int(self.event.sum())

    def described(self) -> str:
        return (
            f"The outcome is taken as a survival time, in Cox's model: {self.events:,} events, and "
            f"{len(self.y) - self.events:,} times censored."
        )


class _RiskSets:
    """One for each event, in order of time. The kth of d tied events lacks k/d of each of them."""

    def __init__(self, times: Array, event: Array, weights: Array) -> None:
        """A row of weight 0 is as good as absent. `weights` may differ between indices."""
        self._latest_first = np.argsort(-times, kind="stable")
        self.events = self._latest_first[event[self._latest_first] > 0][::-1]
        when = times[self.events]
        self._last_at_risk = np.searchsorted(-times[self._latest_first], -when, "right") - 1
        first, end = (np.searchsorted(when, when, side) for side in ("left", "right"))
        self._passed, self.weights = np.searchsorted(when, times, "right"), weights
        self._starts, self._places = np.unique(first, return_inverse=True)
        self._counted = weights[..., self.events] != 0
        before = _running(self._counted)
        self.sizes = np.maximum(before[..., end] - before[..., first], 1)
        self.shares = self._counted * (before[..., :-1] - before[..., first]) / self.sizes

    def at(self, index: Array) -> tuple[Array, Array, Array]:
        """The rows' risks; their total in each set; and the baseline hazard there."""
        risks = self.weights * np.exp(index - index.max(axis=-1, keepdims=True))
        totals = self.sums(risks)
        if self.weights.min() < 0:  # which could cancel in the last few sets
            totals = np.maximum(totals, self.sums(np.abs(risks)) / 10)
        totals = np.maximum(totals, 1e-300)
        return risks, totals, self.hazards(self.weights, totals)

    def hazards(self, events: Array, totals: Array) -> Array:
        """Given the weight of each row's event."""
        return np.asarray(self._counted * self.tied(events[..., self.events]) / self.sizes / totals)

    def sums(self, values: Array) -> Array:
        """Of the rows' values, over each set."""
        at_risk = values[..., self._latest_first].cumsum(axis=-1)[..., self._last_at_risk]
        return np.asarray(at_risk - self.shares * self.tied(values[..., self.events]))

    def accumulated(self, values: Array) -> Array:
        """Of the sets' values, over those that each row is in."""
        total = _running(values)[..., self._passed]
        total[..., self.events] -= self.tied(self.shares * values)
        return total

    def at_own_event(self, values: Array) -> Array:
        """For each row, the mean value of the sets of its own event's time; 0 if it has none."""
        means = np.zeros((*values.shape[:-1], len(self._passed)))
        means[..., self.events] = self.tied(values) / self.sizes
        return means

    def tied(self, values: Array) -> Array:
        """Of the events' values, over those tied with each."""
        if len(self._starts) == len(self.events):
            return values
        return np.asarray(np.add.reduceat(values, self._starts, axis=-1)[..., self._places])


def _running(values: Array) -> Array:
    return np.insert(values.cumsum(axis=-1), 0, 0, axis=-1)


def cox(
    X: Array, beta: Array, censoring: float, distinct_times: int, rng: np.random.Generator
) -> Survival:
    """Exponential times, censored by others whose rate gives a mean share `censoring`."""
    from scipy.optimize import brentq

    index = X @ beta
    times, ends = rng.exponential(size=(2, len(X)))
    times *= np.exp(-index)
    if censoring:
        ends /= np.exp(brentq(lambda a: expit(a - index).mean() - censoring, -700, 700))
    else:
        ends[:] = np.inf
    seen = np.minimum(times, ends)
    if distinct_times:  # as when subjects are examined on set dates
        dates = np.quantile(seen, np.arange(1, distinct_times + 1) / distinct_times)
        seen = dates[np.searchsorted(dates, seen)]
    return Survival(seen, (times <= ends).astype(float))
