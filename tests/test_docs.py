"""The manual's code works as printed, and its tables are those of the committed results.

The quick examples are run. Any other study is planned but not fitted, and any other `select` is
parsed. With SIMSTUDY_DOCS=all every page is run, by whichever simstudy this Python has installed.
"""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

import pytest
from helpers import ROOT, table

import simstudy
from simstudy.cli import select
from simstudy.cli.main import COMMANDS

PAGES = {page.stem: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
del PAGES["speed"]  # its commands are the benchmarks
QUICK = ("your-data", "imperfect-data", "outcomes")  # whose Python is always run
TESTED_BELOW = ("tutorial", "referee", "contributing")
BLOCK = re.compile(r"(<!-- not run: [^>]*-->\s*)?^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
FILE = re.compile(r"# ([\w/]+\.(?:py|yaml|R))\n")


class Block(NamedTuple):
    is_skipped: bool
    language: str
    code: str


def blocks(page, *languages):
    found = BLOCK.findall(PAGES[page].read_text(encoding="utf-8"))
    return [Block(bool(mark), kind, code) for mark, kind, code in found if kind in languages]


def lay_out(page, write):
    """Saves the blocks that name their file. Returns the other code."""
    shutil.copytree(ROOT / "examples", "examples")
    rest = []
    for block in blocks(page, "python", "sh", "yaml", "r"):
        if named := FILE.match(block.code):
            write(named[1], block.code)
        else:
            assert block.language in ("python", "sh"), "a file's block must begin with its name"
            rest.append(block)
    return rest


def call(*words):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(words, capture_output=True, text=True, env=os.environ | {"PATH": path})
    assert done.returncode == 0, done.stderr
    return done


def run_page(page, write):
    """Python blocks that follow each other are one script. Returns all that was printed."""
    printed = ""
    steps = [block for block in lay_out(page, write) if not block.is_skipped]
    for language, group in groupby(steps, lambda block: block.language):
        code = "\n".join(block.code for block in group)
        if language == "python":
            write("paper.py", code)
        words = (sys.executable, "paper.py") if language == "python" else ("bash", "-ec", code)
        printed += call(*words).stdout
    return printed


def commands(block):
    return [
        shlex.split(line, comments=True) for line in block.code.replace("\\\n", "").splitlines()
    ]


def check_command(words, cli):
    if words[:1] == ["select"]:
        select._parser().parse_args(words[1:])
    elif words and words[0] not in COMMANDS:
        done = cli(*words, *["--cfg"] * ("--cfg" not in words))
        assert done.code == 0, done.err


@pytest.mark.parametrize("page", [page for page in PAGES if page not in TESTED_BELOW])
def test_a_page_s_code_works(page, cli, write):
    has_r = shutil.which("R") and find_spec("rpy2")
    if blocks(page, "r") and not has_r:
        pytest.skip("R is not installed")
    if os.environ.get("SIMSTUDY_DOCS") == "all":
        run_page(page, write)
        return
    names = {}
    for block in lay_out(page, write):
        if block.language == "python":
            code = compile(block.code, page, "exec")
            if page in QUICK:
                exec(code, names)
            continue
        for program, *words in commands(block):
            if program == "simstudy":
                check_command(words, cli)
            elif block.is_skipped:  # what follows needs this
                break


def test_the_first_analysis_prints_what_its_page_shows(cli):
    first, shown, _ = blocks("first-analysis", "sh", "text")
    printed = "".join(cli(*words).out for _, *words in commands(first))

    def words(text):
        """The numbers' last digits depend on the processor."""
        return " ".join(re.sub(r"<?-?\b\d[\d.e-]*", "", text).split())

    opening, *tables = re.split(r"(?=^variable)", shown.code, flags=re.MULTILINE)
    assert opening in printed and words(tables[0]) in words(printed)
    assert Path("table-figure.png").exists()


def test_the_tutorial_runs_as_printed(write):
    run_page("tutorial", write)
    assert len(Path("paper.py").read_text(encoding="utf-8").splitlines()) < 60
    assert Path("tuning.png").read_bytes().startswith(b"\x89PNG")
    assert r"\label{tab:split}" in Path("split.tex").read_text(encoding="utf-8")
    summary = simstudy.load("split_study").summary
    assert not summary.failed.any() and summary.effect_found.between(0.05, 1).all()


def test_the_referees_page_runs_as_printed_and_outlasts_its_project(write, tmp_path, monkeypatch):
    Path("original").mkdir()
    monkeypatch.chdir("original")
    assert "predictions of X, taken as exact" in run_page("referee", write)
    assert r"\label{tab:estimation}" in Path("estimation.tex").read_text(encoding="utf-8")
    ours, blind = table(folder="estimation").query("validated == 50").itertuples()
    assert blind.bias == pytest.approx(-0.49 / 1.49, abs=0.03)
    assert abs(ours.bias) < 0.1 and ours.model_se < ours.empirical_se
    assert simstudy.load("challenge").summary.fdr_verdict[0] == "violated"

    with ZipFile("estimation.zip") as archive:
        archive.extractall(tmp_path / "elsewhere")
    (top,) = (tmp_path / "elsewhere").iterdir()
    folder, command = re.search(r"\ncd (.*)\n(.*)", (top / "README.md").read_text()).groups()
    monkeypatch.chdir(top / folder)
    shutil.rmtree(tmp_path / "original")
    assert call("bash", "-ec", command).stderr.startswith("0 fits to run")
    assert table(folder="estimation").query("validated == 50").bias.iloc[0] == ours.bias


def test_the_contributors_page_adds_an_outcome_in_one_file(write):
    (use,) = lay_out("contributing", write)
    exec(use.code, found := {})
    summary, result = found["results"].summary, found["result"].table
    assert (summary.power == 1).all() and summary.signal_coverage[0] > 0.7
    assert result.selected[[0, 2]].all() and "mean_ratio" in result
    assert (abs(result.estimate - found["data"].beta) < 3.5 * result.std_error).all()
    assert result.std_error[0] < 0.15


def test_the_pages_show_the_committed_results():
    script = runpy.run_path(str(ROOT / "scripts/result_tables.py"))
    for page in script["pages"]():
        text = page.read_text(encoding="utf-8")
        assert script["rewritten"](text) == text, "run scripts/result_tables.py"


def test_the_reference_has_every_public_name_and_command():
    def listed(page, kind):
        text = PAGES[page].read_text(encoding="utf-8")
        return set(" ".join(re.findall(rf"<!-- {kind}:(.*?)-->", text)).split())

    assert listed("python", "docstrings") >= set(simstudy.__all__)
    assert listed("command-line", "help") == {"simstudy", *COMMANDS}
