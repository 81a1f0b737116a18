import functools
import importlib
import inspect
import random
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numba
import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, TINY, table
from scipy import stats
from sklearn.feature_selection import SelectKBest, f_regression

import simstudy

SMALL = {"base": "toeplitz", "n": 40, "p": 12, "s0": 3, "error_sd": 0.3}
NOTEBOOK = """
import dataclasses, functools, numpy as np, simstudy
{padding}
LIMIT = {limit}
NAMES = {{"a", "b", "c"}}

@functools.cache
def size(): return LIMIT

def first(Z, y, error_cov, alpha, rng): return np.arange(size())

@dataclasses.dataclass
class Last:
    "A docstring."
    count: int = {count}
    def fit(self, data, rng): return simstudy.Fit(selected=11 - np.arange(self.count + len(NAMES)))

def closure(k): return lambda *_: range(k)

def signal(p): return np.arange(p) < 2

results = simstudy.run(
    {{"n": 20, "p": 12, "signal": signal}},
    {{"first": first, "last": Last(), "closure": closure({k})}},
    reps=2, n_jobs=2, out="out", report=False, dask={dask!r},
)
print(results.summary.selected.tolist())
"""


def pick(Z, y, error_cov, alpha, rng, size=3):
    return rng.permutation(12)[:size]


def numbers(results, name="summary"):
    frame = getattr(results, name)
    return frame.drop(columns=frame.filter(like="seconds").columns)


def test_python_and_the_command_line_share_fits_and_the_caller_is_undisturbed(cli, quick, write):
    write("mine.py", "def f(*_): return [1]")
    cli(*TINY, "methods=[knockoff]", "+method.f._target_=mine.f")
    path, finders, written = list(sys.path), list(sys.meta_path), pd.read_csv("out/summary.csv")
    results = quick(SMALL, ["knockoff", "mine.f"])
    assert (sys.path, sys.meta_path) == (path, finders) and "mine" not in sys.modules
    assert list(results.summary) == list(written)
    np.testing.assert_allclose(results.summary.seconds, written.seconds)
    pd.testing.assert_frame_equal(simstudy.load("out").replicates, results.replicates)
    assert "knockoff (given Σ)" in repr(results) and "<table" in results._repr_html_()


def test_editing_one_definition_in_a_script_refits_only_its_own_rows(write):
    def rerun(**edits):
        write(
            "script.py",
            NOTEBOOK.format(
                **{"padding": "", "limit": 1, "count": 1, "k": 2, "dask": None} | edits
            ),
        )
        done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
        return done.stderr.split()[0], done.stdout.strip()

    assert rerun() == ("6", "[1.0, 4.0, 2.0]")
    assert rerun(padding="\n\nunrelated = 3\n", limit=5) == ("2", "[5.0, 4.0, 2.0]")
    assert rerun(count=2, k=3, dask="local") == ("4", "[1.0, 5.0, 3.0]")


def test_a_method_gets_the_data_that_simulate_gives(quick):
    class Echo:
        needs = ("repeats",)

        def fit(self, data, rng):
            return simstudy.Fit(scores=data.Z[0] + data.repeats[0, 1])

    def echoed(scores):
        return scores[0]

    scenario = SMALL | {"repeats": 3}
    results, data = (
        quick(scenario, [Echo], measures=[echoed], seed=5),
        simstudy.simulate(scenario, 5, 2),
    )
    assert results.replicates.echoed[2] == data.Z[0, 0] + data.repeats[0, 1, 0]


def test_a_sweep_is_a_column_and_its_variants_share_their_draws(cli, quick):
    def smallest(selected):
        return selected.min()

    methods = {
        "mine": {"_target_": pick, "size": [1, 12]},
        "other": functools.partial(pick, size=1),
    }
    results = quick(SMALL, methods, measures=[smallest], reps=20)
    assert results.summary.method.tolist() == ["mine", "mine", "other"]
    np.testing.assert_equal(results.summary["method.size"].to_numpy(), [1, 12, np.nan])
    assert results.summary.selected.tolist() == [1, 12, 1]
    one, _, other = (
        rows.smallest.tolist() for _, rows in results.replicates.groupby("variant", sort=False)
    )
    assert one == other and len(set(one)) > 3

    words = ["+method.a._target_=simstudy.methods.debiased.DLasso", "+method.a.penalty=0.5,1"]
    assert (
        cli(
            *TINY, "methods=[]", *words, "+method.b.base=a", "+method.b.penalty=1", figures=True
        ).code
        == 0
    )
    assert table()["method.penalty"].tolist()[:2] == [0.5, 1] and table().fdr[1] == table().fdr[2]
    assert Path("out/figures/toeplitz-method.penalty.pdf").exists()


def test_a_label_changes_no_number_and_refits_nothing(quick):
    before = quick(SMALL, ["knockoff", pick])
    after = quick(SMALL, {"Knockoffs, 100% <MVR>": "knockoff", "My μ": pick})
    assert after.summary.method.tolist() == ["Knockoffs, 100% <MVR>", "My μ"]
    pd.testing.assert_frame_equal(*(r.replicates[["fdp", "seconds"]] for r in (before, after)))


def test_instances_and_settings_that_are_objects(quick):
    def weighted(Z, y, error_cov, alpha, rng, weights, rule):
        weights *= 2  # must not reach the next fit
        return np.flatnonzero(rule(weights))

    own = {"_target_": weighted, "weights": np.arange(12.0), "rule": lambda w: w > 19}
    results = quick(SMALL, {"best": SelectKBest(f_regression, k=5), "own": own})
    assert results.replicates.selected.tolist() == [5] * 4 + [2] * 4


def test_a_measure_added_later_refits_nothing_and_outlives_its_code(cli, quick, write):
    def overlap(selected, beta, Sigma, p):
        return Sigma[selected][:, beta != 0].sum() / p

    methods = {"a": pick, "b": {"_target_": pick, "size": 5}}
    before = quick(SMALL, methods)
    loaded, after = (
        simstudy.load("out", measures=[overlap]),
        quick(SMALL, methods, measures=[overlap]),
    )
    pd.testing.assert_frame_equal(after.summary[before.summary.columns], before.summary)
    for other in (loaded, simstudy.load("out")):
        pd.testing.assert_frame_equal(other.summary, after.summary)
    wide, row = (
        after.replicates.pivot(index="rep", columns="method", values="overlap"),
        after.summary.iloc[1],
    )
    expected = [wide.b.mean(), wide.b.sem(), (wide.b - wide.a).mean(), (wide.b - wide.a).sem()]
    assert row[
        ["overlap", "overlap_mcse", "overlap_diff", "overlap_diff_mcse"]
    ].tolist() == pytest.approx(expected)

    for factor in (1, 10):
        write("m.py", f"def size(selected, k): return {factor} * k * len(selected)")
        assert (
            cli(
                "report",
                "out",
                *["+measure.size._target_=m.size", "+measure.size.k=2"] * (factor == 1),
            ).code
            == 0
        )
        assert table("tables/toeplitz-performance")["size"].tolist() == [6 * factor, 10 * factor]
    assert table().overlap.tolist() == pytest.approx(after.summary.overlap.tolist())
    write("m.py", "raise SystemExit('imported')")
    assert simstudy.load("out").summary["size"].tolist() == [60, 100]


def test_target_mcse_adds_replicates_where_they_are_needed_whatever_the_store_holds(quick):
    def guess(Z, y, error_cov, alpha, rng):
        return [rng.integers(12)]

    scenario, options = SMALL | {"s0": [6, 12]}, {"target_mcse": 0.03, "reps": 1000}
    results = quick(scenario, [guess], **options)
    noisy, calm = results.summary.reps
    assert calm == 50 and 0.25 / 0.03**2 - 5 < noisy <= 325
    assert (results.summary.fdr_mcse <= 0.03).all() and not results.summary.missing.any()
    quick(scenario, [guess], reps=400, out="full")
    pd.testing.assert_frame_equal(
        numbers(quick(scenario, [guess], **options, out="full", n_jobs=2)), numbers(results)
    )
    assert simstudy.load("out").summary.reps.tolist() == [noisy, calm]
    assert "reached `reps` before target_mcse" in repr(
        quick(scenario, [guess], **options | {"reps": 60})
    )


def test_a_default_method_that_needs_what_a_generator_lacks_is_left_out_and_a_chosen_one_refused(
    quick,
):
    def plain(n, p, rng):
        return simstudy.Dataset(
            Z=rng.normal(size=(n, p)), y=rng.normal(size=n), beta=np.zeros(p), error_cov=0.1
        )

    scenario = {"generator": plain, "n": 40, "p": 5}
    with pytest.raises(simstudy.StudyError, match="'knockoff' needs Sigma"):
        quick(scenario, ["knockoff"])
    assert {"knockoff", "dlasso"} & set(quick(scenario, reps=1).summary.method) == {"dlasso"}


def test_laws_and_functions_of_the_global_generators_are_seeded_for_each_fit(quick):
    law, shuffled, sampled = stats.norm(), np.random.permutation, random.sample
    compiled = numba.njit(lambda: np.random.random())

    class Draws:
        def fit(self, data, rng):
            draws = law.rvs(), shuffled(10**4)[0], sampled(range(10**6), 1)[0], compiled()
            return simstudy.Fit(selected=[], notes=" ".join(map(str, draws)))

    first = quick(SMALL, [Draws], out="one").replicates
    law.rvs()
    assert first.message.equals(quick(SMALL, [Draws], n_jobs=2).replicates.message)
    assert (first.message.str.split(expand=True).nunique() == 4).all()
    assert first.seconds.equals(quick(SMALL, [Draws], out="one").replicates.seconds)


def test_a_helper_counts_only_where_it_is_used_and_a_value_set_in_a_package_is_never_lost(
    quick, write, monkeypatch
):
    write("flat_aid.py", "USED, UNUSED = 2, 0")
    write("packaged_aid/__init__.py", "SIZE = 1")
    monkeypatch.syspath_prepend(Path.cwd())
    flat, package = map(importlib.import_module, ("flat_aid", "packaged_aid"))
    methods = {"flat": lambda *_: range(flat.USED), "package": lambda *_: range(package.SIZE)}
    before = quick(SMALL, methods).summary
    flat.UNUSED = 1
    assert quick(SMALL, methods).summary.seconds.equals(before.seconds)
    flat.USED = 3
    assert quick(SMALL, methods).summary.selected.tolist() == [3, 1]
    package.SIZE = 7
    assert quick(SMALL, methods).summary.selected.tolist() == [3, 7]
    assert sys.modules["packaged_aid"] is package


SETTINGS = """
import dataclasses, enum
OPTIONS, _K, LOCK = {}, 1, None
class Mode(enum.Enum): SLOW, FAST = 1, 2
@dataclasses.dataclass
class Config:
    k: int = 1
    mode: Mode = Mode.SLOW
class Solver:
    steps = 1
CONFIG = Config()
def set_k(k):
    global _K
    _K = k
def size(): return 1
"""
CONFIGURED = """
import simstudy
from .settings import CONFIG, OPTIONS, Mode, Solver
def f():
    from . import settings
    said = OPTIONS.get("k", 1), CONFIG.k, settings._K, Solver.steps, settings.size()
    return simstudy.Fit(selected=[], notes=f"{said} {CONFIG.mode is Mode.FAST}")
"""


def test_whatever_is_set_in_a_package_travels_or_is_refused(quick, write, monkeypatch):
    write("configured/__init__.py", CONFIGURED)
    write("configured/settings.py", SETTINGS)
    monkeypatch.syspath_prepend(Path.cwd())
    package = importlib.import_module("configured")
    settings = package.settings
    package.OPTIONS["k"], package.CONFIG.k, package.CONFIG.mode = 2, 3, package.Mode.FAST
    settings.set_k(4)
    package.Solver.steps, settings.size = 5, lambda: 6
    first = quick(SMALL, [package.f]).replicates
    assert set(first.message) == {"(2, 3, 4, 5, 6) True"}
    assert quick(SMALL, [package.f]).replicates.seconds.equals(first.seconds)

    with pytest.raises(simstudy.StudyError, match="may have been edited"):
        quick(SMALL, ["configured.f"])
    settings.LOCK = threading.Lock()
    with pytest.raises(simstudy.StudyError, match=r"cannot send .*configured\.settings\.LOCK"):
        quick(SMALL, [package.f])
    write("configured/settings.py", SETTINGS.replace("_K = k", "_K = -k"))
    with pytest.raises(simstudy.StudyError, match="reload the module"):
        quick(SMALL, [package.f])


def test_a_function_gets_just_the_arguments_that_it_names(quick):
    def reordered(rng, y, Z, beta, *, alpha, k=2):
        return simstudy.Fit(selected=[], notes=f"{y.shape} {Z.shape} {beta.shape} {alpha} {k}")

    def misnamed(X, y): ...

    reordered.needs = ("beta",)
    rows = quick(SMALL, [reordered], reps=1, alpha=[0.1, 0.2]).replicates
    assert rows.message.tolist() == [f"(40,) (40, 12) (12,) {alpha} 2" for alpha in (0.1, 0.2)]
    with pytest.raises(simstudy.StudyError, match=r"unknown argument 'X'.*Z, y, error_cov"):
        quick(SMALL, [misnamed])
    with pytest.raises(simstudy.StudyError, match="the study supplies alpha"):
        quick(SMALL, [functools.partial(reordered, alpha=0.5)])


def test_cells_are_named_by_their_values_not_by_their_place_or_rounding(quick):
    def scaled(k):
        return lambda X, beta, noise: X @ beta + k * noise

    scenario = SMALL | {"outcome": [scaled(2), scaled(1)], "error_sd": np.arange(0.2, 0.35, 0.1)}
    summary = quick(scenario, [pick], reps=1).summary
    assert set(summary.error_sd) == {0.2, 0.3}
    assert summary.outcome.str.endswith(("(k=2)", "(k=1)")).all()


def test_mistakes_are_exceptions(quick):
    outside = np.random.default_rng(0)

    class Stateful:
        def __init__(self):
            self.rng = outside

        def fit(self, data, rng): ...

    def frozen(rng):
        return simstudy.Dataset(np.eye(12), np.ones(12), np.ones(12), 0)

    for arguments, options, message in [
        ((SMALL, [lambda *_: outside.choice(12, 2)]), {}, "holds a random generator"),
        ((SMALL, [lambda *_, own=outside: [0]]), {}, "holds a random generator"),
        ((SMALL, [Stateful()]), {}, "holds a random generator"),
        ((SMALL, [lambda *_: [0], lambda *_: [1]]), {}, "two methods are called 'lambda'"),
        ((frozen, [pick]), {}, "repeats one data set"),
        ((SMALL | {"n": range(10, 10**9)}, [pick]), {}, "the limit for one run"),
        (
            (SMALL, [pick]),
            {"measures": {"m": lambda selected: selected}},
            "one finite number.*replicate 0",
        ),
    ]:
        with pytest.raises(simstudy.StudyError, match=message):
            quick(*arguments, **options)
    with pytest.raises(simstudy.MethodFailedError, match="ZeroDivisionError") as caught:
        quick(SMALL, {"good": pick, "bad": lambda *_: 1 / 0})
    assert caught.value.results.summary.failed.tolist() == [0, 4]


def test_the_public_names_are_typed_and_documented(write):
    for name in simstudy.__all__:
        value = getattr(simstudy, name)
        assert value.__doc__ and not value.__doc__.startswith(f"{name}("), name
    for function in (
        simstudy.run,
        simstudy.load,
        simstudy.simulate,
        simstudy.Results.plot,
        simstudy.Results.table,
    ):
        assert set(inspect.signature(function).parameters) - {"self"} <= set(
            re.findall(r"\w+", function.__doc__)
        )
    typed = re.findall(r"import (\w+) as \1", Path(simstudy.__file__).read_text())
    assert sorted(typed) == simstudy.__all__
    write("user.py", "import simstudy\nsimstudy.selcet\nreveal_type(simstudy.select)")
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--no-site-packages",
        "--ignore-missing-imports",
        "--follow-imports=silent",
        "user.py",
    ]
    shutil.copytree(ROOT / "simstudy", "simstudy", ignore=shutil.ignore_patterns("__pycache__"))
    said = subprocess.run(command, capture_output=True, text=True).stdout
    assert 'no attribute "selcet"' in said and "Selection" in said
