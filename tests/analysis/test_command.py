"""`simstudy select`: what it prints and writes."""

import re
import zipfile
from html.parser import HTMLParser
from pathlib import Path

import pandas as pd
import pytest

from simstudy import analyse, example_data

DATA = example_data().iloc[:80, :9]
WORDS = ["select", "d.csv", "--response", "y", "--exclude", "id", "--adjust", "age"]
QUICK = [*WORDS, "--error-sd", "0.5", "--method", "dcocolasso"]


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)


def test_the_example_from_a_file_to_tables_and_figures(cli):
    hint = cli("example", "data.csv").out.splitlines()[-1].split()[3:]
    assert cli(*hint, "--sensitivity", "--out", "r/t.csv").code == 0
    table = pd.read_csv("r/t.csv")
    assert len(table) == 50
    assert set(table.variable[table.selected]) >= {"x05", "x12", "x20", "x33", "x41"}
    assert len(list(Path("r").iterdir())) == 7
    assert "overwrite" in cli(*hint, "--out", "data.csv").err
    assert cli("example", "data.csv").code == 2


def test_what_was_used_comes_first_then_warnings_then_the_table(cli):
    DATA.assign(x01=3.0, x02=DATA.x02.mask(DATA.index == 6, 90)).to_csv("d.csv", index=False)
    text = " ".join(cli(*QUICK).out.split())
    expected = (
        r"Used 80 subjects and 5 of 6 columns.*degrees of freedom.*Reliabilities run from 0\.\d\d"
        r".*as constant: 'x01'.*Warning: Check an outlier.* row 7 \(s007\).*selected \d of 5"
    )
    assert re.match(expected, text)


def test_messages_name_flags_here_and_keywords_in_python(cli):
    DATA.assign(sex=["Female", "Male"] * 40).to_csv("d.csv", index=False)
    assert re.search("'sex'.*'Female'.*--adjust for it, or --exclude it", cli(*QUICK).err)
    with pytest.raises(ValueError, match="`adjust` for it"):
        analyse("d.csv", "y", error_sd=0.5)
    assert "Adjusted for age, sex (Female, Male)" in " ".join(
        cli(*QUICK, "--adjust", "sex").out.split()
    )


def test_long_work_shows_progress_apart_from_the_result(cli, monkeypatch):
    DATA.to_csv("d.csv", index=False)
    monkeypatch.setattr("simstudy.display.progress.LOG_EVERY_SECONDS", 0.002)
    result = cli(*QUICK, "--check", "10")
    assert re.search(r"Simulating: \d+ of 40", result.err) and "Simulating" not in result.out


def test_names_are_not_formulas_in_a_spreadsheet(cli, no_figures):
    DATA.rename(columns={"x01": "=1+1", "x02": "-é"}).to_csv("d.csv", index=False)
    cli(*QUICK, "--out", "t.csv", "--out", "t.xlsx")
    assert pd.read_csv("t.csv").variable[:3].tolist() == ["'=1+1", "'-é", "x03"]
    assert "<t>=1+1</t>" in zipfile.Path("t.xlsx", "xl/sharedStrings.xml").read_text("utf-8")


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_report_is_one_offline_page_in_which_names_stay_text(cli):
    name = r"<script>$\x$"
    DATA.rename(columns={"x05": name}).assign(x01=0).to_csv("d.csv", index=False)
    assert cli(*WORDS, "--error-sd", "0.5", "--check", "10", "--out", "r/r.html").code == 0
    assert [path.name for path in Path("r").iterdir()] == ["r.html"]
    page = Page(Path("r/r.html").read_text("utf-8"))
    assert "script" not in page.tags and all(link.startswith("data:") for link in page.links)
    parts = ["Used 80 subjects", "constant", "Groups", "Marginal", name, "each scale", "Twice the"]
    assert re.search(".*".join(map(re.escape, parts)), page.text, re.DOTALL)
    assert "simstudy select d.csv --response y" in page.text
