"""Drawing one replicate and fitting methods to it. Workers, `replay` and `simulate` share this."""

import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from simstudy.arrays import Array
from simstudy.methods.adapters import Adapter
from simstudy.methods.limits import DENSE_MAX_P
from simstudy.methods.protocol import NEEDS, Data
from simstudy.methods.validation import validate
from simstudy.model.covariance import Covariance
from simstudy.model.errors import Additive, MeasurementError, Multiplicative
from simstudy.model.observations import Observations
from simstudy.model.readings import Misclassified, Reading, validated
from simstudy.scenarios.dataset import Dataset
from simstudy.scenarios.simulator import simulator
from simstudy.seeds import seeded_generator
from simstudy.stats.repeats import estimate_error_cov
from simstudy.study.code.targets import Code
from simstudy.study.manifest import Cell, MethodSpec
from simstudy.study.store.record import StoredFit, storable

MOST_NOTES = 5


class CellRunner:
    def __init__(self, cell: Cell, seed: int, code: Code) -> None:
        self.cell, self.seed = cell, seed
        seeded_generator(seed, cell.stream)  # a user's part may draw Σ from the global generator
        self.simulator = simulator(code.objects_in(cell.values), code.resolve)
        self._cell_work: dict[Any, Any] = {}
        self._data_sum = 0.0  # of the latest replicate
        self._work_is_for: tuple[Any, Any] = (None, None)

    @cached_property
    def _covariance(self) -> Array:
        assert self.simulator.design is not None
        return self.simulator.design.covariance()

    def draw(self, rep: int) -> Data:
        return self._handed(self.simulator.draw(seeded_generator(self.seed, self.cell.stream, rep)))

    def _handed(self, data: Dataset) -> Data:
        observed = _observed(data).scaled(self.cell.values["error_cov_factor"])
        self._data_sum = data_sum(data.Z, data.y)
        covariances = (data.Sigma, observed.moments.cov.values)
        if not all(map(_same, covariances, self._work_is_for)):
            self._cell_work, self._work_is_for = {}, covariances

        truths = {k: _constant(getattr(data, k)) for k in NEEDS if getattr(data, k) is not None}
        if self.simulator.design is not None:
            truths["Sigma"] = lambda: self._covariance
        return Data(observed, truths, self._cell_work, extras=data.extras, cell=self.cell.values)

    def dataset(self, rep: int) -> Dataset:
        """As methods get it. Past the size of any dense method, no p × p matrix is formed."""
        data = self.simulator.draw(seeded_generator(self.seed, self.cell.stream, rep))
        handed, is_wide = self._handed(data), len(data.beta) > DENSE_MAX_P
        moments = handed.observed.moments
        if handed.observed.readings:  # whose error is not that of Z as it was drawn
            return replace(data, Sigma=handed.truths.get("Sigma", _constant(None))())
        return replace(
            data,
            error_cov=moments.cov.values if is_wide else moments.cov.matrix,
            error_variances=moments.variances,
            Sigma=None if is_wide else handed.truths.get("Sigma", _constant(None))(),
        )

    def check(self, rep: int = 0) -> Data:
        """Trial draws, which catch a bad Σ or a broken part before any fitting."""
        self.simulator.check_laws(seeded_generator(self.seed, self.cell.stream, "laws"))
        first = self.draw(rep)
        if "generator" in self.cell.values:
            one, other = first.observed, self.draw(rep + 1).observed
            if one.Z.shape[1] != other.Z.shape[1]:
                raise ValueError("the generator's number of columns changes between replicates")
            same_Z = np.array_equal(one.Z, other.Z, equal_nan=True)
            if same_Z and np.array_equal(one.outcome.y, other.outcome.y):
                raise ValueError("the generator repeats one data set; draw from its `rng` argument")
        return first

    def fit(
        self, replicate: Data, rep: int, spec: MethodSpec, adapter: Adapter, alpha: float
    ) -> tuple[StoredFit, float]:
        """The fit and its seconds. Raises whatever the method raises."""
        rng = seeded_generator(self.seed, self.cell.stream, rep, spec.stream)
        data = replicate.seen_by(adapter.viewer(spec.key))
        with warnings.catch_warnings(record=True) as caught, np.errstate():
            warnings.simplefilter("always")
            start = time.perf_counter()
            result = adapter.fit(data, alpha, rng)
            seconds = time.perf_counter() - start + data.borrowed_seconds
        beta = replicate.truths["beta"]()
        try:
            fit = validate(result, len(beta))
        except ValueError as error:
            raise ValueError(f"method {spec.label!r} returned a bad result: {error}") from None

        scored = {}
        if fit.remainder is not None and fit.std_error is not None:
            scored["remainder"] = float(np.abs(fit.remainder(beta.copy()) / fit.std_error).max())
        if fit.coef is not None and "Sigma" in replicate.truths:
            miss, design = fit.coef - beta, self.simulator.design
            scored["prediction_error"] = float(
                design.quadratic_form(miss) if design else miss @ replicate.truths["Sigma"]() @ miss
            )
        said = [f"{warning.category.__name__}: {warning.message}" for warning in caught]
        notes = tuple(dict.fromkeys(storable(str(note)) for note in (*fit.notes, *said)))
        fit = replace(fit, notes=notes[:MOST_NOTES])
        return StoredFit(fit, beta != 0, beta, scored, self._data_sum), seconds


def _observed(data: Dataset) -> Observations:
    readings: dict[int, Reading] = {}
    outcome = data.typed_outcome()
    for j, column in enumerate(
        data.Z.T if data.validation is not None or data.misclassification else ()
    ):
        if data.misclassification:
            readings[j] = Misclassified.stated(column, *data.misclassification)
        elif data.validation is not None:
            readings[j] = validated(column, data.validation[:, j], None, outcome)
    return Observations(
        data.Z,
        outcome,
        Additive(Covariance.of(np.zeros(len(readings)))) if readings else _stated_error(data),
        censored=data.holes == "censored",
        keep=None if data.keep is None else np.unique(data.keep),
        cluster=None if data.cluster is None else np.unique(data.cluster, return_inverse=True)[1],
        weights=None if data.weights is None else data.weights / data.weights.mean(),
    ).with_readings(readings)


def _stated_error(data: Dataset) -> MeasurementError:
    if data.log_variances is not None:
        return Multiplicative(Covariance.of(data.log_variances))
    if data.error_variances is not None:
        return Additive.by_value(data.error_variances)
    if data.error_cov is not None:
        return Additive(Covariance.of(data.error_cov))
    assert data.repeats is not None
    subjects, times, p = data.repeats.shape
    cov, df = estimate_error_cov(data.repeats.reshape(-1, p), np.repeat(np.arange(subjects), times))
    return Additive(Covariance.of(cov), df)


def data_sum(Z: Array, y: Array) -> float:
    return float(np.nansum(np.abs(np.concatenate([Z[-1], Z[:, -1], y]))))


def _constant(value: Any) -> Callable[[], Any]:
    return lambda: value


def _same(one: Any, other: Any) -> bool:
    return one is other or np.array_equal(one, other)
