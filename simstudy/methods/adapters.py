"""Plain functions, classes and scikit-learn selectors behind one interface."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from simstudy.methods.protocol import NEEDS, Data, Fit

FUNCTION_ARGUMENTS = ("Z", "y", "error_cov", "alpha", "rng")


@dataclass(frozen=True)
class Adapter:
    """`build` makes the method afresh, so that no state passes from one fit to the next."""

    build: Callable[[], Any]
    kind: str  # "function", "selector" or "class"
    needs: tuple[str, ...]

    @property
    def per_alpha(self) -> bool:
        return self.kind == "function"

    def fit(self, data: Data, alpha: float, rng: np.random.Generator) -> Any:
        method = self.build()
        if self.kind == "function":
            truths = {name: getattr(data, name) for name in self.needs}
            chosen = method(data.Z, data.y, data.error_cov, alpha, rng, **truths)
            if chosen is None or isinstance(chosen, Fit):
                raise ValueError(
                    "a function must return the selected column indices, or [] for none; "
                    "only a class returns a Fit"
                )
            return Fit(selected=chosen)
        if self.kind == "selector":
            method.fit(data.Z, data.y)
            return Fit(selected=method.get_support())
        return method.fit(data, rng)


def adapt(target: Any, make_settings: Callable[[], dict[str, Any]]) -> Adapter:
    """Wrap `target`, or raise a ValueError or TypeError that says why it is not a method."""
    settings = make_settings()
    if inspect.isclass(target):
        instance: Any = target(**settings)
        if not callable(getattr(instance, "fit", None)):
            raise TypeError("a method class needs fit(self, data, rng)")
        kind = "selector" if hasattr(instance, "get_support") else "class"
        if kind == "class":
            _check_call(instance.fit, ("data", "rng"), {}, "fit must take (self, data, rng)")
        return Adapter(lambda: target(**make_settings()), kind, _needs(instance))
    if not callable(target):
        raise TypeError("it is neither a function nor a class")
    needs = _needs(target)
    keywords = dict.fromkeys(needs) | settings
    usage = f"it must take ({', '.join((*FUNCTION_ARGUMENTS, *keywords))})"
    _check_call(target, FUNCTION_ARGUMENTS, keywords, usage)
    return Adapter(lambda: partial(target, **make_settings()), "function", needs)


def _needs(method: Any) -> tuple[str, ...]:
    declared = getattr(method, "needs", ())
    needs = (declared,) if isinstance(declared, str) else tuple(declared)
    if unknown := set(needs) - set(NEEDS):
        raise ValueError(f"needs may hold {', '.join(NEEDS)}, not {', '.join(sorted(unknown))}")
    return needs


def _check_call(
    function: Any, names: tuple[str, ...], keywords: dict[str, Any], usage: str
) -> None:
    try:
        inspect.signature(function).bind(*names, **keywords)
    except TypeError as error:
        raise TypeError(f"{usage}: {error}") from None
