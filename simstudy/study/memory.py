"""How much memory a cell needs, and so how many workers can share the machine."""

from typing import Any

import psutil

from simstudy.scenarios.parts import BUILT_IN
from simstudy.stats.unprojected import WIDE_P
from simstudy.study.problems import StudyError

# Upper estimates of peak use, in arrays of doubles.
INTERPRETER_BYTES = 300e6
DATA_ARRAYS = 14  # n × p
SQUARE_ARRAYS = 10  # p × p, unless a method states its own `square_arrays`
BYTES_PER_REPLICATE = 2000  # in the report


def worker_bytes(values: dict[str, Any], methods: list[Any]) -> int:
    n, p = values["n"] + 2 * values["repeats"], values["p"]
    lean = (
        p > WIDE_P
        and values["design"] in BUILT_IN["design"].keys() - {"sparse_graph"}
        and values["error"] in BUILT_IN["error"].keys() - {"correlated"}
    )
    squares = 0 if lean else SQUARE_ARRAYS
    for method in methods:
        squares = max(squares, getattr(method, "square_arrays", SQUARE_ARRAYS))
    return int(INTERPRETER_BYTES + 8 * (DATA_ARRAYS * n * p + squares * p * p))


def check_memory(values: dict[str, Any], needed: int, reps: int) -> None:
    available = psutil.virtual_memory().available
    for subject, size in (
        (f"one replicate at n={values['n']:,}, p={values['p']:,}", needed),
        (f"summarising reps={reps:,}", reps * BYTES_PER_REPLICATE),
    ):
        if size > available:
            raise StudyError(
                f"{subject} needs about {size / 1e9:,.1f} GB of memory, and "
                f"{available / 1e9:,.1f} GB is available"
            )


def affordable_workers(wanted: int, bytes_each: int) -> int:
    return max(1, min(wanted, int(psutil.virtual_memory().available // bytes_each)))
