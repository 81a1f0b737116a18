"""Names and seeds that depend on what a thing is, never on where it stands in a sweep."""

import hashlib
import json
import random
from typing import Any

import numpy as np


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def seeded_generator(*parts: Any) -> np.random.Generator:
    """A generator for `parts`. The global ones are seeded too, for code that relies on them."""
    entropy = int(digest(*parts), 16)
    np.random.seed([(entropy >> shift) & 0xFFFFFFFF for shift in (0, 32, 64, 96)])
    random.seed(entropy + 1)  # the same algorithm as NumPy's global one, so not the same seed
    return np.random.default_rng(entropy)
