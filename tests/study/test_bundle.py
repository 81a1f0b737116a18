"""A bundle reruns where its project has never been."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
from helpers import REFERENCE, TINY, table

import simstudy
from simstudy.study.code.inputs import Present
from simstudy.study.execution.launch import REPRODUCIBLE
from simstudy.study.store.database import open_store

SECRET = "swordfish-4711"
STUDY = """
methods: [mine]
measure: {size: {_target_: tally.size}}
scenarios: {own: {base: small}}
"""
MINE = """
import os, pathlib, sqlite3
import helper

def first(Z):
    os.environ.get("TOKEN")
    sqlite3.connect(":memory:")  # which may read any file nearby
    extra = int((pathlib.Path(__file__).parent / "extra.txt").read_text())
    return range(helper.SIZE + extra + len(os.listdir("../items")))
"""
SCRIPT = """
import pathlib, sys
import simstudy
from helper import SIZE

HERE = pathlib.Path(__file__).parent
DATA = HERE / "data" / "later.txt"
early = int((HERE / "data" / "early.txt").read_text())

def first(Z):
    return range(SIZE + early + int(DATA.read_text()))

def draw(rng):
    Z = rng.normal(size=(30, 12))
    return simstudy.Dataset(Z=Z, y=Z[:, 0], beta=[1] + [0] * 11, error_cov=[0.1] * 12)

simstudy.run(draw, [first], reps=int(sys.argv[1]), n_jobs=1, out=HERE / "out", report=False)
pathlib.Path("table.csv").write_text(sys.argv[1])
"""


@pytest.fixture
def replay(cli, monkeypatch):
    """In this process, as it does when it has a worker's environment."""

    def run(*arguments):
        with monkeypatch.context() as patch:
            for name, value in REPRODUCIBLE.items():
                patch.setenv(name, value)
            return cli("replay", *arguments)

    return run


def moved(tmp_path, monkeypatch):
    """Unzips b.zip and deletes the original. Returns the files, and the README's command."""
    monkeypatch.chdir(tmp_path)
    shutil.rmtree("original")
    with ZipFile("b.zip") as archive:
        archive.extractall("else where")
    (top,) = (tmp_path / "else where").iterdir()
    folder, command = re.search(r"\ncd (.*)\n(.*)", (top / "README.md").read_text()).groups()
    monkeypatch.chdir(top / folder)
    files = [path for path in (top / "project").rglob("*") if path.is_file()]
    return {path.relative_to(top / "project").as_posix() for path in files}, shlex.split(command)


def test_a_commands_study_moves_with_its_files(cli, write, replay, tmp_path, monkeypatch):
    design = np.random.default_rng(0).normal(size=(30, 8)).tolist()
    needed = {
        "conf/study/s.yaml": STUDY,
        "conf/scenario/small.yaml": "defaults: [parent, _self_]\ns0: 2",
        "conf/scenario/parent.yaml": "{design: file, path: x.csv, error_sd: 0.3}",
        "conf/method/mine.yaml": "_target_: mine.first",
        "conf/mine.py": MINE,
        "conf/extra.txt": "1",
        "items/one": "",
        "work/helper.py": "SIZE = 2",
        "work/tally.py": "def size(selected): return len(selected)",
        "work/x.csv": "\n".join(",".join(map(str, row)) for row in ["abcdefgh", *design]),
    }
    unrelated = ["conf/method/other.yaml", "work/payroll.csv", "work/unused.py", "work/.env"]
    for name, text in (needed | dict.fromkeys(unrelated, f"a: {SECRET}")).items():
        write(f"original/{name}", text)
    monkeypatch.setenv("TOKEN", SECRET)
    monkeypatch.chdir("original/work")
    words = ["--config-dir", str(tmp_path / "original/conf"), "+study=s", "reps=2", "n_jobs=1"]
    assert cli(*words, "out=out").code == 0
    before = table("replicates")
    done = cli("bundle", "out", "b.zip")
    assert cli(*words, "out=out").err.startswith("0 fits to run")  # it is no new nearby file
    Path("b.zip").rename(tmp_path / "b.zip")
    assert done.code == 0 and "b/project/conf/mine.py" in done.out and "payroll.csv" in done.err

    files, command = moved(tmp_path, monkeypatch)
    assert files == {*needed, "work/out/results.sqlite"}
    with open_store(Path("out")) as store:
        kept = [repr(store.inputs(id_)).encode() for id_ in store.all_input_ids()]
    kept += [path.read_bytes() for path in Path("../..").rglob("*") if path.is_file()]
    for word in (SECRET, "payroll", "other.yaml", str(tmp_path)):
        assert word.encode() not in b"".join(kept)
    assert f"numpy=={np.__version__}\n" in Path("../../requirements.txt").read_text()

    with monkeypatch.context() as patch:  # from any folder
        patch.chdir(tmp_path)
        out = "else where/b/project/work/out"
        assert simstudy.load(out).summary["size"].tolist() == [4]
        assert cli("report", out).code == 0
        assert replay(out, "--method", "mine").out.startswith("selected: [0, 1, 2, 3]")
    assert table("replicates").equals(before)
    assert cli(*command[3:]).err.startswith("0 fits to run")
    assert cli(*command[3:], "reps=3").err.startswith("1 fits to run")
    assert table("replicates").selected.tolist() == [4, 4, 4]

    with open_store(Path("out")) as store:
        inputs = store.inputs(store.accepted(1)[0])
    write("../conf/extra.txt", "2")
    assert "extra.txt has changed" in Present([]).change(inputs)


def test_a_scripts_study_moves_with_its_functions(cli, write, replay, tmp_path, monkeypatch):
    def python(*arguments):
        done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stderr

    needed = {"study.py": SCRIPT, "helper.py": "SIZE = 1"}
    needed |= {"data/early.txt": "1", "data/later.txt": "1"}
    for name, text in (needed | {"table.csv": "", "data/other.txt": ""}).items():
        write(f"original/{name}", text)
    monkeypatch.chdir("original")
    python("study.py", "2")
    assert cli("bundle", "out", "../b.zip").err == ""

    files, command = moved(tmp_path, monkeypatch)
    assert files == {*needed, "out/results.sqlite"}
    assert simstudy.load("out").summary.selected.tolist() == [3]
    assert cli("report", "out").code == 0
    assert replay("out", "--method", "first").out.startswith("selected: [0, 1, 2]")
    assert python(*command[1:]).startswith("0 fits to run")
    assert python("study.py", "3").startswith("1 fits to run")
    assert simstudy.load("out").replicates.selected.tolist() == [3, 3, 3]


def test_what_cannot_be_bundled_is_refused_or_named(cli, write, tmp_path):
    source = "def f(Z, path): return [int(open(path).read()), int(open('.key').read())]"
    for name, text in {"mine.py": source, "k.txt": "1", ".key": "2"}.items():
        write(name, text)
    method = ["+method.f._target_=mine.f", f"+method.f.path='{tmp_path / 'k.txt'}'"]
    assert cli(*TINY, "methods=[]", *method).code == 0

    def refusal(folder="out"):
        done = cli("bundle", folder, "b.zip")
        assert done.code == 2 and not list(Path().glob("b.*"))
        return done.err

    for name, text in (("mine.py", source), ("k.txt", "1")):
        write(name, "3")
        assert f"{name}, which has changed" in refusal()
        Path(name).unlink()
        assert f"{name}, which is gone" in refusal()
        write(name, text)
    shutil.copytree(REFERENCE / "format_2", "old")
    assert "older simstudy" in refusal(str(next(Path("old").rglob("results.sqlite")).parent))

    done = cli("bundle", "out", "b.zip")
    assert ".key" not in done.out and ".key" in done.err and "k.txt by its absolute" in done.err
    before = Path("b.zip").read_bytes()
    assert "exists already" in cli("bundle", "out", "b.zip", "--include", ".key").err
    assert Path("b.zip").read_bytes() == before
    done = cli("bundle", "out", "c.zip", "--include", ".key", "--exclude", "k.txt")
    assert "c/project/.key" in done.out and "k.txt" not in done.out


def test_an_object_that_holds_a_variables_value_is_not_kept(cli, quick, monkeypatch):
    monkeypatch.setenv("TOKEN", token := SECRET[::-1])
    quick(
        {"base": "toeplitz", "n": 30, "p": 20, "s0": 2, "error_sd": 0.3},
        {"f": lambda Z: [len(token)]},
        reps=1,
    )
    assert token.encode() not in Path("out/results.sqlite").read_bytes()
    assert "`replay` lacks" in cli("bundle", "out", "b.zip").err
