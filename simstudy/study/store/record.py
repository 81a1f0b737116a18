"""One fit, and its packed form in the store."""

import json
import zlib
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

import numpy as np

from simstudy.arrays import Array
from simstudy.methods.protocol import Fit
from simstudy.methods.validation import VECTORS
from simstudy.stats.thresholds import two_sided

# These lose their last byte, which is rounding error, and keep 13 digits. None decides a selection.
ROUNDED = {"estimate", "std_error", "ci_low", "ci_high", "coef"}
DATA_TOLERANCE, FIT_TOLERANCE = 1e-6, 1e-3  # dcocolasso moves by 1e-5 between processors


class Status(StrEnum):
    OK = "ok"
    ERROR = "error"
    TIMEOUT = "timeout"
    CRASH = "crash"


@dataclass(frozen=True)
class StoredFit:
    """What a successful fit leaves for the measures."""

    fit: Fit  # its notes include any Python warnings
    is_signal: Array
    beta: Array | None  # a store of format 1 has only the places of the signals
    scored: dict[str, float]  # measures that were taken at once, since they need more than is kept
    data_sum: float | None = None  # tells whether data drawn again are the same

    def pack(self) -> bytes:
        """zlib of a line of JSON, then of the arrays that it lists, as little-endian doubles."""
        fit = self.fit
        arrays = {
            name: getattr(fit, name)
            for name in (
                *VECTORS,
                "selected",
                "false_counts",
                "group_probabilities",
                "group_q_values",
            )
        }
        arrays |= {"beta": self.beta} if self.beta is not None else {"is_signal": self.is_signal}
        from_z = fit.z is not None and np.array_equal(fit.p_values, two_sided(fit.z))  # type: ignore[arg-type]
        if from_z:
            del arrays["p_values"]
        kept = {name: np.asarray(a, "<f8") for name, a in arrays.items() if a is not None}
        for name in set(kept) & ROUNDED:
            kept[name] = (kept[name].view("<i8") & -256).view("<f8")
        header = {
            "shapes": {name: array.shape for name, array in kept.items()},
            "p_values_from_z": from_z,
            "converged": bool(fit.converged),
            "notes": fit.notes,
            "groups": None if fit.groups is None else [group.tolist() for group in fit.groups],
            "scored": self.scored,
            "data_sum": self.data_sum,
        }
        doubles = np.concatenate([array.ravel() for array in kept.values()])
        planes = doubles.view("u1").reshape(-1, 8).T  # so that signs and exponents compress
        # Text, digits and exponents each get a block, and so a code, of their own.
        text, packer = json.dumps(header).encode() + b"\n", zlib.compressobj()
        parts = text, *(part.tobytes() for part in np.split(planes, [1, 6, 7]))
        blocks = [packer.compress(part) + packer.flush(zlib.Z_BLOCK) for part in parts]
        return b"".join([*blocks, packer.flush()])

    @classmethod
    def unpack(cls, packed: bytes) -> "StoredFit":
        line, _, numbers = zlib.decompress(packed).partition(b"\n")
        header = json.loads(line)
        values = np.frombuffer(numbers, "u1").reshape(8, -1).T.ravel().view("<f8")
        arrays: dict[str, Any] = {}
        for name, shape in header["shapes"].items():
            size = shape[0] if len(shape) == 1 else shape[0] * shape[1]
            arrays[name], values = values[:size].reshape(shape), values[size:]
        if header["p_values_from_z"]:
            arrays["p_values"] = two_sided(arrays["z"])
        if "selected" in arrays:
            arrays["selected"] = arrays["selected"].astype(int)
        beta = arrays.pop("beta", None)
        is_signal = arrays.pop("is_signal", beta) != 0
        if (groups := header.get("groups")) is not None:
            arrays["groups"] = list(map(np.array, groups))
        fit = Fit(**arrays, converged=header["converged"], notes=tuple(header["notes"]))
        return cls(fit, is_signal, beta, header["scored"], header["data_sum"])

    def has_data_of(self, other: "StoredFit") -> bool:
        same_signals = np.array_equal(self.is_signal, other.is_signal)
        return same_signals and _close(self.data_sum, other.data_sum, DATA_TOLERANCE)

    def agrees_with(self, other: "StoredFit") -> bool:
        """As far as an iterative solver does on two processors."""
        pairs = ((getattr(self.fit, k), getattr(other.fit, k)) for k in VECTORS)
        same_selection = np.array_equal(self.fit.selected, other.fit.selected)
        return same_selection and all(_close(a, b, FIT_TOLERANCE) for a, b in pairs)


def _close(one: Any, other: Any, tolerance: float) -> bool:
    """Against the typical size too, since an entry near 0 has no digits of its own."""
    if one is None or other is None or np.shape(one) != np.shape(other):
        return one is other
    sizes = np.abs(np.extract(np.isfinite(one) & (one != 0), one))
    typical = np.median(sizes) if sizes.size else 0
    return np.allclose(one, other, tolerance, tolerance * typical, equal_nan=True)


@dataclass(frozen=True)
class Record:
    cell: str  # Cell.key
    method: str  # MethodSpec.key
    alpha: float
    rep: int
    status: Status
    seconds: float = 0.0
    message: str = ""
    packed: bytes | None = None  # the StoredFit, if it succeeded
    inputs: dict[str, str] = field(default_factory=dict)  # the user's files that it read
    id: int = 0  # in the store

    def failed(self, status: Status, message: str, seconds: float = 0.0) -> "Record":
        return replace(self, status=status, message=storable(message), seconds=seconds)


def storable(text: str) -> str:
    """Short, and free of the surrogates that a file name can bring."""
    return text[:1000].encode(errors="backslashreplace").decode()
