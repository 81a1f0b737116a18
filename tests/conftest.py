import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from simstudy.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs the command line in an empty folder. Figures are slow, so they are drawn on request."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, figures=False):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "argv", ["simstudy", *arguments])
            patch.setattr(sys, "path", list(sys.path))
            patch.setattr(sys, "dont_write_bytecode", True)
            if not figures:
                patch.setattr("simstudy.report.figures.experiment_figures", lambda *_: [])
            code = main()
        for name, module in list(sys.modules.items()):
            if str(module.__dict__.get("__file__")).startswith(str(tmp_path)):
                del sys.modules[name]
        return Outcome(code, *capsys.readouterr())

    return run


@pytest.fixture
def write(cli):
    def write_file(name, text):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")

    return write_file
