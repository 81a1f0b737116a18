import shlex

import pytest
from helpers import TINY, table

PLUGIN = """
import ctypes, os, signal, warnings
import numpy as np
import simstudy

def sometimes(Z, y, error_cov, alpha, rng, how):
    if y[0] > 0 and not os.path.exists(".mended"):
        if how == "raise":
            raise RuntimeError("no luck")
        if how == "warn":
            warnings.warn("careful")
        if how == "hang":
            ctypes.PyDLL(None).sleep(600)  # in C, holding the interpreter's lock
        if how == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if how == "unlucky" and not os.path.exists("struck"):
            open("struck", "w").close()
            os._exit(1)
    return np.argsort(-np.abs(Z.T @ y))[:4]

class Stalls:
    def fit(self, data, rng):
        return simstudy.Fit(selected=[0], converged=False)
"""


@pytest.fixture(autouse=True)
def plugin(write):
    write("plugin.py", PLUGIN)


def methods(*ways):
    return ["methods=[]"] + [f"+method.{w}={{_target_:plugin.sometimes,how:{w}}}" for w in ways]


def test_each_kind_of_failure_leaves_a_row_and_spares_the_rest(cli):
    ways = methods("raise", "hang", "die", "warn", "unlucky", "fine")
    result = cli(*TINY, *ways, "+method.stalls._target_=plugin.Stalls", "timeout=2", "n_jobs=2")
    rows, summary = table("replicates").set_index(["method", "rep"]), table().set_index("method")
    bad = rows.message["warn"] == "UserWarning: careful"
    assert result.code == 0 and 0 < bad.sum() < 4
    for way, status in (("raise", "error"), ("hang", "timeout"), ("die", "crash")):
        assert rows.status[way].tolist() == [status if b else "ok" for b in bad]
        assert rows.fdp[way][~bad].equals(rows.fdp["fine"][~bad])
        assert summary.failed[way] == bad.sum()
        known = rows.fdp["fine"][~bad]
        assert summary.fdr[way] == pytest.approx(known.mean())
        assert summary.fdr_lower_bound[way] == pytest.approx(known.sum() / 4)
        assert summary.fdr_upper_bound[way] == pytest.approx((known.sum() + bad.sum()) / 4)
    assert summary.failed[["warn", "unlucky", "fine", "stalls"]].sum() == 0
    assert (summary.warned["warn"], summary.unconverged["stalls"]) == (bad.sum(), 4)
    assert "no data was redrawn" in " ".join(result.out.split())


def test_the_printed_replay_command_shows_the_traceback(cli):
    result = cli(*TINY, *methods("raise"))
    assert "First failure: raise" in result.out
    replay = cli(*shlex.split(result.out.splitlines()[-1])[3:])
    assert replay.code == 1
    assert 'raise RuntimeError("no luck")' in replay.err


def test_failures_stand_until_retried_or_given_more_time(cli, write):
    words = [*TINY, *methods("raise", "hang"), "timeout=1"]
    cli(*words)
    failed = table().failed.tolist()
    write(".mended/now", "")  # a hidden folder is no input
    assert cli(*words).err.startswith("0 fits")
    cli(*words, "timeout=100")
    assert table().failed.tolist() == [0, failed[1]] != [0, 0]
    cli(*words, "retry_failed=true")
    assert table()[["reps", "failed"]].to_numpy().tolist() == [[4, 0], [4, 0]]


def test_a_method_that_always_fails_fails_the_run_and_keeps_its_row(cli, write):
    write("broken.py", "import sys\ndef f(Z, y, error_cov, alpha, rng): sys.exit(3)")
    result = cli(*TINY, *methods("fine"), "+method.broken._target_=broken.f", figures=True)
    assert result.code == 1 and "Failed every time: broken" in result.out
    assert table().failed.tolist() == [4, 0]
