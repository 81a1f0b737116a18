"""Columns whose error is not classical. Each is recast as one whose error is additive, with mean 0.

The numbers that recast it may come from a validation subset: rows whose true value is known.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from simstudy.arrays import Array
from simstudy.model.outcomes import Outcome
from simstudy.model.validation import subset_weights

FEWEST_VALIDATED = 10  # rows beyond the covariates; or of each true value, half as many
LEAST_T = 3.0  # by which a reading must follow the truth, since we divide by its slope


@dataclass(frozen=True, eq=False)
class Reading(ABC):
    observed: Array  # NaN where missing
    true: Array  # NaN outside the validation subset
    # If not, the other rows' errors alone have no mean of 0, so all the readings must be used.
    is_random: bool = field(default=True, kw_only=True)

    def recast(self) -> tuple[Array, Array]:
        """Values that are unbiased for the true ones, and the variances of their errors."""
        (values, variances), known = self._recast(), ~np.isnan(self.true) & self.is_random
        return np.where(known, self.true, values), np.where(known, 0.0, variances)

    @abstractmethod
    def _recast(self) -> tuple[Array, Array]: ...

    @abstractmethod
    def nudged(self) -> list[Self]:
        """With each independent estimate in turn moved by its standard error."""

    @abstractmethod
    def scaled(self, scale: float) -> Self:
        """With so many times the error."""

    @abstractmethod
    def redrawn(
        self, true: Array, rows: Array, covariates: Array | None, rng: np.random.Generator
    ) -> tuple["Reading", Array]:
        """A reading like this one's `rows`, and its true values: about `true`, which has SD 1."""

    @abstractmethod
    def described(self) -> str:
        """A sentence, after the column's name."""

    @property
    @abstractmethod
    def df(self) -> float:
        """Of an estimate of the error's variance that would be as uncertain."""

    @property
    def levels(self) -> tuple[float, float] | None:
        """Of the true value, if it has only two."""
        return None

    @property
    def _subset(self) -> str:
        rows = f"{np.count_nonzero(~np.isnan(self.true)):,} rows"
        if self.is_random:
            return f"{rows}, whose true value is used"
        return f"{rows}, weighted because their reading or outcome bore on their being validated"


def validated(observed: Array, true: Array, covariates: Array | None, outcome: Outcome) -> Reading:
    weights = subset_weights(observed, true, _terms(len(true), covariates), outcome)
    both = np.unique(np.append(observed, true))
    if len(both := both[~np.isnan(both)]) == 2:
        return Misclassified.estimated(observed, true, (both[0], both[1]), weights)
    return Miscalibrated.estimated(observed, true, covariates, weights)


def _terms(n: int, covariates: Array | None) -> Array:
    if covariates is None:
        return np.ones((n, 1))
    return np.hstack(
        [np.ones((n, 1)), (covariates - covariates.mean(axis=0)) / covariates.std(axis=0)]
    )


def _effective_count(weights: Array) -> float:
    return float(weights.sum() ** 2 / (weights @ weights))


@dataclass(frozen=True, eq=False)
class Miscalibrated(Reading):
    """Z = a + bX + the covariates' terms + W.

    Its likeliest values come from two regressions: Z on the covariates in all rows, and X on both
    in the validation subset.
    """

    deviations: Array  # of Z, from the first regression
    centres: Array  # of X, given the covariates
    calibration: float  # the slope of X on Z
    unexplained: float  # the variance of X given Z
    calibration_sd: float
    residual_df: float
    scale: float = 1.0

    @classmethod
    def estimated(
        cls, observed: Array, true: Array, covariates: Array | None, weights: Array | None = None
    ) -> Self:
        terms, seen = _terms(len(true), covariates), ~np.isnan(observed)
        deviations = observed - terms @ np.linalg.lstsq(terms[seen], observed[seen])[0]
        rows = seen & ~np.isnan(true)
        if rows.sum() - terms.shape[1] - 1 < FEWEST_VALIDATED:
            needed = FEWEST_VALIDATED + terms.shape[1] + 1
            raise ValueError(f"{rows.sum()} rows have both values, and {needed} are needed")
        design = np.column_stack([deviations, terms])[rows]
        if np.linalg.matrix_rank(design) < design.shape[1]:
            raise ValueError("the rows that have both values lack some level of a covariate")
        w = np.ones(rows.sum()) if weights is None else weights[rows]
        influence = np.linalg.solve(design.T * w @ design, design.T * w)
        coef, leverages = influence @ true[rows], np.vecdot(design, influence.T)
        unexplained = float(w @ np.square(true[rows] - design @ coef) / (w @ (1 - leverages)))
        sd = float(np.sqrt(unexplained * influence[0] @ influence[0]))
        df = max(_effective_count(w) - design.shape[1], 1)
        if abs(coef[0]) < LEAST_T * sd:
            raise ValueError("it hardly follows the true value in the rows that have both")
        return cls(
            observed,
            true,
            deviations,
            terms @ coef[1:],
            coef[0],
            unexplained,
            sd,
            df,
            is_random=weights is None,
        )

    @property
    def _explained(self) -> float:
        return float(self.calibration**2 * np.nanvar(self.deviations))

    @property
    def _reliability(self) -> float:
        return self._explained / (self._explained + self.unexplained)

    def _recast(self) -> tuple[Array, Array]:
        values = self.centres + self.calibration * self.deviations / self._reliability
        return values, np.full(len(values), self.scale * self.unexplained / self._reliability)

    def nudged(self) -> list[Self]:
        return [
            replace(self, calibration=self.calibration + self.calibration_sd),
            replace(self, unexplained=self.unexplained * (1 + np.sqrt(2 / self.residual_df))),
        ]

    def scaled(self, scale: float) -> Self:
        return replace(self, scale=self.scale * scale)

    def redrawn(
        self, true: Array, rows: Array, covariates: Array | None, rng: np.random.Generator
    ) -> tuple[Reading, Array]:
        observed = true + np.sqrt(1 / self._reliability - 1) * rng.standard_normal(len(rows))
        lacking = 0 * self.observed[rows], 0 * self.true[rows]
        new = self.estimated(observed + lacking[0], true + lacking[1], covariates)
        return replace(new, is_random=self.is_random), true

    def described(self) -> str:
        return (
            f"has a slope of {self._reliability / self.calibration:.3g} on its true value, and a "
            f"reliability of {self._reliability:.2f}. Those are from {self._subset}"
        )

    @property
    def df(self) -> float:
        return self.residual_df * self._reliability / 2


@dataclass(frozen=True, eq=False)
class Misclassified(Reading):
    """A column with two values, the greater of which is the positive one."""

    values: tuple[float, float]
    sensitivity: float
    specificity: float
    counts: tuple[float, float] = (np.inf, np.inf)  # of the true positives and negatives

    def __post_init__(self) -> None:
        rates = self.sensitivity, self.specificity
        if not (sum(rates) > 1 and max(rates) <= 1):
            raise ValueError(
                f"a sensitivity of {rates[0]:.3g} and a specificity of {rates[1]:.3g} must each be "
                "at most 1, and sum to more"
            )

    @classmethod
    def stated(cls, observed: Array, sensitivity: float, specificity: float) -> Self:
        if len(values := np.unique(observed[~np.isnan(observed)])) != 2:
            raise ValueError(f"it has {len(values):,} values, and a misclassified column has two")
        unknown = np.full(len(observed), np.nan)
        reading = cls(observed, unknown, (values[0], values[1]), sensitivity, specificity)
        if not 0 < reading._prevalence < 1:
            raise ValueError(
                f"{np.nanmean(reading._positive):.1%} of its values are {values[1]:g}, which that "
                "sensitivity and specificity cannot give"
            )
        return reading

    @classmethod
    def estimated(
        cls, observed: Array, true: Array, values: tuple[float, float], weights: Array | None = None
    ) -> Self:
        rates, counts = [], []
        for value in values[::-1]:
            if (rows := (true == value) & ~np.isnan(observed)).sum() < FEWEST_VALIDATED / 2:
                raise ValueError(
                    f"one of its true values is seen beside it in only {rows.sum()} rows"
                )
            right, w = (
                observed[rows] == value,
                np.ones(rows.sum()) if weights is None else weights[rows],
            )
            shares, count = w / w.sum(), _effective_count(w)
            # Jeffreys's estimate, so that a few rows with no mistake do not pass for certainty.
            rates.append(rate := float(count * (shares @ right) + 0.5) / (count + 1))
            # The mistakes may be the rows that weigh most.
            counts.append(min(count, rate * (1 - rate) / np.square(shares * (right - rate)).sum()))
        reading = cls(
            observed,
            true,
            values,
            rates[0],
            rates[1],
            (counts[0], counts[1]),
            is_random=weights is None,
        )
        if sum(rates) - 1 < LEAST_T * np.hypot(*reading._sds):
            raise ValueError("it hardly follows the true value in the rows that have both")
        return reading

    @property
    def levels(self) -> tuple[float, float]:
        return self.values

    @property
    def _positive(self) -> Array:
        return (self.observed - self.values[0]) / (self.values[1] - self.values[0])

    @property
    def _unbiased(self) -> Array:
        return (self._positive - 1 + self.specificity) / (self.sensitivity + self.specificity - 1)

    @property
    def _prevalence(self) -> float:
        return float(np.nanmean(self._unbiased))

    @property
    def _sds(self) -> Array:
        rates = np.array([self.sensitivity, self.specificity])
        return np.asarray(np.sqrt(rates * (1 - rates) / self.counts))

    def _recast(self) -> tuple[Array, Array]:
        """0 and 1 equal their squares, so the unbiased share's exceeds it by the variance."""
        shares, gap = self._unbiased, self.values[1] - self.values[0]
        return self.values[0] + gap * shares, gap**2 * shares * (shares - 1)

    def nudged(self) -> list[Self]:
        if np.isinf(self.df):
            return []
        return [
            replace(self, sensitivity=self.sensitivity - self._sds[0]),
            replace(self, specificity=self.specificity - self._sds[1]),
        ]

    def scaled(self, scale: float) -> Self:
        rates = 1 - scale * (1 - self.sensitivity), 1 - scale * (1 - self.specificity)
        return replace(self, sensitivity=rates[0], specificity=rates[1])

    def redrawn(
        self, true: Array, rows: Array, covariates: Array | None, rng: np.random.Generator
    ) -> tuple[Reading, Array]:
        order = np.argsort(np.argsort(true + 1e-6 * rng.standard_normal(len(rows))))
        positive = order >= len(rows) * (1 - np.clip(self._prevalence, 0.01, 0.99))
        is_right = rng.random(len(rows)) < np.where(positive, self.sensitivity, self.specificity)
        gap = 1 / positive.std()
        true, observed = gap * positive, gap * (positive == is_right) + 0 * self.observed[rows]
        if np.isinf(self.df):
            return replace(self, observed=observed, true=self.true[rows], values=(0.0, gap)), true
        new = self.estimated(observed, true + 0 * self.true[rows], (0.0, gap))
        return replace(new, is_random=self.is_random), true

    def described(self) -> str:
        told = (
            f"is misclassified, with sensitivity {self.sensitivity:.3g} for the value "
            f"{self.values[1]:g}, and specificity {self.specificity:.3g}"
        )
        return told if np.isinf(self.df) else f"{told}. Those are from {self._subset}"

    @property
    def df(self) -> float:
        mistakes = 1 - np.array([self.sensitivity, self.specificity])
        return np.inf if np.isinf(self.counts[0]) else float(2 * mistakes @ self.counts)
