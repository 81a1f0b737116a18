import errno
import fcntl
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import REFERENCE, TINY, table

import simstudy
from simstudy.study.store import locks
from simstudy.study.store.record import StoredFit

OLD = REFERENCE / "format_1"
RUN = [*TINY, "methods=[]", "+method.a._target_=plugin.pick"]
REDEFINED = ["matched_power", "matched_power_mcse"]
STORE = Path("out/results.sqlite")


@pytest.fixture(autouse=True)
def plugin(write):
    write("plugin.py", "def pick(Z, y, error_cov, alpha, rng): return rng.choice(12, 3, False)")


def contents(folder="out"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("old", [OLD, REFERENCE / "format_2"], ids=lambda path: path.name)
def test_a_released_store_loads_with_its_numbers_and_stays_untouched(old):
    shutil.copytree(old, "out")
    before, results = contents(), simstudy.load("out")
    assert contents() == before
    for name in ("summary", "replicates"):
        getattr(results, name).to_csv(f"{name}.csv", index=False, float_format="%.12g")
        expected = pd.read_csv(old / f"{name}.csv")
        expected = expected.drop(columns=REDEFINED * (old == OLD), errors="ignore")
        found = pd.read_csv(f"{name}.csv")[expected.columns]
        pd.testing.assert_frame_equal(found, expected, rtol=1e-10)
    if old == OLD:
        assert simstudy.load("out", run=1).summary.method.unique().tolist() == ["lasso"]


def test_a_released_folder_migrates_in_place_and_takes_new_measures_and_runs(cli):
    shutil.copytree(OLD, "out")
    expected = table().drop(columns=REDEFINED)
    assert cli("report", "out", "measures=[sign_errors]", figures=True).code == 0
    pd.testing.assert_frame_equal(table()[expected.columns], expected)
    assert (table().query("base_method == 'dcocolasso'").sign_errors == 0).all()
    assert cli(*RUN).code == 0
    assert len(cli("report", "out", "--list").out.splitlines()) == 3
    cli("report", "out", "--run", "2")
    pd.testing.assert_frame_equal(table()[expected.columns], expected)


def test_fits_that_a_killed_release_left_in_its_log_are_found(cli):
    shutil.copytree(OLD, "out")
    script = (
        "import os, sqlite3; db = sqlite3.connect('out/results.sqlite');"
        "db.execute('UPDATE fits SET seconds = 42'); db.commit(); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert Path(f"{STORE}-wal").stat().st_size
    assert set(simstudy.load("out").replicates.seconds) == {42}
    cli("report", "out")
    assert set(simstudy.load("out").replicates.seconds) == {42}
    assert not Path(f"{STORE}-wal").exists()


@pytest.mark.parametrize("version", [0, 1, 2])
def test_a_foreign_database_is_never_written_to(cli, version):
    STORE.parent.mkdir()
    with closing(sqlite3.connect(STORE)) as db:
        db.executescript(
            f"CREATE TABLE fits (x); CREATE TABLE runs (x); PRAGMA user_version = {version}"
        )
    before = contents()
    for result in (cli(*RUN), cli("report", "out")):
        assert result.code == 2 and "not a simstudy store" in result.err
    assert contents() == before


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize("lost", [100, 8192])
def test_a_truncated_store_is_named(cli, released, lost):
    shutil.copytree(OLD, "out") if released else cli(*RUN)
    STORE.write_bytes(STORE.read_bytes()[:-lost])
    result = cli("report", "out")
    assert result.code == 2 and "results.sqlite is damaged" in result.err


def test_a_read_only_folder_is_read_and_not_written(cli, monkeypatch):
    cli(*RUN)
    before = contents()

    def refuse(**options):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(locks.tempfile, "TemporaryFile", refuse)  # permissions do not stop root
    result = cli("report", "out", "baseline=a")
    assert result.code == 0 and "is read-only" in result.out and "0/4" in result.out
    assert contents() == before


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK])
def test_a_file_system_without_locks_still_takes_one_run_at_a_time(cli, monkeypatch, number):
    def refuse(*arguments):
        raise OSError(number, "no locks")

    monkeypatch.setattr(fcntl, "flock", refuse)
    with locks.claimed(Path("out"), "run"):
        assert "another run is writing" in cli(*RUN).err
    killed = "import filelock, os\nwith filelock.SoftFileLock('out/run.pid'): os._exit(0)"
    subprocess.run([sys.executable, "-c", killed], check=True)
    assert Path("out/run.pid").exists()
    assert cli(*RUN).code == 0 and table().reps.item() == 4


def test_what_decides_a_selection_is_kept_exactly_and_estimates_to_13_digits():
    scores, estimate = np.random.default_rng(0).lognormal(0, 50, (2, 100)) * np.tile([-1, 1], 50)
    fit = simstudy.Fit(scores=scores, estimate=estimate)
    kept = StoredFit.unpack(StoredFit(fit, scores > 0, None, {}).pack()).fit
    assert (kept.scores == scores).all()
    np.testing.assert_allclose(kept.estimate, estimate, rtol=1e-13)
