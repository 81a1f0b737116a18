"""scikit-learn estimators."""

import warnings
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import ClassifierTags, check_random_state, get_tags
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from simstudy.analysis.given import Given
from simstudy.analysis.pipelines import marked, nothing_selected, origin_of
from simstudy.analysis.posing import pose
from simstudy.analysis.problem import Problem
from simstudy.analysis.procedure import DEFAULT_METHOD, Procedure, check_missing
from simstudy.analysis.read.response import AS_AMOUNTS
from simstudy.analysis.selection import selection
from simstudy.arrays import Array
from simstudy.methods.debiased import RAISED, DCoCoLasso
from simstudy.methods.limits import CONTINUOUS, check_positive, check_width
from simstudy.stats import lasso
from simstudy.stats.crossval import cross_validate
from simstudy.stats.projection import nearest_psd

TWO_VALUES = "the response has only two values, and this is a linear model, not a classifier"
ERROR_PARAMETERS = ("error_cov", "error_sd", "reliability", "log_error_sd")


def _read(
    estimator: Any,
    X: Any,
    y: Any,
    method: object,
    infers: bool,
    event: Any = None,
    offset: Any = None,
) -> Problem:
    """scikit-learn's checks, then `select`'s, which need the labels that the first discard."""
    takes_labels = getattr(method, "outcomes", None) != CONTINUOUS
    values, response = validate_data(
        estimator,
        X,
        y,
        y_numeric=not takes_labels,
        ensure_all_finite="allow-nan" if get_tags(estimator).input_tags.allow_nan else True,
    )
    frame = X if isinstance(X, pd.DataFrame) else _named(estimator, values)
    errors = {name: getattr(estimator, name) for name in ERROR_PARAMETERS}
    if (origin := origin_of(X)) is not None:
        frame = frame.set_axis(origin.names, axis=1)
        errors = {name: origin.narrowed(name, value) for name, value in errors.items()}
    outcome, case = getattr(estimator, "outcome", None), getattr(estimator, "case", None)
    if not takes_labels and len(set(response)) == 2:
        # Not an error as in `select`: scikit-learn requires estimators to accept such targets.
        warnings.warn(TWO_VALUES, UserWarning, stacklevel=3)
        outcome, case = "continuous", AS_AMOUNTS
    given = Given(
        frame,
        y if isinstance(X, pd.DataFrame) and isinstance(y, pd.Series) else response,
        outcome=outcome if infers else "continuous",  # a regressor's response is a quantity
        case=case,
        event=event,
        offset=offset,
        missing=estimator.missing,
        zeros=estimator.zeros,
        **errors,
    )
    return pose(given, infers)


def _warn(problem: Problem, notes: Iterable[str]) -> None:
    for note in [*problem.asides(), *notes]:
        warnings.warn(note, UserWarning, stacklevel=3)


def _named(estimator: Any, values: Array) -> pd.DataFrame:
    return pd.DataFrame(values, columns=getattr(estimator, "feature_names_in_", None))


class CoCoLasso(RegressorMixin, BaseEstimator):
    """The convex conditioned Lasso of Datta and Zou: sparse regression on error-prone columns.

    State the error by one of `error_cov`, `error_sd`, `reliability` and `log_error_sd`, as for
    `simstudy.select`, on the scale of the data that reaches this step. `penalty` is "cv"
    (corrected cross-validation), "scaled", or a number, for X and y standardised to unit variance.
    Straight after an `FDPSelector`, the error may be given for all the columns that it was given.

    `coef_` and `intercept_` describe the effect of the true values, so `predict` is calibrated
    for error-free rows. After an `FDPSelector` that selects nothing, it predicts the mean. Values
    may be missing at random; `predict` puts their column's mean in their place.
    """

    def __init__(
        self,
        error_cov: Any = None,
        *,
        error_sd: Any = None,
        reliability: Any = None,
        log_error_sd: Any = None,
        missing: str | None = None,
        zeros: str | None = None,
        penalty: str | float = "cv",
        random_state: Any = 0,
    ) -> None:
        self.error_cov = error_cov
        self.error_sd = error_sd
        self.reliability = reliability
        self.log_error_sd = log_error_sd
        self.missing = missing
        self.zeros = zeros
        self.penalty = penalty
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        if isinstance(self.penalty, str) and self.penalty not in ("cv", "scaled"):
            raise ValueError(f"penalty must be 'cv', 'scaled' or a number, not {self.penalty!r}")
        if nothing_selected(X):
            check_consistent_length(X, y)
            validate_data(self, X, y, skip_check_array=True)
            self.coef_ = np.empty(0)
            self.intercept_ = float(validate_data(self, y=y, y_numeric=True).mean())
            return self
        problem = _read(self, X, y, tuning := DCoCoLasso(), infers=False)
        observed = problem.observed
        check_width(tuning, "CoCoLasso", len(problem.used))
        check_missing(tuning, "CoCoLasso", observed)
        sample = problem.data.pairwise_sample
        gram = nearest_psd(sample.gram).matrix
        notes = list(problem.warnings)
        if self.penalty == "cv":
            rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
            coef = cross_validate(sample, gram, rng).coef
        elif isinstance(self.penalty, str):
            coef, raised = tuning.pilot(sample, gram)
            notes += [RAISED] if raised else []
        else:
            check_positive(penalty=self.penalty)
            coef = lasso.solve(gram, sample.rho, float(self.penalty))
        _warn(problem, notes)
        self.coef_, self.means_ = np.zeros((2, len(problem.all_names)))
        self.coef_[problem.used] = coef * sample.units
        self.means_[problem.used] = observed.filled.mean(axis=0) / observed.moments.means
        self.intercept_ = float(observed.outcome.y.mean() - self.means_ @ self.coef_)
        return self

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        if nothing_selected(X) and not self.coef_.size:
            return np.full(len(X), self.intercept_)
        X = validate_data(self, X, reset=False, ensure_all_finite="allow-nan")
        missing = np.isnan(X) | (X == 0) if self.zeros == "missing" else np.isnan(X)
        return np.asarray(np.where(missing, self.means_, X) @ self.coef_ + self.intercept_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class FDPSelector(SelectorMixin, BaseEstimator):
    """`simstudy.select` as a feature selector. The parameters are `select`'s.

    Its full result is `selection_`. It has `probabilities_` and `pvalues_` if the method does.
    """

    def __init__(
        self,
        error_cov: Any = None,
        *,
        error_sd: Any = None,
        reliability: Any = None,
        log_error_sd: Any = None,
        missing: str | None = None,
        zeros: str | None = None,
        alpha: float = 0.1,
        method: Any = DEFAULT_METHOD,
        rule: str = "bh",
        delta: float = 0.1,
        seed: int = 0,
        effort: float = 1.0,
        case: Any = None,
        outcome: str | None = None,
    ) -> None:
        self.error_cov = error_cov
        self.error_sd = error_sd
        self.reliability = reliability
        self.log_error_sd = log_error_sd
        self.missing = missing
        self.zeros = zeros
        self.alpha = alpha
        self.method = method
        self.rule = rule
        self.delta = delta
        self.seed = seed
        self.effort = effort
        self.case = case
        self.outcome = outcome

    def fit(self, X: Any, y: Any, event: Any = None, offset: Any = None) -> Self:
        procedure = Procedure(
            self.method, self.alpha, self.rule, self.delta, self.seed, effort=self.effort
        )
        problem = _read(self, X, y, procedure.adapter.declarer, True, event, offset)
        self.selection_ = selection(problem, procedure)
        _warn(problem, self.selection_.warnings)
        return self

    @property
    def probabilities_(self) -> Array:
        """Each column's probability of being a signal."""
        return self._column("probability", DEFAULT_METHOD)

    @property
    def pvalues_(self) -> Array:
        """Each column's two-sided p-value."""
        return self._column("p_value", "dcocolasso_plus")

    def _column(self, name: str, provider: str) -> Array:
        check_is_fitted(self)
        if name not in self.selection_.table:
            raise AttributeError(f"{self.method} gives no {name}; set method={provider!r}")
        return np.array(self.selection_.table[name])

    def transform(self, X: Any) -> Any:
        """The selected columns of X."""
        return marked(super().transform(X), self.selection_.table)

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return np.array(self.selection_.table.selected)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.classifier_tags = ClassifierTags(multi_class=False)  # a response may be two classes
        with suppress(ValueError):  # which `fit` will raise
            tags.input_tags.allow_nan = Procedure(self.method).adapter.takes_missing
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
