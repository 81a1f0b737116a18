"""Any method that runs in a study, with the rule that selects from its fit."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np

from simstudy.analysis.problem import Problem
from simstudy.arrays import Array
from simstudy.errors import blamed_on, unknown
from simstudy.home import imported
from simstudy.methods import registry
from simstudy.methods.adapters import Adapter, adapt
from simstudy.methods.limits import check_choice, check_positive, check_width
from simstudy.methods.protocol import TRUTHS, Data, Fit
from simstudy.methods.r.function import RFunction, names_r
from simstudy.methods.validation import validate
from simstudy.model.observations import Observations
from simstudy.seeds import global_generators_kept, seeded_generator
from simstudy.stats import compiling
from simstudy.stats.thresholds import RULES

DEFAULT_METHOD = "bayes_calibrated"


class Decision(NamedTuple):
    fit: Fit
    selected: Array  # a mask
    levels: Array | None  # the least α at which each column is selected, if the method has them


@dataclass(frozen=True)
class Procedure:
    method: Any = DEFAULT_METHOD
    alpha: float = 0.1
    rule: str = "bh"
    delta: float = 0.1
    seed: int = 0
    groups: bool = False
    effort: float = 1.0

    def __post_init__(self) -> None:
        check_choice("rule", self.rule, *RULES)
        for name, value in (("alpha", self.alpha), ("delta", self.delta)):
            if not (isinstance(value, Real) and 0 < value < 1):
                raise ValueError(f"{name} must be strictly between 0 and 1, not {value!r}")
        if self.groups and self.rule != "bh":
            raise ValueError("groups need the rule bh")
        check_positive(effort=self.effort)
        if self.effort != 1 and not self.declares("for_analysis"):
            raise ValueError(
                f"`effort` is for the sampler of {DEFAULT_METHOD}, not for {self.name}"
            )
        self.adapter.check_wants(self.name, (), ())
        if truths := [need for need in self.adapter.needs if need in TRUTHS]:
            hint = f"{self.name}_estimated"
            hint = hint if hint in registry.names() else DEFAULT_METHOD
            raise ValueError(
                f"{self.name} needs the true {truths[0]}, which no analyst has; {hint} does not"
            )

    @classmethod
    def taken_from(cls, arguments: dict[str, Any]) -> Self:
        """Its own arguments are removed, which leaves those about the data."""
        own = [field.name for field in fields(cls) if field.name in arguments]
        return cls(**{name: arguments.pop(name) for name in own})

    @property
    def name(self) -> str:
        if isinstance(self.method, str):
            return self.method
        return str(getattr(self.method, "__name__", type(self.method).__name__))

    @property
    def is_built_in(self) -> bool:
        return isinstance(self.method, str) and self.method in registry.names()

    @cached_property
    def adapter(self) -> Adapter:
        """As in a study."""
        target = registry.built_in(self.method) if self.is_built_in else self.method
        if isinstance(target, str) and not {".", ":"} & set(target):
            raise unknown("method", target, registry.names())
        with blamed_on(f"method {self.name!r}"):
            if isinstance(target, str):
                target = RFunction(target, ["."]) if names_r(target) else imported(target)
            return adapt(target, dict)

    def declares(self, name: str) -> bool:
        return bool(getattr(self.adapter.declarer, name, False))

    def check(self, problem: Problem) -> None:
        """Refuse data that the method would take for something else."""
        observed, adapter = problem.observed, self.adapter
        adapter.check_outcome(self.name, observed.outcome.name, observed.outcome.beside_y)
        check_width(adapter.declarer, self.name, len(problem.used))
        check_missing(adapter.declarer, self.name, observed)
        if not (
            observed.covariates is None or observed.outcome.is_linear or adapter.takes("covariates")
        ):
            raise ValueError(
                f"{self.name} cannot adjust a {observed.outcome.name} outcome for covariates; give "
                "it the argument `covariates`, or declare takes_covariates = True"
            )
        for name in ("keep", "cluster", "weights"):
            if getattr(observed, name) is not None and not adapter.takes(name):
                raise ValueError(f"{self.name} cannot allow for `{name}`; {DEFAULT_METHOD} can")
        if "repeats" in adapter.needs and problem.repeats is None:
            raise ValueError(f"{self.name} needs `repeats`, complete and as many of each subject")

    def decide(self, problem: Problem, with_groups: bool = True) -> Decision:
        """With as much effort as one analysis can afford, and `with_groups` if they may help."""
        adapter, is_complete = self.adapter, problem.observed.missing is None
        kernels = getattr(adapter.declarer, "kernels", ())
        compiling.load([name for name in kernels if not (name == "filling" and is_complete)])
        if self.declares("for_analysis"):
            groups = self.groups or (None if with_groups and self.rule == "bh" else False)
            adapter = adapt(adapter.declarer.for_analysis(groups, self.effort), dict)
        # A child of the seed, which may be the one that the user drew the data with.
        rng = np.random.default_rng(self.seed).spawn(1)[0]
        decision = self.rehearse(problem.data, rng, adapter)
        if self.groups and decision.fit.groups is None:
            raise ValueError(f"{self.name} finds no groups; {DEFAULT_METHOD} does")
        return decision

    def rehearse(
        self, data: Data, rng: np.random.Generator, adapter: Adapter | None = None
    ) -> Decision:
        adapter, p = adapter or self.adapter, data.observed.Z.shape[1]
        with self._seeded(rng):
            result = adapter.fit(data.seen_by(adapter.viewer()), self.alpha, rng)
        try:
            fit = validate(result, p)
        except ValueError as error:
            raise ValueError(f"method {self.name!r} returned a bad result: {error}") from None
        if self.rule != "bh" and fit.p_values is None and fit.probabilities is None:
            raise ValueError(f"the rule {self.rule} needs p-values, and {self.name} gives none")
        if (levels := fit.levels(self.rule, self.delta)) is not None:
            return Decision(fit, levels <= self.alpha, levels)
        if fit.selected is None and fit.groups is None:
            raise ValueError(f"{self.name} only ranks the columns, so it selects none")
        alone = [
            fit.groups[i][0] for i in fit.groups_at(self.alpha) or [] if len(fit.groups[i]) == 1
        ]
        return Decision(
            fit, np.isin(np.arange(p), alone if fit.selected is None else fit.selected), None
        )

    @contextmanager
    def _seeded(self, rng: np.random.Generator) -> Iterator[None]:
        """A user's method may draw from the global generators, as in a study."""
        if self.is_built_in:
            yield
            return
        with global_generators_kept():
            seeded_generator(int(rng.spawn(1)[0].integers(2**63)))
            yield


def check_missing(method: object, name: str, observed: Observations) -> None:
    if observed.missing is not None and not getattr(method, "takes_missing", False):
        raise ValueError(f"{name} cannot take missing values; {DEFAULT_METHOD} and dcocolasso can")
    if np.any(observed.censored) and not getattr(method, "takes_censored", False):
        raise ValueError(
            f"{name} takes values to be missing at random, and these seem or are said to be below "
            f"a detection limit; use {DEFAULT_METHOD}, or set `missing` to random"
        )
