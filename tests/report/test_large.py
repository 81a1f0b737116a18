"""What keeps the report of a large study short, small and quick."""

import base64
import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from simstudy.display.figures import as_png, new_figure
from simstudy.display.page import Picture
from simstudy.report.prose.findings import caveats
from simstudy.report.tables import replicates
from simstudy.tables.writing import write_csv

CELLS = {"base": "identity", "n": [20, 30], "p": 8, "s0": 2}


def fussy(y):
    if y[0] > 0:
        raise ValueError('=a "b",\nc')
    return [0]


def patchy(y):
    return np.nan if y[0] > 0 else 1.0


def test_measures_with_gaps_get_one_note(quick):
    results = quick(CELLS, ["lasso", "dlasso"], measures={"a": patchy, "b": patchy}, reps=8)
    (note,) = (note for note in caveats(results) if "no value" in note)
    assert note.endswith("over the others: a, b for lasso, dlasso.")


@pytest.mark.filterwarnings("error::pandas.errors.PerformanceWarning")
def test_many_measures_are_drawn_without_a_warning(quick):
    results = quick(CELLS, ["lasso"], measures={f"m{i}": patchy for i in range(40)}, reps=2)
    assert results.plot().axes and results.plot(kind="loops").axes


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "changes", [{"n": 20}, {}, {"s0": [0, 2], "design": ["identity", "block"]}]
)
def test_the_file_of_replicates_is_their_table(quick, monkeypatch, changes):
    monkeypatch.setattr(replicates, "LINES_AT_ONCE", 7)
    options = {"alpha": [0.1, 0.2], "rules": ["bh", "holm"], "reps": 6}
    results = quick(CELLS | changes, [fussy, "dlasso"], **options)
    replicates.write_replicates(results.by_replicate, Path("a.csv"))
    write_csv(results.replicates, Path("b.csv"), float_format="%.12g")
    assert len(results.failures) and Path("a.csv").read_bytes() == Path("b.csv").read_bytes()


def test_a_pages_picture_is_smaller_and_keeps_the_colours_of_its_areas():
    figure = new_figure(4, 2)
    figure.subplots().bar(["one", "two"], [1, 2], color=["#f3b08c", "#e4e4e4"])
    png = as_png(figure)
    embedded = base64.b64decode(Picture(png, 4, "").address.partition(",")[2])
    before, after = (
        np.asarray(Image.open(io.BytesIO(content)).convert("RGB"), int)
        for content in (png, embedded)
    )
    assert len(embedded) < len(png) / 2 and np.abs(after - before).max() <= 25
    assert np.mean(after == before) > 0.97
