"""One fit, as it is stored."""

from dataclasses import dataclass, field
from typing import Any

VECTORS = ("p_values", "q_values", "scores", "z")


@dataclass
class Record:
    cell: str  # Cell.key
    method: str  # MethodSpec.key
    alpha: float
    rep: int
    status: str = "ok"  # or "error", "timeout", "crash"
    message: str = ""
    seconds: float = 0.0
    # signals, selected, converged, warnings, and scores such as coverage
    facts: dict[str, Any] = field(default_factory=dict)
    vectors: dict[str, bytes] = field(default_factory=dict)  # little-endian doubles
