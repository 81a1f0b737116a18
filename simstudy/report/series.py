"""One method's stored fits in one cell, as arrays with a row for each successful replicate."""

from functools import cached_property

import numpy as np

from simstudy.stats.sample import Array
from simstudy.stats.thresholds import q_values
from simstudy.study.record import Record


class Series:
    def __init__(self, records: list[Record], p: int, delta: float) -> None:
        self.records, self._p, self._delta = records, p, delta
        self.succeeded = np.array([record.status == "ok" for record in records], bool)
        self.fits = [record for record in records if record.status == "ok"]
        self._levels: dict[str, Array] = {}

    def vectors(self, name: str) -> Array | None:
        """None unless every successful fit has this vector."""
        if not self.fits or not all(name in fit.vectors for fit in self.fits):
            return None
        return np.array([np.frombuffer(fit.vectors[name], "<f8") for fit in self.fits])

    def fact(self, name: str) -> Array:
        return np.array([fit.facts.get(name, np.nan) for fit in self.fits], float)

    @cached_property
    def signals(self) -> Array:
        mask = np.zeros((len(self.fits), self._p), bool)
        for row, fit in zip(mask, self.fits, strict=True):
            row[fit.facts["signals"]] = True
        return mask

    @cached_property
    def has_p_values(self) -> bool:
        return any("p_values" in fit.vectors for fit in self.fits)

    @cached_property
    def has_levels(self) -> bool:
        """Whether the fits can be thresholded at any α."""
        return any(map(_has_levels, self.fits))

    @cached_property
    def selects(self) -> Array:
        """False for a fit that only ranks, which has no FDP or power."""
        return np.array([_has_levels(fit) or "selected" in fit.facts for fit in self.fits], bool)

    def levels(self, rule: str) -> Array:
        """The least α at which each variable is selected; 0 or 1 for a fixed selection."""
        if rule not in self._levels:
            self._levels[rule] = levels = np.ones(self.signals.shape)
            for row, fit in zip(levels, self.fits, strict=True):
                if "p_values" in fit.vectors:
                    p_values = np.frombuffer(fit.vectors["p_values"], "<f8")
                    row[:] = q_values(p_values, rule, self._delta)
                elif "q_values" in fit.vectors:
                    row[:] = np.frombuffer(fit.vectors["q_values"], "<f8")
                else:
                    row[fit.facts.get("selected", [])] = 0.0
        return self._levels[rule]

    def outcomes(self, alpha: float, rule: str) -> dict[str, Array]:
        selected = self.levels(rule) <= alpha
        count, true = selected.sum(axis=1), (selected & self.signals).sum(axis=1)
        signals = self.signals.sum(axis=1)
        outcomes = {
            "selected": count.astype(float),
            "true_selected": true.astype(float),
            "false_selected": (count - true).astype(float),
            "fdp": (count - true) / np.maximum(count, 1),
            "power": np.where(signals > 0, true / np.maximum(signals, 1), np.nan),
        }
        return {name: np.where(self.selects, values, np.nan) for name, values in outcomes.items()}

    @cached_property
    def strength(self) -> Array | None:
        """The method's ranking, larger being stronger; None if it does not rank."""
        for name, sign in (("scores", 1), ("p_values", -1), ("q_values", -1)):
            if (values := self.vectors(name)) is not None:
                return sign * values
        return None


def _has_levels(fit: Record) -> bool:
    return "p_values" in fit.vectors or "q_values" in fit.vectors
