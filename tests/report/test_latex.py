"""Tables that fit and compile, and LaTeX in users' names."""

import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import simstudy
from simstudy.display.markup import plain, wrap
from simstudy.report.tables import formats
from simstudy.report.tables.latex_text import escape, width

HAT = r"<tex>$\hat\beta_1$</tex>"
LONG = "a_method_whose_name_is_far_too_long_for_one_column_of_any_table"
MANY = ["fdr", "power", "selected", "fdp_q90", "fdp_q75", "fdp_exceed", "power_diff", "fdp_diff"]
needs_tex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")


def first_two(Z, y, error_cov, alpha, rng):
    return [0, 1]


def first_three(Z, y, error_cov, alpha, rng):
    return [0, 1, 2]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    keys = {"error_law": "t", "noise_law": "laplace", "error_cov_factor": 2, "row_scale": 0.1}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("simstudy.report.figures.standard.scenario_figures", lambda *_: [])
        patch.setattr("simstudy.report.figures.standard.lead_figures", lambda *_: [])
        return simstudy.run(
            {"n": 20, "p": 6, "s0": 2, "cells": [{}, {"design": "block", "n": 30, **keys}]},
            {LONG: first_two, "hat": {"_target_": first_three, "display_name": f"{HAT} <b>"}},
            measures=["mcc", "false_positives"],
            tables={
                "a": {"values": MANY, "label": "tab:same", "caption": f"β̂ $x$ {HAT}"},
                "b": {"rows": ["cell", "method"], "values": MANY, "label": "tab:same"},
            },
            reps=3,
            n_jobs=1,
            out=tmp_path_factory.mktemp("latex"),
            progress=False,
        )


def written(results, suffix):
    paths = sorted((results.folder / "tables").glob(f"*.{suffix}"))
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


def compiled(folder, body):
    preamble = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
    Path(folder, "main.tex").write_text(f"{preamble}\n{body}\n\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-draftmode", "main"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-800:]
    return done.stdout


@needs_tex
def test_every_table_of_a_run_fits_an_articles_page(results, tmp_path):
    log = compiled(tmp_path, written(results, "tex"))
    assert not re.search("Overfull|too large|multiply", log)


@needs_tex
def test_any_letter_compiles(tmp_path):
    letters = [*map(chr, range(0x2C00)), "方", "𝛽", "😀", "\U0010fffd"]
    letters += [base + chr(mark) for base in "xβ%ℓ " for mark in (*range(0x300, 0x330), 0x20D7)]
    compiled(tmp_path, "\n".join(rf"x{escape(letter)}\par" for letter in [*letters, "β̂̄", "x̂̄"]))


def test_text_stays_text_and_latex_stays_latex():
    assert escape("β̂ x̄ é") == r"\ensuremath{\hat{{\ensuremath{\beta}}}} \={x} {\'e}"
    assert escape(r"$\x$ <tex>$\x$</tex>") == r"\$\textbackslash{}x\$ {$\x$}"
    assert escape("<tex>%") == r"\textless{}tex\textgreater{}\%"
    assert plain(r"$\beta$ <tex>$\beta$</tex>") == r"$\beta$ β"
    assert wrap("one <tex>$a + b$</tex> two", 4) == ["one", "<tex>$a + b$</tex>", "two"]


def test_widths_are_those_of_computer_modern():
    assert width("0.1 (mm)", formats.SIZES[0]) == pytest.approx(40.56, abs=0.1)  # TeX's \wd


def test_columns_that_do_not_fit_continue_under_the_same_names():
    numbers = {f"M{i}": [f"0.{i}00 (0.010)"] for i in range(9)}
    text = formats.latex(pd.DataFrame({"Cell": ["n=9"], "Method": ["m"], **numbers}), "c", "t")
    rows = re.findall(r"^m & (.*) \\\\$", text, re.MULTILINE)
    assert [row.count("&") + 1 for row in rows] == [5, 4]  # each takes 56 of 345 points
    assert " & ".join(rows).split(" & ") == [entry for (entry,) in numbers.values()]
    assert text.count("n=9") == 2 and text.count(r"\label") == 1


def test_labels_are_unique(results):
    labels = re.findall(r"\\label\{(.*?)\}", written(results, "tex"))
    assert len(set(labels)) == len(labels) == len(list(results.folder.glob("tables/*.tex")))
    calls = [results.table(values=name, caption="c").label for name in ("fdr", "power", "fdr")]
    assert calls[0] == calls[2] != calls[1]


def test_latex_reaches_tables_and_figures_and_is_unicode_elsewhere(results):
    latex = written(results, "tex")
    assert r"{$\hat\beta_1$} \textless{}b" in latex and latex.isascii()
    page = (results.folder / "report.html").read_text(encoding="utf-8")
    before, _, command = page.partition("<pre>")
    assert "&lt;tex&gt;" in command and "<b>" not in page
    table, screen = results.table(caption=HAT), (results.folder / ".screen.json").read_text()
    shown = [repr(results), results._repr_html_(), repr(table), table._repr_html_()]
    for text in (before, written(results, "md"), results.describe(), *shown):
        assert "β̂" in text and r"\hat" not in text
    assert r"\u03b2\u0302" in screen and "<tex>" not in screen

    figure = results.plot(names={LONG: r"$1 <tex>\emph{a} $\unknown\beta$</tex>"})
    assert [t.get_text() for t in figure.legends[0].get_texts()] == [
        r"\$1 a β",
        r"$\hat\beta_1$ <b>",
    ]
    assert figure._repr_png_()


def test_a_narrow_figure_keeps_its_axis_labels(results):
    title = "The number of subjects who were recruited"
    figure = results.plot("n", where={"design": "block"}, names={"n": title}, size=(3.2, 2.4))
    figure.canvas.draw()
    labels = [axis.xaxis.label for axis in figure.axes]
    assert [label.get_text().split() for label in labels] == [title.split()] * 2
    left, right = (label.get_window_extent() for label in labels)
    assert 0 <= left.x0 < left.x1 <= right.x0 < right.x1 <= figure.bbox.x1 and left.y0 >= 0
