"""An analysis's page and figures, whatever columns its method gives."""

import html
import re
from dataclasses import replace

import numpy as np
import pytest

from simstudy import analyse, example_data
from simstudy.analysis.present import page, plots, saving

INTERVAL = ["estimate", "ci_low", "ci_high"]


@pytest.fixture(scope="module")
def analysis():
    """Of a, b, c and d, the first is constant and the next two are selected."""
    data = example_data()[:60][["y", "x01", "x02", "x03"]].set_axis([*"ybcd"], axis=1)
    data.insert(1, "a", 0.0)
    real = analyse(data, "y", error_sd=0.1, method="dlasso", progress=False)
    numbers = {
        "estimate": [2, np.nan, -0.5],
        "ci_low": [2.5, np.nan, -1],  # beside the estimate, as a posterior's can be
        "ci_high": [3, np.nan, 1],
        "probability": [1, 0.9, 0.2],
        "z": [50, -3, -1],
        "p_value": [0, 0.001, 0.1],
        "q_value": [0, 0.01, np.inf],
    }
    columns = {name: [np.nan, *values] for name, values in numbers.items()}
    table = real.table.assign(**columns, selected=[False, True, True, False])
    return replace(real, table=table, marginal=real.marginal.assign(p_value=0.0))


@pytest.fixture
def shown(analysis, monkeypatch):
    """The rows of the page's table of all variables, and its two figures."""
    figures = []
    monkeypatch.setattr(page, "as_png", lambda figure: figures.append(figure) or b"")
    monkeypatch.setattr(page.Picture, "address", "")
    monkeypatch.setattr(type(analysis), "ranked", lambda self: self.table)

    def show(columns):
        table = analysis.table[["variable", *columns, "selected"]]
        text = page.render(replace(analysis, table=table)).partition("All 3 variables")[2]
        rows = re.findall(r"<tr.*?</tr>", text)
        return [list(map(html.unescape, re.findall(r">([^<]+)<", row))) for row in rows], *figures

    return show


@pytest.mark.parametrize(
    ("columns", "headings", "first", "evidence"),
    [
        (
            [*INTERVAL, "probability", "z", "p_value", "q_value"],
            ["Adjusted (95%)", "Probability", "p", "q"],
            ["2 (2.5 to 3)", "1.00", "< 1e−300", "< 0.001"],
            [0.2, 1, 0.9],
        ),
        (["z", "p_value"], ["p"], ["< 1e−300"], [1, 300, 3]),
        (["z"], ["z"], ["50"], [1, 50, 3]),
        (["estimate"], ["Adjusted"], ["2"], [0.5, 2, np.nan]),
        (["q_value"], ["q"], ["< 0.001"], [0, 1, 0.99]),
        ([], [], [], [0, 1, 1]),
    ],
)
def test_the_page_shows_what_the_method_gives(shown, columns, headings, first, evidence):
    (head, *rows), selection, marginal = shown(columns)
    assert head == ["Variable", *headings, "Marginal (95%)", "Marginal p", "Reliability"]
    assert [row[0] for row in rows] == ["b", "c", "d"]
    assert rows[0][1:-3] == first and rows[0][-2] == "< 1e−300"
    left, *right = selection.axes
    assert [label.get_text() for label in left.get_yticklabels()] == ["b", "c", "d"]
    assert len(right) == ("q_value" in columns)
    if "estimate" in columns:
        assert rows[1][1] == "–" and [note.get_position()[1] for note in left.texts] == [1]
    heights = np.concatenate([line.get_ydata() for line in marginal.axes[0].lines])
    np.testing.assert_allclose(heights, evidence)


def test_one_variable_is_counted_in_whole_numbers_and_in_the_singular(analysis):
    left, right = plots.selection_figure(analysis.table[1:2], 0.1).axes
    low, high = right.get_xlim()
    assert [tick for tick in right.get_xticks() if low <= tick <= high] == [1]
    levels = analysis.table[1:2].set_index("variable")[["q_value"]].set_axis([1.0], axis=1)
    (scaled,) = plots.sensitivity_figure(levels, 0.1).axes
    assert left.get_title() == "The only variable"
    assert scaled.get_title() == "The only variable ever selected at α = 0.1"


def test_the_saved_figure_has_truetype_fonts(analysis, tmp_path):
    saving.save(analysis, [tmp_path / "t.csv"])
    pdf = (tmp_path / "t-figure.pdf").read_bytes()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf
