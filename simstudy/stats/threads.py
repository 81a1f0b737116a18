"""Using several cores, with results that do not depend on how many there are.

BLAS rounds differently on different numbers of threads, which could send a chain another way. So it
gets one, and the cores go to pieces of work that are cut up in the same way on any machine.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
MOST_THREADS = 8  # each holds a piece's memory
_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)


@cache
def _blas() -> ThreadpoolController:
    """Found once, as that takes milliseconds. NumPy's and SciPy's are loaded by then."""
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def own_threads() -> Iterator[None]:
    """Inside, `spread` has the threads that BLAS was allowed, and BLAS has one."""
    blas = _blas()
    count = min(max((one["num_threads"] for one in blas.info()), default=1), MOST_THREADS)
    with blas.limit(limits=1), ThreadPoolExecutor(count) as pool:
        token = _pool.set(pool if count > 1 else _pool.get())
        try:
            yield
        finally:
            _pool.reset(token)


def spread(function: Callable[..., T], *arguments: Iterable[Any]) -> list[T]:
    """`map`, on the threads of `own_threads` if there are any. The calls must be independent."""
    pool = _pool.get()
    return list((pool.map if pool else map)(function, *arguments))


def pieces(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
