"""Threads and paths, including what other systems would hand us."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import PureWindowsPath
from urllib.parse import unquote, urlsplit

from threadpoolctl import ThreadpoolController, threadpool_limits

from simstudy.stats import threads
from simstudy.study.store.database import _uri


def blas_threads():
    return {one["num_threads"] for one in threads._blas().info()}


def is_spread():
    return threads.spread(lambda _: threading.get_ident(), [0]) != [threading.get_ident()]


def nested(_):
    with threads.own_threads():
        return blas_threads(), is_spread()


def test_overlapping_callers_each_get_their_threads_and_leave_blas_as_it_was():
    entered, left = threading.Event(), threading.Event()

    def second():
        with threads.own_threads():
            entered.set()
            left.wait(10)
            return is_spread()

    with threadpool_limits(2), ThreadPoolExecutor(1) as pool:
        with threads.own_threads():
            later = pool.submit(second)
            entered.wait(0.05)
            assert threads.spread(nested, [0]) == [({1}, False)]
        left.set()
        assert later.result() and blas_threads() == {2}


def test_a_blas_that_cannot_be_seen_leaves_all_of_the_cores(monkeypatch):
    monkeypatch.setattr(threads, "_blas", lambda: ThreadpoolController().select(user_api=[]))
    monkeypatch.setattr("os.cpu_count", lambda: 4)
    for limit, expected in (("", True), ("1", False)):
        monkeypatch.setenv("VECLIB_MAXIMUM_THREADS", limit)
        with threads.own_threads():
            assert is_spread() == expected


def test_a_stores_address_has_no_host_and_keeps_every_character(tmp_path):
    share = PureWindowsPath(r"\\server\share\run\results.sqlite")
    parts = urlsplit(_uri(share))
    assert (parts.netloc, unquote(parts.path)) == ("", str(share))
    path = tmp_path / "a b?#%é.sqlite"
    with closing(sqlite3.connect(_uri(f"/{path}"), uri=True)) as connection:
        connection.execute("CREATE TABLE t (x)")
    assert path.exists()
