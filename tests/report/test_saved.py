"""A report is skipped only if it would come out the same."""

import subprocess
import sys
from pathlib import Path

from helpers import TINY

RUN = [*TINY, "methods=[]", "+method.a._target_=plugin.pick"]
PICK = """
def pick(Z, y, error_cov, alpha, rng):
    if y[0] > 0:
        raise ValueError("tails")
    return [0]
"""


def test_any_change_rebuilds_it_and_no_change_leaves_it(cli, write, monkeypatch):
    def rebuilds(*words):
        before = Path("out/report.html").stat().st_mtime_ns
        assert cli(*words).code == 0
        return Path("out/report.html").stat().st_mtime_ns != before

    write("plugin.py", PICK)
    first = cli(*RUN).out
    assert "replay out" in first
    assert not rebuilds(*RUN) and not rebuilds("report", "out")
    assert rebuilds("report", "out", "delta=0.2") and rebuilds("report", "out")
    Path("out/tables/toeplitz-comparison.md").unlink()
    assert rebuilds("report", "out")
    assert rebuilds(*RUN, "retry_failed=true") and rebuilds(*RUN, "retry_failed=true")
    with monkeypatch.context() as patch:
        patch.setattr("simstudy.report.folder.saved._own_code", lambda: ["a new release"])
        assert rebuilds("report", "out")
    assert rebuilds("report", "out")

    Path("out").rename("moved")
    script = "from simstudy.cli.main import main; main(); import sys; print(list(sys.modules))"
    again = subprocess.check_output([sys.executable, "-c", script, "report", "moved"], text=True)
    assert again.startswith(first.replace("out/", "moved/").replace("replay out", "replay moved"))
    assert not any(f"'{name}'" in again for name in ("pandas", "matplotlib", "seaborn", "hydra"))


def test_a_users_measure_is_always_taken_afresh(cli, write):
    write("plugin.py", PICK + "def read(selected): return float(open('value').read())")
    write("value", "1.25")
    cli(*RUN, "+measure.m._target_=plugin.read")
    write("value", "7.25")
    assert "7.250" in cli("report", "out").out
