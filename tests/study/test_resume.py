import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pandas as pd
import psutil
import pytest
from helpers import COMMAND, TINY, spawn, table

from simstudy.study.execution import launch

PLUGIN = """
import os, time
from helper import SIZE

def pick(Z, y, error_cov, alpha, rng, extra=0):
    with open("calls", "a") as log:
        log.write(".")
    while os.path.exists("hold") and os.path.getsize("calls") > 10:
        time.sleep(0.05)
    return rng.choice(12, SIZE + extra, replace=False)
"""
RUN = [*TINY, "methods=[]", "+method.a._target_=plugin.pick"]


@pytest.fixture(autouse=True)
def plugin(write):
    write("plugin.py", PLUGIN)
    write("helper.py", "SIZE = 3")
    write("calls", "")


def fits_made(cli, *words, why=""):
    before = Path("calls").stat().st_size
    result = cli(*RUN, *words)
    assert result.code == 0 and why in result.err and ("not reused" in result.err) == bool(why)
    return Path("calls").stat().st_size - before


def test_only_what_is_missing_is_computed(cli, monkeypatch):
    more = ["reps=6", "scenario.n=40,50", "+method.b.base=a", "+method.b.extra=1"]
    assert fits_made(cli) == 4
    assert fits_made(cli, "reps=6") == 2
    assert fits_made(cli, *more) == 18
    assert fits_made(cli, *more, "alpha=0.1,0.2") == 24
    monkeypatch.delattr("simstudy.scenarios.simulator.FromParts.draw")
    assert fits_made(cli, "reps=2") == 0
    assert table().reps.tolist() == [2]
    assert fits_made(cli, *more, "scenario.n=50,40", "alpha=0.2,0.1") == 0
    assert table().reps.tolist() == [6] * 8


def test_a_change_never_reuses_old_rows_and_never_destroys_them(cli, write, monkeypatch):
    fits_made(cli)
    original = table()
    assert fits_made(cli, "seed=2", why="the seed") == 4
    assert fits_made(cli, "+method.a.extra=1", why="the settings") == 4
    write("helper.py", "SIZE = 5")
    assert fits_made(cli, why="the code") == 4
    assert table().selected.item() == 5
    assert cli("report", "out", "--run", "1").code == 0
    pd.testing.assert_frame_equal(table(), original)
    write("helper.py", "SIZE = 3")
    assert fits_made(cli) == 0
    monkeypatch.setattr("simstudy.study.config.cells.own_fingerprint", lambda: "changed")
    assert fits_made(cli, why="has changed") == 4


def test_edits_are_seen_through_sys_path_a_colon_and_a_tilde(cli, write, monkeypatch):
    write("far.py", "import sys; sys.path.append('lib'); import near\nf = lambda *_, file: near.A")
    monkeypatch.setenv("HOME", str(Path.cwd()))
    words = [*TINY, "methods=[]", "+method.a._target_=far:f", "+method.a.file='~/weights'"]
    for code, weights in (("A = [0]", "1"), ("A = [0, 1]", "1"), ("A = [0, 1]", "2")):
        write("lib/near.py", code)
        write("weights", weights)
        assert cli(*words).err.startswith("4 fits")
    assert table().selected.item() == 2


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_resumes_to_the_same_numbers(cli, write, stop):
    write("hold", "")
    with subprocess.Popen(
        [*COMMAND, *RUN, "reps=30", "n_jobs=2"],
        stderr=subprocess.PIPE,
        text=True,
        # A shell's background jobs ignore SIGINT, and would pass that on.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            while Path("calls").stat().st_size < 12:
                assert process.poll() is None
                time.sleep(0.05)
            second = cli(*RUN)
            workers = psutil.Process(process.pid).children(recursive=True)
            process.send_signal(stop)
            errors = process.communicate(timeout=60)[1]  # ends once the workers have let go too
        finally:
            process.kill()
    assert second.code == 2 and "another run is writing" in second.err
    assert len(workers) == 3 + launch.CAN_FORK  # with their guardian, and any template
    assert "Traceback" not in errors
    assert process.returncode == (130 if stop == signal.SIGINT else -9)

    Path("hold").unlink()
    assert 0 < fits_made(cli, "reps=30") < 30
    fits_made(cli, "reps=30", "out=unbroken")
    pd.testing.assert_frame_equal(table("replicates"), table("replicates", "unbroken"))


def test_a_full_disk_stops_the_run_and_loses_nothing(cli):
    resource = pytest.importorskip("resource")
    limit = (20_000, 20_000)
    result = spawn(
        *RUN, "reps=60", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    )
    assert result.returncode == 2 and "the same command resumes" in result.stderr
    assert 0 < fits_made(cli, "reps=60") < 60
    fits_made(cli, "reps=60", "out=unbroken")
    pd.testing.assert_frame_equal(table("replicates"), table("replicates", "unbroken"))


def test_a_newer_or_foreign_store_is_refused_untouched(cli):
    fits_made(cli)
    path = Path("out/results.sqlite")
    for version, message in (
        ("user_version = 99", "format version 99"),
        ("application_id = 7", "not a simstudy store"),
    ):
        with closing(sqlite3.connect(path)) as connection:
            connection.execute(f"PRAGMA {version}")
        before = path.read_bytes()
        for result in (cli(*RUN), cli("report", "out")):
            assert result.code == 2 and message in result.err
        assert path.read_bytes() == before
