"""Compiled inner loops. Importing one loads numba, so callers import them at first use."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba import types
from numba.extending import register_jitable

from simstudy.stats import tuning

# Inputs are declared read-only, which also admits writable arrays without a second compilation.
VECTOR = types.Array(types.float64, 1, "C", readonly=True)
MATRIX = types.Array(types.float64, 2, "C", readonly=True)
INDEX = types.Array(types.int64, 1, "C", readonly=True)
OUT_VECTOR = types.float64[::1]
OUT_MATRIX = types.float64[:, ::1]
FLOAT = types.float64
INT = types.int64

OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},  # vectorises sums, yet keeps NaN checks
    "no_cfunc_wrapper": True,
}
# A part of a kernel. It cannot allocate, and so counts no references to its arrays: that would
# take most of a short loop's time, and of the compiler's.
step = register_jitable(_nrt=False, **OPTIONS)


def kernel(*arguments: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile at import, so that no fit's time, or time limit, includes compilation."""

    def compile_function(function: Callable[..., Any]) -> Any:
        # numba names its cache after the function, and would not see a change to another file.
        here = Path(__file__).parent
        texts = map(Path.read_bytes, [*sorted(here.glob("*.py")), Path(tuning.__file__)])
        function.__qualname__ += f"_{zlib.crc32(b''.join(texts)):x}"
        try:
            return numba.njit([arguments], cache=True, nogil=True, **OPTIONS)(function)
        except RuntimeError:  # neither the package's folder nor the user's cache is writable
            return numba.njit([arguments], nogil=True, **OPTIONS)(function)

    return compile_function
