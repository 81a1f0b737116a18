"""A stored fit is reused only while all that it read is unchanged."""

import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, TINY, table

from simstudy.study.code import files, ledger, sources
from simstudy.study.code.inputs import Present
from simstudy.study.store.database import open_store

READERS = """
import functools, glob, importlib, os, pathlib, subprocess, sys, tempfile
from concurrent.futures import ProcessPoolExecutor
import joblib

def size(path): return range(int(pathlib.Path(path).read_text()))
at_import = importlib.import_module("early").SIZE
remembered = functools.cache(size)

def late(*_):
    sys.path.append("lib")
    import helper
    return range(helper.SIZE)
def by_name(*_): return range(importlib.import_module("top").SIZE)
def on_import(*_): return range(at_import)
def opens(*_): return remembered("size.txt")
def folder(*_, path): return size(path + "/size.txt")
def lists(*_): return range(len(glob.glob("items/*")))
def forks(*_):
    with ProcessPoolExecutor(1) as pool: return pool.submit(size, "forked.txt").result()
def spawns(*_): return joblib.Parallel(2)([joblib.delayed(size)("spawned.txt")])[0]
def program(*_): return range(int(subprocess.check_output(["sh", "script.sh"])))
def optional(*_): return size("optional2.txt") if os.path.exists("optional2.txt") else [0]
def variable(*_): return range(int(os.environ.get("HOW_MANY", 1)))
def cached(*_):
    if not os.path.exists("cache.txt"): pathlib.Path("cache.txt").write_text("1")
    return size("cache.txt")
def scratch(y, into):
    pathlib.Path(into, f"{y[0]}.txt").write_text(str(os.getpid()))
    glob.glob("*.none")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(f"echo $$ > {folder}/id; echo $$ > pid.txt", shell=True)
        size(f"{folder}/id"), size("pid.txt")
    with open("log", "a") as log: log.write("1")
    return size("log")[:1]
"""
# What each method reads, and how that file says how many columns to select.
FILES = {
    "late": ("lib/helper.py", "SIZE = {}"),
    "by_name": ("top.py", "SIZE = {}"),
    "on_import": ("early.py", "SIZE = {}"),
    "opens": ("size.txt", "{}"),
    "folder": ("data/size.txt", "{}"),
    "lists": ("items/{}", ""),
    "forks": ("forked.txt", "{}"),
    "spawns": ("spawned.txt", "{}"),
    "program": ("script.sh", "echo {}"),
}
UNSEEN = """
import ctypes, subprocess
def sourced(): return range(int(subprocess.check_output(["sh", "main.sh"])))
def compiled():
    libc, text = ctypes.CDLL(None), ctypes.create_string_buffer(1)
    libc.read(libc.open(b"deep/" + b"k.bin", 0), text, 1)
    return range(int(text.value))
"""
EDITOR = """
import pathlib, joblib
def inner(): return [0]
def edit(path, old, new):
    if pathlib.Path("edit").exists():  # by a hand that the run cannot see
        import ctypes
        ctypes.CDLL(None).system(f"rm edit; sed -i 's/{old}/{new}/' {path}".encode())
def data(*_):
    chosen = [int(pathlib.Path("keep.txt").read_text())]
    edit("keep.txt", 0, 9)
    return chosen
def design(Z, *_):
    edit("x.csv", "1", "7")
    return [abs(Z[0]).argmax()]
def source(*_):
    edit("late.py", "return .0.$", "return [9]")
    from late import inner
    return inner()
def child(*_):
    edit("editor.py", "return .0.$", "return [9]")
    return joblib.Parallel(2)([joblib.delayed(inner)()])[0]
"""


def test_an_edit_to_anything_that_a_fit_read_refits_it(cli, write):
    write("readers.py", READERS)
    words = [*TINY, "reps=2", "methods=[]"]
    words += [f"+method.{name}._target_=readers.{name}" for name in FILES]
    words.append("+method.folder.path=data")
    for size in (1, 2):
        for path, text in FILES.values():
            write(path.format(size), text.format(size))
        assert cli(*words, f"n_jobs={size}").err.startswith(f"{2 * len(FILES)} fits")
        assert table().selected.tolist() == [size] * len(FILES)
    assert cli(*words).err.startswith("0 fits")

    write("size.txt", "1")  # as it was, so those fits count again
    write("top.py", "SIZE = 3")
    three = [f"+method.{name}._target_=readers.{name}" for name in ("opens", "by_name", "late")]
    cli(*TINY, "reps=2", "methods=[]", *three)
    assert table().set_index("method").selected[["opens", "by_name", "late"]].tolist() == [1, 3, 2]
    cli("report", "out", "--run", "1")
    assert set(table().selected) == {1}


def test_where_reads_are_unseen_the_files_around_count_and_a_refit_says_why(cli, write):
    write("unseen.py", UNSEEN)
    write("main.sh", 'echo . >> "tally"; for part in parts/*; do . "$part"; done; echo $K')
    words = [*TINY, "reps=2", "methods=[]"]
    words += [f"+method.{name}._target_=unseen.{name}" for name in ("sourced", "compiled")]
    for size in (1, 2):
        write("parts/a", f"K={size}")
        write("deep/k.bin", str(size))
        said = cli(*words).err
        assert table().selected.tolist() == [size, size]
    assert "not reused: the nearby file deep/k.bin has changed." in said

    for name in (".git/HEAD", "env/pyvenv.cfg", "other/results.sqlite", "slurm-7.out", "a.pdf"):
        write(name, "")
    assert cli(*words).err.startswith("0 fits")
    write("parts/b", "K=3")
    assert "the nearby file parts/b is new." in cli(*words).err
    assert table().selected.tolist() == [2, 3]


def test_a_nearby_file_that_changes_in_mid_run_leaves_no_fit_to_reuse(cli, write):
    edit = """import os
def f():
    os.system("if [ $(cat k*t) = 1 ]; then echo 2 | tee k*t > /dev/null; fi")
    return []"""
    write("edits.py", edit)
    write("k.txt", "1")
    words = [*TINY, "reps=1", "methods=[]", "+method.a._target_=edits.f"]
    assert "Warning: the nearby file k.txt changed during the run" in cli(*words).err
    write("k.txt", "1")
    (stored,) = stored_inputs()
    assert Present([]).change(stored) == "the nearby file k.txt changed during the run"


def stored_inputs():
    with open_store(Path("out")) as store:
        return list(map(store.inputs, store.all_input_ids()))


def test_a_folder_with_too_many_files_is_followed_as_a_whole(write, monkeypatch):
    monkeypatch.setattr(ledger, "MOST_FILES", 1)
    for name in ("all/a", "all/b"):
        write(name, "1")
    places = ledger.Surroundings([], [str(Path("all").absolute())], [], [], is_compiled=True)
    inputs = ledger.Ledger(Path("worker"), "run", Path.cwd(), places).settle()
    assert Present([]).change(inputs) is None
    write("all/b", "22")
    assert Present([]).change(inputs) == f"a file under {Path('all').absolute()} has changed"


def test_only_what_pip_lists_is_installed_and_its_edits_count_too(write, monkeypatch):
    write("lib/theirs-1.dist-info/RECORD", "theirs/__init__.py,,")
    write("lib/theirs/__init__.py", "K = 1")
    monkeypatch.syspath_prepend(Path("lib").absolute())
    for path in ("lib/mine.py", "/dev/shm/k.txt", "/run/media/disk/k.txt", "/usr/share/k.txt"):
        assert files.is_users(path)
    assert not files.is_users("lib/theirs/__init__.py")
    before = files.package_state("theirs")
    write("lib/theirs/__init__.py", "K = 22")
    assert files.package_state("theirs") != before


def test_an_optional_file_a_variable_and_an_edited_cache_are_inputs_too(cli, write, monkeypatch):
    write("readers.py", READERS)
    write("early.py", "SIZE = 1")
    words = [
        f"+method.{name}._target_=readers.{name}" for name in ("optional", "variable", "cached")
    ]
    cli(*TINY, "methods=[]", *words)
    assert cli(*TINY, "methods=[]", *words).err.startswith("0 fits")
    write("optional2.txt", "2")
    write("cache.txt", "2")
    monkeypatch.setenv("HOW_MANY", "2")
    assert "the variable HOW_MANY has changed" in cli(*TINY, "methods=[]", *words).err
    assert table().selected.tolist() == [2, 2, 2]


def test_a_plug_ins_numba_cache_cannot_serve_old_code(cli, write):
    write(
        "outer.py",
        "import numba\nfrom inner import k\n"
        "size = numba.njit(cache=True)(lambda: k())\nf = lambda *_: range(size())",
    )
    for size in (1, 2):
        write("inner.py", f"import numba\nk = numba.njit(lambda: {size})")
        cli(*TINY, "methods=[]", "reps=1", "+method.a._target_=outer.f")
        assert table().selected.item() == size


def test_files_that_a_method_writes_itself_are_not_its_inputs(cli, write):
    write("readers.py", READERS)
    write("early.py", "SIZE = 1")
    words = [
        *TINY,
        "methods=[]",
        "+method.a._target_=readers.scratch",
        "+method.a.into=all",
        "out=all/run",
    ]
    Path("all").mkdir()
    assert cli(*words, "reps=2").code == cli(*words).code == 0
    write("unrelated.pdf", "")
    assert cli(*words).err.startswith("0 fits")


@pytest.mark.parametrize("kind", ["data", "design", "source", "child"])
def test_an_edit_during_a_run_never_reaches_the_old_key(cli, write, kind):
    def restore():
        write("editor.py", EDITOR)
        write("late.py", "def inner(): return [0]")
        write("keep.txt", "0")
        pd.DataFrame(np.random.default_rng(0).normal(size=(20, 10))).add_prefix("x").to_csv(
            "x.csv", index=False
        )

    words = ["+scenario=file", "scenario.path=x.csv", "scenario.s0=1", "scenario.signal=first"]
    words += ["reps=3", "n_jobs=1", "methods=[]", f"+method.a._target_=editor.{kind}"]
    restore()
    write("edit", "")
    first = cli(*words, "out=out")
    assert not Path("edit").exists()
    assert (
        first.code == 0 if kind == "source" else "changed while fits were reading it" in first.err
    )
    restore()
    assert cli(*words, "out=out").code == cli(*words, "out=fresh").code == 0
    pd.testing.assert_frame_equal(table("replicates"), table("replicates", "fresh"))


def test_words_change_no_fingerprint_and_code_does():
    code = b'"""One."""\ndef f():\n    """Two."""\n    return 1  # three\n'
    assert sources.code_digest(code) == sources.code_digest(b"def f(): return 1")
    assert sources.code_digest(code) != sources.code_digest(code.replace(b"1", b"2"))


def test_the_kept_fingerprint_follows_the_code(write, monkeypatch):
    monkeypatch.setattr(sources, "PACKAGE", Path.cwd())
    monkeypatch.setattr(sys, "pycache_prefix", str(Path("cache").absolute()))
    Path(importlib.util.cache_from_source(sources.__file__)).parent.mkdir(parents=True)

    def fingerprint(text):
        write("a.py", text)
        return sources.own_fingerprint.__wrapped__(("*.py",))

    first = fingerprint("K = 1")
    assert first == fingerprint("K = 1") == fingerprint("K = 1  # one") != fingerprint("K = 2")
    (kept,) = Path("cache").rglob("*.json")
    kept.write_text('{"cut sh')
    assert fingerprint("K = 1") == first


def test_an_estimator_of_ours_is_fingerprinted_as_a_method(cli, monkeypatch):
    words = [*TINY, "reps=1", "methods=[dlasso]", "+method.s._target_=simstudy.FDPSelector"]
    words += ["+method.s.error_sd=0.3", "+method.s.method=dlasso"]
    cli(*words)
    real = sources.own_fingerprint
    monkeypatch.setattr(
        sources,
        "own_fingerprint",
        lambda *which: "edited" if which == (sources.ANALYSIS,) else real(),
    )
    said = cli(*words).err
    assert said.startswith("1 fits") and "Stored fits of s are not reused: the code," in said


def test_numbas_cache_sees_a_changed_option(write):
    options = Path("options.py")
    shutil.copy(ROOT / "simstudy/stats/kernels/__init__.py", options)
    write("user.py", "from options import *\n@kernel(FLOAT)\ndef f(x): return 1 / x\nprint(f(0.0))")
    assert subprocess.check_output([sys.executable, "user.py"], text=True) == "inf\n"
    options.write_text(options.read_text().replace('"numpy"', '"python"'))
    assert (
        b"ZeroDivisionError"
        in subprocess.run([sys.executable, "user.py"], capture_output=True).stderr
    )


def test_replay_iterates_a_set_as_the_workers_did(cli, write):
    picks = "list(set('abcdefghijkl'))[:5]"
    write("sets.py", f"import warnings\ndef f(*_): warnings.warn(''.join({picks})); return []")
    cli(*TINY, "methods=[]", "+method.a._target_=sets.f")
    assert f"warning: {table('replicates').message[0]}" in cli("replay", "out", "--method", "a").out
