"""A report replaces only its own files, and all of them or none."""

import errno
import json
import runpy
import shutil
from pathlib import Path

import pandas as pd
import pytest
from helpers import ROOT, TINY

RUN = [*TINY, "methods=[]", "+method.a._target_=plugin.pick"]


@pytest.fixture(autouse=True)
def plugin(write):
    write("plugin.py", "def pick(Z, y, error_cov, alpha, rng): return rng.choice(12, 3, False)")


def contents(folder="out"):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in paths if path.suffix not in (".sqlite", ".lock")}


@pytest.mark.parametrize("name", ["summary.csv", "report.html", "run.json", "tables"])
def test_a_users_file_in_the_way_is_named_before_any_fitting(cli, write, name):
    write(f"out/{name}", '{"files": 3}')
    result = cli(*RUN)
    assert result.code == 2 and f"overwrite out/{name}" in result.err
    assert [path.name for path in Path("out").iterdir()] == [name]


def test_a_report_without_its_store_is_nobodys_to_replace(cli):
    cli(*RUN)
    Path("out/results.sqlite").unlink()
    before = contents()
    assert cli(*RUN, "reps=3").code == 2 and contents() == before


def test_an_edited_file_is_kept_whether_it_would_be_replaced_or_removed(cli, write):
    cli(*RUN)
    write("out/tables/toeplitz-performance.tex", "mine now")
    before = contents()
    result = cli(*RUN, "reps=5")
    assert result.code == 2 and "toeplitz-performance.tex" in result.err and contents() == before
    assert cli("+scenario=block", *RUN[1:]).code == 0
    assert [p.read_text() for p in Path("out/tables").glob("toeplitz*")] == ["mine now"]


@pytest.mark.parametrize("accident", [OSError(errno.ENOSPC, "No space"), KeyboardInterrupt()])
def test_a_report_cut_short_leaves_the_old_one_whole(cli, monkeypatch, accident):
    def fail(*_):
        raise accident

    cli(*RUN)
    before = contents()
    with monkeypatch.context() as patch:
        patch.setattr("simstudy.report.documents.page.render", fail)
        assert cli(*RUN, "seed=2").code in (2, 130)
    assert contents() == before
    assert cli(*RUN, "seed=2").code == 0 and contents() != before


def test_select_writes_all_of_its_files_or_none(cli, write, monkeypatch):
    def fail(*_, **__):
        raise OSError(errno.ENOSPC, "No space")

    cli("example", "d.csv")
    write("out/t.csv", "earlier")
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", fail)
    words = ["--response", "y", "--exclude", "id", "--error-sd", "0.5", "--method", "dlasso"]
    assert "No space" in cli("select", "d.csv", *words, "--out", "out/t.csv").err
    assert contents() == {Path("out/t.csv"): b"earlier"}


def test_committed_results_are_three_files_and_those_that_the_docs_show(cli, write):
    script = runpy.run_path(str(ROOT / "scripts/refresh_results.py"))
    target, shown = Path("results/s"), "tables/block-performance.md"

    def refresh():
        script["refresh"](Path("out"), target, script["kept"](Path(), "s"))

    cli(*RUN)
    shutil.copytree("out", target, ignore=shutil.ignore_patterns("*.sqlite", "*.lock", ".*"))
    write("results/s/notes.txt", "kept")
    write("README.md", "See results/other/figures/a.png.")
    write("docs/page.md", f"See [this](../results/s/{shown}).")
    before = contents(target)
    with pytest.raises(SystemExit, match="the docs show"):
        refresh()
    assert contents(target) == before
    cli("+scenario=block", *RUN[1:])
    refresh()
    listed = json.loads((target / "run.json").read_bytes())["files"]
    assert listed == ["report.html", "summary.csv", shown]
    assert set(contents(target)) == {target / name for name in [*listed, "run.json", "notes.txt"]}
    for name in ("report.html", shown):
        assert (target / name).read_bytes() == Path("out", name).read_bytes()
    rounded, exact = (pd.read_csv(Path(folder, "summary.csv")) for folder in (target, "out"))
    pd.testing.assert_frame_equal(rounded, exact, check_dtype=False, rtol=5e-5, atol=0)
