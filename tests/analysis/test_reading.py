"""Files as people, Windows and spreadsheets save them."""

import csv
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from simstudy import example_data
from simstudy.scenarios.design_file import read_design
from simstudy.tables.numerals import SWAP_MARKS, Unclear, decimal_mark, parsed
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


PLAIN = DATA.rename(columns={"5'-AMP, µg": "amp"})
WRITERS = {
    **dict.fromkeys(
        ["csv.gz", "csv.bz2", "csv.xz", "zip"], lambda data, path: data.to_csv(path, index=False)
    ),
    "dta": pyreadstat.write_dta,
    "sav": pyreadstat.write_sav,
    "xpt": pyreadstat.write_xport,
    "parquet": pd.DataFrame.to_parquet,
    "rds": lambda data, path: rdata.write_rds(path, data),
    "rda": lambda data, path: rdata.write_rda(path, {"data": data, "n": 30}),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_other_formats_are_read_whole_or_not_at_all(tmp_path, suffix):
    WRITERS[suffix](PLAIN.astype({"id": object}), path := tmp_path / f"d.{suffix}")
    assert_is_the_data(Reader().read(path, "").frame.rename(columns={"amp": DATA.columns[-1]}))
    with pytest.raises(ValueError, match=r"not a readable .* cut short"):
        read(tmp_path, path.read_bytes()[: path.stat().st_size * 3 // 4], path.name)


def test_value_labels_and_declared_missing_codes_come_along(tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame({"status": [2.0, 1, 9], "age": [30.0, 98, 55], "bmi": [0.0, 20, 25]}),
        path := tmp_path / "d.sav",
        variable_value_labels={"status": {1: "well", 2: "ill", 9: "?"}, "age": {98: "refused"}},
        missing_ranges={"status": [9], "bmi": [0]},
    )
    table = Reader().read(path, "")
    assert table.labels("status").tolist() == ["ill", "well", ""]
    assert table.frame.status.cat.categories.tolist() == ["well", "ill"]  # so the case is "ill"
    assert table.frame.age.tolist() == [30, "refused", 55]
    np.testing.assert_array_equal(table.frame.bmi, [np.nan, 20, 25])


def test_a_file_of_several_tables_asks_which(tmp_path):
    numbers = DATA.iloc[:, 1:4]
    rdata.write_rda(path := tmp_path / "d.rda", {"a": numbers, "b": 2 * numbers})
    with pytest.raises(ValueError, match=r"tables 'a', 'b'; choose one, as in .*rda:a"):
        Reader().read(path, "")
    np.testing.assert_array_equal(Reader().read(f"{path}:b", "").frame, 2 * numbers)
    with zipfile.ZipFile(path := tmp_path / "d.zip", "w") as archive:
        archive.writestr("a.csv", CLEAN)
        archive.writestr("b.csv", CLEAN)
    with pytest.raises(ValueError, match=r"one file, not 'a\.csv', 'b\.csv'"):
        Reader().read(path, "")


SHOWN = [["A", 1, 2], ["A", 3, 3], ["B", 4, 5], ["B", 4, 6]]


def test_merged_cells_are_read_as_the_sheet_shows_them(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "d.xlsx") as book:
        sheet = book.add_worksheet()
        merged = {"A1:C1": "Title", "A2:A3": "site", "B2:C2": "Values", "A4:A5": "A", "B5:C5": 3}
        for cells, value in (merged | {"A6:A7": "B", "B6:B7": 4, "A8:C9": "A note"}).items():
            sheet.merge_range(cells, value)
        for cell, value in {"B3": "x", "C3": "y", "B4": 1, "C4": 2, "C6": 5, "C7": 6}.items():
            sheet.write(cell, value)
    frame = Reader().read(path, "").frame
    assert list(frame.columns) == ["site", "x", "y"] and frame[:4].to_numpy().tolist() == SHOWN
    assert len(frame) == 5 and frame.iloc[4, 1:].isna().all()


def test_merged_cells_in_an_open_document(tmp_path):
    def cell(value, spans=""):
        return (
            f'<table:table-cell office:value-type="string" {spans}><text:p>{value}</text:p>'
            "</table:table-cell>"
        )

    down, across = 'table:number-rows-spanned="2"', 'table:number-columns-spanned="2"'
    covered, urn = "<table:covered-table-cell/>", "urn:oasis:names:tc:opendocument:xmlns"
    rows = [
        cell("site") + cell("x") + cell("y"),
        cell("A", down) + cell(1) + cell(2),
        covered + cell(3, across) + covered,
        cell("B", down) + cell(4, down) + cell(5),
        '<table:covered-table-cell table:number-columns-repeated="2"/>' + cell(6),
    ]
    spaces = " ".join(f'xmlns:{name}="{urn}:{name}:1.0"' for name in ("office", "table", "text"))
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(path := tmp_path / "d.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><table:table table:name="S">{body}</table:table>'
            "</office:document-content>",
        )
    assert Reader().read(path, "").frame.to_numpy().tolist() == SHOWN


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
        (HEADER, "d.csv", "no rows below its header"),
        (CLEAN, "d.xlsx", "not a readable workbook"),
        (CLEAN.replace("x04", "x01"), "d.csv", "duplicate column names: 'x01'"),
        (CLEAN.replace("\ns005,", "\n"), "d.csv", "line 6 has 8 fields, and the header 9"),
        (CLEAN[: CLEAN.index("s030") + 8] + "\n", "d.csv", "line 31 has 2 fields"),
        (CLEAN[: CLEAN.index("s030") + 2], "d.csv", "line 31 has 1 field"),
        (CLEAN.replace("\ns005,", "\ns005,1,"), "d.csv", "line 6, saw 10"),
        (CLEAN.replace("\ns001,", "\ns001,1,"), "d.csv", "line 2 has more fields"),
        ("a;b\n1.234;987\n12;2.500\n", "d.csv", "'1.234' could have decimals or thousands"),
        ("a\tb\n1.234\t987\n12\t2.500\n", "d.tsv", "'1.234' could have decimals or thousands"),
    ],
    ids=range(11),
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
    column = np.array(cells, object)[:, None]
    assert parsed(column, mark)[:, 0].tolist() == pytest.approx(np.divide(cents, 100))


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize(
    ("column", "beside", "is_stated", "expected"),
    [
        ("1.5 1,234 2,5", "1", False, [1.5, None, None]),
        ("2.906 3,164 3,165 3,166", "1", False, [2.906, None, None, None]),
        ("2.906 3,164", "1,234.5", True, [2.906, None]),
        ("3,164 2,906", "1.5", False, [None, None]),
        ("3,164 906", "1.5", True, [3164, 906]),
        ("3,164 906", "1,234,567", False, [3164, 906]),
        ("3,164 2,906.5", "1", False, [3164, 2906.5]),
    ],
)
def test_a_mark_has_thousands_only_where_that_is_shown(mark, column, beside, is_stated, expected):
    swap = SWAP_MARKS if mark == "," else {}
    cells = np.array([[cell.translate(swap), beside.translate(swap)] for cell in column.split()])
    found = parsed(cells.astype(object), mark, is_stated)[:, 0]
    assert [None if isinstance(cell, Unclear) else cell for cell in found] == expected
