"""Methods written in R."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, TINY, noisy_data, table
from scipy import stats

import simstudy
from simstudy.methods.adapters import adapt
from simstudy.methods.r.function import RFunction
from simstudy.study.code.inputs import Present
from simstudy.study.code.targets import Code
from simstudy.study.config.docstrings import docstring
from simstudy.study.store.database import open_store

needs_r = pytest.mark.skipif(
    not (shutil.which("R") and importlib.util.find_spec("rpy2")),
    reason="R or the extra `r` is not installed",
)
LIBRARY_PATH = os.environ.get("LD_LIBRARY_PATH")  # before any test has started R
METHODS = """
source("lib/sizes.R")
mine <- function(Z, y, beta, kind, lambda = 0, max.size = 1) switch(kind,
  truth = beta != 0,
  draws = { on.exit(RNGkind("Wichmann-Hill")); sample(ncol(Z), size + lambda + max.size) },
  warns = { warning("take care"); c() },
  fails = stop("no luck"),
  reads = {
    if (Sys.getenv("MORE") != "") survival::Surv(1)
    loadNamespace(paste0("surv", "ival"))
    seq_len(scan(file.path(dirname(getwd()), "far.txt"), quiet = TRUE))
  })
attr(mine, "needs") <- "beta"
"""


def r_function(folder, text, name="f"):
    (folder / "f.R").write_text(text)
    return RFunction(f"f.R::{name}", [str(folder)])


def call(function, **arguments):
    return function(**{"Z": np.zeros((3, 4)), "rng": np.random.default_rng(0)} | arguments)


@needs_r
def test_a_study_runs_r_and_knows_what_its_fits_depend_on(cli, write, monkeypatch):
    write("far.txt", "5\n")
    write("project/my.R", METHODS)
    write("project/lib/sizes.R", "size <- 1")
    monkeypatch.chdir("project")
    settings = ["kind=truth,draws,warns,fails,reads", "lambda=2", "max_size=3"]
    method = [f"+method.mine.{setting}" for setting in ("_target_=my.R::mine", *settings)]
    assert cli(*TINY, "methods=[]", *method).code == 1

    rows = dict(list(table("replicates").groupby("method.kind")))
    assert (rows["truth"].power == 1).all() and (rows["truth"].fdp == 0).all()
    assert (rows["draws"].selected == 6).all() and (rows["reads"].selected == 5).all()
    assert set(rows["warns"].message) == {"R warning: take care"}
    assert set(rows["warns"].status) == {"ok"} and (rows["warns"].selected == 0).all()
    assert set(rows["fails"].message) == {"RError: no luck"}

    script = 'cat(format(getRversion()), packageDescription("survival")$Version)'
    expected = subprocess.check_output(["Rscript", "-e", script], text=True).split()
    versions = json.loads(Path("out/run.json").read_text())["versions"]
    assert [versions["R"], versions["R:survival"]] == expected

    with open_store(Path("out")) as store:
        inputs = store.inputs(store.input_ids(*_keys(store))[-1])
    assert inputs["package:R:survival"] == expected[1]
    assert Present([]).change(inputs) is None
    assert "survival has changed" in Present([]).change(inputs | {"package:R:survival": "1.0"})
    with monkeypatch.context() as patch:
        patch.setenv("MORE", "yes")
        assert "MORE has changed" in Present([]).change(inputs)
    write("../far.txt", "6\n")
    assert "far.txt has changed" in Present([]).change(inputs)


def _keys(store):
    manifest = store.manifest()
    return manifest.cells[0].key, manifest.methods["mine(kind=reads)"].key


@needs_r
def test_the_key_covers_sourced_files_and_versions(write, monkeypatch):
    def key():
        code = Code([str(Path.cwd()), str(Path("conf").resolve())])
        code.method("my.R::f", {})
        return code.fingerprint({}, ["my.R::f"])

    write("conf/my.R", 'source("helper.R")\nf <- function(Z) mine::g(k)')
    write("conf/helper.R", "k <- 1")
    first = key()
    assert key() == first
    write("conf/helper.R", "k <- 2")
    assert (second := key()) != first

    write("library/mine/DESCRIPTION", "Package: mine\nVersion: 1.0\n")
    write("conf/helper.R", f".libPaths({Path('library').resolve().as_posix()!r})")
    third = key()
    write("library/mine/DESCRIPTION", "Package: mine\nVersion: 1.1\n")
    assert len({first, second, third, key()}) == 4


@needs_r
def test_each_fit_is_seeded_from_its_own_generator(tmp_path):
    draws = r_function(
        tmp_path, 'f <- function() { on.exit(RNGkind("Super")); list(z = rnorm(4)) }'
    )
    one, other, again = (call(draws, rng=np.random.default_rng(seed)).z for seed in (1, 2, 1))
    assert np.array_equal(one, again) and not np.isin(one, other).any()


@needs_r
def test_roxygen_comments_are_the_docstring(tmp_path):
    text = (
        "#' Not this.\ng <- 1\n#' Selects none\n#' at all.\n#' @param Z data\nf <- function(Z) c()"
    )
    assert docstring(r_function(tmp_path, text)) == "Selects none at all."


@needs_r
def test_r_leaves_later_processes_their_own_libraries(tmp_path):
    r_function(tmp_path, "f <- function() 1")
    assert os.environ.get("LD_LIBRARY_PATH") == LIBRARY_PATH


@needs_r
def test_values_pass_both_ways_with_indices_from_1(tmp_path):
    text = """f <- function(Z, keep, cluster = NULL, event = NULL, options) {
      stopifnot(is.null(event), cluster == c(1, 1, 2), identical(options, list(a = c(1, 2.5),
        b = "é", c = list(TRUE, "x"))))
      list(selected = keep, scores = t(Z) %*% c(1, 0, 0), estimate = c(1L, NA, 3L, 4L),
        groups = list(1:2, 4), false_counts = Z[1:2, 1:3], converged = FALSE, notes = "so")
    }"""
    Z, options = np.arange(12.0).reshape(3, 4), {"a": [1, 2.5], "b": "é", "c": [True, "x"]}
    function = r_function(tmp_path, text)
    assert set(adapt(function, lambda: {"options": 0}).asked) >= {"keep", "cluster", "event"}
    given = {"keep": np.array([0, 3]), "cluster": np.array([0, 0, 1]), "event": None}
    fit = call(function, Z=Z, options=options, **given)
    assert fit.selected.tolist() == [0, 3] and [g.tolist() for g in fit.groups] == [[0, 1], [3]]
    np.testing.assert_array_equal(fit.scores, Z[0])
    np.testing.assert_array_equal(fit.false_counts, Z[:2, :3])
    np.testing.assert_array_equal(fit.estimate, [1, np.nan, 3, 4])
    assert (fit.converged, fit.notes) == (False, ("so",))


@needs_r
@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("0", "0 is no column's index: in R they run from 1 to 4"),
        ("1.5", "1.5 is no column's index"),
        ("c(TRUE, NA, TRUE, FALSE)", "contains NA"),
        ("factor(3)", "holds a factor"),
        ("list(1, 2)", "needs names"),
        ("list(pvalues = 1)", "did you mean 'p_values'"),
        ("quit()", "called quit"),
        ("readRDS('absent.rds')", "absent.rds"),
    ],
)
def test_a_bad_result_is_named(tmp_path, body, message):
    with pytest.raises(Exception, match=message):
        call(r_function(tmp_path, f"f <- function() {body}"))


@needs_r
@pytest.mark.parametrize(
    ("target", "text", "message"),
    [
        ("other.R::f", "", "there is no file"),
        ("my.R:f", "", "as in my_file.R::my_method"),
        ("my.R::lm", "", "defines no function lm"),
        ("my.R::f", "f <- function( {", "unexpected"),
        ("my.R::f", "library(nowhere)", "no package called"),
        ("my.R::f", "f <- function(X1) 1", "unknown argument 'X1'"),
    ],
)
def test_a_bad_method_is_refused_before_any_fit(cli, write, target, text, message):
    write("my.R", text)
    done = cli(*TINY, "methods=[]", f"+method.mine._target_={target}")
    assert done.code == 2 and message in done.err and not Path("out").exists()


@needs_r
def test_select_takes_r_and_files_do_not_share_names(write):
    write("tests.R", 'source("k.R"); f <- function(Z, y) list(p_values = apply(Z, 2, test, y))')
    write("k.R", "test <- function(z, y) cor.test(z, y)$p.value")
    write("other.R", 'f <- function() exists("test") + 1')
    Z, y, _, _ = noisy_data(0)
    p_values = stats.pearsonr(Z, y[:, None], axis=0).pvalue
    chosen = np.flatnonzero(stats.false_discovery_control(p_values) <= 0.1)
    assert sorted(simstudy.select(Z, y, error_sd=0.4, method="tests.R::f").selected) == list(chosen)
    assert list(simstudy.select(Z, y, error_sd=0.4, method="other.R::f").selected) == [0]


@needs_r
def test_the_example_finds_strong_signals():
    Z, y, _, beta = noisy_data(0)
    fit = call(RFunction("my_methods.R::stepwise", [str(ROOT / "examples")]), Z=Z, y=y)
    assert set(np.flatnonzero(beta)) <= set(fit.selected) and len(fit.selected) < 10
    cox = RFunction("my_methods.R::marginal_cox", [str(ROOT / "examples")])
    assert (cox.outcomes, cox.ignores_error) == (("survival",), True)


def test_without_the_extra_the_error_says_what_to_install(write):
    write("my.R", "f <- function(Z) 1")
    start = "import sys; sys.modules['rpy2'] = None; from simstudy.cli.main import main; "
    command = [sys.executable, "-c", f"{start}sys.exit(main())", *TINY, "methods=[]"]
    done = subprocess.run([*command, "+method.f._target_=my.R::f"], capture_output=True, text=True)
    assert done.returncode == 2 and "pip install 'simstudy[r]'" in done.stderr
