"""The theme, the fonts and the lettering that all figures share."""

import io
import subprocess
import sys
from pathlib import Path

import matplotlib
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from matplotlib.backends.backend_pdf import PdfPages

from simstudy.display import lettering
from simstudy.display.figures import add_legend, new_figure
from simstudy.display.theme import themed

pytestmark = pytest.mark.filterwarnings("error:Glyph")  # matplotlib's word for a box
SCRIPT = """
import sys, simstudy, simstudy.cli.select, simstudy.report.results
data = simstudy.example_data()[:60]
result = simstudy.select(data.filter(like="x0"), data.y, error_sd=0.1, method="dlasso")
assert repr(result) and not {"matplotlib", "seaborn"} & set(sys.modules)
import matplotlib.pyplot as plt
before = dict(plt.rcParams.copy().items())
figure = result.plot()
figure.savefig(sys.argv[1])
assert figure._repr_png_().startswith(b"\\x89PNG") and not plt.get_fignums()
assert dict(plt.rcParams.copy().items()) == before
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Hides the machine's fonts, and gives a function that installs one with the given letters."""
    manager, paths = font_manager.fontManager, []
    own = [f for f in manager.ttflist if Path(f.fname).is_relative_to(matplotlib.get_data_path())]
    monkeypatch.setattr(manager, "ttflist", own)
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: paths)

    def install_font(name, letters):
        pen, font = TTGlyphPen(None), FontBuilder(1000)
        pen.moveTo((0, 0)), pen.lineTo((400, 800)), pen.lineTo((800, 0)), pen.closePath()
        font.setupGlyphOrder(glyphs := [".notdef", "triangle"])
        font.setupCharacterMap(dict.fromkeys(map(ord, letters), "triangle"))
        font.setupGlyf(dict.fromkeys(glyphs, pen.glyph()))
        font.setupHorizontalMetrics(dict.fromkeys(glyphs, (900, 0)))
        font.setupHorizontalHeader(ascent=800, descent=-200)
        font.setupNameTable({"familyName": name, "styleName": "Regular", "psName": name})
        font.setupOS2(), font.setupPost()
        paths.append(str(tmp_path / f"{name}.ttf"))
        font.save(paths[-1])

    lettering._installed.cache_clear()
    yield install_font
    lettering._installed.cache_clear()


@themed()
def named(name):
    add_legend(figure := new_figure(2, 1), {name: {}})
    return figure, figure.legends[0].get_texts()[0]


def saved(figure, form):
    figure.savefig(file := io.BytesIO(), format=form)
    return file.getvalue()


def test_only_drawing_imports_the_libraries_and_it_leaves_the_users_settings(tmp_path):
    subprocess.run([sys.executable, "-c", SCRIPT, tmp_path / "x.pdf"], check=True)
    pdf = (tmp_path / "x.pdf").read_bytes()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf


def test_a_users_settings_bring_neither_type_3_fonts_nor_tex():
    with matplotlib.rc_context({"pdf.fonttype": 3, "ps.fonttype": 3, "text.usetex": True}):
        figure, _ = named(r"σ_w $\x$")
        assert b"/Type3" not in saved(figure, "pdf") and b"/FontType 42" in saved(figure, "eps")


def test_a_page_of_a_users_pdf_is_written_for_the_fonts_that_it_will_get():
    with matplotlib.rc_context({"pdf.compression": 0}), PdfPages(file := io.BytesIO()) as pages:
        pages.savefig(named("abc")[0])
    assert b"\0a" not in file.getvalue() and b"/Type3" in file.getvalue()  # one byte a letter


def test_letters_that_our_fonts_lack_come_from_the_installed_font_with_most_of_them(install):
    install("Few", "方")
    install("Many", "方法")
    figure, text = named("方法 given Σ_w")
    pdf = saved(figure, "pdf")
    assert (text.get_text(), text.get_fontfamily()[2:]) == ("方法 given Σ_w", ["Many"])
    assert b"Many" not in pdf  # it is drawn as outlines


def test_letters_that_no_font_has_are_spelt_out(install):
    figure, text = named("方法\tひらがな é \U0010fffd")
    saved(figure, "png")
    assert text.get_text() == "FangFa hiragana é <U+10FFFD>"
