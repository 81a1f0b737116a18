"""Hydra's flags: --cfg job --resolve, --config-name and tab completion."""

import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from helpers import TINY

PRIMARY = """
defaults: [{scenario: identity}, _self_]
scenario: {n: 20, p: '${scenario.n}'}
methods: [mine]
method: {mine: {_target_: plug.first}}
reps: 2
tables: {main: {caption: CAPTION}}
"""


@pytest.mark.parametrize("flags", ["--cfg job --resolve", "--resolve --cfg=job", "-c all", "--cfg"])
def test_cfg_prints_the_resolved_job(cli, flags):
    config = yaml.safe_load(cli(*flags.split(), *TINY, "scenario.p=${scenario.n}").out)
    assert config["scenarios"]["toeplitz"]["p"] == 40 and not Path("out").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--resolve", "goes with --cfg"),
        ("--cfg hydra", "use --cfg job"),
        ("-cn papr", "did you mean 'paper'"),
        ("-sc install=csh", "install=bash"),
    ],
)
def test_a_wrong_flag_is_named(cli, flags, message):
    done = cli(*TINY, *flags.split())
    assert done.code == 2 and message in done.err


def test_config_name_takes_a_study_or_what_cfg_printed(cli, write):
    assert cli("-cn", "wide", "--cfg").out == cli("+study=wide", "--cfg").out != ""
    write("saved.yaml", printed := cli(*TINY, "scenario.n=20,30", "methods=[dlasso]", "--cfg").out)
    assert cli("--config-name", "saved.yaml", "--cfg").out == printed


def test_a_primary_config_runs_and_the_command_overrides_it(cli, write):
    write("conf/config.yaml", PRIMARY)
    write("plug.py", "def first(Z, y, error_cov, alpha, rng):\n    return [0]\n")
    flags = ["-cd", "conf", "-cn", "config"]
    shown = yaml.safe_load(cli(*flags, "scenario=factor", "reps=5", "--cfg").out)["scenarios"]
    assert [(s["design"], s["p"], s["reps"]) for s in shown.values()] == [("factor", 20, 5)]
    assert cli(*flags, "n_jobs=1").code == 0
    write("conf/config.yaml", PRIMARY.replace("CAPTION", "Edited"))
    assert cli("report", "results/runs/config").code == 0
    assert Path("results/runs/config/tables/main.md").read_text().startswith("Edited.")


@pytest.mark.parametrize(
    ("line", "replaced", "offered"),
    [
        ("ta", "ta", ["tables=", "target_mcse="]),
        ("+stu", "+stu", ["+study="]),
        ("+study=pa", "pa", ["paper "]),
        (
            "reps=2 scenario.error_s",
            "scenario.error_s",
            ["scenario.error_sd=", "scenario.error_slope="],
        ),
        ("scenario.outcome=cox,po", "cox,po", ["cox,poisson "]),
        ("'methods=[lasso,mu", "methods=[lasso,mu", ["methods=[lasso,mu_selector"]),
        ("-cd 'my conf' +scenario=o", "o", ["own "]),
        ("--res", "--res", ["--resolve "]),
        ("-cn pa", "pa", ["paper "]),
        ("-cd absent +scenario=", "", []),
        ("report re", "re", []),
    ],
)
def test_completion(cli, write, monkeypatch, line, replaced, offered):
    write("my conf/scenario/own.yaml", "n: 20")
    monkeypatch.setenv("COMP_LINE", f"simstudy {line} seed=1")
    monkeypatch.setenv("COMP_POINT", str(len(f"simstudy {line}")))
    done = cli("-sc", "query=bash", "simstudy", replaced, "before")
    assert done.code == 0 and sorted(filter(None, done.out.split("\n"))) == offered


@pytest.mark.skipif(not shutil.which("bash"), reason="bash is not installed")
def test_bash_installs_and_removes_the_completion(cli):
    install, remove = (cli("-sc", f"{action}=bash").out for action in ("install", "uninstall"))
    script = f"{install}complete -p\n{remove}complete -p"
    (rule,) = subprocess.check_output(["bash", "-c", script], text=True).splitlines()
    *_, command, name = shlex.split(rule)
    assert name == "simstudy" and command.endswith("-m simstudy -sc query=bash")
