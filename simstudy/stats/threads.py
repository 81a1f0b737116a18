"""Using several cores, with results that do not depend on how many there are.

BLAS rounds differently on different numbers of threads, which could send a chain another way. So it
gets one, and the cores go to pieces of work that are cut up in the same way on any machine.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
MOST_THREADS = 8  # each holds a piece's memory
_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)
_is_inside: ContextVar[bool] = ContextVar("is_inside", default=False)
_turn = threading.Lock()


@cache
def _blas() -> ThreadpoolController:
    """Found once, as that takes milliseconds. NumPy's and SciPy's are loaded by then."""
    return ThreadpoolController().select(user_api="blas")


def _start_pool_thread() -> None:
    _is_inside.set(True)
    _blas().limit(limits=1)  # some have a setting for each thread


@contextmanager
def own_threads() -> Iterator[None]:
    """Inside, `spread` has the threads that BLAS was allowed, and BLAS has one.

    BLAS may have one setting for the whole process, so callers that must change it take turns.
    """
    with ExitStack() as stack:
        if not _is_inside.get():
            stack.callback(_is_inside.reset, _is_inside.set(True))
            stack.enter_context(_turn)
            # threadpoolctl cannot see Apple's Accelerate, which reads this variable.
            unseen = int(os.environ.get("VECLIB_MAXIMUM_THREADS") or os.cpu_count() or 1)
            count = max((one["num_threads"] for one in _blas().info()), default=unseen)
            if count > 1:
                stack.enter_context(_blas().limit(limits=1))
                pool = ThreadPoolExecutor(min(count, MOST_THREADS), initializer=_start_pool_thread)
                stack.callback(_pool.reset, _pool.set(stack.enter_context(pool)))
            else:
                stack.close()
        yield


def spread(function: Callable[..., T], *arguments: Iterable[Any]) -> list[T]:
    """`map`, on the threads of `own_threads` if there are any. The calls must be independent."""
    pool = _pool.get()
    return list((pool.map if pool else map)(function, *arguments))


def pieces(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
