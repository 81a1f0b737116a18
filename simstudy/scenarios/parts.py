"""Finding a scenario's parts, and filling in their arguments by name."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import yaml

from simstudy.home import CONF

Resolver = Callable[[str], Any]  # from a dotted name to what it names
# What each slot's part may ask for, beside the scenario's keys.
OFFERS = {
    "generator": ("rng",),
    "design": (),
    "signal": ("covariance_times", "rng"),
    "outcome": ("X", "beta", "noise", "rng"),
    "corruption": ("X", "errors", "error_cov", "rng"),
    "missingness": ("Z", "X", "rng"),
    "error": (),
    "error_law": ("shape", "rng"),
    "noise_law": ("shape", "rng"),
}
SLOTS = tuple(OFFERS)


@cache
def catalogue() -> dict[str, dict[str, dict[str, str]]]:
    """The built-in parts by slot and name."""
    return dict(yaml.safe_load((CONF / "parts.yaml").read_bytes()))


def own_parts(values: Mapping[str, Any]) -> dict[str, str]:
    """The dotted names of the cell's parts that are not built in, by slot."""
    return {s: values[s] for s in SLOTS if s in values and values[s] not in catalogue()[s]}


@dataclass(frozen=True)
class Part:
    slot: str
    function: Callable[..., Any]
    parameters: Mapping[str, inspect.Parameter]
    is_own: bool

    @classmethod
    def find(cls, slot: str, name: str, resolve: Resolver) -> "Part":
        built_in = catalogue()[slot].get(name)
        function = resolve(built_in["_target_"] if built_in else name)
        return cls(slot, function, inspect.signature(function).parameters, built_in is None)

    def keys_taken(self, values: Mapping[str, Any]) -> dict[str, str]:
        """Argument name to key. A key such as `design.k` goes to that part alone."""
        taken = {}
        for name in self.parameters.keys() - OFFERS[self.slot]:
            if found := [key for key in (f"{self.slot}.{name}", name) if key in values]:
                taken[name] = found[0]
        return taken

    def unfilled(self, values: Mapping[str, Any]) -> list[str]:
        filled = {*OFFERS[self.slot], *self.keys_taken(values)}
        return [name for name in required(self.parameters) if name not in filled]

    def bind(self, values: Mapping[str, Any]) -> Callable[..., Any]:
        """The part with its keys filled in. Each offer is a function, called only if asked for."""
        keys = {name: values[key] for name, key in self.keys_taken(values).items()}

        def call(**offers: Callable[[], Any]) -> Any:
            asked = {name: offer() for name, offer in offers.items() if name in self.parameters}
            if self.is_own:  # which might change an array in place
                asked = {k: v.copy("K") if hasattr(v, "ndim") else v for k, v in asked.items()}
            return self.function(**keys, **asked)

        return call


def required(parameters: Mapping[str, inspect.Parameter]) -> list[str]:
    return [
        name
        for name, p in parameters.items()
        if p.default is p.empty and p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
    ]
