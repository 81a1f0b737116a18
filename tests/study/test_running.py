import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, TINY, table

import simstudy

METHODS = [path.stem for path in ROOT.glob("conf/method/*.yaml")]


def test_every_built_in_method_finds_strong_signals(cli):
    words = ["scenario.n=300", "scenario.p=30", "scenario.s0=12", "scenario.repeats=0,50", "reps=2"]
    words.append("+method.mu_selector.delta=0.02")  # its elbow assumes that signals are few
    result = cli(*TINY, *words, f"methods=[{','.join(METHODS)}]", "rules=[bh,by,holm,lr]")
    summary = table()
    assert result.code == 0
    assert set(summary.base_method) == set(METHODS)
    assert {"dlasso+holm", "dcocolasso_plus+lr"} <= set(summary.method)
    # Probabilities alone serve no rule but bh.
    blank = summary.base_method.isin(["susie", "susie_estimated"]) & (summary.rule != "bh")
    assert summary.power[blank].isna().all() and "susie is blank under `holm`" in result.out
    assert (summary.failed == 0).all() and (summary.power[~blank] > 0.8).all()
    assert "The rule lr aims at P(FDP > α) ≤ 0.1" in result.out
    assert max(map(len, result.out.splitlines())) <= 80


def test_numbers_do_not_depend_on_workers_order_or_company(cli):
    cli(*TINY, "methods=[knockoff,dcocolasso_cv]", "scenario.n=40", "out=alone")
    words = ["methods=[lasso,dcocolasso,dcocolasso_cv,knockoff]", "scenario.n=50,40", "n_jobs=2"]
    cli(*TINY, *words, "reps=6")
    alone = table("replicates", "alone")
    among = table("replicates").merge(alone[["cell", "method", "rep"]])
    pd.testing.assert_frame_equal(among[alone.columns], alone)


def test_select_gives_what_the_study_gave(cli):
    cli(*TINY, "methods=[dcocolasso_plus]")
    replay = cli("replay", "out", "--method", "dcocolasso_plus", "--rep", "2", "--export", "d.npz")
    data = dict(np.load("d.npz"))
    arguments = data["Z"], data["y"], data["error_cov"]
    selected = simstudy.select(*arguments, method="dcocolasso_plus").selected
    assert f"selected: {selected.tolist()}" in replay.out
    assert table("replicates").true_selected[2] == np.count_nonzero(data["beta"][selected]) > 0


def test_a_misstated_error_reaches_the_methods_but_not_the_data(cli):
    words = ["scenario.n=5000", "scenario.error_cov_factor=2", "methods=[dlasso]", "reps=1"]
    cli(*TINY, *words)
    cli("replay", "out", "--method", "dlasso", "--export", "d.npz")
    data = np.load("d.npz")
    np.testing.assert_allclose(data["error_cov"], 0.18 * np.eye(12))
    assert (data["Z"] - data["X"]).var() == pytest.approx(0.09, rel=0.03)


def test_the_wheel_runs_from_an_empty_folder_with_nowhere_to_cache(tmp_path, monkeypatch):
    from hatchling.builders.wheel import WheelBuilder

    wheel = next(
        iter(WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"]))
    )
    shutil.unpack_archive(wheel, tmp_path / "site", "zip")
    for file in (ROOT / "simstudy").rglob("*.*"):
        assert "__pycache__" in file.parts or (tmp_path / "site" / file.relative_to(ROOT)).exists()
    # Files where the cache folders would go: unlike permissions, that stops root too.
    for blocker in ("site/simstudy/stats/kernels/__pycache__", "home"):
        (tmp_path / blocker).touch()
    (tmp_path / "empty").mkdir()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("MPLCONFIGDIR", str(tmp_path / "mpl"))
    script = "import simstudy.cli.main as m; print(m.__file__); raise SystemExit(m.main())"
    command = [sys.executable, "-c", script, *TINY, "methods=[dlasso]"]  # which has one kernel
    output = subprocess.check_output(command, cwd=tmp_path / "empty", text=True)
    assert output.startswith(str(tmp_path / "site"))
    assert table(folder=tmp_path / "empty/out").failed.item() == 0
    assert Path(tmp_path, "empty/out/figures/toeplitz-performance.pdf").exists()
