"""Plain functions, classes and scikit-learn selectors behind one interface."""

import copy
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from simstudy.methods.protocol import NEEDS, Data, Fit

FUNCTION_ARGUMENTS = ("Z", "y", "error_cov", "alpha", "rng")


@dataclass(frozen=True)
class Adapter:
    """`build` makes the method afresh, so that no state passes from one fit to the next."""

    build: Callable[[], Any]
    kind: Literal["function", "selector", "class"]
    needs: tuple[str, ...]
    declarer: Any  # the function or an instance, for what else it declares
    asked: tuple[str, ...] = ()  # the arguments that a function gets

    @property
    def takes_missing(self) -> bool:
        return bool(getattr(self.declarer, "takes_missing", False))

    @property
    def per_alpha(self) -> bool:
        return "alpha" in self.asked or bool(getattr(self.declarer, "per_alpha", False))

    def fit(self, data: Data, alpha: float, rng: np.random.Generator) -> Any:
        method = self.build()
        if self.kind == "function":
            given = {"alpha": alpha, "rng": rng}
            chosen = method(**{k: given[k] if k in given else getattr(data, k) for k in self.asked})
            if chosen is None:
                raise ValueError("a function must return the selected columns, or [] for none")
            return chosen if isinstance(chosen, Fit) else Fit(selected=chosen)
        if self.kind == "selector":
            method.fit(data.Z, data.y)
            return Fit(selected=method.get_support())
        return method.fit(data, rng, alpha) if self.per_alpha else method.fit(data, rng)


def adapt(target: Any, make_settings: Callable[[], dict[str, Any]]) -> Adapter:
    """Wrap `target`, or raise a ValueError or TypeError that says why it is not a method."""
    settings = make_settings()
    if inspect.isclass(target):
        return _adapt_object(lambda: target(**make_settings()))
    if hasattr(target, "fit"):
        if settings:
            raise TypeError(f"it is built already, so give its class to set {', '.join(settings)}")
        return _adapt_object(lambda: copy.deepcopy(target))
    if not callable(target):
        raise TypeError("it is neither a function nor a class")
    needs = _needs(declarer := target.func if isinstance(target, partial) else target)
    asked = _asked(target, (*FUNCTION_ARGUMENTS, *needs), settings)
    return Adapter(lambda: partial(target, **make_settings()), "function", needs, declarer, asked)


def _asked(function: Any, offers: tuple[str, ...], settings: dict[str, Any]) -> tuple[str, ...]:
    """Those of `offers` that it names. With `**keywords`, as a decorator has, it gets them all."""
    signature = inspect.signature(function)
    if fixed := {*settings, *getattr(function, "keywords", ())}.intersection(offers):
        raise TypeError(f"the study supplies {min(fixed)}, so a setting needs another name")
    asked = set(signature.parameters)
    for name, parameter in signature.parameters.items():
        is_required = parameter.default is parameter.empty
        is_required &= parameter.kind is not parameter.VAR_POSITIONAL
        if parameter.kind is parameter.VAR_KEYWORD:
            asked.update(offers)
        elif is_required and name not in (*offers, *settings):
            raise TypeError(
                f"unknown argument {name!r}. A function may take {', '.join(FUNCTION_ARGUMENTS)}, "
                f"its own settings, and those of {', '.join(NEEDS)} that it lists in `needs`"
            )
    names = tuple(name for name in offers if name in asked)
    _check_call(function, (), dict.fromkeys(names) | settings, "its arguments are filled by name")
    return names


def _adapt_object(build: Callable[[], Any]) -> Adapter:
    instance = build()
    if not callable(getattr(instance, "fit", None)):
        raise TypeError("a method class needs fit(self, data, rng)")
    if hasattr(instance, "get_support"):
        return Adapter(build, "selector", _needs(instance), instance)
    if list(inspect.signature(instance.fit).parameters)[1:2] in (["y"], ["Y"]):
        raise TypeError(
            "its fit takes (X, y), but it has no get_support() to say what it selects; wrap it in "
            "sklearn.feature_selection.SelectFromModel, or give it fit(self, data, rng)"
        )
    names = ("data", "rng", "alpha") if getattr(instance, "per_alpha", False) else ("data", "rng")
    _check_call(instance.fit, names, {}, f"fit must take (self, {', '.join(names)})")
    return Adapter(build, "class", _needs(instance), instance)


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
