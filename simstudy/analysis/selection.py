"""`select`: the study's methods, on a user's data."""

from collections.abc import Collection, Hashable
from contextlib import nullcontext
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from simstudy.analysis.lookalikes import lookalikes
from simstudy.analysis.present.selection import Selection
from simstudy.analysis.problem import Problem, pose
from simstudy.analysis.read.rows import Inputs
from simstudy.methods.bayes import BayesCalibrated
from simstudy.methods.limits import BINARY, check_choice, check_outcome, check_width
from simstudy.methods.protocol import Data, Fit, Replicate
from simstudy.methods.registry import built_in
from simstudy.methods.validation import validate
from simstudy.stats.threads import own_threads
from simstudy.stats.thresholds import RULES
from simstudy.wording import listing

DEFAULT_METHOD = "bayes_calibrated"
METHODS = (DEFAULT_METHOD, "dcocolasso_plus", "dcocolasso", "dcocolasso_cv", "dlasso")
FEWEST_CHECKED_ROWS = 30
# One analysis can afford more sampling than a study's thousands. At this standard error, 0.05 is
# three and a half standard errors of the difference between two seeds.
TOLERANCE = 0.01
MOST_SWEEPS = 40_000


def select(
    Z: Any,
    y: Any,
    error_cov: Any = None,
    alpha: float = 0.1,
    method: str = DEFAULT_METHOD,
    *,
    error_sd: Any = None,
    reliability: Any = None,
    cv: Any = None,
    log_error_sd: Any = None,
    repeats: Any = None,
    repeat_ids: Any = None,
    subject: Any = None,
    counts: Any = None,
    covariates: Any = None,
    categorical: Collection[Hashable] = (),
    transform: str | None = None,
    missing: str | None = None,
    zeros: str | None = None,
    case: Any = None,
    outcome: str | None = None,
    groups: bool = False,
    rule: str = "bh",
    delta: float = 0.1,
    seed: int = 0,
) -> Selection:
    """Select the columns of Z whose true values affect y, with a false discovery rate of `alpha`.

    State the error of one measurement in one way. Series, dicts and DataFrames are matched to Z
    by name. `analyse` takes files or whole tables instead.

    error_sd     One SD, one a column, or a table with one for each value.
    error_cov    One variance, one a column, or a covariance matrix.
    reliability  The share of observed variance that is signal: one, or one a column.
    cv           The error's SD relative to the value, such as 0.15 or "15%": one, or one a column.
    log_error_sd For an error that multiplies: the SD of its log, whose mean is 0.
    repeats      Repeat measurements, a row each: of one quality-control sample, or of the
                 subjects that `repeat_ids` names.

    subject      Whose each row is. A subject's rows are averaged, and they estimate the error
                 unless that is stated.
    counts       How many measurements the rows are means of: one number, or one a row.
    transform    "log", "log2", "log10" or "log1p", of Z and `repeats` alike. `error_sd`,
                 `error_cov` and `reliability` are then those of the logs.
    covariates   Error-free columns to adjust for; they are not tested. Text is coded as levels,
                 and so are the columns named in `categorical`.
    missing      Why values of Z are missing: "random", or "censored" by a detection limit. By
                 default their pattern decides, and the result says how.
    zeros        "missing" if a 0 in Z or `repeats` stands for no value, or "real". It is needed
                 where 0 stands apart from a column's other values.
    outcome      "continuous" or "binary". It is needed where y has three or four values.
    case         Which value of a two-valued y is the case; by default the later, or the one that
                 does not read as "control". Rows without a y are left out.

    method       "bayes_calibrated" gives inclusion probabilities beside its q-values.
                 "dcocolasso_plus", the paper's "dcocolasso" and "dcocolasso_cv", and the
                 uncorrected "dlasso" give p-values.
    groups       Also report small groups of columns that hold a signal, as `.groups`.
    rule         "bh" for the FDR, "holm" for any false selection, or "lr" for
                 P(FDP > alpha) ≤ `delta`. "by" is the FDR under any dependence.
    seed         For the sampler of our two methods, and the folds of `dcocolasso_cv`.
    """
    procedure = Procedure(method, alpha, rule, delta, seed, groups)
    problem = pose(
        Z,
        y,
        error_cov=error_cov,
        error_sd=error_sd,
        reliability=reliability,
        cv=cv,
        log_error_sd=log_error_sd,
        repeats=repeats,
        repeat_ids=repeat_ids,
        subject=subject,
        counts=counts,
        covariates=covariates,
        categorical=categorical,
        transform=transform,
        missing=missing,
        zeros=zeros,
        case=case,
        outcome=outcome,
    )
    return procedure.select(procedure.admitted(problem))


@dataclass(frozen=True)
class Procedure:
    """A method, and the rule that selects from its fit."""

    method: str = DEFAULT_METHOD
    alpha: float = 0.1
    rule: str = "bh"
    delta: float = 0.1
    seed: int = 0
    groups: bool = False

    def __post_init__(self) -> None:
        check_choice("method", self.method, *METHODS)
        check_choice("rule", self.rule, *RULES)
        for name, value in (("alpha", self.alpha), ("delta", self.delta)):
            if not (isinstance(value, Real) and 0 < value < 1):
                raise ValueError(f"{name} must be strictly between 0 and 1, not {value!r}")
        if self.groups and not self.finds_groups:
            raise ValueError(f"groups need the method {DEFAULT_METHOD} and the rule bh")

    @classmethod
    def taken_from(cls, arguments: dict[str, Any], **settings: Any) -> Self:
        """Its own arguments are removed, which leaves those about the data."""
        own = [field.name for field in fields(cls) if field.name in arguments]
        return cls(**{name: arguments.pop(name) for name in own}, **settings)

    @property
    def samples(self) -> bool:
        return isinstance(built_in(self.method), BayesCalibrated)

    @property
    def finds_groups(self) -> bool:
        return self.samples and self.rule == "bh"

    def admitted(self, problem: Problem) -> Problem:
        """`problem`, if the method suits its response and no column repeats that."""
        inputs = problem.inputs
        if problem.replicate.cases is not None:
            check_outcome(built_in(self.method), self.method, BINARY)
        if (copies := np.abs(problem.replicate.sample.rho) > 1 - 1e-13).any():
            raise ValueError(
                f"column {listing(inputs.names[copies])} of the data duplicates the response; "
                "`exclude` it"
            )
        return problem

    def select(self, problem: Problem) -> Selection:
        inputs, replicate, chosen = problem.inputs, problem.replicate, built_in(self.method)
        check_width(chosen, self.method, len(inputs.names))
        check_holes(chosen, self.method, replicate)
        if isinstance(chosen, BayesCalibrated):
            chosen = replace(
                chosen, tolerance=TOLERANCE, most_sweeps=MOST_SWEEPS, groups=self.finds_groups
            )
        with own_threads() if self.samples else nullcontext():
            fit = chosen.fit(Data(replicate), np.random.default_rng(self.seed))
        fit = validate(fit, len(inputs.names))

        doubts = [*problem.doubts(), *fit.notes]
        if not fit.converged and not self.samples:  # a sampler writes its own note
            doubts.append("The projection did not reach its certified gap.")
        if replicate.sample.effective_n < FEWEST_CHECKED_ROWS:
            doubts.append(
                f"Error rates were not checked with fewer than {FEWEST_CHECKED_ROWS} rows."
            )
        return Selection(
            tuple(problem.used()),
            tuple(problem.facts()),
            tuple(doubts),
            self._table(fit, inputs),
            self.method,
            self.alpha,
            self.rule,
            self.delta,
            len(replicate.y),
            dict(inputs.set_aside),
            _groups(fit, self.alpha, inputs.names) if self.finds_groups else None,
            self.groups,
            lookalikes(fit, self.alpha, replicate.sample, inputs.names),
        )

    def _table(self, fit: Fit, inputs: Inputs) -> pd.DataFrame:
        """A column that was set aside keeps its row, with no numbers."""
        levels, interval = fit.levels(self.rule, self.delta), fit.interval
        assert levels is not None and interval is not None
        columns = {
            "estimate": fit.estimate,
            "ci_low": interval[0],
            "ci_high": interval[1],
            "probability": fit.probabilities,
            "z": fit.z,
            "p_value": fit.p_values,
            "q_value": levels,
        }
        given = {name: column for name, column in columns.items() if column is not None}
        table = pd.DataFrame(given, inputs.used).reindex(pd.RangeIndex(len(inputs.all_names)))
        table.insert(0, "variable", list(inputs.all_names))
        return table.assign(selected=table.q_value <= self.alpha)


def check_holes(method: object, name: str, replicate: Replicate) -> None:
    if replicate.holes is not None and not getattr(method, "takes_missing", False):
        raise ValueError(f"{name} cannot take missing values; {DEFAULT_METHOD} and dcocolasso can")
    if np.any(replicate.censored) and not isinstance(method, BayesCalibrated):
        raise ValueError(
            f"{name} takes values to be missing at random, and these seem or are said to be below "
            f"a detection limit; use {DEFAULT_METHOD}, or set `missing` to random"
        )


def _groups(fit: Fit, alpha: float, names: pd.Index) -> pd.DataFrame:
    """The smallest first, and among those the most probable."""
    chances: Any = [] if fit.group_probabilities is None else fit.group_probabilities
    rows = [
        (list(names[fit.groups[i]]), len(fit.groups[i]), chances[i])
        for i in fit.groups_at(alpha) or []
    ]
    table = pd.DataFrame(rows, columns=["variables", "size", "probability"])
    return table.sort_values(["size", "probability"], ascending=[True, False], ignore_index=True)
