"""Drawing the data sets of one cell: from its parts, or from a user's whole generator."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from simstudy.arrays import Array
from simstudy.model.covariance import Covariance
from simstudy.model.outcomes import Outcome
from simstudy.scenarios import sampling
from simstudy.scenarios.dataset import Dataset, checked, checked_error
from simstudy.scenarios.designs import Design, gaussian
from simstudy.scenarios.keys import with_later_keys
from simstudy.scenarios.laws import check_standardised
from simstudy.scenarios.parts import SLOTS, Part, Resolver, own_parts


def simulator(values: Mapping[str, Any], resolve: Resolver) -> "FromParts | FromGenerator":
    return (FromGenerator if "generator" in values else FromParts)(values, resolve)


class FromGenerator:
    design = None  # any Σ comes with each data set

    def __init__(self, values: Mapping[str, Any], resolve: Resolver) -> None:
        self.values = values
        self._generator = Part.find("generator", values["generator"], resolve).bind(values)

    def draw(self, rng: np.random.Generator) -> Dataset:
        data = self._generator(rng=lambda: rng)
        if not isinstance(data, Dataset):
            raise ValueError(f"a generator returns a simstudy.Dataset, not {type(data).__name__}")
        data = data.checked()
        for key, size in zip("np", data.Z.shape, strict=True):
            if self.values.get(key, size) != size:
                raise ValueError(
                    f"the generator was given {key}={self.values[key]}, and its Z has shape "
                    f"{data.Z.shape}"
                )
        return data

    def check_laws(self, rng: np.random.Generator) -> None:
        """A generator has none."""


class FromParts:
    """Building it checks Σ and Σ_w and does the work that draws share."""

    def __init__(self, values: Mapping[str, Any], resolve: Resolver) -> None:
        values = with_later_keys(values)
        self.values, self.n, self.p = values, values["n"], values["p"]
        self._parts = {
            slot: Part.find(slot, values[slot], resolve).bind(values)
            for slot in SLOTS
            if slot in values
        }
        design = self._parts["design"]()
        if not isinstance(design, Design):
            design = gaussian(checked("the design part's Σ", design, (self.p, self.p)))
        self._unscaled: Design = design
        self._error_cov = checked_error("the error part's Σ_w", self._parts["error"](), self.p)

    @cached_property
    def design(self) -> Design:
        """The law of a row of X, whose scale adds to its covariance."""
        inflation, design = np.exp(2 * self.values["row_scale"] ** 2), self._unscaled
        return Design(
            design.draw,
            lambda: inflation * design.covariance(),
            lambda vector: inflation * design.covariance_times(vector),
        )

    def draw(self, rng: np.random.Generator) -> Dataset:
        """The order of the draws is fixed for good: a seed must keep giving the same data."""
        n, p, values = self.n, self.p, self.values
        beta = self._parts["signal"](
            covariance_times=lambda: self._unscaled.covariance_times, rng=lambda: rng
        )
        beta = checked("the signal part's β", beta, (p,))
        rows = n * sampling.POPULATION if values["oversampling"] else n
        X, y, told, labels = self._population(rows, beta, rng)
        weights = None
        if values["oversampling"]:
            taken, weights = sampling.surveyed(y, X[:, -1], values["oversampling"], rng)
            X, y, told = X[taken], y[taken], told and told.rows(taken)
            labels = None if labels is None else labels[taken]
        data = self._corrupt(X, rng)
        Z, holes, repeats = data.Z, None, None
        if values["outliers"]:
            sizes = np.where(np.arange(n) < values["outliers"], values["outlier_size"], 1.0)
            Z, y = Z * sizes[:, None], y if told else y * sizes
        if values["repeats"]:
            if data.error_cov is None:
                raise ValueError("repeats can estimate only an error that is the same in every row")
            subjects = self._unscaled.sample(values["repeats"], rng.spawn(1)[0])
            repeats = self._corrupt(np.repeat(subjects, 2, axis=0), rng).Z.reshape(-1, 2, p)
            data = replace(data, error_cov=None)
        if values["missing"]:
            lost = self._parts["missingness"](Z=lambda: Z, X=lambda: X, rng=lambda: rng)
            Z = np.where(checked("the missingness part's mask", lost, (n, p)), np.nan, Z)
            holes = "censored" if values["missingness"] == "censored" else "random"
        noise_sd, beside = values.get("noise_sd"), told.beside_y if told else {}
        return replace(
            data,
            Z=Z,
            y=y,
            beta=beta,
            X=X,
            noise_sd=noise_sd,
            repeats=repeats,
            holes=holes,
            outcome=told,
            event=beside.get("event"),
            offset=beside.get("offset"),
            keep=np.arange(values["keep"]) if values["keep"] else None,
            cluster=labels,
            weights=weights,
        )

    def _population(
        self, n: int, beta: Array, rng: np.random.Generator
    ) -> tuple[Array, Array, Outcome | None, Array | None]:
        """X and y; the outcome, if its part gave one; and any clusters."""
        values, scales, labels = self.values, np.ones(n), None
        X = checked("the design part's X", self._unscaled.draw(n, rng), (n, self.p))
        if values["row_scale"]:
            scales = rng.lognormal(0, values["row_scale"], n)
            X = X * scales[:, None]
        terms, coef = X, beta
        if values["clusters"]:
            labels = sampling.cluster_labels(n, values["clusters"], rng)
            X = sampling.clustered(X, labels, values["cluster_share"], self._unscaled, rng)
            sds = values["cluster_sd"], values["cluster_slope_sd"]
            effects = sampling.cluster_effects(X, labels, *sds, rng)
            terms, coef = np.column_stack([X, effects]), np.append(beta, 1.0)
        drawn = self._parts["outcome"](
            X=lambda: terms,
            beta=lambda: coef,
            noise=lambda: values["noise_sd"] * self._unit("noise_law", (n,), rng) * scales,
            rng=lambda: rng,
        )
        told = drawn if isinstance(drawn, Outcome) else None
        return X, checked("the outcome part's y", told.y if told else drawn, (n,)), told, labels

    def check_laws(self, rng: np.random.Generator) -> None:
        for slot, shape in (("error_law", (self.n, self.p)), ("noise_law", (self.n,))):
            if slot in own_parts(self.values):
                check_standardised(slot, partial(self._unit, slot, shape, rng))

    def _corrupt(self, X: Array, rng: np.random.Generator) -> Dataset:
        """Z, and what methods are told of its error: the `error` part's, unless this one says."""
        told = self._parts["corruption"](
            X=lambda: X,
            errors=lambda: self._errors(len(X), rng),
            error_cov=lambda: self._error_cov,
            rng=lambda: rng,
        )
        blank, source = (np.zeros(len(X)), np.zeros(self.p)), "the corruption part"
        if not isinstance(told, tuple | dict):
            return Dataset(checked(f"{source}'s Z", told, X.shape), *blank, self._error_cov)
        fields = dict(
            zip(("Z", "error_cov"), told, strict=True) if isinstance(told, tuple) else told
        )
        return Dataset(
            checked(f"{source}'s Z", fields.pop("Z"), X.shape), *blank, **fields
        ).checked(source)

    def _errors(self, rows: int, rng: np.random.Generator) -> Array:
        return np.asarray(self._unit("error_law", (rows, self.p), rng) @ self._error_root)

    @cached_property
    def _error_root(self) -> Covariance:
        return Covariance.of(self._error_cov).power(0.5)

    def _unit(self, slot: str, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        draws = self._parts[slot](shape=lambda: shape, rng=lambda: rng)
        return checked(f"the {slot} part's draw", draws, shape)
