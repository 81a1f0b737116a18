"""scikit-learn estimators."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from simstudy.analysis.error_model import with_error
from simstudy.analysis.inputs import Inputs, prepare
from simstudy.analysis.plausibility import implausibility
from simstudy.analysis.selection import DEFAULT_METHOD, TWO_VALUES, select_checked
from simstudy.methods.debiased import RAISED, DCoCoLasso
from simstudy.methods.limits import check_positive, check_width
from simstudy.methods.protocol import Replicate
from simstudy.stats import lasso
from simstudy.stats.crossval import cross_validate
from simstudy.stats.projection import nearest_psd
from simstudy.stats.sample import Array


class _NoColumns(np.ndarray):
    """An empty selection. scikit-learn requires estimators to refuse other arrays of no columns."""


def _nothing_selected(X: Any) -> bool:
    return isinstance(X, _NoColumns | pd.DataFrame) and X.shape[1] == 0


def _read(estimator: Any, X: Any, y: Any) -> tuple[Replicate, Inputs]:
    """scikit-learn's checks, then `select`'s, which need the labels that the first discard."""
    values, response = validate_data(estimator, X, y, y_numeric=True)
    inputs = prepare(
        X if isinstance(X, pd.DataFrame) else _named(estimator, values),
        y if isinstance(X, pd.DataFrame) and isinstance(y, pd.Series) else response,
    )
    if len(np.unique(inputs.y)) == 2:
        # Not an error as in `select`: scikit-learn requires estimators to accept such targets.
        warnings.warn(TWO_VALUES, UserWarning, stacklevel=3)
    replicate = with_error(inputs, estimator.error_cov, estimator.error_sd, estimator.reliability)
    return replicate, inputs


def _named(estimator: Any, values: Array) -> pd.DataFrame:
    return pd.DataFrame(values, columns=getattr(estimator, "feature_names_in_", None))


class CoCoLasso(RegressorMixin, BaseEstimator):
    """The convex conditioned Lasso of Datta and Zou: sparse regression on error-prone columns.

    State the error by one of `error_cov`, `error_sd` and `reliability`, as for `simstudy.select`,
    on the scale of the data that reaches this step. `penalty` is "cv" (corrected
    cross-validation), "scaled", or a number, for X and y standardised to unit variance.

    `coef_` and `intercept_` describe the effect of the true values, so `predict` is calibrated
    for error-free rows. After an `FDPSelector` that selects nothing, it predicts the mean.
    """

    def __init__(
        self,
        error_cov: Any = None,
        *,
        error_sd: Any = None,
        reliability: Any = None,
        penalty: str | float = "cv",
        random_state: Any = 0,
    ) -> None:
        self.error_cov = error_cov
        self.error_sd = error_sd
        self.reliability = reliability
        self.penalty = penalty
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        if isinstance(self.penalty, str) and self.penalty not in ("cv", "scaled"):
            raise ValueError(f"penalty must be 'cv', 'scaled' or a number, not {self.penalty!r}")
        if _nothing_selected(X):
            check_consistent_length(X, y)
            validate_data(self, X, y, skip_check_array=True)
            self.coef_ = np.empty(0)
            self.intercept_ = float(validate_data(self, y=y, y_numeric=True).mean())
            return self
        replicate, inputs = _read(self, X, y)
        sample, tuning = replicate.sample, DCoCoLasso()
        check_width(tuning, "CoCoLasso", sample.p)
        gram = nearest_psd(sample.gram).matrix
        notes = [*inputs.notes, *implausibility(sample, inputs.names)]
        if self.penalty == "cv":
            rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
            coef = cross_validate(sample, gram, rng).coef
        elif isinstance(self.penalty, str):
            coef, raised = tuning.pilot(sample, gram)
            notes += [RAISED] if raised else []
        else:
            check_positive(penalty=self.penalty)
            coef = lasso.solve(gram, sample.rho, float(self.penalty))
        for note in notes:
            warnings.warn(note, UserWarning, stacklevel=2)
        self.coef_ = coef * sample.units
        self.intercept_ = float(replicate.y.mean() - replicate.Z.mean(axis=0) @ self.coef_)
        return self

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        if _nothing_selected(X) and not self.coef_.size:
            return np.full(len(X), self.intercept_)
        return np.asarray(validate_data(self, X, reset=False) @ self.coef_ + self.intercept_)


class FDPSelector(SelectorMixin, BaseEstimator):
    """`simstudy.select` as a feature selector. The parameters are `select`'s.

    Its full result is `selection_`. It has `probabilities_` or `pvalues_`, as the method does.
    """

    def __init__(
        self,
        error_cov: Any = None,
        *,
        error_sd: Any = None,
        reliability: Any = None,
        alpha: float = 0.1,
        method: str = DEFAULT_METHOD,
        rule: str = "bh",
        delta: float = 0.1,
        seed: int = 0,
    ) -> None:
        self.error_cov = error_cov
        self.error_sd = error_sd
        self.reliability = reliability
        self.alpha = alpha
        self.method = method
        self.rule = rule
        self.delta = delta
        self.seed = seed

    def fit(self, X: Any, y: Any) -> Self:
        replicate, inputs = _read(self, X, y)
        self.selection_ = select_checked(
            replicate, inputs, self.alpha, self.method, self.rule, self.delta, self.seed
        )
        for note in self.selection_.notes:
            warnings.warn(note, UserWarning, stacklevel=2)
        return self

    @property
    def probabilities_(self) -> Array:
        """Of each column's being a signal."""
        return self._column("probability", DEFAULT_METHOD)

    @property
    def pvalues_(self) -> Array:
        """Two-sided, for each column."""
        return self._column("p_value", "dcocolasso_plus")

    def _column(self, name: str, provider: str) -> Array:
        check_is_fitted(self)
        if name not in self.selection_.table:
            raise AttributeError(f"{self.method} gives no {name}; set method={provider!r}")
        return np.array(self.selection_.table[name])

    def transform(self, X: Any) -> Any:
        """The selected columns of X."""
        kept = super().transform(X)
        return kept.view(_NoColumns) if isinstance(kept, np.ndarray) and not kept.size else kept

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return np.array(self.selection_.table.selected)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
