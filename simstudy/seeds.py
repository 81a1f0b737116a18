"""Names and seeds that depend on what a thing is, never on where it stands in a sweep."""

import hashlib
import json
import random
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def never_a_number(name: str) -> str:
    """A digest such as 210e222050 would be read back from a CSV as infinity."""
    return f"c{name}" if re.fullmatch(r"\d+(e\d+)?", name) else name


def seeded_generator(*parts: Any) -> np.random.Generator:
    """A generator for `parts`. The global ones are seeded too, for code that relies on them."""
    entropy = int(digest(*parts), 16)
    np.random.seed([(entropy >> shift) & 0xFFFFFFFF for shift in (0, 32, 64, 96)])
    random.seed(entropy + 1)  # the same algorithm as NumPy's global one, so not the same seed
    for place, (numba, state) in enumerate(_numba_generators(), 2):
        numba.rnd_seed(state, (entropy + place) & 0xFFFFFFFF)
    return np.random.default_rng(entropy)


def _numba_generators() -> list[tuple[Any, int]]:
    """Compiled code has its own np.random and random. The public way in costs a compilation."""
    numba = sys.modules.get("numba._helperlib")
    getters = (numba.rnd_get_np_state_ptr, numba.rnd_get_py_state_ptr) if numba else ()
    return [(numba, get()) for get in getters]


@contextmanager
def global_generators_kept() -> Iterator[None]:
    """For drawing in the caller's process, whose own random numbers must not change."""
    numpy_state, python_state = np.random.get_state(), random.getstate()
    compiled = [(numba, at, numba.rnd_get_state(at)) for numba, at in _numba_generators()]
    try:
        yield
    finally:
        np.random.set_state(numpy_state)
        random.setstate(python_state)
        for numba, at, state in compiled:
            numba.rnd_set_state(at, state)
