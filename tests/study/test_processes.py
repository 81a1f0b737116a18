"""Nothing hangs, nothing is left running, and other machines' quirks do no harm."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest
from helpers import COMMAND, ROOT, TINY, spawn, table

from simstudy.study.execution import launch

PLUGIN = """
import ctypes, os, signal, subprocess, time, warnings
from concurrent.futures import ProcessPoolExecutor
import numpy as np

calls = 0
def breeds(*_):
    global calls
    if (calls := calls + 1) == 3:
        subprocess.run("setsid sleep 600 & echo $! > daemon", shell=True)
        with ProcessPoolExecutor(1) as pool:
            pool.submit(abs, 1).result()
            open("started", "w").close()
            ctypes.PyDLL(None).sleep(600)  # in C, holding the interpreter's lock
    return [0]

def dies(*_):
    with ProcessPoolExecutor(1) as pool:
        pool.submit(abs, 1).result()
        os.kill(os.getpid(), signal.SIGKILL)

def interrupted(*_):
    if not os.path.exists("once"):
        open("once", "w").close()
        raise KeyboardInterrupt
    return [0]

def stalls(p, rng, always=False):
    if always or rng.random() < 0.3:
        time.sleep(600)
    return np.ones(p)

def leaves(*_):
    reader, writer = os.pipe()
    if not (child := os.fork()):
        os.setsid()
        os.write(writer, b"1")
        time.sleep(600)
    os.read(reader, 1)
    warnings.warn(str(child))
    return []

def tells(*_):
    warnings.warn(f"{os.getppid()} {os.umask(0)} {os.environ.get('SIMSTUDY_X')} {os.getcwd()}")
    return []

def kills_its_parent(*_):
    if not os.path.exists("once"):
        open("once", "w").close()
        os.kill(os.getppid(), signal.SIGKILL)
        time.sleep(600)
    return []

def odd_name(*_):
    warnings.warn("bad \\udcff name")
    return [0]
"""


@pytest.fixture(autouse=True)
def plugin(write):
    write("plugin.py", PLUGIN)


def method(name):
    return [*TINY, "methods=[]", f"+method.a._target_=plugin.{name}"]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def stored(path="out/results.sqlite"):
    with closing(sqlite3.connect(path)) as db:
        return [status for (status,) in db.execute("SELECT status FROM fits")]


@pytest.mark.parametrize(
    ("stop", "words"),
    [("SIGTERM", []), ("SIGHUP", []), ("SIGKILL", []), ("SIGINT", ["dask=local"])],
)
def test_a_stopped_run_leaves_no_process_and_one_whole_file(stop, words):
    number = getattr(signal, stop)
    with subprocess.Popen(
        [*COMMAND, *method("breeds"), *words],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: [
            signal.signal(n, signal.SIG_DFL) for n in (signal.SIGINT, signal.SIGHUP)
        ],
    ) as process:
        try:
            while not (Path("started").exists() and len(stored()) == 2):
                assert process.poll() is None
                time.sleep(0.05)
            family = psutil.Process(process.pid).children(recursive=True)
            family.append(psutil.Process(int(Path("daemon").read_text())))
            process.send_signal(number)
            errors = process.communicate(timeout=60)[1]  # ends once they have all let go of it
        finally:
            process.kill()
    psutil.wait_procs(family, timeout=0.5)
    assert len(family) == 4 + launch.CAN_FORK and all(map(has_ended, family))
    assert "Traceback" not in errors
    assert process.returncode == (-9 if stop == "SIGKILL" else 128 + number)
    assert stored(shutil.copy("out/results.sqlite", "alone.sqlite")) == ["ok", "ok"]


def test_a_fit_that_dies_with_a_pool_is_a_crash(cli):
    cli(*method("dies"), "reps=1", "timeout=60")
    assert stored() == ["crash"]


@pytest.mark.parametrize("forks", sorted({False, launch.CAN_FORK}))
def test_a_fork_that_leaves_its_group_ends_with_the_run(cli, monkeypatch, forks):
    monkeypatch.setattr(launch, "CAN_FORK", forks)
    cli(*method("leaves"), "reps=1")
    pid = int(table("replicates").message.item().split()[-1])
    with suppress(psutil.NoSuchProcess):
        psutil.wait_procs([child := psutil.Process(pid)], timeout=0.5)
        assert has_ended(child)


@pytest.mark.skipif(not launch.CAN_FORK, reason="workers start afresh here")
def test_a_template_serves_later_runs_until_what_a_process_inherits_changes(
    cli, write, monkeypatch
):
    def told(out):
        cli(*method("tells"), "reps=1", f"out={out}")
        return table("replicates", out).message.item().split(maxsplit=4)[1:]

    first = told("a")
    write("other/plugin.py", PLUGIN)
    monkeypatch.chdir("other")
    assert told("b") == [*first[:3], str(Path.cwd())] and int(first[0]) != os.getpid()
    mask = os.umask(0o057)
    try:
        assert int(told("c")[1]) == 0o057
    finally:
        os.umask(mask)
    monkeypatch.setenv("SIMSTUDY_X", "new")
    assert told("d")[2] == "new"


@pytest.mark.skipif(not launch.CAN_FORK, reason="its parent would be pytest")
def test_the_loss_of_a_template_is_no_failure(cli):
    assert cli(*method("kills_its_parent")).code == 0 and stored() == ["ok"] * 4


def test_ctrl_c_in_a_worker_is_no_failure(cli):
    assert cli(*method("interrupted")).code == 130
    assert cli(*method("interrupted")).code == 0 and stored() == ["ok"] * 4


def test_drawing_has_the_time_limit_too(cli):
    words = [
        *method("odd_name"),
        "scenario.s0=null",
        "scenario.signal=plugin.stalls",
        "timeout=0.5",
    ]
    assert "trial data set took longer" in cli(*words, "scenario.always=true").err
    assert not Path("out").exists()
    assert cli(*words, "reps=6").code == 0
    rows = table("replicates").groupby("status").message.first()
    assert (
        rows.timeout.startswith("drawing the data") and rows.ok == r"UserWarning: bad \udcff name"
    )


def test_a_narrow_encoding_an_odd_install_path_and_a_shadowed_module(write, tmp_path):
    for name in ("simstudy", "conf"):
        shutil.copytree(ROOT / name, tmp_path / "o'brien, [x]" / name)
    write("signal.py", "raise SystemExit('imported')")
    changes = {"PYTHONPATH": str(tmp_path / "o'brien, [x]"), "PYTHONIOENCODING": "cp1252"}
    options = {"env": os.environ | changes, "encoding": "cp1252"}
    assert "Sigma_w" in spawn("--help", **options).stdout
    result = spawn(*method("odd_name"), **options)
    assert result.returncode == 0 and "alpha=0.1" in result.stdout


def test_a_closed_pipe_is_quiet_and_loses_no_file(cli):
    cli("example", "d.csv")
    words = ["select", "d.csv", "--response", "y", "--exclude", "id", "--error-sd", "0.5"]
    reader, writer = os.pipe()
    os.close(reader)
    words += ["--method", "dlasso", "--out", "t.csv"]
    result = spawn(*words, capture_output=False, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, "") and Path("t.csv").exists()


def test_it_runs_inside_another_hydra_app(write):
    write("app/own.yaml", "size: 33")
    script = """
import hydra, simstudy
with hydra.initialize(config_path="app", version_base="1.2"):
    print(len(simstudy.simulate({"base": "identity", "n": hydra.compose("own").size}).y))
    print(hydra.compose("own").size, hydra.version.getbase())
"""
    write("outer.py", script)
    assert subprocess.check_output([sys.executable, "outer.py"], text=True) == "33\n33 1.2\n"
