"""Plain functions, classes and scikit-learn selectors behind one interface."""

import copy
import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from simstudy.methods.limits import ANY
from simstudy.methods.protocol import NEEDS, Data, Fit, Viewer

FUNCTION_ARGUMENTS = ("Z", "y", "error_cov", "alpha", "rng")
# Only some data have these. A function gets one if it names it, with no default but None.
FURTHER_ARGUMENTS = ("event", "offset", "covariates", "keep", "cluster", "weights")


@dataclass(frozen=True)
class Adapter:
    """`build` makes the method afresh, so that no state passes from one fit to the next."""

    build: Callable[[], Any]
    kind: Literal["function", "selector", "class"]
    needs: tuple[str, ...]
    declarer: Any  # the function or an instance, for what else it declares
    asked: tuple[str, ...] = ()  # the arguments that a function gets
    wants: tuple[str, ...] = ()  # its other required ones: extras, or keys of the cell
    accepts: tuple[str, ...] = ()  # those with a default, which only an extra replaces

    @property
    def takes_missing(self) -> bool:
        return bool(getattr(self.declarer, "takes_missing", False))

    @property
    def per_alpha(self) -> bool:
        return "alpha" in self.asked or bool(getattr(self.declarer, "per_alpha", False))

    def takes(self, name: str) -> bool:
        """One of FURTHER_ARGUMENTS, as its argument or by declaring so."""
        return name in self.asked or bool(getattr(self.declarer, f"takes_{name}", False))

    def viewer(self, label: str = "") -> Viewer:
        return Viewer(label, self.needs, self.takes_missing, self.takes("covariates"))

    def check_outcome(self, label: str, kind: str, beside_y: Collection[str]) -> None:
        """One that declares no `outcomes` takes any of which it sees the whole."""
        declared = getattr(self.declarer, "outcomes", None)
        if declared is not None and declared != ANY and kind not in declared:
            raise ValueError(f"{label} does not support a {kind} outcome; bayes_calibrated does")
        if declared is None and (unseen := set(beside_y) - set(self.asked)):
            raise ValueError(
                f"{label} does not support a {kind} outcome, of which it would see only y; give it "
                f"the argument {min(unseen)}, or declare outcomes = ({kind!r},)"
            )

    def check_wants(self, label: str, extras: Collection[str], keys: Collection[str]) -> None:
        for name in self.wants:
            if name not in extras and (name not in keys or name in NEEDS):
                raise ValueError(
                    f"{label} has the unknown argument {name!r}. A function may take "
                    f"{', '.join(FUNCTION_ARGUMENTS + FURTHER_ARGUMENTS)}, its own settings, "
                    f"those of {', '.join(NEEDS)} that it lists in `needs`, and in a study the "
                    "generator's extras and the cell's keys"
                )

    def fit(self, data: Data, alpha: float, rng: np.random.Generator) -> Any:
        """`data` is seen by this method's `viewer`."""
        method = self.build()
        if self.kind == "function":
            chosen = method(**self._arguments(data, {"alpha": alpha, "rng": rng}))
            if chosen is None:
                raise ValueError("a function must return the selected columns, or [] for none")
            return chosen if isinstance(chosen, Fit) else Fit(selected=chosen)
        if self.kind == "selector":
            method.fit(data.Z, data.y)
            return Fit(selected=method.get_support())
        return method.fit(data, rng, alpha) if self.per_alpha else method.fit(data, rng)

    def _arguments(self, data: Data, given: dict[str, Any]) -> dict[str, Any]:
        extras = (*self.asked, *self.wants, *self.accepts)
        arguments = {name: data.extras[name] for name in extras if name in data.extras}
        for name in set(self.asked) - arguments.keys():
            arguments[name] = given[name] if name in given else getattr(data, name)
        return {name: data.cell[name] for name in self.wants if name not in arguments} | arguments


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
    names = _argument_names(target, (*FUNCTION_ARGUMENTS, *needs), settings)
    return Adapter(lambda: partial(target, **make_settings()), "function", needs, declarer, *names)


def _argument_names(
    function: Any, offers: tuple[str, ...], settings: dict[str, Any]
) -> tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]:
    """Those of `offers` that it names, its other required arguments, and its optional ones.

    With `**keywords`, as a decorator has, it gets all of `offers`.
    """
    signature = inspect.signature(function)
    further = [
        name
        for name, parameter in signature.parameters.items()
        if name in FURTHER_ARGUMENTS and name not in settings
        if parameter.default is parameter.empty or parameter.default is None
    ]
    offers = (*offers, *further)
    taken = {*settings, *getattr(function, "keywords", ())}
    if fixed := taken.intersection(offers):
        raise TypeError(f"the study supplies {min(fixed)}, so a setting needs another name")
    asked = set(signature.parameters)
    wants: list[str] = []
    accepts: list[str] = []
    for name, parameter in signature.parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            asked.update(offers)
        elif parameter.kind is not parameter.VAR_POSITIONAL and name not in (*offers, *taken):
            (wants if parameter.default is parameter.empty else accepts).append(name)
    names = tuple(name for name in offers if name in asked)
    filled = dict.fromkeys([*names, *wants]) | settings
    usage = f"its arguments are filled by name, and it may take {', '.join(FUNCTION_ARGUMENTS)}"
    _check_call(function, (), filled, usage)
    return names, tuple(wants), tuple(accepts)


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
