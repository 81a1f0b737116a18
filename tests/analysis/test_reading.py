"""Files as people, Windows and spreadsheets save them."""

import csv
import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simstudy import example_data
from simstudy.scenarios.design_file import read_design
from simstudy.tables.numerals import SWAP_MARKS, decimal_mark, parsed
from simstudy.tables.reading import Reader

BASE = example_data().iloc[:30, :8]
DATA = BASE.assign(x02=(5000 + 3000 * BASE.x02).round(1), **{"5'-AMP, µg": BASE.x03})
CLEAN = DATA.to_csv(index=False)
GROUPED = DATA.assign(x02=DATA.x02.map("{:,}".format))
GERMAN = GROUPED.to_csv(index=False, sep=";", header=False).translate(SWAP_MARKS)
HEADER, BODY = CLEAN.split("\n", 1)


def read(tmp_path, text, name="d.csv", **options):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return Reader(**options, settable=("encoding", "decimal")).read(tmp_path / name, "the data")


def assert_is_the_data(frame):
    assert list(frame.columns) == list(DATA.columns) and frame.id.tolist() == DATA.id.tolist()
    np.testing.assert_allclose(frame.iloc[:, 1:].to_numpy(float), DATA.iloc[:, 1:], rtol=1e-13)


FORMS = {
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "blank rows": "\n" + CLEAN.replace("\ns005", "\n\n  \n,,,,,,,,\ns005") + ",,,,,,,,\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "semicolons": DATA.to_csv(index=False, sep=";"),
    "tabs": DATA.to_csv(index=False, sep="\t"),
    "decimal commas": DATA.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": DATA.to_csv(index=False, decimal=","),
    "thousands commas": GROUPED.to_csv(index=False),
    "thousands points": ";".join(DATA.columns) + "\n" + GERMAN,
    "thousands spaces": ";".join(DATA.columns) + "\n" + GERMAN.replace(".", "\u00a0"),
    "all quoted": DATA.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "spaces": HEADER.replace(",x", " , x") + "\n" + BODY.replace(",", ", "),
    "minus signs": f"{HEADER}\n" + BODY.replace("-", "−"),
    "title": 'My study, "final"\n\n' + CLEAN,
    "padded title": "My study,,,,,,,,\nExported,2020,,,,,,,\n" + CLEAN,
    "separator line": "sep=;\n" + DATA.to_csv(index=False, sep=";"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_table(tmp_path, form):
    assert_is_the_data(read(tmp_path, FORMS[form]).frame)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_with_a_remedy_that_works(tmp_path, encoding):
    with pytest.raises(ValueError, match=f"set `encoding` .*{encoding}"):
        read(tmp_path, CLEAN.encode(encoding))
    assert_is_the_data(read(tmp_path, CLEAN.encode(encoding), encoding=encoding).frame)


def test_a_compressed_file(tmp_path):
    assert_is_the_data(read(tmp_path, gzip.compress(CLEAN.encode()), "d.csv.gz").frame)


def test_row_labels_as_r_and_pandas_write_them_stay_as_written(tmp_path):
    for header in ("a\tb\tc\n", "\ta\tb\tc\n"):
        table = read(tmp_path, header + "007\t1\t2\t3\n7\t4\t5\t6\nNA\t1\t1\t1\n")
        assert table.labels("").tolist() == ["007", "7", "NA"]
        assert table.frame.c.tolist() == [3, 6, 1]


def test_a_workbook_serves_as_data_and_as_a_design(tmp_path):
    path = tmp_path / "d.XLSX".lower()
    with pd.ExcelWriter(path) as book:
        pd.DataFrame(["Read me"]).to_excel(book, sheet_name="Notes", header=False, index=False)
        DATA.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    assert_is_the_data(Reader().read(path, "the data").frame)
    with pd.ExcelWriter(path) as book:
        DATA.to_excel(book, sheet_name="Data", index=False)
        DATA.iloc[:, 3:].to_excel(book, sheet_name="Design")
    with pytest.raises(ValueError, match=r"sheets 'Data', 'Design'; choose one, as in .*xlsx:Data"):
        Reader().read(path, "the data")
    X = DATA.iloc[:, 3:]
    np.testing.assert_allclose(read_design(f"{path}:design"), (X - X.mean()) / X.std(ddof=0))


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        ("", "d.csv", "is empty"),
        (CLEAN, "d.xlsx", "not a readable workbook"),
        (CLEAN.replace("x04", "x01"), "d.csv", "duplicate column names: 'x01'"),
        (CLEAN.replace("\ns005,", "\n"), "d.csv", "line 6 has 8 fields, and the header 9"),
        (CLEAN.replace("\ns005,", "\ns005,1,"), "d.csv", "line 6, saw 10"),
        (CLEAN.replace("\ns001,", "\ns001,1,"), "d.csv", "line 2 has more fields"),
        ("a;b\n1.234;987\n12;2.500\n", "d.csv", "'1.234' could have decimals or thousands"),
        ("a\tb\n1.234\t987\n12\t2.500\n", "d.tsv", "'1.234' could have decimals or thousands"),
    ],
    ids=range(8),
)
def test_a_broken_or_ambiguous_file_names_its_cause(tmp_path, text, name, cause):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path, text, name)


def test_a_decimal_mark_set_for_another_file_spoils_no_number(tmp_path):
    for values in ([23.953, 25.371, 21.125], [23.953, 25.37, 21.125]):
        frame = pd.DataFrame({"a": values, "b": values})
        frame.to_excel(tmp_path / "s.xlsx", index=False)
        frame.to_csv(tmp_path / "s.csv", index=False)
        for name in ("s.xlsx", "s.csv"):
            assert Reader(decimal=",").read(tmp_path / name, "").frame.a.tolist() == values
        assert read(tmp_path, frame.to_csv(sep="\t", index=False)).frame.a.tolist() == values


@given(st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=8), st.sampled_from(".,"))
def test_grouped_numbers_read_back_under_either_mark(cents, mark):
    cells = [f"{amount / 100:,.2f}" for amount in cents]
    cells = [cell.translate(SWAP_MARKS) for cell in cells] if mark == "," else cells
    assert decimal_mark(cells) == mark
    assert parsed(np.array(cells, object), mark).tolist() == pytest.approx(np.divide(cents, 100))


def test_a_lone_mistyped_mark_stays_text():
    assert parsed(np.array(["1.5", "1,234", "2,5"], object), ".").tolist() == [1.5, "1,234", "2,5"]
