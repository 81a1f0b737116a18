import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest
from helpers import TINY, table

distributed = pytest.importorskip("distributed")

PLUGIN = """
import os, time
def pick(Z, y, error_cov, alpha, rng):
    if "STALL_LOG" in os.environ:
        open(os.environ["STALL_LOG"], "w").close()
        time.sleep(600)
    return (Z.T @ y > 10).nonzero()[0]
"""
RUN = [*TINY, "methods=[knockoff]", "+method.mine._target_=plugin.pick", "reps=20"]


def start(stack, *arguments, **options):
    command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
    command += ["--dashboard-address", "127.0.0.1:0"]
    process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL, **options))
    stack.callback(process.kill)
    return process


def test_a_cluster_that_loses_a_worker_gives_a_local_runs_numbers(
    cli, write, tmp_path, monkeypatch
):
    write("plugin.py", PLUGIN)
    cli(*RUN, "out=local")
    elsewhere, stalled = tmp_path / "elsewhere", tmp_path / "stalled"
    elsewhere.mkdir()
    contact = ["--scheduler-file", str(tmp_path / "scheduler.json")]
    with ExitStack() as stack:
        start(stack, "scheduler", "--port", "0", *contact, cwd=elsewhere)
        start(stack, "worker", "--nthreads", "1", *contact, "--no-nanny", cwd=elsewhere)
        with monkeypatch.context() as patch:
            patch.setenv("STALL_LOG", str(stalled))
            victim = start(
                stack, "worker", "--nthreads", "1", *contact, "--no-nanny", cwd=elsewhere
            )
        with distributed.Client(scheduler_file=contact[1], timeout=90) as client:
            client.wait_for_workers(2, timeout=90)
            address = client.scheduler.address

        def kill_in_mid_fit():
            while not stalled.exists() and victim.poll() is None:
                time.sleep(0.05)
            victim.kill()

        def run_without_the_file(*arguments):
            Path("plugin.py").unlink()  # so only the copy that travels with the tasks can serve
            return real_run(*arguments)

        from simstudy.workflow import run_pending as real_run

        monkeypatch.setattr("simstudy.workflow.run_pending", run_without_the_file)
        threading.Thread(target=kill_in_mid_fit, daemon=True).start()
        assert cli(*RUN, f"dask={address}").code == 0
        assert victim.poll() == -9
    pd.testing.assert_frame_equal(table("replicates"), table("replicates", "local"))


def test_a_local_cluster(cli, write):
    write("plugin.py", "def pick(Z, y, error_cov, alpha, rng): return rng.choice(12, 4, False)")
    cli(*RUN, "methods=[]", "out=local")
    assert cli(*RUN, "methods=[]", "dask=local").code == 0
    pd.testing.assert_frame_equal(table("replicates"), table("replicates", "local"))
