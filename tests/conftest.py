import gc
import os
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest
from hypothesis import settings

import simstudy
from simstudy.cli.main import COLLECT_AFTER, main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """As the command does, and from the first test."""
    gc.set_threshold(COLLECT_AFTER)
    gc.freeze()


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call():
    """Workers share a template only while the environment stays the same."""
    os.environ.pop("PYTEST_CURRENT_TEST", None)


@dataclass
class Finished:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """Runs the command line in an empty folder. Figures are slow, so they are drawn on request."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, figures=False):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "argv", ["simstudy", *arguments])
            if not figures:
                patch.setattr("simstudy.report.figures.standard.scenario_figures", lambda *_: [])
                patch.setattr("simstudy.report.figures.standard.lead_figures", lambda *_: [])
            code = main()
        return Finished(code, *capfd.readouterr())

    return run


@pytest.fixture
def write(cli):
    def write_file(name, text):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")

    return write_file


@pytest.fixture
def quick(tmp_path, monkeypatch):
    """`simstudy.run` in an empty folder, on one worker and with no report unless asked."""
    monkeypatch.chdir(tmp_path)
    return partial(simstudy.run, reps=4, n_jobs=1, out="out", report=False, progress=False)
