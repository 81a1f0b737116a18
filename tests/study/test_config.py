import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import ROOT, TINY, table

from simstudy.seeds import never_a_number
from simstudy.study.config.overrides import apply_overrides
from simstudy.study.config.plan import make_plan, new_code
from simstudy.study.config.request import Request
from simstudy.study.execution import memory

PARTS = """
def shifted(shape, rng): return rng.chisquare(3, shape)
def narrow(shape, rng): return rng.uniform(-1, 1, shape)
def needy(p, width): ...
def count(selected): return len(selected)
def typo(selcted): ...
class Pairs:
    needs = ("repeats",)
    def fit(self, data, rng): ...
"""


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("+scenario=toeplits", "did you mean 'toeplitz'"),
        ("+scenari=block", "did you mean 'scenario'"),
        ("+rep=5", "did you mean 'reps'"),
        ("n=5", "did you mean 'scenario.n'"),
        ("+scenario.error_sdd=1", "did you mean 'error_sd'"),
        ("scenario.design=blok", "did you mean 'block'"),
        ("methods=[dcocolaso]", "did you mean 'dcocolasso'"),
        ("+method.dlasso.penalti=1", "penalti"),
        ("+method.dlasso.penalty=-1", "penalty must be a positive number"),
        ("+method.mine._target_=nowhere.f", "No module named 'nowhere'"),
        ("+method.mine._target_=math.sqrt", "may take Z, y, error_cov, alpha, rng"),
        ("reps=-1", "reps must be a whole number"),
        ("seed=1,2", "seed must be a whole number"),
        ("alpha=[0.1,1]", "alpha must be strictly between 0 and 1"),
        ("scenario.rho=nan", "scenario.rho must be"),
        ("scenario.s0=13", "s0=13 exceeds p=12"),
        ("scenario.design=equicorrelated scenario.rho=-0.5", "not positive definite"),
        ("scenario.design=identity scenario.rho=0.2", "scenario.rho has no effect"),
        ("scenario.n=100000000 scenario.p=2000", "GB of memory"),
        ("scenario.p=5000", "dcocolasso_plus scale"),
        ("methods=[a,", "cannot parse"),
        ("scenario.n=range(10,20,0)", "cannot parse"),
        ("scenario.n=range(10,1000000000)", "999,999,990 cells, and the limit"),
        ("scenario.n=range(10,1010) scenario.p=range(10,1010)", "1,000,000 cells, and the limit"),
        ("scenario.n=range(10,210) +method.dlasso.penalty=range(1,101)", "20,000 cells"),
        ("+method.l._target_=sklearn.linear_model.Lasso", "SelectFromModel"),
        ("+method.a.base=b +method.b.base=a", "is its own base"),
        ("+method.a._target_=x.f,x.g", "needs one _target_"),
        ("scenario.error_law=parts.shifted", "mean 3.00 and variance"),
        ("scenario.noise_law=parts.narrow", "mean 0 and variance 1"),
        ("scenario.design=parts.needy", "set scenario.width"),
        ("scenario.signal=signal.decay", "signal.py has the name of a module of Python's"),
        ("+method.m._target_=parts.Pairs", "needs repeats"),
        ("measures=[mc]", "did you mean 'mcc'"),
        ("+measure.power._target_=parts.count", "cannot be called 'power'"),
        ("+measure.m._target_=parts.typo", "did you mean 'selected'"),
        ("+measure.m._target_=parts.count +measure.m.k=1", "takes no k"),
        ("share=3/2", "share must be K/N"),
        ("share=1/2 target_mcse=0.01", "cannot take a share"),
        ("figures={f:{x:nn}}", "figure 'f': unknown key 'nn'; did you mean 'n'"),
        ("tables={t:{value:fdr}}", "did you mean 'values'"),
        ("+method.dcocolasso_cv.penalty=1", "no effect"),
        ("+scenario=block --config-dir mine", "inherits from itself"),
        ("+study=typo --config-dir mine", "did you mean 'dlasso'"),
        ("+study=idle --config-dir mine", "sweeps df, which none of its parts takes"),
        ("toeplitz", "expected key=value"),
        ("baseline=cocolasso", "unknown baseline"),
        ("+scenario=broken --config-dir mine", "broken.yaml is not valid YAML"),
        ("out=mine/scenario/broken.yaml/x", "cannot write to"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(cli, write, words, message):
    write("parts.py", PARTS)
    write("signal.py", "def decay(p): ...")
    write("mine/scenario/broken.yaml", "n: [1, 2\np: 3")
    write("mine/scenario/block.yaml", "defaults: [block, _self_]")
    write("mine/study/typo.yaml", "method: {dlaso: {penalty: 1}}")
    write("mine/study/idle.yaml", "scenarios: {tails: {df: [3, 5]}}")
    result = cli(*TINY, *words.split())
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err
    assert not Path("out").exists()


@pytest.mark.parametrize("words", [[], ["--help"], [*TINY, "+method.dlasso.penalty=0"]])
def test_help_and_errors_load_nothing_heavy(words, tmp_path):
    script = (
        "import sys; from simstudy.cli.main import main; main();"
        "print('loaded:', {'numba', 'sklearn', 'matplotlib'} & set(sys.modules))"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", script, *words], cwd=tmp_path, text=True
    )
    assert "loaded: set()" in output
    assert len(words) > 1 or all(word in output for word in ("toeplitz", "knockoff", "Examples"))


@pytest.mark.parametrize("path", sorted(ROOT.glob("conf/s*/*.yaml")), ids=lambda path: path.stem)
def test_every_shipped_config_makes_a_plan(cli, path):
    assert cli(f"+{path.parent.name}={path.stem}", "--cfg").code == (
        2 if path.stem == "file" else 0
    )


@pytest.mark.parametrize("part", ["methods=[dlasso]", "only=second"])
def test_a_part_of_a_study_runs_without_the_studys_baseline(cli, write, part):
    small = {"design": "identity", "n": 30, "p": 10, "s0": 2}
    scenarios = {"first": small | {"methods": ["lasso"]}, "second": small | {"methods": ["dlasso"]}}
    study = {"baseline": "lasso", "reps": 2, "n_jobs": 1, "scenarios": scenarios}
    write("conf/study/two.yaml", yaml.safe_dump(study))
    words = ["--config-dir", "conf", "+study=two", "out=r", part]
    assert cli(*words, "baseline=lasso").code == 2
    assert cli(*words).code == 0
    assert set(pd.read_csv("r/summary.csv").baseline) == {"dlasso"}


def test_sweeps_expand_and_references_follow_the_cell(cli):
    words = ["-m", "scenario=block", "scenario.n=range(100,301,100)", "scenario.p=${scenario.n}"]
    config = yaml.safe_load(cli(*words, "scenario.error_sd=1,1.0", "--cfg").out)
    assert config["scenarios"]["block"]["cells"] == [{"n": n, "p": n} for n in (100, 200, 300)]


def test_a_users_file_wins_over_a_built_in_and_can_inherit(cli, write):
    write("my conf/scenario/toeplitz.yaml", "defaults: [block, _self_]\nn: 77")
    write("my conf/method/lasso.yaml", "base: dlasso\npenalty: 0.5")
    config = yaml.safe_load(cli("+scenario=toeplitz", "--config-dir", "my conf", "--cfg").out)
    assert config["scenarios"]["toeplitz"].items() >= {"n": 77, "design": "block"}.items()
    assert config["method"]["lasso"]["_target_"].endswith("DLasso")


def planned(*words):
    code = new_code(Path("conf") if Path("conf").exists() else None)
    with code.importable():
        return make_plan(apply_overrides(words, Request()), code, "").manifest


def test_a_chosen_method_replaces_the_defaults(write):
    assert list(planned("+scenario=missing", "method=dlasso").methods) == ["dlasso"]
    assert list(planned(*TINY, "methods=[lasso]", "+method=dlasso").methods) == ["lasso", "dlasso"]


def test_a_description_stands_only_for_the_data_that_it_was_written_for(write):
    write("conf/scenario/child.yaml", "defaults: [toeplitz, _self_]\nerror_sd: 0.5")
    scenarios = {
        "same": {"base": "toeplitz", "reps": 5},
        "other": {"base": "toeplitz", "error_sd": 0.5},
        "own": {"base": "toeplitz", "error_sd": 0.5, "description": "Mine"},
    }
    write("conf/study/s.yaml", yaml.safe_dump({"scenarios": scenarios}, sort_keys=False))
    described = [s.description for s in planned("+study=s", "+scenario=child").scenarios]
    assert described == ["Toeplitz correlation at three error levels", "", "Mine", ""]
    assert planned(*TINY).scenarios[0].description == ""


def test_a_users_part_takes_its_own_keys_and_is_checked(cli, write):
    write("parts.py", "import numpy as np\ndef tilt(p, k): return np.eye(p) + k * np.ones((p, p))")
    words = [*TINY, "methods=[oracle_precision]", "+scenario.design._target_=parts.tilt"]
    assert cli(*words, "+scenario.design.k=0,1").code == 0
    assert sorted(table()["design.k"]) == [0, 1]
    assert "Σ is not positive definite" in cli(*words, "+scenario.design.k=-1").err


def test_a_parts_own_default_stands_unless_the_key_is_set(cli, write):
    write("parts.py", "def ar(p, rho=0.9): ...")
    words = ["+scenario=identity", "scenario.design=parts.ar", "--cfg"]
    assert "design.rho: 0.9" in cli(*words).out
    assert " rho: 0.2" in cli(*words, "scenario.rho=0.2").out


def test_a_design_file_is_checked_and_its_changes_are_seen(cli):
    X = pd.DataFrame(np.random.default_rng(0).normal(5, 3, (30, 9))).add_prefix("x")
    words = ["+scenario=file", "scenario.path=my x.csv", "methods=[dlasso]", "reps=2", "out=out"]
    for frame, fits in ((X, 4), (X, 0), (X**2, 4)):
        frame.to_csv("my x.csv", index=False)
        assert cli(*words).err.startswith(f"{fits} fits")
    assert table()[["n", "p"]].drop_duplicates().to_numpy().tolist() == [[30, 9]]
    X.to_csv("my x.csv", index=False, header=False)
    assert "must name" in cli(*words).err


def test_large_cells_get_fewer_workers():
    size = memory.worker_bytes({"n": 10**5, "p": 10**4}, [])
    assert memory.affordable_workers(100, size, 3 * 10**11) == 2
    assert memory.affordable_workers(2, 1000, 10**9) == 2


@pytest.mark.parametrize(
    ("line", "mount", "names"),
    [
        ("0::/job/step", "", ("memory.max", "memory.current", "inactive_file")),
        (
            "4:cpu,memory:/job/step",
            "memory",
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
        ),
    ],
)
def test_the_tightest_enclosing_cgroup_limits_memory(write, line, mount, names):
    write("proc/self/cgroup", f"9:name=systemd:/\n{line}\n")
    for group, limit in (("", 9000), ("job", 5000), ("job/step", "max")):
        folder = Path("sys/fs/cgroup", mount, group)
        write(folder / names[0], f"{limit}\n")
        write(folder / names[1], "3000\n")
        write(folder / "memory.stat", f"anon 2500\n{names[2]} 400\n")
    assert memory.available_bytes(Path.cwd()) == 5000 - 3000 + 400


@pytest.mark.parametrize(
    ("sweep", "values"),
    [
        ("range(0.1,0.4,0.1)", [0.1, 0.2, 0.3]),
        ("range(0.9,0.6,-0.1)", [0.9, 0.8, 0.7]),
        ("sort(range(20,45,10),reverse=true)", [40, 30, 20]),
        ("sort(range(9,0,-4))", [1, 5, 9]),
        ("range(3)", [0, 1, 2]),
    ],
)
def test_a_range_is_the_values_that_one_would_type(cli, sweep, values):
    config = yaml.safe_load(cli(*TINY, f"scenario.error_sd={sweep}", "--cfg").out)
    assert [cell["error_sd"] for cell in config["scenarios"]["toeplitz"]["cells"]] == values


def test_no_cell_id_reads_back_as_a_number():
    names = ["210e222050", "0123456789", "9e00000001", "abcdef0123", "1e2e345678"]
    for name in map(never_a_number, names):
        assert pd.read_csv(io.StringIO(f"cell\n{name}")).cell.item() == name
    assert never_a_number("abcdef0123") == "abcdef0123"


@pytest.mark.parametrize("key", ["power", "alpha", "method", "cell"])
def test_a_key_named_like_a_column_keeps_its_values(cli, write, key):
    write("parts.py", f"import numpy as np\ndef scaled(p, {key}): return {key} * np.eye(p)")
    words = ["+scenario.design._target_=parts.scaled", f"+scenario.{key}=2,3"]
    assert cli(*TINY, "methods=[oracle_precision]", *words, figures=key == "method").code == 0
    for name in ("summary", "tables/toeplitz-performance"):
        assert sorted(table(name)[f"scenario.{key}"]) == [2, 3]
        assert table(name).alpha.tolist() == [0.1, 0.1] and table(name).power.max() <= 1


def test_the_version_is_the_changelog_s_latest(cli):
    latest = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8").split("\n## ")[1].split()[0]
    assert cli("--version").out == f"simstudy {latest}\n"
