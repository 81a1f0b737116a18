"""`results.plot` and `results.table`, and the same choices in a study's file."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import simstudy

STUDY = """
methods: [dlasso]
reps: 3
measures: [mcc]
scenarios: {{s: {{n: [30, 60], p: 8, s0: 2}}}}
figures: {{main: {{x: n, y: [mcc], size: [3, 2]}}}}
tables: {{main: {{rows: n, values: [{value}], caption: "100% ${{mine}}"}}}}
"""


def first(Z, y, error_cov, alpha, rng, k):
    """The signals are the first four, so the power is k/4 and the FDP 1 − 4/k."""
    return range(k if len(y) == 20 else k + 1)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return simstudy.run(
        {"n": [20, 40], "p": 12, "s0": 4, "signal": "first", "error_sd": [0.1, 0.2]},
        {"a": {"_target_": first, "k": [1, 2, 8]}, "b_&<i>": {"_target_": first, "k": 3}},
        alpha=[0.1, 0.2],
        reps=3,
        n_jobs=1,
        out=tmp_path_factory.mktemp("choices"),
        report=False,
    )


def lines(axis):
    return [bar.lines[0].get_xydata().tolist() for bar in axis.containers]


def test_a_figure_shows_the_chosen_numbers_in_the_chosen_order_under_the_chosen_names(results):
    figure = results.plot(
        x="n",
        y=["power", "fdr"],
        methods={"b_&<i>": "_B $", "a": "A"},
        where={"alpha": 0.1, "error_sd": 0.1, "method.k": [1, 8]},
        names={"power": "Recall", "n": "Rows"},
        size=(5, 3),
        fdr_axis="linear",
    )
    power, fdr = figure.axes
    assert [t.get_text() for t in figure.legends[0].get_texts()] == [r"_B \$", "A (k=1)", "A (k=8)"]
    assert lines(power) == [[[20, 0.75], [40, 1]], [[20, 0.25], [40, 0.5]], [[20, 1], [40, 1]]]
    np.testing.assert_allclose(lines(fdr)[2], [[20, 1 / 2], [40, 5 / 9]])
    assert (power.get_xlabel(), power.get_ylabel(), fdr.get_yscale()) == (
        "Rows",
        "Recall",
        "linear",
    )
    assert figure.get_size_inches().tolist() == [5, 3] and figure._repr_png_().startswith(
        b"\x89PNG"
    )


def test_whatever_else_varies_gets_a_panel_and_an_unswept_method_a_level_line(results):
    figure = results.plot(x="method.k", y="power", where={"error_sd": 0.1})
    titles = [axis.get_title() for axis in figure.axes]
    assert titles == ["n=20, α=0.1", "n=20, α=0.2", "n=40, α=0.1", "n=40, α=0.2"]
    assert lines(figure.axes[2]) == [[[1, 0.5], [2, 0.75], [8, 1]]]
    assert list(figure.axes[0].lines[-1].get_ydata()) == [0.75, 0.75]
    by_setting = results.plot(
        "n", "power", facets="method.k", where={"error_sd": 0.1, "alpha": 0.1}
    )
    assert [len(lines(axis)) for axis in by_setting.axes] == [2, 2, 2]
    assert results.plot(x="cell", y="fdr").axes[0].get_xscale() == "function"


def test_a_nested_loop_plot_has_every_cell_in_the_order_of_its_staircases(results):
    choices = {"methods": "a", "where": {"method.k": 1}, "y": "power", "kind": "loops"}
    power, key = results.plot(facets=["alpha", "n"], **choices).axes
    assert [text.get_text().rpartition(": ")[2] for text in key.texts] == [
        "0.1, 0.2",
        "20, 40",
        "0.1, 0.2",
    ]
    assert [y for _, y in sorted(lines(power)[0])] == [0.25, 0.25, 0.5, 0.5] * 2
    steps = key.patches[1].get_data().values
    assert (steps > steps.min()).tolist() == [False, False, True, True] * 2


def test_a_table_has_methods_across_and_no_repeated_cell(results, write):
    table = results.table("n", "method", ["power", "selected"], where={"alpha": 0.1}, label="t:1")
    assert table.numbers.loc[("0.2", "40"), "a (k=2)"].tolist() == [0.75, 3]
    assert table.numbers.shape == (4, 8)
    wide = results.table("error_sd", ["n", "method"], where={"alpha": 0.1}).to_latex()
    assert wide.count("(Continued.)") == 1 and wide.count("& FDR") == 8 and r"\rlap{$^?$}" in wide
    write("t.tex", (latex := table.to_latex()) + wide)
    stubs = re.findall(r"^(\S*) & (\d+) &", latex, re.MULTILINE)
    assert stubs == [("0.1", "20"), ("", "40"), ("0.2", "20"), ("", "40")]
    assert r"\multicolumn{2}{c}{b\_\&\textless{}i\textgreater{}}" in latex
    assert r"3 replicates. Monte Carlo standard errors are in brackets.}\label{t:1}" in latex
    assert r"b\_\&\<i\>: Power" in table.to_markdown() and "<i>" not in table._repr_html_()
    down = results.table(
        ["method.k"], "n", "power_diff", methods="a", where={"alpha": 0.1}, errors=False, digits=2
    )
    assert down.numbers.loc["0.1"].to_numpy().tolist() == [[0, 0], [0.25, 0.25], [0.75, 0.5]]
    if shutil.which("pdflatex"):
        write(
            "main.tex",
            r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{t}\end{document}",
        )
        log = subprocess.check_output(["pdflatex", "-halt-on-error", "main"], text=True)
        assert "Overfull" not in log


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"x": "error_sdd"}, "did you mean 'error_sd'"),
        ({"y": "powr"}, "did you mean 'power'"),
        ({"methods": ["c"]}, "unknown method 'c'"),
        ({"where": {"n": 30}}, "no row has n=30; there are 20, 40"),
        ({"names": {"a": "X", "powre": "Y"}}, "did you mean 'power'"),
        ({"fdr_axis": "log"}, "unknown fdr_axis"),
        ({"kind": "loop"}, "did you mean 'loops'"),
        ({"kind": "leaderboard", "x": "n"}, "takes no x"),
        ({"kind": "leaderboard", "methods": "b_&<i>"}, "needs two methods"),
        ({"kind": "zip"}, "a method that gives intervals"),
    ],
)
def test_a_wrong_choice_is_named(results, choices, message):
    with pytest.raises(simstudy.StudyError, match=message):
        results.plot(**choices)


def test_report_redraws_what_the_studys_file_now_says(cli, write):
    write("mine/study/s.yaml", STUDY.format(value="mcc"))
    assert cli("--config-dir", "mine", "+study=s", "out=out", "n_jobs=1").code == 0
    assert "dlasso: MCC" in Path("out/tables/main.md").read_text(encoding="utf-8")
    write("mine/study/s.yaml", STUDY.format(value="power"))
    cli("report", "out")
    shutil.rmtree("mine")
    assert "dlasso: Power" in Path("out/tables/main.md").read_text(encoding="utf-8")
    assert r"\caption{100\% \$\{mine\}. Monte" in Path("out/tables/main.tex").read_text(
        encoding="utf-8"
    )
    assert cli("report", "out").code == 0 and Path("out/figures/main.pdf").exists()
