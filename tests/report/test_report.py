import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import TINY, table

from simstudy.report.tables import formats

LABEL = r"=_a%<b>&$\x|$"
STUDY = f"""
methods: [dlasso, '{LABEL}']
reps: 3
alpha: [0.1, 0.2]
method:
  '{LABEL}': {{base: lasso}}
scenarios:
  a/b: {{design: [identity, toeplitz], rho: [0.2, 0.5], n: [30, 60], p: 12, s0: [0, 3]}}
"""
CLAIMS = """
methods: [dlasso_clean, dlasso]
reps: 60
scenarios:
  size: {claims: [ranking], n: 200, p: 20, s0: 4, amplitude: [0.1, 1]}
  growth:
    claims: [normality, consistency, control, comparison]
    p: 20
    s0: 4
    error_sd: 1
    cells: [{n: 40, amplitude: 0.3}, {n: 2000, amplitude: 1}]
    published:
      source: a test
      method: dlasso
      rows: [{cell: {n: 2000}, C: 4, IC: 0, PE: [100, 1], SE: [100, 1]}]
"""


@pytest.mark.filterwarnings("error:constrained_layout")
def test_labels_stay_text_and_cells_without_a_key_stay_in(cli, write):
    write("conf/study/odd.yaml", STUDY)
    assert cli("--config-dir", "conf", "+study=odd", "out=out", "n_jobs=1", figures=True).code == 0
    summary, page = table(), Path("out/report.html").read_text(encoding="utf-8")
    assert len(summary) == 12 * 2 * 2
    assert summary.rho.isna().equals(summary.design == "identity")
    assert set(summary.method) == {"dlasso", f"'{LABEL}"}
    assert "<b>" not in page and "=_a%&lt;b&gt;&amp;" in page
    assert all(
        link.startswith(("#", "data:")) for link in re.findall(r'(?:src|href)="(.*?)"', page)
    )
    assert len(list(Path("out/figures").glob("*.pdf"))) == page.count("<img") > 0
    assert list(Path("out/figures").glob("*-loops.png"))
    for pdf in map(Path.read_bytes, Path("out/figures").glob("*.pdf")):
        assert b"/FontFile2" in pdf and b"/Type3" not in pdf

    (markdown,), (latex,) = (Path("out/tables").glob(f"*performance.{s}") for s in ("md", "tex"))
    assert markdown.read_text(encoding="utf-8").count(r"=\_a%\<b\>\&\$\\x\|\$") == 24
    assert latex.read_text(encoding="utf-8").count(r"=\_a\%\textless{}b\textgreater{}\&\$") == 24
    if shutil.which("pdflatex"):
        inputs = "".join(rf"\input{{{path}}}" for path in Path("out/tables").glob("*.tex"))
        preamble = r"\documentclass{article}\usepackage{booktabs,longtable}"
        write("main.tex", preamble + rf"\begin{{document}}{inputs}\end{{document}}")
        subprocess.run(["pdflatex", "-halt-on-error", "main"], check=True, capture_output=True)


def test_report_at_a_new_alpha_equals_a_run_at_that_alpha(cli, monkeypatch):
    words = [*TINY, "methods=[dlasso,knockoff]", "reps=20", "scenario.amplitude=0.5"]
    cli(*words)
    cli(*words, "alpha=0.4", "out=direct")
    monkeypatch.delattr("simstudy.study.execution.sandbox.Sandbox")
    assert cli("report", "out", "alpha=0.4").code == 0
    pd.testing.assert_frame_equal(table(), table(folder="direct"))

    power = table("replicates").pivot(index="rep", columns="method", values="power")
    difference, row = power.knockoff - power.dlasso, table().set_index("method").loc["knockoff"]
    assert row.power_diff == pytest.approx(difference.mean())
    assert row.power_diff_mcse == pytest.approx(difference.std() / np.sqrt(20))


def test_verdicts_follow_the_numbers(cli, write):
    write("conf/study/claims.yaml", CLAIMS)
    clean = cli("--config-dir", "conf", "+study=claims", "out=out", "n_jobs=1", figures=True).out
    assert Path("out/figures/growth-normality-zip.png").exists()
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert not re.search(r"Lemma|Theorem|Corollary|abstract|\(ours|\.(csv|json|pdf|png)\b", page)
    naive = cli("report", "out", "baseline=dlasso").out
    assert '\nSupported: "dlasso_clean (given X): the remainder vanishes' in clean
    assert '\nNot supported: "dlasso: the remainder vanishes' in naive
    assert '\nSupported: "dlasso_clean (given X): signals rank ahead' in clean
    assert '\nNot supported: "dlasso: the debiased estimate is' in naive
    assert '\nNot supported: "The published table' in clean
    few = cli("--config-dir", "conf", "+study=claims", "out=out", "reps=5").out
    assert "upported" not in few and "Too few replicates" in few


def test_a_new_report_removes_only_its_own_stale_files(cli, write):
    words = [*TINY[1:], "methods=[dlasso]"]
    cli("+scenario=toeplitz", *words)
    write("out/tables/mine.csv", "kept")
    cli("+scenario=block", *words)
    assert {path.stem.split("-")[0] for path in Path("out/tables").iterdir()} == {"block", "mine"}


def test_long_latex_headings_are_stacked_and_stay_text():
    text = formats.latex(pd.DataFrame({"FDR": ["1"], "Coverage of 95% intervals": ["2"]}), "c")
    assert r"FDR & \shortstack[l]{Coverage of\\{}95\% intervals} \\" in text
