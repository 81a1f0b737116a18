"""Drawing one replicate and fitting methods to it. The same code serves workers and `replay`."""

import time
import warnings

import numpy as np

from simstudy.methods.adapters import Adapter
from simstudy.methods.protocol import Data, Replicate
from simstudy.methods.validation import validate
from simstudy.scenarios.scenario import Scenario
from simstudy.stats.repeats import estimate_error_cov
from simstudy.study.manifest import Cell, MethodSpec
from simstudy.study.record import Record
from simstudy.study.scoring import score
from simstudy.study.seeds import seeded_generator


class CellRunner:
    def __init__(self, cell: Cell, seed: int) -> None:
        self.cell, self.seed = cell, seed
        seeded_generator(seed, cell.name)  # a user's part may draw Σ from the global generator
        self.scenario = Scenario(cell.values)
        self._cell_work: dict[object, object] = {}

    def draw(self, rep: int) -> Replicate:
        scenario = self.scenario
        data = scenario.draw(seeded_generator(self.seed, self.cell.name, rep))
        error_cov, error_df, cell_work = scenario.error_cov, np.inf, self._cell_work
        if data.repeats is not None:
            subjects = np.repeat(np.arange(len(data.repeats)), 2)
            error_cov, error_df = estimate_error_cov(data.repeats.reshape(-1, scenario.p), subjects)
            cell_work = {}
        truths = {
            "X": lambda: data.X,
            "beta": lambda: data.beta,
            "Sigma": lambda: scenario.covariance,
            "noise_sd": lambda: self.cell.values["noise_sd"],
        }
        handed = error_cov * self.cell.values["error_cov_factor"]
        return Replicate(data.Z, data.y, handed, error_df, truths=truths, cell_work=cell_work)

    def fit(
        self, replicate: Replicate, rep: int, spec: MethodSpec, adapter: Adapter, alpha: float
    ) -> Record:
        """Raises whatever the method raises."""
        rng = seeded_generator(self.seed, self.cell.name, rep, spec.label)
        data = Data(replicate, adapter.needs, spec.label)
        with warnings.catch_warnings(record=True) as caught, np.errstate():
            warnings.simplefilter("always")
            start = time.perf_counter()
            result = adapter.fit(data, alpha, rng)
            seconds = time.perf_counter() - start + data.borrowed_seconds
        try:
            fit = validate(result, self.scenario.p)
        except ValueError as error:
            raise ValueError(f"method {spec.label!r} returned a bad result: {error}") from None
        facts, vectors = score(fit, replicate.truths["beta"](), self.scenario.design)
        said = [f"{warning.category.__name__}: {warning.message}" for warning in caught]
        facts["warnings"] = list(dict.fromkeys([*map(str, fit.notes), *said]))[:5]
        return Record(self.cell.key, spec.key, alpha, rep, "ok", "", seconds, facts, vectors)
