"""One method's stored fits in one cell, and what they offer to a measure's arguments."""

from collections.abc import Callable, Collection
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from simstudy.arrays import Array
from simstudy.measures import montecarlo
from simstudy.measures.measure import Measure
from simstudy.methods.protocol import Fit
from simstudy.scenarios.dataset import Dataset
from simstudy.scenarios.parts import required
from simstudy.study.manifest import Cell
from simstudy.study.store.record import Record, StoredFit


class Setting(NamedTuple):
    alpha: float = 0.1
    rule: str = "bh"


Redraw = Callable[[Cell, int, StoredFit], Dataset]
AT_A_SETTING = ("selected", "is_selected", "q_values", "groups", "alpha")
FROM_THE_FIT = ("p_values", "probabilities", "scores", "z", "estimate", "std_error", "coef")
SCORED = ("remainder", "prediction_error")
REDRAWN = ("Z", "y", "X", "Sigma", "error_cov")
FURTHER = ("event", "offset", "cluster", "weights")  # drawn again too, unless keys of the cell
OFFERS = (
    *AT_A_SETTING,
    *FROM_THE_FIT,
    *("ci_low", "ci_high", "strength", "seconds", "beta", "is_signal", "point_estimate", "over"),
    *SCORED,
    *REDRAWN,
)
USUAL = Setting()


class Fits:
    """Values are given for the successful fits only, in the order of their replicates."""

    def __init__(
        self,
        records: list[Record],
        cell: Cell,
        delta: float,
        redraw: Redraw | None = None,
        extras: Collection[str] = (),
    ) -> None:
        self.records, self.cell, self._delta, self._redraw = records, cell, delta, redraw
        self._drawn = {*REDRAWN, *({*FURTHER} - {*cell.values}), *({*extras} - {*OFFERS})}
        self.succeeded = [record for record in records if record.packed is not None]
        self.stored = [StoredFit.unpack(record.packed or b"") for record in self.succeeded]
        self.refusals: dict[str, str] = {}  # why a rule does not apply to this method
        self._known: dict[Any, Any] = {}
        if len({len(kept.is_signal) for kept in self.stored}) > 1:
            raise ValueError("the number of columns changes between replicates")

    @cached_property
    def takes_rules(self) -> bool:
        fits = (kept.fit for kept in self.stored)
        return any(fit.p_values is not None or fit.probabilities is not None for fit in fits)

    @cached_property
    def uses_alpha(self) -> bool:
        return self.takes_rules or any(
            o.fit.q_values is not None or o.fit.group_probabilities is not None for o in self.stored
        )

    @cached_property
    def has_groups(self) -> bool:
        return any(kept.fit.groups is not None for kept in self.stored)

    def stack(self, name: str, setting: Setting = USUAL) -> Array | None:
        """A row for each fit; None unless all of them offer it."""
        key = ("stack", *_key(name, setting))
        if key not in self._known:
            self._known[key] = self._stack(name, setting)
        stacked: Array | None = _copy(self._known[key])
        return stacked

    def _stack(self, name: str, setting: Setting) -> Array | None:
        by_level = name == "is_selected" and all(o.fit.selected is None for o in self.stored)
        if by_level and (levels := self.stack("q_values", setting)) is not None:
            return levels <= setting.alpha
        values = self.offer(name, setting)
        return None if not values or any(value is None for value in values) else np.array(values)

    def kept_in_place(self, measure: Measure) -> Array | None:
        """A store of format 1 has a measure's values in place of the estimates behind them."""
        if (key := ("kept", measure.name)) not in self._known:
            kept = np.array([o.scored.get(measure.function.__name__, np.nan) for o in self.stored])
            needs_beta = "beta" in measure.parameters and any(o.beta is None for o in self.stored)
            self._known[key] = kept if needs_beta or not np.isnan(kept).all() else None
        values: Array | None = self._known[key]
        return values

    def measure(self, measure: Measure, setting: Setting = USUAL) -> Array:
        """NaN for a fit that lacks something that the measure cannot do without."""
        at = setting if is_at_a_setting(measure) else None
        key = (id(measure.function), measure.over, measure.root, at)
        if key not in self._known:
            found = self._evaluate(measure, setting)
            self._known[key] = montecarlo.linearised_root(found) if measure.root else found
        values: Array = self._known[key]
        return values

    def _evaluate(self, measure: Measure, setting: Setting) -> Array:
        needed, asked = required(measure.parameters), measure.parameters.keys()
        offered = (asked & OFFERS) - {*REDRAWN, "over"}
        drawn = [name for name in asked if name in self._drawn]
        keys = {k: v for k, v in self.cell.values.items() if k in asked - {*OFFERS, *drawn}}
        if "over" in needed:
            keys["over"] = measure.over
        values = np.full(len(self.stored), np.nan)
        if set(needed) - {*OFFERS, *drawn, *keys}:  # a key that only other cells have
            return values
        stacks = {name: self.stack(name, setting) for name in offered if measure.batched}
        offers = {name: self.offer(name, setting) for name in offered if stacks.get(name) is None}
        places = list(range(len(values)))
        for name in offers.keys() & needed:
            places = [i for i in places if offers[name][i] is not None]
        if measure.batched and places:
            at = places if len(places) < len(values) else slice(None)
            stacks = {
                name: np.array([offers[name][i] for i in places]) if whole is None else whole[at]
                for name, whole in stacks.items()
            }
            with np.errstate(invalid="ignore", divide="ignore"):
                found = measure.function(**stacks, **keys)
            if np.ndim(found) == 2:
                found = measure.averaged(found, np.asarray(self.stack("is_signal"))[at])
            values[at] = found
            return values
        for i in places:
            given = {name: offer[i] for name, offer in offers.items()} | self._redrawn(i, drawn)
            if all(given[name] is not None for name in given.keys() & needed):
                copies = {k: _copy(v) for k, v in given.items() if v is not None}
                try:
                    found = measure.function(**copies, **keys)
                    values[i] = _number(found, measure, self.stored[i].is_signal)
                except Exception as error:
                    error.add_note(f"in replicate {self.succeeded[i].rep}")
                    raise
        return values

    def offer(self, name: str, setting: Setting = USUAL) -> list[Any]:
        """For each fit, with None where it has none."""
        if name == "alpha":
            return [setting.alpha] * len(self.stored)
        key = _key(name, setting)
        if key not in self._known:
            self._known[key] = [self._one(name, i, setting) for i in range(len(self.stored))]
        values: list[Any] = self._known[key]
        return values

    def _one(self, name: str, i: int, setting: Setting) -> Any:
        kept = self.stored[i]
        fit = kept.fit
        match name:
            case "is_signal":
                return kept.is_signal
            case "q_values":
                try:
                    return fit.levels(setting.rule, self._delta)
                except ValueError as error:
                    self.refusals[setting.rule] = str(error)
                    return None
            case "is_selected" if fit.selected is not None:
                return np.bincount(fit.selected, minlength=len(kept.is_signal)) > 0
            case "is_selected":
                levels = self.offer("q_values", setting)[i]
                return None if levels is None else levels <= setting.alpha
            case "selected":
                mask = self.offer("is_selected", setting)[i]
                return None if mask is None else np.flatnonzero(mask)
            case "groups" if fit.groups is None:  # each selected column is a group of its own
                chosen = self.offer("selected", setting)[i]
                return None if chosen is None else list(chosen[:, None])
            case "groups" if setting.rule != "bh" and fit.group_probabilities is not None:
                return None
            case "groups":
                return [fit.groups[place].copy() for place in fit.groups_at(setting.alpha) or []]
            case "ci_low" | "ci_high":
                return (fit.interval or (None, None))[name == "ci_high"]
            case "point_estimate":
                return fit.coef if fit.estimate is None else fit.estimate
            case "strength":
                return _strength(fit)
            case "seconds":
                return self.succeeded[i].seconds
            case "beta":
                return self._redrawn(i, [name])[name] if kept.beta is None else kept.beta
        return kept.scored.get(name) if name in SCORED else getattr(fit, name)

    def _redrawn(self, i: int, names: list[str]) -> dict[str, Any]:
        if not names or self._redraw is None:
            return dict.fromkeys(names)
        data = self._redraw(self.cell, self.succeeded[i].rep, self.stored[i])
        known = {name: getattr(data, name) for name in (*REDRAWN, *FURTHER, "beta")} | dict(
            data.extras
        )
        return {name: known.get(name) for name in names}


def _key(name: str, setting: Setting) -> tuple[str, Any]:
    return name, setting.rule if name == "q_values" else setting if name in AT_A_SETTING else ""


def is_at_a_setting(measure: Measure) -> bool:
    return not measure.parameters.keys().isdisjoint(AT_A_SETTING)


def _strength(fit: Fit) -> Array | None:
    """The method's ranking, larger being stronger."""
    for name, sign in (("scores", 1), ("probabilities", 1), ("p_values", -1), ("q_values", -1)):
        if (values := getattr(fit, name)) is not None:
            return np.asarray(sign * values)
    return None


def _copy(value: Any) -> Any:
    return value.copy() if isinstance(value, np.ndarray) else value


def _number(value: Any, measure: Measure, is_signal: Array) -> float:
    if isinstance(value, np.ndarray) and value.shape == is_signal.shape:
        value = measure.averaged(value.astype(float), is_signal)
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, Real | np.bool_) or np.isinf(float(value)):
        raise ValueError(
            "it must return one finite number, or an array of one for each variable, with NaN for "
            f"none, not {value!r:.60}"
        )
    return float(value)
