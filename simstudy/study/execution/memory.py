"""How much memory a cell needs, and so how many workers can share what this job may use."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from simstudy.errors import StudyError
from simstudy.scenarios.parts import own_parts
from simstudy.stats.tuning import TUNING

# Upper estimates of peak use, in arrays of doubles.
INTERPRETER_BYTES = 300e6
DATA_ARRAYS = 14  # n × p
SQUARE_ARRAYS = 10  # p × p, unless a method states its own `square_arrays`
BYTES_PER_REPLICATE = 2000  # in the report
DENSE_PARTS = {"design": ("sparse_graph", "lognormal"), "error": ("correlated",)}
# A cgroup's limit, its use, and the part of that which is file cache and can be dropped.
CGROUP_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def worker_bytes(values: dict[str, Any], methods: list[Any]) -> int:
    n, p = values["n"] + 2 * values.get("repeats", 0), values["p"]
    dense = own_parts(values) or any(values.get(k) in names for k, names in DENSE_PARTS.items())
    squares = SQUARE_ARRAYS if dense or values.get("missing") or p <= TUNING.wide_p else 0
    for method in methods:
        squares = max(squares, getattr(method, "square_arrays", SQUARE_ARRAYS))
    return int(INTERPRETER_BYTES + 8 * (DATA_ARRAYS * n * p + squares * p * p))


def available_bytes(root: Path = Path("/")) -> int:
    """A container or SLURM job may use less than the machine has free."""
    return min([int(psutil.virtual_memory().available), *_cgroup_room(root)])


def _cgroup_room(root: Path) -> Iterator[int]:
    listing = root / "proc/self/cgroup"
    for line in listing.read_text().splitlines() if listing.exists() else []:
        _, controllers, group = line.split(":", 2)
        for controller in CGROUP_FILES.keys() & set(controllers.split(",")):
            limit, used, cached = CGROUP_FILES[controller]
            own = Path(group.lstrip("/"))
            for folder in (root / "sys/fs/cgroup" / controller / g for g in (own, *own.parents)):
                with suppress(OSError, ValueError):  # not mounted, or "max"
                    stat = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                    room = int((folder / limit).read_text()) - int((folder / used).read_text())
                    yield room + int(stat.get(cached, 0))


def check_memory(values: dict[str, Any], needed: int, reps: int, available: int) -> None:
    for subject, size in (
        (f"one replicate at n={values['n']:,}, p={values['p']:,}", needed),
        (f"summarising reps={reps:,}", reps * BYTES_PER_REPLICATE),
    ):
        if size > available:
            raise StudyError(
                f"{subject} needs about {size / 1e9:,.1f} GB of memory, and "
                f"{available / 1e9:,.1f} GB is available"
            )


def affordable_workers(wanted: int, bytes_each: int, available: int) -> int:
    return max(1, min(wanted, available // bytes_each))
